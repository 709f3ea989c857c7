package gather

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/reason"
)

// fallenOffBus is the code of the Xid that says so.
const fallenOffBus = "79"

// An xid is one error that NVIDIA's driver has logged. Nothing else of the log is kept.
type xid struct {
	address, code string
	// second is the time since boot.
	second uint64
	fatal  bool
	// implied marks a message that means this Xid, and may or may not come with it.
	implied bool
}

// addXids counts the Xids in the kernel's log for NVIDIA's GPUs.
func addXids(s *survey, gpus facts.GPUs) {
	uptime := uint64(leadingNumber(s.host.First("/proc/uptime")))
	err := s.readKernelLog(func(record string) {
		x, found := parseXid(record)
		gpu := gpus[x.address]
		if !found || gpu.VendorID != nvidiaVendor {
			return
		}
		if gpu.Xids == nil {
			gpu.Xids, gpu.FatalXids, gpu.XidAgeSeconds = facts.Xids{}, map[string]uint64{}, map[string]uint64{}
		}
		if !x.implied || gpu.Xids[x.code] == 0 {
			gpu.Xids[x.code]++
		}
		if x.fatal {
			gpu.FatalXids[x.code]++
		}
		if uptime > 0 && (x.fatal || gpu.FatalXids[x.code] == 0) {
			gpu.XidAgeSeconds[x.code] = uptime - min(x.second, uptime)
		}
		gpus[x.address] = gpu
	})
	if err == nil {
		return
	}
	why := "/dev/kmsg: " + reason.Of(err)
	if s.host.Run == nil {
		why = filesOnly
	}
	s.gapEach(why, []string{every}, "xids", "fatal_xids", "xid_age_seconds")
}

// readKernelLog passes on each record of NVIDIA's driver that the kernel still holds.
func (s *survey) readKernelLog(take func(record string)) error {
	log, err := s.host.Open("/dev/kmsg")
	if err != nil {
		return err
	}
	defer log.Close()
	// The kernel gives one whole record for each read, or none if the buffer is too small.
	records := bufio.NewReaderSize(log, 16<<10)
	for {
		record, err := records.ReadString('\n')
		if strings.Contains(record, ";NVRM: ") {
			take(record)
		}
		switch {
		case errors.Is(err, io.EOF) || errors.Is(err, syscall.EAGAIN):
			return nil
		case err != nil && !errors.Is(err, syscall.EPIPE): // EPIPE says that the next record has been overwritten.
			return err
		}
	}
}

// parseXid reads a record such as
//
//	4,1523,9071220145,-;NVRM: Xid (PCI:0000:9b:00): 119, pid=2024, name=python, Timeout after 6s ...
func parseXid(record string) (x xid, found bool) {
	header, message, _ := strings.Cut(record, ";")
	fields := strings.Split(header, ",")
	// Priorities from 8 on have another facility than the kernel's, which is all that a program can write.
	if priority := parseNumber(fields[0]); len(fields) < 3 || priority == nil || *priority > 7 {
		return x, false
	}
	x.second = orZero(parseNumber(fields[2])) / 1e6
	if rest, isXid := strings.CutPrefix(message, "NVRM: Xid ("); isXid {
		slot, rest, _ := strings.Cut(strings.TrimPrefix(rest, "PCI:"), ")")
		_, rest, _ = strings.Cut(rest, ": ")
		digits, text, _ := strings.Cut(rest, ",")
		code, err := strconv.ParseUint(digits, 10, 10)
		slot, _, _ = strings.Cut(slot, " ") // under MIG, the instance follows
		x.address, x.code = strings.TrimSuffix(strings.ToLower(slot), ".0")+".0", strconv.FormatUint(code, 10)
		x.fatal = code >= 144 && code <= 150 && isFatal(text)
		return x, err == nil
	}
	for _, prefix := range []string{"NVRM: GPU ", "NVRM: The NVIDIA GPU "} {
		if rest, named := strings.CutPrefix(message, prefix); named && strings.Contains(rest, "fallen off the bus") {
			x.address = rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789abcdef:."))]
			x.address, x.code, x.implied = strings.TrimSuffix(x.address, ":"), fallenOffBus, true
			return x, true
		}
	}
	return x, false
}

// isFatal goes by the last verdict in the text, since the name of a process comes before the driver's own.
func isFatal(text string) bool {
	for _, word := range slices.Backward(strings.Fields(text)) {
		if word == "Fatal" || word == "Nonfatal" {
			return word == "Fatal"
		}
	}
	return false
}
