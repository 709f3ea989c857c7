package ansiblefacts

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// addProcessors follows Ansible's reading of /proc/cpuinfo, which takes each CPU for a socket where that file has no topology.
func (h *Host) addProcessors(f Facts, releases Releases) {
	p := h.Processors
	x86 := p.Architecture == "x86_64" || x86With32Bits().MatchString(p.Architecture)
	xen := h.Virtualization.Hypervisor == "xen" || slices.Contains(h.Virtualization.Offers, "xen")
	counts := func(sockets, cores, threads, all int) {
		f["processor_count"], f["processor_cores"], f["processor_threads_per_core"], f["processor_vcpus"] = sockets, cores, threads, all
	}
	switch {
	case p.Count == 0:
	case hasPrefix(p.Architecture, "armv", "aarch", "ppc"):
		counts(p.Count, 1, 1, p.Count)
	case x86 && xen && !slices.Contains(p.Flags, "vme"): // paravirtualized
		counts(p.Count, p.Count, 1, p.Count)
	case !x86 || p.Sockets == 0 || p.Cores == 0:
	case p.Count%p.Cores == 0 && p.Cores%p.Sockets == 0:
		counts(p.Sockets, p.Cores/p.Sockets, p.Count/p.Cores, p.Count)
	case p.Sockets == 1 && (releases.Last == Oldest || releases.First >= 17): // Some cores have one thread, and others two.
		threads := p.Count / p.Cores
		if releases.First >= 17 {
			threads = int(math.RoundToEven(float64(p.Count) / float64(p.Cores)))
		}
		counts(1, p.Cores, threads, threads*p.Cores)
	}

	// The bound keeps a host from making this list as long as it likes.
	const mostCPUs = 8192
	numbered := p.Count <= mostCPUs && (p.Online == "0-"+strconv.Itoa(p.Count-1) || p.Online == "0" && p.Count == 1)
	if numbered && len(p.Models) <= 1 && len(p.Vendor+strings.Join(p.Models, "")) < 200 && (x86 && p.Vendor != "" || p.Architecture == "aarch64") {
		var words []string
		for cpu := range p.Count {
			if words = append(words, strconv.Itoa(cpu)); x86 {
				words = append(words, p.Vendor)
			}
			words = append(words, p.Models...)
		}
		f["processor"] = words
	}
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func (h *Host) addMemory(f Facts) {
	if system, swap := h.Memory.System, h.Memory.Swap; system != nil && swap != nil {
		f["memtotal_mb"], f["swaptotal_mb"] = system.TotalBytes>>20, swap.TotalBytes>>20
		f["memory_mb"] = Facts{"real": Facts{"total": f["memtotal_mb"]}, "swap": Facts{"total": f["swaptotal_mb"]}}
	}
}

// formFactors spells the chassis types of SMBIOS that servers and desktops have as Ansible does.
var formFactors = map[string]string{
	"1": "Other", "2": "Unknown", "3": "Desktop", "4": "Low Profile Desktop", "6": "Mini Tower", "7": "Tower", "8": "Portable", "9": "Laptop",
	"10": "Notebook", "13": "All In One", "17": "Main Server Chassis", "23": "Rack Mount Chassis", "25": "Multi-system",
	"28": "Blade", "29": "Blade Enclosure", "34": "Embedded PC", "35": "Mini PC",
}

func (h *Host) privileged() bool { return h.Identity.Privileged != nil && *h.Identity.Privileged }

func (h *Host) addFirmware(f Facts) {
	// Without DMI in sysfs Ansible turns to dmidecode, which needs root, and on a mainframe to /proc/sysinfo.
	if !h.snap.At("dmi").Exists() && (h.privileged() || h.OS.Architecture == "s390x") {
		return
	}
	for name, path := range map[string]string{
		"bios_date": "bios.release_date", "bios_vendor": "bios.vendor", "bios_version": "bios.version",
		"board_asset_tag": "board.asset_tag", "board_name": "board.product", "board_serial": "board.serial_number", "board_vendor": "board.manufacturer",
		"product_name": "product.name", "product_serial": "product.serial_number", "product_uuid": "product.uuid", "product_version": "product.version",
		"chassis_asset_tag": "chassis.asset_tag", "system_vendor": "manufacturer",
	} {
		if keys := strings.Split("dmi."+path, "."); h.knows(keys...) {
			f[name] = cmp.Or(h.snap.At(keys...).Str, "NA")
		}
	}
	f.set("form_factor", formFactors[h.DMI.Chassis.Type])
}

func (h *Host) addVirtualization(f Facts, releases Releases) {
	if kind, role := h.virtualization(releases); kind != "" {
		f["virtualization_type"], f["virtualization_role"] = kind, role
	}
}

// virtualization goes by the firmware, as Ansible does, and so takes a rented bare machine for a guest.
func (h *Host) virtualization(releases Releases) (kind, role string) {
	v := h.Virtualization
	switch {
	// A runtime's name is in the environment of process 1, which root can read, and systemd repeats it.
	case v.Container == "docker", (v.Container == "lxc" || v.Container == "podman") && (h.privileged() || h.OS.InitSystem == "systemd"):
		return v.Container, "guest"
	case v.Container != "" || !h.knows("dmi", "manufacturer") || !h.knows("dmi", "product", "name"):
		return "", ""
	case slices.Contains(v.Offers, "xen"):
		return "xen", "host"
	case v.Hypervisor == "xen":
		return "xen", "guest"
	}
	if kind, settled := h.guestOf(releases); settled {
		return kind, "guest"
	}
	// The firmware names no hypervisor that Ansible knows, so it goes by the processor and the modules.
	switch {
	case v.IsVirtual == nil || h.OS.Architecture != "x86_64" && *v.IsVirtual || h.OS.Architecture == "s390x":
	case !slices.Contains([]string{"", "kvm", "qemu"}, v.Hypervisor):
	case strings.Contains(strings.Join(h.Processors.Models, " "), "QEMU Virtual CPU"), v.Virtio && v.Offers == nil:
		return "kvm", "guest"
	case v.Offers == nil:
		return "NA", "NA"
	case len(v.Offers) == 1 && !v.Virtio:
		return v.Offers[0], "host"
	}
	return "", ""
}

// guestOf is settled with no kind where the firmware decides, and the snapshot cannot tell how.
func (h *Host) guestOf(releases Releases) (kind string, settled bool) {
	product, vendor, bios := h.DMI.Product.Name, h.DMI.Manufacturer, h.DMI.BIOS.Vendor
	isOneOf := func(text string, names ...string) bool { return slices.Contains(names, text) }
	switch {
	case isOneOf(product, "KVM", "KVM Server", "Bochs", "AHV"), product == "CloudStack KVM Hypervisor" && releases.First >= 19:
		return "kvm", true
	case vendor == "oVirt":
		return "oVirt", true
	case vendor == "Red Hat": // The product's family, which no fact holds, comes first.
		return "", true
	case isOneOf(product, "VMware Virtual Platform", "VMware7,1"), strings.HasPrefix(product, "VMware") && releases.First >= 17:
		return "VMware", true
	case strings.HasPrefix(product, "VMware") && releases.Last > Oldest, (bios == "Linode" || product == "CloudStack KVM Hypervisor") && releases.First < 19:
		return "", true
	case isOneOf(product, "OpenStack Compute", "OpenStack Nova"):
		return "openstack", true
	case bios == "innotek GmbH":
		return "virtualbox", true
	case isOneOf(bios, "Amazon EC2", "DigitalOcean", "Hetzner", "Linode"), isOneOf(vendor, "QEMU", "Amazon EC2", "DigitalOcean", "Google", "Scaleway", "Nutanix"):
		return "kvm", true
	}
	kind, settled = map[string]string{
		"KubeVirt": "KubeVirt", "Microsoft Corporation": "VirtualPC", "Parallels Software International Inc.": "parallels", "OpenStack Foundation": "openstack",
	}[vendor]
	return kind, settled
}
