package gather

import (
	"cmp"
	"context"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

func collectPartitions(_ context.Context, s *survey) (map[string]facts.Partition, error) {
	disks, err := s.disks()
	s.ok(err)
	mounted := s.mountedFilesystems()
	partitions := map[string]facts.Partition{}
	for _, disk := range disks {
		candidates, err := listPartitions(s.host, disk)
		s.ok(err)
		for _, device := range candidates {
			path := devicePath(device.name)
			number := s.number(device.dir+"partition", path)
			if number == nil {
				continue
			}
			udev, err := readUdev(s.host, device.number)
			partition := facts.Partition{
				Number:      *number,
				Disk:        disk.name,
				SizeBytes:   s.sectors(device.dir+"size", path, "size_bytes"),
				OffsetBytes: s.sectors(device.dir+"start", path, "offset_bytes"),
				Filesystem:  cmp.Or(udev["ID_FS_TYPE"], mounted[device.number], mounted[path]),
				UUID:        udev.filesystemUUID(),
				Label:       cmp.Or(udev.decoded("ID_FS_LABEL_ENC"), udev["ID_FS_LABEL"]),
			}
			s.okEach(err, []string{path}, "uuid", "label")
			if partition.Filesystem == "" {
				s.ok(err, path, "filesystem")
			}
			partitions[path] = partition
		}
	}
	return partitions, nil
}

// listPartitions returns the entries of a disk that are named after it. Those with a "partition" file are partitions.
func listPartitions(h *host.Host, disk blockDevice) ([]blockDevice, error) {
	names, err := h.List(disk.dir)
	var devices []blockDevice
	for _, name := range names {
		if strings.HasPrefix(name, disk.name) {
			devices = append(devices, newBlockDevice(h, disk.dir, name))
		}
	}
	return devices, err
}

// mountedFilesystems holds types by major:minor, and by device path too, since btrfs makes up its numbers.
func (s *survey) mountedFilesystems() map[string]string {
	table, _ := s.mountTable()
	types := map[string]string{}
	for _, m := range table {
		// Any text can be the source of a tmpfs or a FUSE mount.
		if strings.HasPrefix(m.source, "/dev/") && (m.number == "" || m.filesystem == "btrfs") {
			types[m.source] = m.filesystem
		} else if m.number != "" && !strings.HasPrefix(m.number, "0:") && m.filesystem != "fuseblk" { // a driver, not a format
			types[m.number] = m.filesystem
		}
	}
	return types
}
