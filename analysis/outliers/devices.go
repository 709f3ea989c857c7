package outliers

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// This file has what a tag cannot say of disks, mounts, GPUs and logins.

// uid is compared only in whether it is 0, since each host numbers its accounts as it makes them.
var uid = sync.OnceValue(func() *facts.Node { return snapshot.Declaration(factpath.Of("users", "root", "uid")) })

// accessKeywords are the settings of sshd that decide who logs in. Another release is not the cause of their values.
var accessKeywords = strings.Fields(`port permitrootlogin passwordauthentication permitemptypasswords pubkeyauthentication hostbasedauthentication
	authenticationmethods allowusers denyusers allowgroups denygroups authorizedkeysfile authorizedkeyscommand trustedusercakeys forcecommand match`)

// device is an entry of a map, or a value within one.
type device struct {
	name  string
	value snapshot.Value
}

// pooledFields gives, for each field that is pooled, its value on every device. It reads each device once.
func pooledFields(node *facts.Node, devices []device) iter.Seq2[*facts.Node, []device] {
	return func(yield func(*facts.Node, []device) bool) {
		fields := slices.DeleteFunc(slices.Clone(node.Fields), func(field *facts.Node) bool { return !field.Within.Has(pooled) })
		values := make([]device, len(fields)*len(devices))
		for i := 0; len(fields) > 0 && i < len(devices); i++ {
			for at := range fields {
				values[at*len(devices)+i].name = devices[i].name
			}
			for step, value := range devices[i].value.Entries() {
				if at := slices.IndexFunc(fields, func(field *facts.Node) bool { return field.Name == step.Key }); at >= 0 {
					values[at*len(devices)+i].value = value
				}
			}
		}
		for at, field := range fields {
			if !yield(field, values[at*len(devices):][:len(devices)]) {
				return
			}
		}
	}
}

func entriesOf(devices []device) (entries []device) {
	for _, d := range devices {
		for step, value := range d.value.Entries() {
			entries = append(entries, device{d.name + "/" + step.Key, value})
		}
	}
	return entries
}

// compares reports whether an entry is one that peers should have too, if it is not transient.
func (o *observer) compares(container snapshot.Fact, step factpath.Step, entry snapshot.Value) bool {
	if len(container.Path) == 1 {
		switch container.Key() {
		case "disks":
			// Empty slots, optical drives, and volumes that a scheduler attaches.
			return entry.Get("size_bytes").Uint() > 0 && !slices.Contains([]string{"sr", "fd", "nbd", "rbd"}, strings.TrimRight(step.Key, "0123456789"))
		case "gpus":
			lost := o.lost(step.Key, entry)
			o.lostGPU = o.lostGPU || lost
			return !lost
		case "mounts":
			// The kernel's own file systems are on no device or server.
			return step.Key == "/" || strings.Contains(entry.Get("device").Str, "/")
		}
	}
	return !container.Repeats(step, entry)
}

// lost reports whether a GPU is lost, or unknown to NVML. It is still listed on the bus, and as good as gone.
// An earlier release says so only in a gap.
func (o *observer) lost(address string, gpu snapshot.Value) bool {
	state := gpu.Get("state").Str
	return state == facts.GPULost || state == facts.GPUUnlisted || slices.ContainsFunc(o.snap.Gaps(), func(gap snapshot.Gap) bool {
		return strings.Contains(gap.Reason, "GPU is lost") && gap.Path.Overlaps(factpath.Of("gpus", address)) && gpu.Get("driver").Str == "nvidia"
	})
}

// savesPower reports whether a GPU's metrics show it idle with its link slowed, when it may have narrowed the link too.
func savesPower(metrics snapshot.Value) bool {
	generation := metrics.Get("pcie_link_gen_current")
	return generation.Exists() && generation.Uint() <= 2 && metrics.Get("utilization_gpu").Uint() == 0
}

// byNoun sorts entries by what they are counted as. GPUs go by vendor, since a server's management controller has a VGA chip too.
func byNoun(container snapshot.Fact, entries []device) map[string][]device {
	if len(entries) == 0 {
		return nil
	}
	noun := cmp.Or(container.Declared.Noun, container.Path.String())
	for i := 0; container.Declared.Kind == facts.List && i < len(entries); i++ {
		entries[i].name = entries[i].value.Text()
	}
	if !slices.Equal(container.Path, factpath.Of("gpus")) {
		return map[string][]device{noun: entries}
	}
	ids, names, vendors := make([]string, len(entries)), make([]string, len(entries)), map[string]string{}
	for i, gpu := range entries {
		ids[i], names[i] = gpu.value.Get("vendor_id").Str, gpu.value.Get("vendor").Str
		vendors[ids[i]] = cmp.Or(vendors[ids[i]], names[i])
	}
	devices := map[string][]device{}
	for i, gpu := range entries {
		counted := cmp.Or(names[i], vendors[ids[i]], ids[i], "other") + " " + noun
		devices[counted] = append(devices[counted], gpu)
	}
	return devices
}

// mount notes a field of a mount with the disk beneath it. Of its options, peers agree only on whether it is read-only.
func (o *observer) mount(t trait, field snapshot.Fact, mount snapshot.Value) {
	if field.Key() == "options" {
		for _, option := range field.Value.Entries() {
			if option.Str == "ro" || option.Str == "rw" {
				o.note(t, option.Str, "")
				break
			}
		}
		return
	}
	source := mount.Get("device").Str
	disk := cmp.Or(o.partitions.Field(source).Get("disk").Str, strings.TrimPrefix(source, "/dev/"))
	o.note(t, text(field.Value, field.Declared), disk+"\t\n")
}

// onCountedDisk reports whether a ballot is for the mount of a local disk. Among like machines, that is nobody's own.
func onCountedDisk(b ballot) bool {
	disk, _ := splitParts(b.seen.parts)
	return b.seen.group() == "mounts" && len(disk) == 1 && slices.Contains(b.entries("disks"), disk[0])
}
