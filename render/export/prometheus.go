package export

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/analysis/health"
	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/internal/atomicfile"
	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// metaPrefix starts the labels of a target. Prometheus drops them after relabelling, so no change of a fact starts new series.
const metaPrefix = "__meta_rivet_fleet_"

func ourTargets(start string) bool {
	return start == "[\n]\n" || strings.HasPrefix(start, "[\n"+`{"labels":{"`+metaPrefix)
}

// infoLabels are on every host's info metric, with an empty value for what it lacks.
var infoLabels = []struct{ name, path string }{
	{"os_id", "os.id"}, {"os_version", "os.version"}, {"kernel", "os.kernel.release"}, {"architecture", "os.architecture"},
	{"manufacturer", "dmi.manufacturer"}, {"product", "dmi.product.name"}, {"hypervisor", "virtualization.hypervisor"},
	{"cloud_provider", "cloud.provider"}, {"cloud_region", "cloud.attributes.region"},
}

// monitored is all that is kept of a host.
type monitored struct {
	store.Freshness
	// info has the values of infoLabels. It is nil, and the numbers are empty, where they are unknown.
	info               []string
	cpus, memory, gpus string
	findings           map[health.Severity]int
}

// gauges have one series for each host that has a value.
var gauges = []struct {
	name, help string
	value      func(*monitored) string
}{
	{"last_seen_timestamp_seconds", "When the host's facts were last known to hold, or 0 if never.", func(m *monitored) string {
		return strconv.FormatInt(max(0, m.LastSeen.Unix()), 10)
	}},
	{"failing", "1 if the last attempt to collect from the host failed.", func(m *monitored) string { return strconv.Itoa(min(1, len(m.Failure))) }},
	{"cpus", "Online logical CPUs.", func(m *monitored) string { return m.cpus }},
	{"memory_bytes", "Usable main memory.", func(m *monitored) string { return m.memory }},
	{"gpus", "GPUs of NVIDIA and AMD.", func(m *monitored) string { return m.gpus }},
}

func prometheus(ctx context.Context, fleet *store.Fleet, options Options) (Result, error) {
	metrics, targets := filepath.Join(options.Dir, "rivet_fleet.prom"), filepath.Join(options.Dir, "targets.json")
	// Prometheus and node_exporter run as users of their own.
	if err := os.MkdirAll(options.Dir, 0o755); err != nil {
		return Result{}, err
	}
	if err := cmp.Or(options.prepare(ourYAML, metrics), options.prepare(ourTargets, targets)); err != nil {
		return Result{}, err
	}
	hosts, coverage, err := monitor(ctx, fleet, options)
	if err != nil {
		return Result{}, err
	}
	return Result{Hosts: len(hosts), Path: options.Dir, Coverage: coverage}, cmp.Or(
		atomicfile.File{Path: metrics, Perm: 0o644}.Stream(func(w io.Writer) error { writeMetrics(w, hosts); return nil }),
		atomicfile.File{Path: targets, Perm: 0o644}.Stream(func(w io.Writer) error { return options.writeTargets(w, hosts) }),
	)
}

// monitor includes the hosts that the filter cannot rule out, and so those of which nothing is known: they are the ones to raise an alert for.
func monitor(ctx context.Context, fleet *store.Fleet, options Options) ([]*monitored, query.Coverage, error) {
	examiner, err := health.New(options.Inventory)
	if err != nil {
		return nil, query.Coverage{}, err
	}
	add := func(host *store.Host) *monitored {
		examiner.Add(host)
		return observe(host)
	}
	hosts, coverage, err := query.Select(ctx, fleet, options.Where, nil, func(host *store.Host) (*monitored, string) { return add(host), "" })
	if err != nil {
		return nil, coverage, err
	}
	for _, names := range coverage.Unknown {
		for _, name := range names {
			hosts = append(hosts, add(fleet.Read(name)))
		}
	}
	chosen := make(map[string]*monitored, len(hosts))
	for _, host := range hosts {
		chosen[host.Name] = host
	}
	// A host that has fewer GPUs than its peers has so too when the peers are not exported.
	others := *fleet
	if options.Inventory != nil {
		others.Names = inventory.Names(options.Inventory)
	}
	others.Names = slices.DeleteFunc(slices.Clone(others.Names), func(name string) bool { return chosen[name] != nil })
	if _, _, err := store.Scan(ctx, &others, add); err != nil {
		return nil, coverage, err
	}
	for _, finding := range examiner.Result().Findings {
		if host := chosen[finding.Host]; host != nil {
			host.findings[finding.Severity]++
		}
	}
	slices.SortFunc(hosts, func(a, b *monitored) int { return strings.Compare(a.Name, b.Name) })
	return hosts, coverage, nil
}

func observe(host *store.Host) *monitored {
	m := &monitored{Freshness: host.Freshness, findings: map[health.Severity]int{}}
	if host.Unknown() != "" {
		return m
	}
	number := func(keys ...string) string {
		if value := host.Snapshot.At(keys...); value.IsNumber() {
			return strconv.FormatUint(value.Uint(), 10)
		}
		return ""
	}
	m.cpus, m.memory = number("processors", "count"), number("memory", "system", "total_bytes")
	for _, label := range infoLabels {
		// One long value would make Prometheus refuse the whole scrape, where it has a limit.
		const longest = 128
		text := host.Snapshot.At(strings.Split(label.path, ".")...).Str
		m.info = append(m.info, strings.Clone(strings.ToValidUTF8(text[:min(len(text), longest)], "")))
	}
	if vendors := host.Lookup(factpath.Of("gpus").With(factpath.Step{Kind: factpath.Wildcard}, factpath.Step{Key: "vendor_id"})); vendors.Incomplete() == "" {
		count := 0
		for _, vendor := range vendors.Facts {
			if vendor.Value.Str == "0x10de" || vendor.Value.Str == "0x1002" {
				count++
			}
		}
		m.gpus = strconv.Itoa(count)
	}
	return m
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func label(name, value string) string { return name + `="` + labelEscaper.Replace(value) + `"` }

// writeMetrics leaves it to the caller to notice a failed write.
func writeMetrics(w io.Writer, hosts []*monitored) {
	var name string
	family := func(suffix, help string) {
		name = "rivet_fleet_host_" + suffix
		fmt.Fprintf(w, "# HELP %[1]s %[2]s\n# TYPE %[1]s gauge\n", name, help)
	}
	sample := func(host *monitored, value string, labels ...string) {
		fmt.Fprintf(w, "%s{%s} %s\n", name, strings.Join(append([]string{label("host", host.Name)}, labels...), ","), value)
	}
	fmt.Fprintln(w, yamlHeader) // A comment has the same form here.
	family("info", "Facts of the host, as labels.")
	for _, host := range hosts {
		var labels []string
		for i, value := range host.info {
			labels = append(labels, label(infoLabels[i].name, value))
		}
		if labels != nil {
			sample(host, "1", labels...)
		}
	}
	for _, gauge := range gauges {
		family(gauge.name, gauge.help)
		for _, host := range hosts {
			if value := gauge.value(host); value != "" {
				sample(host, value)
			}
		}
	}
	family("health_findings", "Rows of rivet-fleet health for the host.")
	for _, host := range hosts {
		for _, severity := range health.Severities {
			sample(host, strconv.Itoa(host.findings[severity]), label("severity", string(severity)))
		}
	}
}

// writeTargets takes no address from facts, so that no host can point Prometheus at another.
func (o Options) writeTargets(w io.Writer, hosts []*monitored) error {
	addresses := map[string]string{}
	for _, host := range o.Inventory {
		if address, err := host.Var("ansible_host"); err == nil && !address.IsSecret() {
			addresses[host.Name] = address.Literal()
		}
	}
	separator := "\n"
	fmt.Fprint(w, "[")
	for _, host := range hosts {
		labels := map[string]string{"instance": host.Name, metaPrefix + "host": host.Name}
		for i, value := range host.info {
			labels[metaPrefix+infoLabels[i].name] = value
		}
		group, err := json.Marshal(struct {
			Labels  map[string]string `json:"labels"`
			Targets []string          `json:"targets"`
		}{labels, []string{net.JoinHostPort(cmp.Or(addresses[host.Name], host.Name), strconv.Itoa(int(o.ScrapePort)))}})
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%s%s", separator, group)
		separator = ",\n"
	}
	fmt.Fprint(w, "\n]\n")
	return nil
}
