package gather

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

func collectDisks(_ context.Context, s *survey) (map[string]facts.Disk, error) {
	devices, err := s.disks()
	s.ok(err)
	disks := make(map[string]facts.Disk, len(devices))
	for _, device := range devices {
		disks[device.name] = s.disk(device)
	}
	return disks, nil
}

func (s *survey) disk(device blockDevice) facts.Disk {
	defer s.enter(device.dir)()
	udev, udevErr := readUdev(s.host, device.number)
	// udev comes first: sysfs cuts an ATA model short, and asks a virtio device for its serial.
	read := func(key, fromUdev string, files ...string) string {
		if fromUdev != "" {
			return fromUdev
		}
		for i, file := range files {
			files[i] = device.dir + file
		}
		value := legible(s.firstText(files, device.name, key))
		if value == "" {
			s.ok(udevErr, device.name, key)
		}
		return value
	}
	disk := facts.Disk{
		Model:    cmp.Or(read("model", udev.decoded("ID_MODEL_ENC"), "device/model", "device/name"), udev["ID_MODEL"]),
		Kind:     diskKind(device.name, udev),
		State:    s.text(device.dir+"device/state", device.name, "state"),
		Firmware: read("firmware", udev["ID_REVISION"], "device/firmware_rev", "device/rev", "device/fwrev"),
		Vendor:   read("vendor", udev.decoded("ID_VENDOR_ENC"), "device/vendor"),
		Serial:   read("serial", udev.serial(), "serial", "device/serial"),
		WWN:      worldWideName(read("wwn", cmp.Or(udev["ID_WWN_WITH_EXTENSION"], udev["ID_WWN"]), "wwid", "device/wwid")),
	}
	if disk.Serial == "" {
		page, err := s.host.ReadFile(device.dir + "device/vpd_pg80")
		s.ok(err, device.name, "serial")
		disk.Serial = parseSerialPage(page)
	}
	// A drive with no medium has no size.
	if size := s.sectors(device.dir+"size", device.name, "size_bytes"); size != nil && *size > 0 {
		disk.SizeBytes = size
	}
	disk.SectorSizeBytes = s.number(device.dir+"queue/logical_block_size", device.name, "sector_size_bytes")
	if removable := parseSwitch(s.text(device.dir+"removable", device.name, "removable")); removable != nil {
		disk.Removable = &removable.Enabled
	}
	if disk.Kind == "drive" {
		disk.Type = s.diskType(device.dir, device.name, "type")
	}
	return disk
}

func (s *survey) diskType(dir string, keys ...string) string {
	return nameOf(s.text(dir+"queue/rotational", keys...), "", [][2]string{{"0", "ssd"}, {"1", "hdd"}})
}

func (s *survey) virtualDisks() map[string]facts.VirtualDisk {
	const key = "virtual_disks"
	names, err := s.blockNames()
	s.ok(err, key)
	disks := map[string]facts.VirtualDisk{}
	for _, name := range names {
		if isDisk(s.host, name) {
			continue
		}
		device := blockDevice{name: asText(name), dir: blockDir + name + "/"}
		leave := s.enter(device.dir)
		disk := facts.VirtualDisk{
			SizeBytes:       s.sectors(device.dir+"size", key, device.name, "size_bytes"),
			SectorSizeBytes: s.number(device.dir+"queue/logical_block_size", key, device.name, "sector_size_bytes"),
			Type:            s.diskType(device.dir, key, device.name, "type"),
		}
		if strings.HasPrefix(name, "dm-") {
			disk.Volume = asText(s.text(device.dir+"dm/name", key, device.name, "volume"))
		}
		// Most hosts have eight idle loop devices, and listing a directory is the dearest of these reads.
		if disk.SizeBytes == nil || *disk.SizeBytes > 0 {
			partitions, err := listPartitions(s.host, device)
			s.ok(err, key, device.name, "partitioned")
			disk.Partitioned = len(partitions) > 0
		}
		disks[device.name] = disk
		leave()
	}
	return disks
}

func diskKind(name string, udev udevRecord) string {
	if udev["DM_MULTIPATH_DEVICE_PATH"] == "1" {
		return "path"
	}
	return nameOf(name, "drive", [][2]string{
		{"md", "raid"}, {"sr", "optical"}, {"rbd", "network"}, {"nbd", "network"},
		{"bcache", "virtual"}, {"drbd", "virtual"}, {"zd", "virtual"}, {"emcpower", "virtual"}, {"Vx", "virtual"}, {"ublk", "virtual"},
	})
}

// sectors reads a length in bytes. sysfs counts in units of 512, whatever the disk's block size.
func (s *survey) sectors(path string, keys ...string) *uint64 {
	const unit = 512
	if count := s.number(path, keys...); count != nil && *count <= math.MaxUint64/unit {
		return new(*count * unit)
	}
	return nil
}

// worldWideName spells a name as udev does, and drops the ids that a kernel makes up from model and serial.
func worldWideName(id string) string {
	if digits, found := strings.CutPrefix(id, "naa."); found {
		return "0x" + digits
	}
	if strings.HasPrefix(id, "0x") || strings.HasPrefix(id, "eui.") {
		return id
	}
	return ""
}

// parseSerialPage reads SCSI's Unit Serial Number page.
func parseSerialPage(page []byte) string {
	const header = 4
	if len(page) < header || page[1] != 0x80 {
		return ""
	}
	return legible(string(page[header:min(header+int(page[3]), len(page))]))
}

// blockDevice is a disk or a partition in sysfs.
type blockDevice struct {
	name, dir string
	// number is major:minor.
	number string
}

func newBlockDevice(h *host.Host, parent, name string) blockDevice {
	dir := parent + name + "/"
	return blockDevice{name: asText(name), dir: dir, number: h.First(dir + "dev")}
}

// devicePath undoes the kernel's spelling of a slash, as in cciss!c0d0.
func devicePath(name string) string { return "/dev/" + strings.ReplaceAll(name, "!", "/") }

const blockDir = "/sys/block/"

func listDisks(h *host.Host, blockNames func() ([]string, error)) ([]blockDevice, error) {
	names, err := blockNames()
	var disks []blockDevice
	for _, name := range names {
		if isDisk(h, name) {
			disks = append(disks, newBlockDevice(h, blockDir, name))
		}
	}
	return disks, err
}

func isDisk(h *host.Host, name string) bool {
	switch stem := strings.TrimRight(name, "0123456789"); {
	case stem == "loop" || stem == "ram" || stem == "zram" || stem == "dm-":
		return false
	case strings.HasPrefix(stem, "nvme") && strings.Contains(stem, "c"): // one path to a disk, such as nvme0c1n1
		return false
	case stem == "nbd": // the module makes sixteen, whether or not any is connected
		return h.First(blockDir+name+"/size") != "0"
	}
	return h.First(blockDir+name+"/hidden") != "1"
}
