package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// eachGPU makes a judge of one that looks at a GPU at a time.
func eachGPU(judge func(e *exam, about part, gpu facts.GPU)) func(*exam) {
	return func(e *exam) {
		for _, address := range e.addresses {
			judge(e, gpuPart(address), e.gpus[address])
		}
	}
}

// gpuFlag makes a judge for a fault that the driver states outright.
func gpuFlag(found string, isSet func(facts.GPU) bool) func(*exam) {
	return eachGPU(func(e *exam, about part, gpu facts.GPU) {
		if isSet(gpu) {
			e.critical(about, "%s", found)
		}
	})
}

// earlierGPU is empty if the slot held another board.
func (e *exam) earlierGPU(address string) facts.GPU {
	if before := e.before.gpus[address]; before.UUID == e.gpus[address].UUID {
		return before
	}
	return facts.GPU{}
}

// gpusOnBaseboard is the least that a baseboard with NVSwitches has.
const gpusOnBaseboard = 8

// silentGPUs lists those that NVML's time ran out on. The zero part stands for all.
func (e *exam) silentGPUs() (silent []part) {
	for _, gap := range e.host.Snapshot.Gaps() {
		// Validating the InfoROM comes last, and is slow on sound boards too.
		if len(gap.Path) < 3 || !strings.HasPrefix(gap.Reason, "NVML: no answer") || gap.Path[2].Key == "inforom_valid" {
			continue
		}
		about := part{}
		if gap.Path[1].Kind != factpath.Wildcard {
			about = gpuPart(strings.Clone(gap.Path[1].Key))
		}
		if !slices.Contains(silent, about) {
			silent = append(silent, about)
		}
	}
	return silent
}

func judgeLost(e *exam) {
	found := len(e.record.findings)
	for _, address := range e.addresses {
		switch gpu := e.gpus[address]; {
		case gpu.Xids[xidFellOffTheBus] > 0:
			e.critical(gpuPart(address), "fell off the bus (Xid 79)")
		case gpu.State == facts.GPULost, gpu.State != facts.GPUPassedThrough && e.pci[address].Unresponsive:
			e.critical(gpuPart(address), "fell off the bus")
		}
	}
	// A lost GPU can keep the driver from answering for the others.
	if len(e.record.findings) > found {
		return
	}
	silent := e.silentGPUs()
	// Without persistence mode, sound GPUs can be slow to start.
	othersAnswer := len(silent) == 1 && slices.ContainsFunc(e.addresses, func(address string) bool {
		return address != silent[0].device && e.gpus[address].PersistenceMode == "enabled"
	})
	for _, about := range silent {
		if othersAnswer {
			e.critical(about, "hangs, while the other GPUs answer")
		} else {
			e.warn(about, "the driver did not answer in time").Action = "run nvidia-smi there; if that hangs too, drain and reboot"
		}
	}
}

func judgeMissingGPUs(e *exam) {
	for _, address := range e.addresses {
		if e.gpus[address].State == facts.GPUUnlisted {
			e.critical(gpuPart(address), "on the bus, and unknown to the driver")
		}
	}
	if e.blind {
		return
	}
	model := e.gpuModel()
	if model == "" {
		model = e.before.gpuModel()
	}
	ofModel := func(n *node) []string {
		return slices.DeleteFunc(slices.Clone(n.addresses), func(address string) bool { return n.gpus[address].DeviceID != model })
	}
	now, ever := ofModel(e.node), ofModel(e.node)
	for address := range e.host.FormerSerials {
		// A guest that has none left was given another size.
		if _, isThere := e.gpus[address]; !isThere && (e.hasGPUs() || e.virtualization.Hypervisor == "") {
			ever = append(ever, address)
		}
	}
	if before := ofModel(e.before); len(before) >= len(ever) {
		ever = before
	}
	count := measure{key: "count", reading: e.listing(now), before: e.listing(ever)}
	// A guest can be given a part of a baseboard.
	if e.anyGPU(drivesNVSwitches) && e.virtualization.Hypervisor == "" {
		count.built = gpusOnBaseboard
	}
	e.measure(count)
	// One model of server is sold with and without GPUs, so a host that has none is only suspect.
	e.measure(measure{key: "any", anyGPU: true, reading: reading{number: oneIf(e.hasGPUs())}, excused: len(ever) > 0})
}

func compareGPUCount(v verdicts, m measure, usual norm) {
	if m.key == "count" {
		compareCount(v, m, usual, "GPU", "GPU")
	} else if m.number < usual.most.number && !m.excused {
		v.warn(part{}, "no GPU, where peers have some").Action = askHowBuilt
	}
}

func judgeDriver(e *exam, about part, gpu facts.GPU) {
	if gpu.State == facts.GPUPassedThrough {
		return
	}
	driven := func(gpu facts.GPU) bool { return gpu.Driver == "nvidia" || gpu.Driver == "amdgpu" }
	m := measure{key: gpu.DeviceID, about: about, reading: reading{number: oneIf(driven(gpu))}}
	m.before.number = oneIf(driven(e.before.gpus[about.device]))
	// A card with a display output may be there only for that.
	m.excused = strings.HasPrefix(gpu.Class, "0x0300")
	e.measure(m)
}

func compareDriver(v verdicts, m measure, usual norm) {
	if short, isShort := m.below(usual); isShort || m.number == 0 && !m.excused {
		v.add(criticalIf(short.sure), m.about, "its maker's driver is not bound to it")
	}
}

func hasMismatch(gpu facts.GPU) bool { return orZero(gpu.DriverMismatch) }

func judgeMismatch(e *exam) {
	if e.anyGPU(hasMismatch) {
		e.critical(part{}, "NVIDIA's library does not match the running driver")
	}
}

func judgeECC(e *exam, about part, gpu facts.GPU) {
	if count := orZero(gpu.ECC.Uncorrected); count > 0 {
		e.critical(about, "%s", counted(count, "uncorrectable memory error"))
		return
	}
	for block, errors := range inOrder(gpu.RAS) {
		if count := orZero(errors.Uncorrected); count > 0 {
			e.critical(about, "%s in %s", counted(count, "uncorrectable error"), block)
			return
		}
	}
}

func judgeRetiredPages(e *exam, about part, gpu facts.GPU) {
	const mostPages, manyDoubleBit, week = 63, 15, 7 * 24 * time.Hour
	pages := orZero(gpu.RetiredPages)
	var rise uint64
	if before := e.earlierGPU(about.device).RetiredPages; before != nil {
		rise = e.rise(&pages.DoubleBit, &before.DoubleBit)
	}
	switch total := pages.SingleBit + pages.DoubleBit; {
	case total >= mostPages:
		e.critical(about, "%d pages are retired", total)
	case pages.DoubleBit > manyDoubleBit && e.per(week, rise) > 1:
		e.critical(about, "%d pages are retired for double-bit errors, %d of them new", pages.DoubleBit, rise)
	case pages.Pending:
		e.critical(about, "a page waits to be retired").Action = resetGPU
	}
}

func judgeRecovery(e *exam, about part, gpu facts.GPU) {
	switch action := gpu.RecoveryAction; action {
	case "", "none":
	case "reset", "drain_and_reset":
		e.critical(about, "the driver asks for a reset%s", afterXid(gpu)).Action = resetGPU
	case "reboot":
		// No reset that another finding calls for would be enough.
		f := e.critical(about, "the driver asks for a reboot%s", afterXid(gpu))
		f.Action, f.follows = "drain and reboot", gone()
	default:
		e.warn(about, "the driver asks to %s", words(action))
	}
}

func judgeSlowdown(e *exam, about part, gpu facts.GPU) {
	switch has := func(reason string) bool { return slices.Contains(gpu.Slowdown, reason) }; {
	case e.needsVolatile():
	case has("power_brake"):
		e.critical(about, "slowed by the power brake").Action = "drain, and check the power supplies"
	case has("hardware_thermal"):
		e.critical(about, "slowed by its hardware for heat").Action = "drain, and check the cooling"
	case has("software_thermal"):
		e.warn(about, "slowed by the driver for heat")
	case has("hardware"):
		e.warn(about, "slowed by its hardware").Action = "collect again; if it stays, check cooling and power"
	}
}

// gpuSetting makes a judge that holds a setting of each GPU against all GPUs of its model, those of its own host too.
func gpuSetting(read func(facts.GPU) (setting string, harmless bool)) func(*exam) {
	readingOf := func(gpu facts.GPU) reading {
		setting, harmless := read(gpu)
		return reading{number: oneIf(harmless), text: setting}
	}
	return eachGPU(func(e *exam, about part, gpu facts.GPU) {
		if now := readingOf(gpu); now.text != "" {
			e.measure(measure{key: gpu.DeviceID, about: about, reading: now, before: readingOf(e.earlierGPU(about.device))})
		}
	})
}

func powerLimit(gpu facts.GPU) (string, bool) {
	if gpu.PowerLimitWatts == 0 {
		return "", false
	}
	return fmt.Sprintf("%g W", gpu.PowerLimitWatts), gpu.PowerLimitWatts == gpu.DefaultPowerLimitWatts
}

func judgePendingMode(e *exam, about part, gpu facts.GPU) {
	for _, mode := range [][3]string{{"ECC", gpu.ECC.Mode, gpu.ECC.Pending}, {"MIG", gpu.MIG.Mode, gpu.MIG.Pending}} {
		if name, now, next := mode[0], mode[1], mode[2]; now != "" && next != "" && now != next {
			e.warn(about, "%s is %s, and will be %s after a reset", name, now, next)
		}
	}
}

func judgePeerMemory(e *exam) {
	var major, minor int
	_, _ = fmt.Sscanf(e.os.Kernel.Release, "%d.%d", &major, &minor) // A release that cannot be read excuses nothing.
	hasDMABUF := major > 5 || major == 5 && minor >= 12
	for _, address := range e.addresses {
		if gpu := e.gpus[address]; gpu.PeerMemory != nil {
			e.measure(measure{reading: reading{number: oneIf(*gpu.PeerMemory)}, excused: hasDMABUF && gpu.KernelModule == "open"})
			return
		}
	}
}

func comparePeerMemory(v verdicts, m measure, usual norm) {
	if m.number < usual.most.number && !m.excused {
		v.warn(part{}, "nvidia_peermem is not loaded, and peers load it")
	}
}

// talksPeerToPeer is false where ACS is needed, as around virtual machines, or costs nothing.
func (n *node) talksPeerToPeer() bool {
	return n.hasGPUs() && len(n.gpus)+len(n.rdma) > 1 && n.virtualization.Hypervisor == "" &&
		!n.anyGPU(func(gpu facts.GPU) bool { return gpu.State == facts.GPUPassedThrough })
}

func judgeACS(e *exam) {
	var bridges []string
	for _, gpu := range e.gpus {
		bridges = append(bridges, gpu.ACSBridges...)
	}
	slices.Sort(bridges)
	for _, bridge := range slices.Compact(bridges) {
		e.warn(part{"bridge " + bridge, bridge}, "ACS sends traffic between GPUs through the CPU")
	}
}
