package health

import (
	"slices"
	"strings"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// Check is one row of the table, which also writes docs/health.md.
type Check struct {
	Name string
	// Reads has the paths of its facts, all in one group. A gap at any makes it unknown.
	Reads []string
	Rule  string
	// Worst is the highest severity that it gives. Rule says when it gives less.
	Worst Severity
	// Action is that of a finding which has no closer one.
	Action string

	// applies is false for a host that cannot have the fault, whatever was not read there.
	applies func(*node) bool
	judge   func(*exam)
	// compare settles each measure that judge has left.
	compare func(verdicts, measure, norm)
	// follows names checks above this one whose finding on the same device explains its own, and followsOnHost those on any device.
	follows, followsOnHost []string
	// sharedAction replaces Action, and the finding only warns, when many hosts have the same.
	sharedAction string

	row   int
	paths []factpath.Path
	// since is the revision of its newest fact.
	since int
}

func (c *Check) group() string {
	if len(c.paths) == 0 {
		return ""
	}
	return c.paths[0][0].Key
}

// checks returns the table, in which a cause stands above its effects.
var checks = sync.OnceValue(func() []*Check {
	table := allChecks()
	for row, check := range table {
		check.row = row
		for _, text := range check.Reads {
			path, _ := factpath.Parse(text) // A test holds each against the declaration.
			check.paths = append(check.paths, path)
			for depth := range path {
				check.since = max(check.since, snapshot.Declaration(path[:depth+1]).Since)
			}
		}
	}
	return table
})

func allChecks() []*Check { return slices.Concat(gpuChecks(), fabricChecks(), serverChecks()) }

// Names lists the checks. The help calls it at every start, so it leaves their paths unread.
func Names() (names []string) {
	for _, check := range allChecks() {
		names = append(names, check.Name)
	}
	return names
}

// under spells out the paths of some fields.
func under(prefix, fields string) (paths []string) {
	for field := range strings.FieldsSeq(fields) {
		paths = append(paths, prefix+"."+field)
	}
	return paths
}

const (
	resetGPU      = "drain, and reset the GPU"
	replaceGPU    = "drain, run NVIDIA's field diagnostic, and replace the GPU"
	powerCycleGPU = "drain and power-cycle; if it recurs, reseat or replace the GPU"
	assembleArray = "assemble it, or wipe what is left of it"
	checkCable    = "clean or replace the cable"
)

// gone names the checks after which nothing else about a device is news.
func gone(more ...string) []string {
	return append([]string{"gpu-lost", "gpu-missing", "gpu-no-driver", "nvswitch-lost", "pcie-lost"}, more...)
}

func gpuChecks() []*Check {
	gpu := func(fields string) []string { return under("gpus.*", fields) }
	withGPUs, withNVIDIA := (*node).hasGPUs, (*node).hasNVIDIA
	return []*Check{{
		Name: "gpu-lost", Reads: gpu("state"), Worst: Critical, applies: withGPUs, judge: judgeLost,
		Rule:   "The GPU does not answer, or the kernel log has Xid 79 for it. A hang only warns, unless the host's other GPUs answer and have persistence mode on.",
		Action: powerCycleGPU,
	}, {
		Name: "gpu-missing", Reads: gpu("device_id"), Worst: Critical, judge: judgeMissingGPUs, compare: compareGPUCount, follows: []string{"gpu-lost"},
		Rule:   "The driver does not list a GPU that is on the bus, or the bus has fewer than peers have, than before, or than the eight of a baseboard with NVSwitches.",
		Action: "drain and power-cycle; if it stays away, reseat the GPU",
	}, {
		Name: "gpu-no-driver", Reads: gpu("driver state"), Worst: Critical, applies: withGPUs, judge: eachGPU(judgeDriver), compare: compareDriver, follows: gone(),
		Rule:   "Neither `nvidia` nor `amdgpu` drives it, and it is not passed to a guest. Only warns unless peers have the driver, or it had.",
		Action: "load the driver; the kernel log says why it did not bind",
	}, {
		Name: "gpu-driver-mismatch", Reads: gpu("driver_mismatch"), Worst: Critical, applies: withNVIDIA, judge: judgeMismatch,
		Rule: "The library refuses the running driver, as after an upgrade.", Action: "drain and reboot",
	}, {
		Name: "gpu-remap-failed", Reads: gpu("remapped_rows"), Worst: Critical, applies: withNVIDIA, follows: gone(),
		judge: gpuFlag("a memory row could not be replaced", func(g facts.GPU) bool { return orZero(g.RemappedRows).Failed }),
		Rule:  "The row remapper has failed.", Action: replaceGPU,
	}, {
		Name: "gpu-sram", Reads: gpu("ecc.sram_threshold_exceeded"), Worst: Critical, applies: withNVIDIA, follows: gone(),
		judge: gpuFlag("SRAM errors have passed NVIDIA's threshold", func(g facts.GPU) bool { return orZero(g.ECC.SRAMThresholdExceeded) }),
		Rule:  "Uncorrectable SRAM errors qualify the GPU for return.", Action: replaceGPU,
	}, {
		Name: "gpu-retired-pages", Reads: gpu("retired_pages"), Worst: Critical, applies: withNVIDIA, judge: eachGPU(judgeRetiredPages), follows: gone(),
		Rule:   "63 pages are retired, or over 15 for double-bit errors with more than one new in a week. A pending one needs only a reset.",
		Action: replaceGPU,
	}, {
		Name: "gpu-remap-pending", Reads: gpu("remapped_rows"), Worst: Critical, applies: withNVIDIA, follows: gone("gpu-remap-failed"),
		judge: gpuFlag("a memory row waits to be replaced", func(g facts.GPU) bool { return orZero(g.RemappedRows).Pending }),
		Rule:  "A row waits for a reset. Rows that have been replaced do not count.", Action: resetGPU,
	}, {
		Name: "gpu-ecc", Reads: gpu("ecc.uncorrected ras"), Worst: Critical, applies: withGPUs, judge: eachGPU(judgeECC), follows: gone(memoryChecks...),
		Rule: "An uncorrectable error since the driver was loaded. The lifetime count does not matter.", Action: resetGPU,
	}, {
		Name: "gpu-inforom", Reads: gpu("inforom_valid"), Worst: Critical, applies: withNVIDIA, follows: gone(),
		judge: gpuFlag("its InfoROM is corrupt", func(g facts.GPU) bool { return isFalse(g.InfoROMValid) }),
		Rule:  "The InfoROM's checksums are wrong.", Action: "drain, and ask the vendor to reflash or replace the GPU",
	}, {
		Name: "nvswitch-lost", Reads: under("pci.*", "kind unresponsive"), Worst: Critical, applies: withGPUs, judge: judgeNVSwitches, compare: compareSwitchCount,
		Rule:   "An NVSwitch does not answer on the bus, or there are fewer than peers have or than before.",
		Action: "drain and power-cycle; if it recurs, have the baseboard replaced",
	}, {
		Name: "gpu-fabric", Reads: gpu("fabric"), Worst: Critical, applies: withNVIDIA, judge: eachGPU(judgeFabric),
		followsOnHost: []string{"gpu-lost", "gpu-missing", "gpu-no-driver", "gpu-driver-mismatch", "nvswitch-lost"},
		Rule:          "Ten minutes after boot, the fabric manager does not run, or the GPU is not registered, or the fabric is unhealthy. Limited capacity only warns.",
		Action:        "drain, and restart nvidia-fabricmanager in the driver's version",
	}, {
		Name: "nvlink-down", Reads: gpu("nvlinks.*.active"), Worst: Critical, applies: withNVIDIA, judge: judgeNVLinks, compare: compareNVLinks,
		followsOnHost: []string{"gpu-lost", "gpu-missing", "gpu-no-driver", "nvswitch-lost", "gpu-fabric"},
		Rule:          "Fewer active links than peers have or than before. On NVSwitches also none, or fewer than another GPU of the host, for which cards without peers only warn. Not under MIG.",
		Action:        "drain and reset the GPU; if it stays, reseat or replace it",
	}, {
		Name: "nvlink-errors", Reads: gpu("nvlinks.*.errors nvlinks.*.crc_errors"), Worst: Warning, applies: withNVIDIA, judge: eachGPU(judgeNVLinkErrors),
		follows: []string{"nvlink-down"}, followsOnHost: []string{"gpu-lost", "gpu-missing", "nvswitch-lost"},
		Rule: "With `--since`: a new replay or recovery, or 100 CRC errors a second.", Action: "reset the GPU when it is free; if they go on, reseat it",
	}, {
		Name: "gpu-recovery", Reads: gpu("recovery_action"), Worst: Critical, applies: withNVIDIA, judge: eachGPU(judgeRecovery),
		follows: gone(memoryChecks...), followsOnHost: []string{"gpu-lost"},
		Rule: "The driver asks for a reset or a reboot. Anything else that it asks for only warns.", Action: "do as the driver asks",
	}, {
		Name: "gpu-xid", Reads: gpu("xids"), Worst: Critical, applies: withNVIDIA, judge: eachGPU(judgeXids), follows: gone("gpu-recovery"),
		Rule: "The kernel log has an Xid that no application causes. Its class and its age decide the severity.", Action: "look the code up in NVIDIA's Xid catalogue",
	}, {
		Name: "gpu-slowdown", Reads: gpu("slowdown"), Worst: Critical, applies: withNVIDIA, judge: eachGPU(judgeSlowdown), follows: gone(),
		Rule:   "The hardware slows it for heat, or by the power brake. Other hardware slowdown, and the driver's for heat, only warn. The power cap does not count.",
		Action: "check the cooling",
	}, {
		Name: "gpu-mode-pending", Reads: gpu("ecc.pending mig.pending"), Worst: Warning, applies: withNVIDIA, judge: eachGPU(judgePendingMode),
		Rule: "A change of ECC or MIG mode has not taken effect.", Action: "reset the GPU, or reboot",
	}, {
		Name: "gpu-ecc-off", Reads: gpu("ecc.mode"), Worst: Warning, applies: withNVIDIA, compare: compareSetting("ECC"), follows: []string{"gpu-mode-pending"},
		judge: gpuSetting(func(g facts.GPU) (string, bool) { return g.ECC.Mode, g.ECC.Mode == "enabled" }),
		Rule:  "ECC is off, and peers have it on, or it was on.", Action: "run nvidia-smi -e 1, and reboot",
	}, {
		Name: "gpu-power-limit", Reads: gpu("power_limit_watts"), Worst: Warning, applies: withNVIDIA, judge: gpuSetting(powerLimit), compare: compareSetting("the power limit"),
		Rule: "The limit is neither its default nor that of peers, or has left its default.", Action: "restore it with nvidia-smi -pl, or lift the BMC's cap",
	}, {
		Name: "gpu-persistence", Reads: gpu("persistence_mode"), Worst: Warning, applies: withNVIDIA, compare: compareSetting("persistence mode"),
		judge: gpuSetting(func(g facts.GPU) (string, bool) { return g.PersistenceMode, g.PersistenceMode == "enabled" }),
		Rule:  "Persistence mode is off, and peers have it on, or it was on.", Action: "start nvidia-persistenced",
	}, {
		Name: "gpu-vbios", Reads: gpu("vbios"), Worst: Warning, applies: withGPUs, compare: compareSetting("the VBIOS"),
		judge: gpuSetting(func(g facts.GPU) (string, bool) { return g.VBIOS, false }),
		Rule:  "The VBIOS is not that of peers.", Action: "flash the same VBIOS on all",
	}, {
		Name: "gpu-peermem", Reads: gpu("peer_memory"), Worst: Warning, applies: withNVIDIA, judge: judgePeerMemory, compare: comparePeerMemory,
		Rule: "Peers load `nvidia_peermem` and this host does not. The open driver on Linux 5.12 or later needs none.", Action: "run modprobe nvidia_peermem",
	}, {
		Name: "pcie-acs", Reads: gpu("acs_bridges"), Worst: Warning, applies: (*node).talksPeerToPeer, judge: judgeACS,
		Rule:   "ACS is on at a PCIe switch, above a GPU or an adapter beside it. Not in or around virtual machines, nor with one GPU and no RDMA.",
		Action: "turn ACS off on the PCIe switches",
	}}
}

func fabricChecks() []*Check {
	port := func(fields string) []string { return under("rdma.*.ports.*", fields) }
	return []*Check{{
		Name: "pcie-lost", Reads: under("pci.*", "unresponsive"), Worst: Critical, judge: judgeUnresponsive, follows: gone(),
		Rule: "An adapter or a drive does not answer on the bus.", Action: "drain and power-cycle; if it recurs, reseat or replace the card",
	}, {
		Name: "pcie-width", Reads: under("pci.*", "link.width"), Worst: Critical, judge: judgeWidth, compare: compareWidth, follows: gone(),
		Rule:   "Fewer lanes than peers have or than before. An idle GPU, under 25% utilization, only warns, as does a device without peers that has fewer than it and its slot allow.",
		Action: "reseat the card or its riser",
	}, {
		Name: "pcie-speed", Reads: under("pci.*", "link.speed_gts"), Worst: Warning, judge: judgeSpeed, compare: slowerThan("GT/s"), follows: gone("pcie-width", "gpu-slowdown"),
		Rule: "A slower link than peers have or than before. Not on an idle GPU.", Action: "reseat the card or its riser",
	}, {
		Name: "pcie-errors", Reads: under("pci.*", "errors upstream_errors"), Worst: Critical, judge: judgePCIeErrors, follows: gone("pcie-width", "pcie-speed"),
		Rule: "With `--since`: a new fatal error. A new nonfatal one only warns, as do over 10 corrected in an hour, and a GPU's replays above 0.06 × GT/s × lanes a minute. " +
			"Without it, a fatal error since boot warns.",
		Action: "reseat the card or its riser",
	}, {
		Name: "rdma-missing", Reads: under("rdma.*", "pci"), Worst: Critical, judge: judgeMissingAdapters, compare: compareAdapterCount, follows: gone(),
		Rule:   "Fewer adapters than peers have or than before. Any other card with no RDMA device warns, if it is InfiniBand or some peers have one for it.",
		Action: "drain and power-cycle; if it stays away, reseat the adapter",
	}, {
		Name: "rdma-down", Reads: port("state physical_state"), Worst: Critical, judge: eachPort(judgePortState), compare: comparePortState, follows: gone(),
		Rule:   "A port is not active that peers have up, or that was up. Any other port that waits for a subnet manager warns.",
		Action: "check the cable and the switch port",
	}, {
		Name: "rdma-slow", Reads: port("rate_gbps"), Worst: Critical, judge: eachPort(judgePortRate), compare: comparePortRate, follows: gone(),
		Rule: "A lower rate than the same port of peers has, or than before.", Action: checkCable,
	}, {
		Name: "rdma-flapping", Reads: port("counters.link_downed"), Worst: Critical, judge: eachPort(judgeFlaps), follows: gone("rdma-down", "rdma-slow"),
		Rule:   "With `--since`: the link went down five times a day within one boot. Fewer only warn, as does the same count on many hosts.",
		Action: checkCable, sharedAction: "many hosts saw this: see whether a switch restarted",
	}, {
		Name: "rdma-errors", Reads: port("counters.symbol_error counters.port_rcv_errors"), Worst: Warning, judge: eachPort(judgePortErrors),
		follows: gone("rdma-down", "rdma-slow", "rdma-flapping"),
		Rule:    "An error counter is stuck at its highest value, or with `--since` has risen.", Action: checkCable,
	}, {
		Name: "rdma-firmware", Reads: under("rdma.*", "firmware board_id"), Worst: Warning, judge: judgeAdapterFirmware, compare: compareSetting("the firmware"), follows: gone(),
		Rule: "The firmware is not that of peers with the same board.", Action: "update the firmware",
	}}
}

func serverChecks() []*Check {
	return []*Check{{
		Name: "memory-errors", Reads: []string{"memory.ecc"}, Worst: Critical, judge: judgeMemoryErrors,
		Rule:   "An uncorrected error since boot. Corrected ones only warn: with `--since` any new one, and without it 1,000.",
		Action: "replace the module if the errors go on",
	}, {
		Name: "memory-missing", Reads: []string{"memory.system.total_bytes"}, Worst: Warning, judge: judgeMemorySize, compare: compareMemorySize,
		Rule: "Less memory than peers have or than before, by over 1.5% and 1 GiB.", Action: "look for a disabled module in the BMC's log",
	}, {
		Name: "raid-missing", Reads: under("raid.*", "members"), Worst: Critical, judge: judgeMissingArrays, compare: compareArrayCount,
		followsOnHost: []string{"raid-missing"},
		Rule:          "Fewer arrays than before. Fewer than peers have only warns, as does a partition with the superblock of an array that is not running.",
		Action:        "drain, check the disks, and assemble the array",
	}, {
		Name: "raid-degraded", Reads: under("raid.*", "state degraded members"), Worst: Critical, judge: judgeDegradedArrays,
		Rule:   "An array has failed, or lacks a device that is not being rebuilt. One that is not assembled, or has used a spare, only warns.",
		Action: "replace the disk",
	}, {
		Name: "raid-rebuilding", Reads: under("raid.*", "degraded members"), Worst: Warning, judge: judgeRebuildingArrays, follows: []string{"raid-degraded"},
		Rule: "Each device that an array lacks is being rebuilt. A routine check does not count.", Action: "wait, and watch the remaining disks",
	}, {
		Name: "bond-degraded", Reads: under("networking.interfaces.*", "bond operational_state"), Worst: Critical, judge: judgeBonds, compare: compareBonds,
		follows: []string{"bond-degraded"},
		Rule:    "A bond in use has no working link. It only warns if one member is down or left out by LACP, or it has fewer members than peers have or than before, or without peers only one.",
		Action:  "check the cable and the switch port",
	}, {
		Name: "link-slow", Reads: under("networking.interfaces.*", "speed kind"), Worst: Warning, judge: judgeLinkSpeed, compare: slowerThan("Gb/s"), follows: gone("rdma-slow"),
		Rule: "A physical link is slower than peers have it, or than before.", Action: "check the cable and the switch port",
	}, {
		Name: "mount-dead", Reads: under("mounts.*", "fault size_bytes"), Worst: Critical, judge: judgeDeadMounts,
		Rule:   "A file system is stale, disconnected, or silent for 2 s. It only warns when many hosts see the same, or the mount is one user's FUSE.",
		Action: "check the way to its server, and mount it again", sharedAction: "many hosts see this: check the server",
	}, {
		Name: "filesystem-read-only", Reads: under("mounts.*", "remounted_read_only"), Worst: Critical, judge: judgeReadOnly, follows: []string{"mount-dead"},
		Rule: "A file system that should be writable is read-only.", Action: "drain, read the kernel log, and check the disk and the file system",
	}, {
		Name: "filesystem-full", Reads: under("mounts.*", "used_percent"), Worst: Critical,
		judge: fullOf("space", func(m facts.Mount) *uint64 { return m.UsedPercent }),
		Rule:  "A writable file system on a local disk is 100% full. From 95% it warns, and `/boot`, tmpfs and network mounts never do more.", Action: "free some space",
	}, {
		Name: "filesystem-inodes", Reads: under("mounts.*", "inodes_used_percent"), Worst: Critical, follows: []string{"filesystem-full"},
		judge: fullOf("inodes", func(m facts.Mount) *uint64 { return m.InodesUsedPercent }),
		Rule:  "The same, for inodes.", Action: "delete small files",
	}, {
		Name: "service-failed", Reads: under("services.*", "state"), Worst: Warning, judge: judgeServices,
		Rule: "A service has failed, other than one of a login or a single connection.", Action: "read its log, and restart it",
	}, {
		Name: "clock-unsynchronized", Reads: []string{"os.clock_synchronized"}, Worst: Warning, judge: judgeClock,
		Rule: "The kernel says that its clock is not synchronised.", Action: "check chrony or the other time service",
	}, {
		Name: "reboot-required", Reads: []string{"os.reboot_required"}, Worst: Warning, judge: judgeReboot, followsOnHost: []string{"gpu-driver-mismatch"},
		Rule: "The distribution asks for a reboot, or a newer kernel is installed.", Action: "reboot when the host is free",
	}, {
		Name: "certificate-expiring", Reads: under("certificates.*", "not_after"), Worst: Warning, judge: judgeCertificates,
		Rule: "A certificate has expired, or has less than 30 days and a fifth of its life left.", Action: "renew it, or delete it if nothing uses it",
	}, {
		Name: "not-collected", Reads: []string{}, Worst: Unknown, judge: judgeCollection,
		Rule:   "The last attempt failed, or the snapshot is missing, damaged, stale, or older than that of `--since`.",
		Action: "see whether the host is up, and collect again",
	}}
}
