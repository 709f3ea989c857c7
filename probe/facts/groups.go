// Package facts declares what a snapshot holds: the groups, their types, and
// which of their values are volatile or transient. The probe fills these types;
// the schema, the reference and every offline command read the same declaration.
package facts

import (
	"encoding/json"
	"reflect"
	"slices"
)

// Groups is everything under "facts" but the custom facts.
//
// The tags of these types are the one declaration of every fact:
//
//	doc      what it means
//	since    the Revision that added it, if not the first
//	kind     its ValueKind
//	enum     the values it can take
//	key      what the keys of a map are, and after a comma those of the maps in it
//	noun     what people call its entries, if not by its name
//	applies  a filter for the entries that can have it, if not all can: check passes over the others
//	id       the fields that tell the objects of a list apart
//	peers    that healthy peers agree on it, and how they are compared: see Agreement
//	follows  the path of a fact whose difference causes this one's
//	fact     volatile: changes on an unchanged host
//	         identity: unique to a host
//	         ordered: a list whose order has a meaning; any other is a set
//	         together: a map in which the changes of one entry are one row of diff
//	         on_request: a group that is collected only when asked for
//	         redundant: changes only with another fact, so that diff and outliers pass it over
//	         rivet: Rivet's own name
//
// A map or list whose entries come and go has the methods of hasTransients.
type Groups struct {
	OS             *OS                        `json:"os,omitempty" fact:"rivet" doc:"The distribution and its kernel, from /etc/os-release or else /usr/lib/os-release."`
	Identity       *Identity                  `json:"identity,omitempty" fact:"rivet" doc:"The machine, and the user who collected from it."`
	Processors     *Processors                `json:"processors,omitempty" fact:"rivet" peers:"hardware" doc:"The host's online CPUs, whatever a cgroup or an affinity mask allows."`
	Memory         *Memory                    `json:"memory,omitempty" fact:"rivet" peers:"hardware" doc:"Main memory and swap."`
	Disks          map[string]Disk            `json:"disks,omitempty" fact:"rivet" key:"name" peers:"count,hardware" follows:"dmi.product.name" doc:"Whole block devices by kernel name, without loop, ram, zram, device-mapper, unconnected nbd and hidden NVMe path devices."`
	Partitions     map[string]Partition       `json:"partitions,omitempty" fact:"rivet" key:"device" doc:"Partitions of those disks, by device path."`
	RAID           map[string]RAIDArray       `json:"raid,omitempty" fact:"together" since:"2" key:"name" noun:"RAID arrays" peers:"count,hardware" follows:"disks" doc:"Software RAID arrays by kernel name, such as md0. An array in a hardware controller is one of disks."`
	Volumes        Volumes                    `json:"volumes,omitempty" since:"2" key:"name" doc:"Device-mapper volumes by their name in /dev/mapper."`
	Mounts         Mounts                     `json:"mounts,omitempty" fact:"rivet" key:"path" peers:"hardware" doc:"The top mount of each path. Space is given when the file system answers within 2 s. No automount is triggered."`
	Networking     *Networking                `json:"networking,omitempty" fact:"rivet" peers:"hardware" doc:"Names, interfaces, addresses, routes and resolvers."`
	DMI            *DMI                       `json:"dmi,omitempty" fact:"rivet" peers:"hardware" doc:"What the firmware says of the machine, trimmed but otherwise unchanged."`
	NUMA           *NUMA                      `json:"numa,omitempty" fact:"rivet" peers:"hardware" doc:"Which CPUs, memory and devices are near each other."`
	PCI            PCI                        `json:"pci,omitempty" since:"2" key:"address" peers:"physical" follows:"dmi.product.name" doc:"Storage, network, display and accelerator devices and NVSwitches by address, without SR-IOV virtual functions."`
	RDMA           map[string]RDMADevice      `json:"rdma,omitempty" since:"2" key:"device" noun:"RDMA adapters" peers:"count,hardware" follows:"dmi.product.name" doc:"RDMA adapters by kernel name, without the SR-IOV virtual functions of one that the host has."`
	GPUs           GPUs                       `json:"gpus,omitempty" fact:"rivet" key:"address" noun:"GPUs" peers:"count,hardware" follows:"dmi.product.name" doc:"Every PCI display controller and AMD Instinct board by address, with or without a driver, but for SR-IOV virtual functions on their host."`
	Security       *Security                  `json:"security,omitempty" fact:"rivet" doc:"Protections. One whose signal is missing or unreadable is left out, never reported as off."`
	Virtualization *Virtualization            `json:"virtualization,omitempty" fact:"rivet" doc:"What the host runs inside, from the signs that systemd-detect-virt reads: CPUID, the firmware and the files that runtimes leave."`
	Uptime         *Uptime                    `json:"uptime,omitempty" fact:"rivet,volatile" doc:"Time since boot."`
	Cloud          *Cloud                     `json:"cloud,omitempty" fact:"rivet" doc:"The instance as its provider knows it."`
	Packages       Packages                   `json:"packages,omitempty" fact:"on_request" kind:"package" key:"name" peers:"same" follows:"os.version" doc:"Installed versions of each package, from dpkg, rpm, apk or pacman."`
	PackageDetails PackageDetails             `json:"package_details,omitempty" since:"2" fact:"on_request,redundant" key:"manager,name" doc:"What package URLs need besides packages, with which it is always collected. Each package's name has the text ARCHITECTURE[=VERSION] [SOURCE [SOURCE-VERSION]], with a comma between instances."`
	Services       Services                   `json:"services,omitempty" fact:"on_request" key:"unit" follows:"os.version" doc:"Services by unit name."`
	Ports          Ports                      `json:"ports,omitempty" since:"2" fact:"on_request,together" key:"port" peers:"same" doc:"Listening TCP and UDP sockets, by protocol and port, such as tcp/22."`
	Users          map[string]User            `json:"users,omitempty" since:"2" fact:"on_request,together" key:"name" peers:"same" doc:"The accounts of /etc/passwd, and the other members of the groups in /etc/group. No directory service is asked."`
	Sudoers        map[string]SudoRule        `json:"sudoers,omitempty" since:"2" fact:"on_request" key:"line" peers:"same" doc:"The lines of /etc/sudoers and the files that it includes, with ... in place of a command's arguments and a setting's value."`
	SSHD           map[string]json.RawMessage `json:"sshd,omitempty" since:"2" fact:"on_request" key:"keyword" peers:"same,if_shared" follows:"os.version" doc:"The SSH server's settings by lower-case keyword, as sshd -T gives them. One that can be repeated is a list, and so is match. arguments_digest changes when a hidden argument or variable does."`
	Sysctl         Sysctl                     `json:"sysctl,omitempty" since:"2" fact:"on_request" key:"name" peers:"same,if_present,if_shared,hardware" doc:"The kernel's settings, without counters, secrets and containers' interfaces. The entry fixed repeats those transient limits whose value is a round number, or is set by a file in sysctl.d."`
	Modules        Modules                    `json:"modules,omitempty" since:"2" fact:"on_request" key:"name" doc:"Loaded kernel modules."`
	Certificates   map[string]Certificate     `json:"certificates,omitempty" since:"2" fact:"on_request,together" key:"path" doc:"The first certificate of each file in the usual places and in rivet_certificates, without the CA bundle."`
	Schedules      Schedules                  `json:"schedules,omitempty" since:"2" fact:"on_request,together" key:"job" peers:"same" follows:"os.version" doc:"systemd's active timers by unit name, and cron jobs by file and program."`
	Files          map[string]File            `json:"files,omitempty" since:"2" fact:"on_request,together" key:"path" peers:"same" doc:"The files that rivet_files names. Their content never leaves the host."`
	AnsibleLocal   map[string]json.RawMessage `json:"ansible_local,omitempty" fact:"on_request" key:"name" doc:"The files /etc/ansible/facts.d/*.fact, by name."`
	MCollective    map[string]json.RawMessage `json:"mcollective,omitempty" fact:"on_request" key:"name" doc:"The map in /etc/mcollective/facts.yaml."`
	Provenance     *Provenance                `json:"rivet_fleet,omitempty" doc:"How this snapshot came to be."`
}

// Names with a meaning of their own among the groups.
const (
	// TargetName is the identity at the top of a snapshot. It is always collected.
	TargetName = "target"
	// CustomName stands for all custom facts in a selection and in Provenance.Collected.
	CustomName = "custom"
	// ProvenanceName is the key of Provenance under "facts".
	ProvenanceName = "rivet_fleet"
)

// MaxSnapshotBytes limits a snapshot, each custom fact, and all custom facts together.
const MaxSnapshotBytes = 1 << 20

// MaxDepth limits how deeply the arrays and objects of one fact may nest.
const MaxDepth = 64

var (
	// BuiltIn lists the groups that are collected by default, and OnRequest the others. Both are sorted.
	BuiltIn, OnRequest, addedLater = groupNames() //nolint:revive // One pass over the declaration gives all three.
	// Aliases lists the fields of Target that readers also offer under "facts".
	Aliases = []string{"architecture", "distribution", "init_system", "version"}
)

// AddedLater reports whether name is that of a group added after the first revision.
// A custom fact keeps such a name, and such a group never fails a host.
func AddedLater(name string) bool { return slices.Contains(addedLater, name) }

// Reserved reports whether a custom fact may not take this name in a run that collects groups.
func Reserved(name string, groups []string) bool {
	isGroup := slices.Contains(BuiltIn, name) || slices.Contains(OnRequest, name) && slices.Contains(groups, name)
	return isGroup && !AddedLater(name) || name == ProvenanceName || slices.Contains(Aliases, name)
}

// groupNames reads only the top of the declaration, since every probe pays for it at its start.
func groupNames() (builtIn, onRequest, later []string) {
	for field := range reflect.TypeFor[Groups]().Fields() {
		group := tagged(field.Tag, Node{})
		if group.Since > 1 {
			later = append(later, group.Name)
		}
		switch {
		case group.OnRequest:
			onRequest = append(onRequest, group.Name)
		case group.Name != ProvenanceName:
			builtIn = append(builtIn, group.Name)
		}
	}
	slices.Sort(builtIn)
	slices.Sort(onRequest)
	return builtIn, onRequest, later
}
