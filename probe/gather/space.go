package gather

import (
	"cmp"
	"context"
	"errors"
	"math/bits"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/reason"
)

const (
	// spaceLimit is how long all file systems together get to answer.
	spaceLimit = 2 * time.Second
	// maxStuck bounds the threads that dead servers can hold: a process that is refused one more dies.
	maxStuck = 256
)

// hasSpace is false for what stores nothing, and for what must not be asked:
// autofs would mount its file system, and efivarfs can stall the machine in its firmware.
func hasSpace(filesystem string) bool {
	switch filesystem {
	case "autofs", "efivarfs", "binfmt_misc", "bpf", "cgroup", "cgroup2", "configfs", "debugfs", "devpts", "fusectl",
		"mqueue", "nfsd", "nsfs", "proc", "pstore", "rpc_pipefs", "securityfs", "selinuxfs", "sysfs", "tracefs":
		return false
	}
	return true
}

type measurement struct {
	path  string
	space host.Space
	err   error
}

func (s *survey) addSpace(ctx context.Context, mounts facts.Mounts, records []mountRecord) {
	if len(records) == 0 {
		return
	}
	if s.host.Statfs == nil {
		s.spaceGap(filesOnly, every)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, spaceLimit)
	defer cancel()
	unanswered := make(map[string]bool, len(records))
	for _, m := range records {
		unanswered[m.path] = true
	}
	fail := func(path, why, fault string) {
		s.spaceGap(why, path)
		mount := mounts[asText(path)]
		mount.Fault = fault
		mounts[asText(path)] = mount
	}
	var asked sync.Map
	for answers := measure(s.host, records, &asked); len(unanswered) > 0; {
		select {
		case answer := <-answers:
			delete(unanswered, answer.path)
			if key := asText(answer.path); answer.err == nil {
				mounts[key] = withSpace(mounts[key], answer.space)
			} else if !host.Missing(answer.err) {
				fail(answer.path, reason.Of(answer.err), mountFault(answer.err))
			}
		case <-ctx.Done():
			for path := range unanswered {
				// One that waited for a thread has done nothing wrong.
				if _, wasAsked := asked.Load(path); wasAsked {
					fail(path, errTimedOut.Error(), mountFault(syscall.ETIMEDOUT))
				} else {
					s.spaceGap(errTimedOut.Error(), path)
				}
			}
			return
		}
	}
}

// mountFault is empty for an error that says nothing of the file system, such as a refusal.
func mountFault(err error) string {
	errno, _ := errors.AsType[syscall.Errno](err)
	return map[syscall.Errno]string{
		syscall.ETIMEDOUT: "timed_out", syscall.ESTALE: "stale", syscall.EIO: "io_error",
		syscall.ENOTCONN: "disconnected", syscall.EHOSTDOWN: "disconnected", syscall.EHOSTUNREACH: "disconnected", syscall.ECONNABORTED: "disconnected",
	}[errno]
}

// measure asks the file systems side by side. No signal interrupts a statfs, so one that
// never returns keeps its thread. Mounts of one file system on one parent live or die together, and share a thread.
func measure(h *host.Host, records []mountRecord, asked *sync.Map) <-chan measurement {
	batches := map[[2]string][]mountRecord{}
	for _, m := range records {
		key := [2]string{m.number, m.parent}
		batches[key] = append(batches[key], m)
	}
	// Those with a server go last, so that no number of dead ones keeps a disk waiting.
	var queue [][]mountRecord
	for _, served := range []bool{false, true} {
		for _, batch := range batches {
			if hasServer(batch[0]) == served {
				queue = append(queue, batch)
			}
		}
	}
	answers := make(chan measurement, len(records))
	sideBySide(queue, maxStuck, func(batch []mountRecord) {
		for _, m := range batch {
			asked.Store(m.path, true)
		}
		for _, m := range batch {
			space, err := h.Statfs(m.path)
			answers <- measurement{m.path, space, err}
		}
	})
	return answers
}

func hasServer(m mountRecord) bool {
	switch m.filesystem {
	case "tmpfs", "devtmpfs", "overlay", "btrfs", "zfs":
		return false
	}
	// Major 0 is that of every file system without a block device.
	return strings.HasPrefix(m.number, "0:")
}

func withSpace(mount facts.Mount, space host.Space) facts.Mount {
	if space.Blocks == 0 {
		return mount
	}
	unit := cmp.Or(space.FragmentSize, space.BlockSize)
	bytes := func(blocks uint64) *uint64 {
		// Some servers answer with more than the whole, or with -1 for "no limit".
		if unit == 0 || blocks > space.Blocks || blocks*unit/unit != blocks {
			return nil
		}
		return new(blocks * unit)
	}
	mount.SizeBytes, mount.AvailableBytes, mount.UsedBytes = bytes(space.Blocks), bytes(space.Available), bytes(space.Blocks-space.Free)
	if mount.UsedBytes != nil && mount.AvailableBytes != nil {
		mount.UsedPercent = percentUsed(space.Blocks-space.Free, space.Available)
	}
	if space.FreeInodes <= space.Inodes {
		mount.InodesUsedPercent = percentUsed(space.Inodes-space.FreeInodes, space.FreeInodes)
	}
	return mount
}

// percentUsed rounds up, and leaves out what is reserved for root, as df does.
func percentUsed(used, available uint64) *uint64 {
	total := used + available
	if total == 0 || total < used {
		return nil
	}
	high, low := bits.Mul64(used, 100)
	percent, rest := bits.Div64(high, low, total)
	return new(percent + min(rest, 1))
}

func (s *survey) spaceGap(why, path string) {
	s.gapEach(why, []string{path}, "size_bytes", "available_bytes", "used_bytes", "used_percent", "inodes_used_percent")
}
