package health

import (
	"cmp"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

// drivesNVSwitches reports whether the GPU sits on a baseboard with switches, and not in a slot.
func drivesNVSwitches(gpu facts.GPU) bool { return gpu.Fabric.ManagerRunning != nil }

func judgeNVSwitches(e *exam) {
	switches := func(n *node) (addresses []string) {
		for address, device := range inOrder(n.pci) {
			if device.Kind == "nvswitch" {
				addresses = append(addresses, address)
			}
		}
		return addresses
	}
	now := switches(e.node)
	for _, address := range now {
		if isUnresponsive(e.pci[address]) {
			e.critical(part{"NVSwitch " + address, address}, "does not answer on the bus")
		}
	}
	if !e.blind {
		e.measure(measure{reading: e.listing(now), before: e.listing(switches(e.before))})
	}
}

func compareSwitchCount(v verdicts, m measure, usual norm) {
	compareCount(v, m, usual, "NVSwitch", "NVSwitch")
}

func awaitsFabric(gpu facts.GPU) bool {
	return gpu.Fabric.State == "not_started" || gpu.Fabric.State == "in_progress" || isFalse(gpu.Fabric.ManagerRunning)
}

// fabricIsStarting reports whether it is too soon after boot for the links to be up, and then leaves the check unknown.
func (e *exam) fabricIsStarting() bool {
	const startUp = 10 * 60
	starting := e.uptime.Seconds != nil && *e.uptime.Seconds < startUp && e.anyGPU(awaitsFabric)
	if starting {
		e.unknown("the host has just booted, and its fabric is not up yet", "collect again in ten minutes")
	}
	return starting
}

func judgeFabric(e *exam, about part, gpu facts.GPU) {
	switch fabric := gpu.Fabric; {
	case e.fabricIsStarting():
	case isFalse(fabric.ManagerRunning):
		e.critical(part{}, "the fabric manager is not running")
	case fabric.State == "in_progress" && e.needsVolatile():
	case awaitsFabric(gpu):
		e.critical(about, "its registration with the fabric is %s", words(fabric.State))
	case fabric.Status != "" && fabric.Status != "success":
		e.critical(about, "its registration with the fabric failed: %s", fabric.Status)
	case fabric.Health == "unhealthy":
		e.critical(about, "the fabric is unhealthy")
	case fabric.Health == "limited_capacity":
		e.warn(about, "the fabric has limited capacity").Action = "read the fabric manager's log"
	}
}

// activeLinks is false for a GPU whose links say nothing: it has none, some were not read, or MIG has turned them off.
func activeLinks(gpu facts.GPU) (active float64, known bool) {
	for _, link := range gpu.NVLinks {
		if link.Active == nil {
			return 0, false
		}
		active += oneIf(*link.Active)
	}
	if gpu.MIG.Mode == "enabled" {
		return 0, false
	}
	return active, len(gpu.NVLinks) > 0
}

func judgeNVLinks(e *exam) {
	// A link that was not read must not count as down.
	if e.blind || e.fabricIsStarting() {
		return
	}
	var most float64
	for _, gpu := range e.gpus {
		active, _ := activeLinks(gpu)
		most = max(most, active)
	}
	for _, address := range e.addresses {
		gpu := e.gpus[address]
		if active, known := activeLinks(gpu); known {
			m := measure{key: address, about: gpuPart(address), reading: reading{number: active}, own: most}
			m.before.number, _ = activeLinks(e.earlierGPU(address))
			// Switches serve every GPU alike, where cards in slots have as many links as somebody has bridged.
			if drivesNVSwitches(gpu) || gpu.Fabric.State != "" {
				m.built = cmp.Or(most, float64(len(gpu.NVLinks))*oneIf(drivesNVSwitches(gpu)))
			}
			e.measure(m)
		}
	}
}

func compareNVLinks(v verdicts, m measure, usual norm) {
	if short, isShort := m.below(usual); isShort {
		f := v.add(criticalIf(short.sure), m.about, "%s, where %s %g", counted(uint64(m.number), "active NVLink"), short.where, short.want.number)
		if !short.sure {
			f.Action = "reset the GPU when it is free; if it stays, check its bridges or its baseboard"
		}
	}
}

func judgeNVLinkErrors(e *exam, about part, gpu facts.GPU) {
	const mostCRCErrors = 100
	if e.elapsed == 0 || len(gpu.NVLinks) == 0 {
		return
	}
	e.needsVolatile()
	var errors, damaged uint64
	before := e.earlierGPU(about.device).NVLinks
	for number, link := range gpu.NVLinks {
		errors += e.rise(link.Errors, before[number].Errors)
		damaged += e.rise(link.CRCErrors, before[number].CRCErrors)
	}
	if errors > 0 {
		e.warn(about, "%s", counted(errors, "new NVLink error"))
	} else if rate := e.per(time.Second, damaged); rate >= mostCRCErrors {
		e.warn(about, "%.0f damaged NVLink transfers a second", rate)
	}
}
