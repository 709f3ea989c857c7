package diff

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/snapshot"
)

// This file knows a disk by its WWN and serial, since the kernel names disks in the order in which they answer.

var (
	groupsThatNameDisks = []string{"disks", "partitions", "raid", "volumes", "mounts"}
	// blockDevice is a JSON string that may name a disk or a partition. A label only looks like one.
	blockDevice = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`("label":\s*)?"(/dev/)?([a-z]+|[a-z]+\d+(?:n\d+)?)(?:p?(\d+))?"`)
	})
)

// withNewDiskNames rewrites the roots of the old side so that each disk, and its partitions, have their names of the new side.
func withNewDiskNames(roots []snapshot.Fact, before, after *snapshot.Snapshot) []snapshot.Fact {
	names := newDiskNames(before.Facts.Field("disks"), after.Facts.Field("disks"))
	for i, root := range roots {
		if len(names) > 0 && root.Declared != nil && slices.Contains(groupsThatNameDisks, root.Key()) {
			roots[i].Value = snapshot.ParseValue(blockDevice().ReplaceAllStringFunc(root.Value.Raw, names.rename))
		}
	}
	return roots
}

// diskNames holds the new name of each disk that has one, and "" for a disk that is gone and whose name another has taken.
type diskNames map[string]string

func newDiskNames(before, after snapshot.Value) diskNames {
	if before.Raw == after.Raw {
		return nil
	}
	olds, news, names := disksByIdentity(before), disksByIdentity(after), diskNames{}
	for identity, was := range olds {
		// The paths to one multipath volume share an identity.
		moved := slices.DeleteFunc(slices.Clone(was), func(name string) bool { return slices.Contains(news[identity], name) })
		arrived := slices.DeleteFunc(news[identity], func(name string) bool { return slices.Contains(was, name) })
		for i := range min(len(moved), len(arrived)) {
			names[moved[i]] = arrived[i]
			if _, known := names[arrived[i]]; !known {
				names[arrived[i]] = ""
			}
		}
	}
	return names
}

func disksByIdentity(disks snapshot.Value) map[[2]string][]string {
	names := map[[2]string][]string{}
	for name, disk := range disks.Entries() {
		if identity := [2]string{disk.Field("wwn").Str, disk.Field("serial").Str}; identity != [2]string{} {
			names[identity] = append(names[identity], name.Key)
		}
	}
	return names
}

func (names diskNames) rename(quoted string) string {
	parts := blockDevice().FindStringSubmatch(quoted)
	label, directory, disk, partition := parts[1], parts[2], parts[3], parts[4]
	if _, found := names[disk+partition]; found { // such as sr0
		disk, partition = disk+partition, ""
	}
	switch name, found := names[disk]; {
	case !found || label != "":
		return quoted
	case name == "":
		return `"former ` + quoted[1:]
	case partition != "" && strings.TrimRight(name, "0123456789") != name:
		return `"` + directory + name + "p" + partition + `"`
	default:
		return `"` + directory + name + partition + `"`
	}
}
