package health

import (
	stdjson "encoding/json"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// node is the facts of one snapshot that checks read. What the snapshot lacks is zero.
type node struct {
	os             facts.OS
	memory         facts.Memory
	uptime         facts.Uptime
	virtualization facts.Virtualization
	interfaces     facts.Interfaces
	raid           map[string]facts.RAIDArray
	partitions     map[string]facts.Partition
	mounts         facts.Mounts
	pci            facts.PCI
	rdma           map[string]facts.RDMADevice
	services       facts.Services
	certificates   map[string]facts.Certificate
	// gpus has NVIDIA's and AMD's, and so not the video chip of a management controller.
	gpus facts.GPUs
	// addresses has the keys of gpus in order.
	addresses []string
	// malformed lists the groups that are not of their declared types.
	malformed []string
}

const (
	nvidia = "0x10de"
	amd    = "0x1002"
)

var decoding = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
	json.WithUnmarshalers(json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ *stdjson.Number) error { return d.SkipValue() })))

func readNode(snap *snapshot.Snapshot) *node {
	n := new(node)
	read := func(into any, keys ...string) {
		found := snap.LookupFunc(factpath.Of(keys...), nil)
		if found.Present() && snap.IsGroup(keys[0]) && json.Unmarshal([]byte(found.Facts[0].Value.Raw), into, decoding) != nil {
			n.malformed = append(n.malformed, keys[0])
		}
	}
	read(&n.os, "os")
	read(&n.memory, "memory")
	read(&n.uptime, "uptime")
	read(&n.virtualization, "virtualization")
	read(&n.interfaces, "networking", "interfaces")
	read(&n.raid, "raid")
	read(&n.partitions, "partitions")
	read(&n.mounts, "mounts")
	read(&n.pci, "pci")
	read(&n.rdma, "rdma")
	read(&n.services, "services")
	read(&n.certificates, "certificates")
	read(&n.gpus, "gpus")
	maps.DeleteFunc(n.gpus, func(_ string, gpu facts.GPU) bool { return gpu.VendorID != nvidia && gpu.VendorID != amd })
	n.addresses = slices.Sorted(maps.Keys(n.gpus))
	return n
}

// gpuModel is the id of the commonest GPU.
func (n *node) gpuModel() (model string) {
	counts := map[string]int{}
	for _, address := range n.addresses {
		id := n.gpus[address].DeviceID
		if counts[id]++; counts[id] > counts[model] {
			model = id
		}
	}
	return model
}

func (n *node) anyGPU(test func(facts.GPU) bool) bool {
	return slices.ContainsFunc(n.addresses, func(address string) bool { return test(n.gpus[address]) })
}

func (n *node) hasGPUs() bool { return len(n.gpus) > 0 }

func (n *node) hasNVIDIA() bool {
	return n.anyGPU(func(gpu facts.GPU) bool { return gpu.Driver == "nvidia" })
}

// addLabels replaces the labels that it knows anew, so the latest node goes last.
func (n *node) addLabels(labels map[string]label) {
	for address, gpu := range n.gpus {
		if gpu.Serial != "" || gpu.ModuleID != nil {
			labels[address] = label{gpu.Serial, gpu.ModuleID}
		}
	}
	for name, adapter := range n.rdma {
		labels[adapterID(name, adapter)] = label{serial: adapter.NodeGUID}
	}
	if n.memory.ECC != nil {
		for name := range n.memory.ECC.Modules {
			labels[name] = label{serial: n.memory.Modules[name].Serial}
		}
	}
}

// isTransient asks the declaration about an entry of a group.
func isTransient(group, key string, fields map[string]string) bool {
	return facts.Describe().Child(group).Transient(key, func(name string) string { return fields[name] })
}

func inOrder[Entry any](entries map[string]Entry) iter.Seq2[string, Entry] {
	return func(yield func(string, Entry) bool) {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if !yield(key, entries[key]) {
				return
			}
		}
	}
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}

func isFalse(value *bool) bool { return value != nil && !*value }

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// words turns a value such as timed_out into text.
func words(value string) string { return strings.ReplaceAll(value, "_", " ") }

func counted(count uint64, noun string) string {
	return humanize.Comma(int64(min(count, math.MaxInt64))) + " " + english.PluralWord(int(min(count, 2)), noun, "")
}
