package ansiblefacts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

// addMounts lists what has a device or a server.
func (h *Host) addMounts(f Facts, releases Releases) {
	mounts := []Facts{}
	for _, path := range slices.Sorted(maps.Keys(h.Mounts)) {
		m := h.Mounts[path]
		device := cmp.Or(m.ListedAs, m.Device)
		if !hasPrefix(device, "/", `\`) && !strings.Contains(device, ":/") {
			continue
		}
		mount := Facts{"mount": path, "fstype": m.Filesystem}
		mount.set("device", unlessRedacted(device))
		// Ansible learns of a bind mount from findmnt, which Alpine may lack, and whose output it splits at spaces.
		if !m.Subtree || h.OS.ID != "alpine" && !strings.Contains(path, " ") {
			mount.set("options", unlessRedacted(mountOptions(m)))
		}
		if m.SizeBytes != nil {
			mount["size_total"] = *m.SizeBytes
		}
		switch {
		case !hasPrefix(device, "/") || hasPrefix(device, "//") || m.Filesystem == "squashfs":
			mount["uuid"] = "N/A"
		case m.ListedAs == "":
			mount.set("uuid", cmp.Or(m.UUID, h.Partitions[device].UUID))
		}
		if releases.First >= 17 {
			mount["dump"], mount["passno"] = 0, 0
		}
		mounts = append(mounts, mount)
	}
	f["mounts"] = mounts
}

func unlessRedacted(text string) string {
	if strings.Contains(text, "REDACTED") {
		return ""
	}
	return text
}

// mountOptions has the order of /proc/mounts, where the flags and labels of the file system precede those of the mount.
func mountOptions(m facts.Mount) string {
	place := func(option string) int {
		switch name, _, _ := strings.Cut(option, "="); name {
		case "ro", "rw", "sync", "dirsync", "mand", "lazytime", "seclabel", "context", "fscontext", "defcontext", "rootcontext":
			return 0
		}
		return 1
	}
	options := slices.Clone(m.Options)
	slices.SortStableFunc(options, func(a, b string) int { return place(a) - place(b) })
	if m.Subtree {
		options = append(options, "bind")
	}
	return strings.Join(options, ",")
}

func (h *Host) addDevices(f Facts, releases Releases) {
	holders := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(h.Volumes)) {
		for _, below := range h.Volumes[name].On {
			holders[below] = append(holders[below], name)
		}
	}
	describe := func(name string, size, sector *uint64) Facts {
		device := Facts{}
		if h.Volumes != nil {
			device["holders"] = append([]string{}, holders[name]...)
		}
		if size != nil {
			device["size"] = humanSize(*size)
			if releases.Last < 18 {
				device["sectors"] = strconv.FormatUint(*size/512, 10)
			} else if releases.First >= 18 && sector != nil && *sector > 0 {
				device["sectors"] = *size / *sector
			}
		}
		return device
	}
	partitions := map[string]Facts{}
	for name := range h.Disks {
		partitions[name] = Facts{}
	}
	for path, p := range h.Partitions {
		name := strings.ReplaceAll(strings.TrimPrefix(path, "/dev/"), "/", "!")
		// sysfs gives a partition no sector size, so Ansible assumes one.
		partition := describe(name, p.SizeBytes, new(uint64(512)))
		if partition["sectorsize"] = 512; p.OffsetBytes != nil {
			partition["start"] = strconv.FormatUint(*p.OffsetBytes/512, 10)
		}
		// A member of an array or a volume group has no link in /dev/disk/by-uuid.
		if !strings.HasSuffix(p.Filesystem, "_member") {
			partition.set("uuid", p.UUID)
		}
		if of, found := partitions[p.Disk]; found {
			of[name] = partition
		}
	}
	devices := Facts{}
	for name, disk := range h.Disks {
		device := describe(name, disk.SizeBytes, disk.SectorSizeBytes)
		device["partitions"], device["virtual"] = partitions[name], 1 // Ansible says so of every device on a kernel of this century.
		h.addDrive(device, name, disk)
		devices[name] = device
	}
	for name, disk := range h.OS.VirtualDisks {
		device := describe(cmp.Or(disk.Volume, name), disk.SizeBytes, disk.SectorSizeBytes)
		if device["virtual"] = 1; !disk.Partitioned {
			device["partitions"] = Facts{}
		}
		h.addDrive(device, name, facts.Disk{Type: disk.Type, SectorSizeBytes: disk.SectorSizeBytes, Removable: new(false)})
		devices[name] = device
	}
	f["devices"] = devices
}

func (h *Host) addDrive(device Facts, name string, disk facts.Disk) {
	device.set("rotational", map[string]string{"ssd": "0", "hdd": "1"}[disk.Type])
	if disk.Removable != nil {
		device["removable"] = map[bool]string{false: "0", true: "1"}[*disk.Removable]
	}
	if disk.SectorSizeBytes != nil {
		device["sectorsize"] = strconv.FormatUint(*disk.SectorSizeBytes, 10)
	}
	// Ansible reads sysfs, which has only as much of a model as SCSI has room for.
	const scsiModel = 16
	switch {
	case hasPrefix(name, "nvme"):
		device.set("model", disk.Model)
	case hasPrefix(name, "sd", "sr") && (disk.Vendor == "ATA" || len(disk.Model) <= scsiModel):
		device.set("vendor", disk.Vendor)
		device.set("model", strings.TrimSpace(disk.Model[:min(scsiModel, len(disk.Model))]))
	case hasPrefix(name, "vd", "md", "dm-", "loop", "ram", "zram", "nbd"):
		if device["model"] = nil; disk.Vendor == "" && h.knows("disks", name, "vendor") {
			device["vendor"] = nil
		}
		device.set("vendor", disk.Vendor)
	}
}

// humanSize counts in powers of 1,024, under decimal names.
func humanSize(bytes uint64) string {
	size, units := float64(bytes), []string{"Bytes", "KB", "MB", "GB", "TB", "PB", "EB"}
	for ; size >= 1024; units = units[1:] {
		size /= 1024
	}
	return fmt.Sprintf("%.2f %s", size, units[0])
}
