// Package ansiblefacts says what Ansible's setup module would have found on a host, under Ansible's names and types.
// A value that the snapshot does not settle is left out.
package ansiblefacts

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// Release is a release of ansible-core, by its minor number: 14 is 2.14.
type Release int

// The releases whose values are checked against the real module.
const (
	Oldest Release = 14
	Newest Release = 20
)

// Releases are those from First to Last, which read one file. They get only the values on which they agree.
type Releases struct{ First, Last Release }

// Facts holds values by Ansible's name, without the prefix ansible_. Which names there are depends on the host.
type Facts map[string]any

// set leaves out an empty text, which is how a snapshot lacks one.
func (f Facts) set(name, text string) {
	if text != "" {
		f[name] = text
	}
}

// Host is the part of a snapshot that Ansible has names for.
type Host struct {
	facts.Groups
	snap *snapshot.Snapshot
}

// Read refuses a snapshot that lacks what nearly every playbook reads: it would fail, or go another way, without it.
func Read(snap *snapshot.Snapshot) (*Host, error) {
	if snap.Revision() < 2 {
		return nil, errors.New("the snapshot is older than facts that playbooks need: collect again")
	}
	if snap.Stable() {
		return nil, errors.New("the snapshot may lack mounts, interfaces and addresses that Ansible lists: collect without --stable")
	}
	h := &Host{snap: snap, Groups: facts.Groups{
		OS: new(facts.OS), Identity: new(facts.Identity), Processors: new(facts.Processors), Memory: new(facts.Memory), DMI: new(facts.DMI),
		Networking: new(facts.Networking), Security: new(facts.Security), Virtualization: new(facts.Virtualization),
	}}
	err := cmp.Or(
		h.decode("os", h.OS), h.decode("identity", h.Identity), h.decode("processors", h.Processors), h.decode("memory", h.Memory),
		h.decode("dmi", h.DMI), h.decode("networking", h.Networking), h.decode("security", h.Security), h.decode("virtualization", h.Virtualization),
		h.decode("mounts", &h.Mounts), h.decode("disks", &h.Disks), h.decode("partitions", &h.Partitions),
	)
	if err == nil && (h.OS.AnsibleLocalFacts || snap.Collected("ansible_local") || !h.knows("os", "ansible_local_facts")) {
		if err = h.decode("ansible_local", &h.AnsibleLocal); err == nil && !h.knows("ansible_local") {
			err = errors.New("ansible_local: a fact of it was not read")
		}
	}
	if err != nil {
		return nil, err
	}
	// A loop over a list that is left out may run no times, and say nothing.
	for _, list := range []string{"mounts", "disks", "partitions", "os.virtual_disks", "networking.interfaces"} {
		// No host has this key, so it is unknown only where entries are lacking. It looks transient, as the first to be dropped are.
		if !h.knows(append(strings.Split(list, "."), "veth\x00")...) {
			return nil, fmt.Errorf("%s: some entries were not read", list)
		}
	}
	if h.decode("volumes", &h.Volumes) != nil {
		h.Volumes = nil
	} else if h.Volumes == nil {
		h.Volumes = facts.Volumes{}
	}
	return h, nil
}

func (h *Host) decode(name string, group any) error {
	switch answer := h.snap.Lookup(factpath.Of(name)); {
	case !answer.Present() && answer.Unknown != "":
		return fmt.Errorf("%s: %s", name, answer.Unknown)
	case !answer.Present():
		return nil
	case !h.snap.IsGroup(name) || jsonv2.Unmarshal([]byte(answer.Facts[0].Value.Raw), group, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil:
		return fmt.Errorf("%s: the snapshot does not have this built-in group", name)
	}
	return nil
}

// knows reports whether the snapshot has all that there is at keys, be that nothing.
func (h *Host) knows(keys ...string) bool {
	return h.snap.Lookup(factpath.Of(keys...)).Incomplete() == ""
}

// Facts returns what each of the releases would find.
func (h *Host) Facts(releases Releases) (Facts, error) {
	distribution, err := h.distribution(releases)
	if err != nil {
		return nil, err
	}
	f := Facts{}
	distribution.addTo(f)
	h.addSystem(f, distribution, releases)
	h.addProcessors(f, releases)
	h.addMemory(f)
	h.addFirmware(f)
	h.addVirtualization(f, releases)
	h.addMounts(f, releases)
	h.addDevices(f, releases)
	local := Facts{}
	for name, text := range h.AnsibleLocal {
		// Decoding gives each key one spelling, in which the caller can look for those that Ansible acts on.
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		var value any
		if err := decoder.Decode(&value); err != nil {
			return nil, err
		}
		local[name] = value
	}
	f["local"] = local
	for name, described := range h.addNetwork(f) {
		if name = strings.ReplaceAll(name, "-", "_"); f[name] != nil {
			return nil, fmt.Errorf("the interface %q has the name of another fact", name)
		}
		f[name] = described
	}
	return f, nil
}
