package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/analysis/check"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// row is one host in the table and the charts.
type row struct {
	Name string `json:"name"`
	// States is collected, or any of failed, stale, damaged and missing.
	States []string `json:"states"`
	// Trouble is the error of the last attempt, and the damage to the file.
	Trouble  []string `json:"trouble,omitempty"`
	FailedMS int64    `json:"failed,omitempty"`
	// Unknown says why none of its facts is known.
	Unknown    string   `json:"unknown,omitempty"`
	LastSeenMS int64    `json:"seen,omitempty"`
	Groups     []string `json:"groups,omitempty"`

	Distribution values `json:"distribution"`
	Kernel       values `json:"kernel"`
	Architecture values `json:"architecture"`
	Region       values `json:"region"`
	GPUModel     values `json:"gpu"`
	GPUDriver    values `json:"driver"`
	Addresses    values `json:"addresses"`

	// GPUsUnknown says why it may have GPUs beside those that are counted.
	GPUsUnknown string `json:"gpusUnknown,omitempty"`
	GPUs        int    `json:"gpus,omitempty"`
	LostGPUs    int    `json:"lostGPUs,omitempty"`
	CPUs        int64  `json:"cpus,omitempty"`
	Memory      int64  `json:"memory,omitempty"`

	verdicts []check.Row
}

// values are the distinct texts that a host has for a column. Nil is unknown, and empty is absent.
type values []string

func (v values) with(text string) values {
	if text == "" || slices.Contains(v, text) {
		return v
	}
	return append(v, strings.Clone(text))
}

func newRow(host *store.Host) row {
	r := row{Name: host.Name, Unknown: host.Unknown()}
	if host.Failure != "" {
		r.FailedMS = host.FailedAt.UnixMilli()
	}
	r.States, r.Trouble = condition(host.Freshness)
	if !host.LastSeen.IsZero() {
		r.LastSeenMS = host.LastSeen.UnixMilli()
	}
	r.Distribution = lookUp(host, "distribution")
	if version := lookUp(host, "version"); len(r.Distribution) > 0 && len(version) > 0 {
		r.Distribution[0] += " " + version[0]
	}
	r.Kernel = lookUp(host, "os", "kernel", "release")
	r.Architecture = lookUp(host, "architecture")
	r.Region = lookUp(host, "cloud", "attributes", "region")
	if host.Unknown() == "" {
		r.CPUs, r.Memory = host.Snapshot.At("processors", "count").Int(), host.Snapshot.At("memory", "system", "total_bytes").Int()
	}
	r.addAddresses(host)
	r.addGPUs(host.LookupFunc(factpath.Of("gpus").With(factpath.Step{Kind: factpath.Wildcard}), nil))
	return r
}

func condition(freshness store.Freshness) (states, trouble []string) {
	if freshness.Failure != "" {
		states, trouble = append(states, "failed"), append(trouble, freshness.Failure)
	}
	switch {
	case freshness.Damaged():
		states, trouble = append(states, "damaged"), append(trouble, freshness.Err.Error())
	case freshness.Overdue:
		states = append(states, "stale")
	case states != nil:
	case freshness.Err != nil:
		states = append(states, "missing")
	default:
		states = append(states, "collected")
	}
	return states, trouble
}

func lookUp(host *store.Host, keys ...string) values {
	switch answer := host.Lookup(factpath.Of(keys...)); {
	case answer.Present():
		return values{}.with(answer.Facts[0].Value.Text())
	case answer.Absent():
		return values{}
	default:
		return nil
	}
}

// addAddresses adds those of the primary interface, for the search to find.
func (r *row) addAddresses(host *store.Host) {
	for _, primary := range lookUp(host, "networking", "primary") {
		path := factpath.Of("networking", "interfaces", primary, "bindings").With(factpath.Step{Kind: factpath.Wildcard}, factpath.Step{Key: "address"})
		for _, address := range host.Lookup(path).Facts {
			r.Addresses = r.Addresses.with(address.Value.Text())
		}
	}
}

func (r *row) addGPUs(answer snapshot.Answer) {
	if r.GPUsUnknown = answer.Unknown; answer.Unknown == "" {
		r.GPUModel, r.GPUDriver = values{}, values{}
	}
	// Only its driver tells a GPU's model, so one that does not answer takes that of a GPU with its ids.
	idOf := func(gpu snapshot.Fact) [2]string {
		return [2]string{gpu.Value.Field("vendor_id").Str, gpu.Value.Field("device_id").Str}
	}
	models := map[[2]string]string{}
	for _, gpu := range answer.Facts {
		models[idOf(gpu)] = cmp.Or(models[idOf(gpu)], gpu.Value.Field("model").Text())
	}
	for _, gpu := range answer.Facts {
		field := func(key string) string { return gpu.Value.Field(key).Text() }
		if field("model") == "" && !makesGPUs(field("vendor_id")) {
			continue
		}
		r.GPUs++
		if field("state") == facts.GPULost {
			r.LostGPUs++
		}
		r.GPUModel = r.GPUModel.with(cmp.Or(field("model"), models[idOf(gpu)], cmp.Or(field("vendor"), field("vendor_id"))+" "+field("device_id")))
		r.GPUDriver = r.GPUDriver.with(cmp.Or(field("driver_version"), field("driver"), "no driver"))
	}
}

// makesGPUs tells NVIDIA, AMD and Intel from the makers of the VGA chip that nearly every server and guest has.
func makesGPUs(vendorID string) bool {
	return vendorID == "0x10de" || vendorID == "0x1002" || vendorID == "0x8086"
}
