package health

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

func membersThatAre(state string, array facts.RAIDArray) (members []string) {
	for name, is := range inOrder(array.Members) {
		if is == state {
			members = append(members, name)
		}
	}
	return members
}

// isRebuilding reports whether every device that the array lacks is on its way in.
func isRebuilding(array facts.RAIDArray) bool {
	lacks := orZero(array.Degraded)
	return lacks > 0 && (uint64(len(membersThatAre("rebuilding", array))) >= lacks || array.SyncAction == "reshape" && membersThatAre("faulty", array) == nil)
}

func soundDevices(array facts.RAIDArray) (sound, of uint64) {
	of = orZero(array.Devices)
	return of - min(of, orZero(array.Degraded)), of
}

// strayMembers lists the partitions that hold a part of an array of which the kernel has no part. Their UUID is the array's.
func (n *node) strayMembers() (stray []string) {
	assembled := map[string]bool{"": true}
	for _, array := range n.raid {
		for member := range array.Members {
			assembled[n.partitions["/dev/"+member].UUID] = true
		}
	}
	for device, partition := range inOrder(n.partitions) {
		if partition.Filesystem == "linux_raid_member" && !assembled[partition.UUID] {
			stray = append(stray, device)
		}
	}
	return stray
}

// judgeMissingArrays counts them, since a reboot can turn md0 into md127.
func judgeMissingArrays(e *exam) {
	if e.blind {
		return
	}
	if stray := e.strayMembers(); stray != nil {
		e.warn(part{name: strings.Join(stray, ", ")}, "part of an array that is not running").Action = assembleArray
	}
	e.measure(measure{reading: reading{number: float64(len(e.raid))}, before: reading{number: float64(len(e.before.raid))}})
}

// compareArrayCount only warns for what peers have, since arrays are made for a host's role.
func compareArrayCount(v verdicts, m measure, usual norm) {
	if arrays := counted(uint64(m.number), "array"); m.number < m.before.number {
		v.critical(part{}, "%s, where it had %g", arrays, m.before.number)
	} else if m.number < usual.most.number {
		v.warn(part{}, "%s, where peers have %g", arrays, usual.most.number).Action = askHowBuilt
	}
}

func judgeDegradedArrays(e *exam) {
	for name, array := range inOrder(e.raid) {
		about, faulty := part{name: name}, strings.Join(membersThatAre("faulty", array), ", ")
		sound, of := soundDevices(array)
		switch degraded := orZero(array.Degraded) > 0; {
		case array.State == "broken":
			e.critical(about, "the array has failed").Action = "replace the disks, and restore from a backup"
		case array.State == "inactive":
			e.warn(about, "the array is not assembled").Action = assembleArray
		case degraded && !isRebuilding(array) && faulty != "":
			e.critical(about, "%d of %d devices; %s has failed", sound, of, faulty)
		case degraded && !isRebuilding(array):
			e.critical(about, "%d of %d devices", sound, of)
		case !degraded && faulty != "":
			e.warn(about, "%s has failed, and a spare has taken over", faulty)
		}
	}
}

func judgeRebuildingArrays(e *exam) {
	for name, array := range inOrder(e.raid) {
		if sound, of := soundDevices(array); isRebuilding(array) {
			e.warn(part{name: name}, "%d of %d devices", sound, of)
		}
	}
}

// isWatched leaves out the mounts of containers and logins. One that an automounter made is watched.
func isWatched(path string, mount facts.Mount) bool {
	return mount.Filesystem != "efivarfs" && !isTransient("mounts", path, map[string]string{"filesystem": mount.Filesystem})
}

func isOnDisk(mount facts.Mount) bool {
	return strings.HasPrefix(mount.Device, "/dev/") || mount.Filesystem == "zfs"
}

// fileSystems yields the watched mounts that pass a test, and of those on one device only the first.
func (n *node) fileSystems(test func(facts.Mount) bool) iter.Seq2[string, facts.Mount] {
	return func(yield func(string, facts.Mount) bool) {
		seen := map[string]bool{}
		for path, mount := range inOrder(n.mounts) {
			if !test(mount) || !isWatched(path, mount) || seen[mount.Device] {
				continue
			}
			seen[mount.Device] = isOnDisk(mount) || strings.Contains(mount.Device, ":")
			if !yield(path, mount) {
				return
			}
		}
	}
}

// fullOf makes a judge of how much of its space or its inodes each file system has used.
func fullOf(what string, percent func(facts.Mount) *uint64) func(*exam) {
	const nearlyFull = 95
	return func(e *exam) {
		e.needsVolatile()
		for path, mount := range e.fileSystems(func(mount facts.Mount) bool {
			return orZero(percent(mount)) >= nearlyFull && !slices.Contains(mount.Options, "ro")
		}) {
			// No drain empties a server's file system, and a full /boot stops only the next upgrade.
			stopsWork := *percent(mount) >= 100 && (isOnDisk(mount) || path == "/") && !strings.HasPrefix(path+"/", "/boot/")
			e.add(criticalIf(stopsWork), part{name: path}, "%d%% of its %s used", *percent(mount), what)
		}
	}
}

func judgeReadOnly(e *exam) {
	for path := range e.fileSystems(func(mount facts.Mount) bool { return mount.RemountedReadOnly }) {
		e.critical(part{name: path}, "read-only, though it should be writable")
	}
}

func judgeDeadMounts(e *exam) {
	for path, mount := range e.fileSystems(func(mount facts.Mount) bool { return mount.Fault != "" }) {
		// What one user mounts by hand and forgets harms nobody else.
		private := strings.HasPrefix(mount.Filesystem, "fuse") && !slices.Contains(mount.Options, "allow_other")
		e.add(criticalIf(!private), part{name: path}, "%s does not answer: %s", cmp.Or(mount.Device, mount.Filesystem), words(mount.Fault))
	}
}
