package health_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rivet-fleet/rivet-fleet/analysis/health"
	"github.com/rivet-fleet/rivet-fleet/fixtures/nvml"
)

const (
	narrow        = gpu3 + "/current_link_width = 8"
	guest         = "-- cpuid --\nKVMKVMKVM"
	instinct      = "/sys/bus/pci/devices/0000:c1:00.0/[[class vendor device]] = [[0x120000 0x1002 0x74a1]]\n/sys/bus/pci/devices/0000:c1:00.0/driver -> ../../../bus/pci/drivers/amdgpu"
	onBond        = port + "/gid_attrs/ndevs/0 = bond0"
	lastGone      = "/sys/bus/pci/devices/0000:db:00.0 gone"
	halfGone      = "/sys/bus/pci/devices/0000:[[9a ab ba db]]:00.0 gone"
	halfOfEach    = halfGone + "\n/sys/bus/pci/devices/0000:[[3a 5d]]:00.0/numa_node = 1"
	infiniBandOff = "/sys/class/infiniband gone\n/sys/bus/pci/devices/0000:19:00.0/class = 0x020700"
	inSlots       = "/sys/bus/pci/drivers/nvidia-nvswitch gone"
	mirrored      = "/sys/block/sd[[x y]]/size = 4096\n/sys/block/[[sdx/sdx1 sdy/sdy1]]/partition = 1\n/sys/block/[[sdx/sdx1 sdy/sdy1]]/dev = 65:[[113 129]]\n" +
		"/run/udev/data/b65:[[113 129]] = \"E:ID_FS_TYPE=linux_raid_member\\nE:ID_FS_UUID=0c3f6a1e-77d2-4b09-a5c4-91e8d20b6f35\\n\""
	justBooted = "/proc/uptime = 90.00 90.00"
	noDevice   = "/sys/bus/pci/devices/0000:[[18 2a 3a 5d 9a ab ba db]]:00.0 gone"
)

// Each case is one host, with two peers unless it is alone.
func TestWhatDrainsAndWhatDoesNot(t *testing.T) {
	standIn := nvml.NewStandIn(t)
	for name, c := range map[string]struct {
		host, peers, before plant
		alone, stable       bool
		want                string
	}{
		"an idle GPU with a narrow link":     {host: plant{narrow, "slowdown=1"}, want: "warning pcie-width " + onGPU3 + "x8 while idle"},
		"a narrow link and no peers":         {host: plant{narrow, "utilization=90"}, alone: true, want: "warning pcie-width " + onGPU3 + "x8, where it could have x16"},
		"a narrow link on every peer":        {host: plant{narrow}, peers: plant{narrow}},
		"a narrow slot, and no peers":        {host: plant{nvml.ACS(false), "/sys/devices/pci0000:15/0000:15:01.0/0000:17:00.0/[[max_link_width 0000:18:00.0/current_link_width]] = 8"}, alone: true},
		"a slow link on a GPU that pauses":   {host: plant{gpu3 + "/current_link_speed = 2.5 GT/s PCIe", "utilization=90", "3:utilization=4"}, peers: plant{"utilization=90"}},
		"a narrow adapter":                   {host: plant{nic + "/current_link_width = 4"}, want: "critical pcie-width [network device"},
		"a device faster than its host":      {host: plant{gpu3 + "/max_link_speed = 64.0 GT/s PCIe", "utilization=90"}, alone: true},
		"a flash of hardware slowdown":       {host: plant{"3:slowdown=0x08"}, want: "warning gpu-slowdown"},
		"software thermal slowdown":          {host: plant{"3:slowdown=0x20"}, want: "warning gpu-slowdown"},
		"the power brake on every GPU":       {host: plant{"slowdown=0x88"}, want: "critical gpu-slowdown"},
		"old counts and no past":             {host: plant{"pcie_replays=900000", "link_replays=9", port + "/counters/[[link_downed symbol_error]] = 17"}},
		"a fatal PCIe error and no past":     {host: plant{gpu3 + "/aer_dev_fatal = TOTAL_ERR_FATAL 1"}, want: "warning pcie-errors"},
		"an error at the port above":         {host: plant{nvml.ACS(false), upstreamErrors("2")}, before: plant{nvml.ACS(false), upstreamErrors("0")}, want: "critical pcie-errors [GPU 0000:18"},
		"32 replays a minute":                {host: plant{"3:pcie_replays=46080"}, before: healthy, want: "warning pcie-errors " + onGPU3 + "32 PCIe replays"},
		"30 replays a minute":                {host: plant{"3:pcie_replays=43200"}, before: healthy},
		"the counts of another board":        {host: plant{"3:link_replays=9", "3:uuid=GPU-new"}, before: healthy},
		"a flood of CRC errors":              {host: plant{"3:link_crc_errors=9000000"}, before: healthy, want: "warning nvlink-errors " + onGPU3 + "104 damaged"},
		"a counter that is stuck":            {host: plant{port + "/counters/link_downed = 255"}, want: "warning rdma-errors [mlx5_1 port 1] link_downed is stuck"},
		"four flaps":                         {host: plant{port + "/counters/link_downed = 4"}, before: healthy, want: "warning rdma-flapping"},
		"a port that nobody has plugged in":  {host: plant{portDown}, peers: plant{portDown}},
		"a port that was up, down on all":    {host: plant{portDown}, peers: plant{portDown}, before: healthy, want: "critical rdma-down [mlx5_1 port 1] down (polling), where it was up"},
		"no subnet manager for anybody":      {host: plant{port + "/state = 2: INIT"}, peers: plant{port + "/state = 2: INIT"}, want: "warning rdma-down"},
		"a port of another link layer":       {host: plant{port + "/link_layer = InfiniBand", port + "/rate = 200 Gb/sec (4X HDR)"}},
		"adapters whose names have shifted":  {host: plant{portDown, "/sys/class/infiniband/mlx5_[[0 1]]/device -> /sys/bus/pci/devices/0000:[[9b 19]]:00.0"}, peers: plant{strings.ReplaceAll(portDown, "mlx5_1", "mlx5_0")}},
		"ACS in a guest":                     {host: plant{nvml.ACS(true), guest}, alone: true},
		"cards without bridges":              {host: plant{inSlots, "fabric_state=0", "links_down=0x3ffff"}, peers: plant{inSlots, "fabric_state=0", "links_down=0x3ffff"}},
		"a card without a bridge, no peers":  {host: plant{inSlots, "fabric_state=0", "3:links_down=0x3ffff"}, alone: true, want: "warning nvlink-down"},
		"no NVLink on any baseboard":         {host: plant{"links_down=0x3ffff"}, peers: plant{"links_down=0x3ffff"}, want: "critical nvlink-down"},
		"one NVLink down on every host":      {host: plant{"3:links_down=1"}, peers: plant{"3:links_down=1"}, want: "critical nvlink-down " + onGPU3 + "17 active NVLinks, where it should have 18"},
		"an NVSwitch that does not answer":   {host: plant{nvswitch + "/current_link_width = 63", "fabric_summary=2"}, want: "critical nvswitch-lost [NVSwitch 0000:05:00.0] does not"},
		"seven GPUs on every baseboard":      {host: plant{"count=7", lastGone}, peers: plant{"count=7", lastGone}, want: "critical gpu-missing [] 7 GPUs, where it should have 8"},
		"a guest with half a baseboard":      {host: plant{guest, "count=4", halfGone}, alone: true},
		"seven cards, and no peers":          {host: plant{inSlots, "count=7", lastGone}, alone: true},
		"an Xid that a reset request hides":  {host: plant{nvml.Xid(3, time.Hour, "119, x"), "3:recovery_action=1"}, want: "critical gpu-recovery " + onGPU3 + "the driver asks for a reset after Xid 119"},
		"power cables that no reset mends":   {host: plant{nvml.Xid(3, 7*day, "54, x"), "recovery_action=0"}, want: "critical gpu-xid"},
		"ECC turned off on all":              {host: plant{"ecc=0", "ecc_pending=0"}, peers: plant{"ecc=0", "ecc_pending=0"}, before: healthy, want: "warning gpu-ecc-off"},
		"a VBIOS upgraded on all":            {host: plant{"vbios=96.00.CF.00.01"}, peers: plant{"vbios=96.00.CF.00.01"}, before: healthy},
		"ACS above the adapter alone":        {host: plant{nvml.ACS(false), acsAboveAdapter("0000:17:00.0")}, want: "warning pcie-acs [bridge 0000:20:01.0]"},
		"ACS on another switch":              {host: plant{nvml.ACS(false), acsAboveAdapter("0000:17:01.0")}},
		"an NVLink down and no peers":        {host: plant{"3:links_down=1"}, alone: true, want: "critical nvlink-down"},
		"999 for a handle":                   {host: plant{"3:nvmlDeviceGetHandleByIndex_v2=999"}, want: "critical gpu-lost"},
		"a GPU that the driver lacks":        {host: plant{"count=7"}, alone: true, want: "critical gpu-missing [GPU 0000:db:00.0] on the bus"},
		"a GPU that was there yesterday":     {host: plant{"count=7", "/sys/bus/pci/devices/0000:db:00.0 gone"}, before: healthy, alone: true, want: "critical gpu-missing [GPU 0000:db:00.0 (module 7)] 7 GPUs, where it had 8"},
		"the same server without GPUs":       {host: plant{noDevice, "/dev gone", "/proc/driver gone", "/sys/module/nvidia gone"}, want: "warning gpu-missing [] no GPU"},
		"the same server with other GPUs":    {host: plant{"/sys/bus/pci/devices/0000:[[18 2a 3a 5d 9a ab ba db]]:00.0/device = 0x20b2", "links=12", "vbios=92.00"}},
		"an Xid of last week":                {host: plant{nvml.Xid(3, 7*day, "119, x"), "recovery_action=0"}, want: "warning gpu-xid " + onGPU3 + "Xid 119 (its system processor failed), 1 week earlier"},
		"an Xid that a reset has followed":   {host: plant{nvml.Xid(3, 5*time.Hour, "119, x"), "recovery_action=0"}, want: "warning gpu-xid"},
		"an Xid that nobody knows":           {host: plant{nvml.Xid(3, time.Hour, "177, x")}, want: "warning gpu-xid"},
		"a fatal NVLink Xid":                 {host: plant{nvml.Xid(3, time.Hour, "149, NETIR Fatal XC0 i0 Link 00")}, want: "critical gpu-xid"},
		"a nonfatal NVLink Xid":              {host: plant{nvml.Xid(3, time.Hour, "149, NETIR Nonfatal XC0 i0 Link 00")}, want: "warning gpu-xid"},
		"an Xid that a user wrote":           {host: plant{strings.Replace(nvml.Xid(3, time.Hour, "119, x"), "\n4,", "\n12,", 1)}},
		"an AMD board with an error":         {host: plant{instinct, "/sys/bus/pci/devices/0000:c1:00.0/ras/gfx_err_count = \"ue: 2\\nce: 0\\n\""}, alone: true, want: "critical gpu-ecc [GPU 0000:c1:00.0] 2 uncorrectable errors in gfx"},
		"two faults of one GPU":              {host: plant{"3:ecc_uncorrected=1", "3:slowdown=0x40"}, want: "critical gpu-ecc\ncritical gpu-slowdown"},
		"a fabric just after boot":           {host: plant{"fabric_state=2", "links_down=0x3ffff", justBooted}, want: "unknown gpu-fabric\nunknown nvlink-down"},
		"a fabric that never came up":        {host: plant{"fabric_state=2"}, want: "critical gpu-fabric"},
		"a fabric with limited capacity":     {host: plant{"fabric_summary=3"}, want: "warning gpu-fabric"},
		"pages that keep being retired":      {host: plant{"architecture=5", "3:retired_double_bit=18"}, before: plant{"architecture=5", "3:retired_double_bit=16"}, want: "critical gpu-retired-pages"},
		"a power limit that all have":        {host: plant{"power_limit=500"}, peers: plant{"power_limit=500"}},
		"persistence off on all":             {host: plant{"persistence=0"}, peers: plant{"persistence=0"}},
		"new corrected errors":               {host: plant{edac + "/[[ce_count dimm0/dimm_ce_count]] = 3"}, before: healthy, want: "warning memory-errors [P1-DIMMA1] 3 new"},
		"an array that peers have":           {host: plant{noArray}, want: "warning raid-missing [] 0 arrays, where peers have 1"},
		"an array that did not start":        {host: plant{noArray, mirrored}, want: "warning raid-missing [/dev/sdx1, /dev/sdy1] part of an array"},
		"a member that was thrown out":       {host: plant{mirrored, md0 + "/dev-sdx1/state = in_sync"}, alone: true},
		"InfiniBand with no driver on all":   {host: plant{infiniBandOff}, peers: plant{infiniBandOff}, want: "warning rdma-missing [adapter 0000:19:00.0] on the bus"},
		"InfiniBand for a guest":             {host: plant{infiniBandOff, "/sys/bus/pci/devices/0000:19:00.0/driver -> /sys/bus/pci/drivers/vfio-pci"}, alone: true},
		"a bond with no link":                {host: plant{"/sys/class/net/eno[[1 2]]/operstate = down"}, want: "critical bond-degraded"},
		"a bond whose leg was pulled out":    {host: plant{"/sys/class/net/eno2 gone"}, want: "warning bond-degraded [bond0] 1 member, where peers have 2"},
		"a bond of one, and no peers":        {host: plant{"/sys/class/net/eno2 gone"}, alone: true, want: "warning bond-degraded [bond0] only one member"},
		"RoCE on a bond that lost a leg":     {host: plant{onBond, port + "/rate = 200 Gb/sec (2X NDR)", "/sys/class/net/eno2/operstate = down"}, peers: plant{onBond}, want: "warning bond-degraded"},
		"a full network mount":               {host: plant{nfsMount, "-- statfs --\n/data 4096 1000 0 0"}, want: "warning filesystem-full"},
		"a mount that is dead for everybody": {host: plant{nfsMount, "stale /data"}, peers: plant{nfsMount, "stale /data"}, want: "warning mount-dead"},
		"an expired certificate":             {host: plant{certificate(90*day, -day)}, want: "warning certificate-expiring [/etc/pki/tls/certs/site.crt] expired"},

		"no root":                     {host: plant{"/dev/kmsg ! EACCES", "nvmlDeviceGetSramEccErrorStatus=4", "3:remap_pending=1"}, want: "critical gpu-remap-pending\nunknown gpu-sram\nunknown gpu-xid"},
		"an array that was not read":  {host: plant{md0 + "/degraded ! EIO"}, want: "unknown raid-degraded\nunknown raid-rebuilding"},
		"adapters that were not read": {host: plant{"/sys/class/infiniband gone", "/sys/class/infiniband ! EIO"}, want: "unknown rdma-missing\n" + strings.Repeat("unknown rdma-\n", 4) + "unknown rdma-"},
		"a stable snapshot": {host: plant{"3:ecc_uncorrected=1", port + "/counters/link_downed = 9"}, before: healthy, stable: true,
			want: "critical gpu-ecc\nwarning rdma-flapping\nunknown nvlink-errors\nunknown gpu-slowdown\nunknown pcie-width\nunknown pcie-speed\nunknown pcie-errors\n" +
				"unknown filesystem-full\nunknown filesystem-inodes\nunknown clock-unsynchronized"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, standIn)
			l.stable = c.stable
			host := l.add(c.host, c.before)
			for !c.alone && len(l.now) < 3 {
				l.add(c.peers, nil)
			}
			if got := verdicts(l.result())[host]; !matches(got, c.want) {
				t.Errorf("got\n%s\nwant\n%s", got, c.want)
			}
		})
	}
}

// acsAboveAdapter puts an adapter below a port that has ACS on, in the switch with this upstream port.
func acsAboveAdapter(upstream string) string {
	return strings.NewReplacer("0000:17:00.0/0000:18", upstream+"/0000:20:01.0/0000:19", "0000:18", "0000:19", "0000:17:00.0/config", "0000:20:01.0/config").Replace(nvml.ACS(true))
}

func TestAFaultOnMuchOfASmallFleetIsNoAllClear(t *testing.T) {
	standIn := nvml.NewStandIn(t)
	for _, c := range []struct {
		fault      plant
		faulty, of int
		want       string
	}{
		{plant{portDown}, 2, 3, "warning rdma-down [mlx5_1 port 1] down (polling), where some peers have it up"},
		{plant{port + "/rate = 200 Gb/sec (2X NDR)"}, 3, 4, "warning rdma-slow"},
		{plant{narrow, "utilization=90"}, 2, 3, "warning pcie-width"},
		{plant{"/sys/class/infiniband/mlx5_0 gone"}, 2, 3, "warning rdma-missing [adapter 0000:19:00.0] 1 RDMA adapter, where some peers have 2"},
		// A smaller build would not have the cards.
		{plant{"/sys/class/infiniband gone"}, 2, 4, "warning rdma-missing [adapter 0000:19:00.0, adapter 0000:9b:00.0] on the bus, with no RDMA device"},
		{plant{"/sys/class/infiniband gone", "/sys/bus/pci/devices/0000:[[19 9b]]:00.0 gone"}, 2, 4, ""},
		{plant{"count=7", lastGone}, 2, 3, "critical gpu-missing [GPU 0000:db:00.0]"},
		{plant{"3:links_down=1"}, 1, 2, "critical nvlink-down"},
		{plant{"persistence=0"}, 1, 2, "warning gpu-persistence"},
		{plant{"vbios=96.00.74.00.01"}, 1, 2, "warning gpu-vbios"},
		// One host with a spare cable says nothing of the others.
		{plant{portDown}, 4, 5, ""},
		// Two hosts that lack the same four cards were built so.
		{plant{inSlots, "count=4", halfGone}, 2, 6, "warning gpu-missing"},
		{plant{inSlots, "count=4", halfGone}, 1, 3, "critical gpu-missing"},
		// That may be a dead switch, but none takes two cards from each socket.
		{plant{inSlots, "count=4", halfOfEach}, 1, 3, "warning gpu-missing"},
		{plant{inSlots, "count=4", halfOfEach}, 2, 6, ""},
		{plant{"count=4", halfOfEach}, 2, 6, "critical gpu-missing"},
	} {
		l := newLab(t, standIn)
		for len(l.now) < c.faulty {
			l.add(c.fault, nil)
		}
		for len(l.now) < c.of {
			l.add(nil, nil)
		}
		if got := verdicts(l.result()); !matches(got[nodeName(1)], c.want) || got[nodeName(c.of)] != "" {
			t.Errorf("%v on %d of %d: got %v, want %s", c.fault, c.faulty, c.of, got, c.want)
		}
	}
}

func TestSmallerBuildsHideNoLostGPU(t *testing.T) {
	l := newLab(t, nvml.NewStandIn(t))
	lost := l.add(plant{inSlots, "count=7", lastGone}, nil)
	for len(l.now) < 3 {
		l.add(plant{inSlots}, nil)
	}
	for len(l.now) < 13 {
		l.add(plant{inSlots, "count=4", halfGone}, nil)
	}
	if got := verdicts(l.result()); len(got) != 1 || got[lost] != "critical gpu-missing [GPU 0000:db:00.0] 7 GPUs, where peers have 8" {
		t.Errorf("got %v", got)
	}
}

func TestEachXidHasItsSeverity(t *testing.T) {
	l, want := newLab(t, nvml.NewStandIn(t)), map[string]string{}
	for verdict, codes := range map[string]string{
		"critical gpu-xid":  "46 48 54 62 64 74 95 109 110 119 120 136 140 143 155 156 158",
		"critical gpu-lost": "79",
		"warning gpu-xid":   "63 92 94 144 145 146 147 148 149 150 154",
		"":                  "13 31 43 45",
	} {
		for code := range strings.FieldsSeq(codes) {
			want[l.add(plant{nvml.Xid(3, time.Hour, code+", x")}, nil)] = verdict
		}
	}
	result := l.result()
	got := verdicts(result)
	for host, verdict := range want {
		if !matches(got[host], verdict) {
			t.Errorf("got %q, want %q", got[host], verdict)
		}
	}
	for _, f := range result.Findings {
		if strings.Contains(f.Action, "catalogue") {
			t.Errorf("%s has no advice of its own", f.Found)
		}
	}
}

func TestFlapsSinceAStableSnapshotDrainOnlyWithinOneBoot(t *testing.T) {
	l := newLab(t, nvml.NewStandIn(t))
	flaps := port + "/counters/link_downed = 9"
	up, rebooted := l.add(plant{flaps}, nil), l.add(plant{flaps, "/proc/uptime = 7200.00 90.00"}, nil)
	l.stable = true
	for unit := 1; unit <= 2; unit++ {
		l.past[nodeName(unit)+".json"] = l.snapshot(unit, nil, time.Now().Add(-day))
	}
	result := l.result()
	if got := verdicts(result); !matches(got[up], "critical rdma-flapping") || !matches(got[rebooted], "warning rdma-flapping") || len(result.StablePast) != 2 {
		t.Errorf("%v, and a stable past on %v", got, result.StablePast)
	}
}

func upstreamErrors(fatal string) string {
	return "/sys/devices/pci0000:15/0000:15:01.0/0000:17:00.0/aer_dev_fatal = TOTAL_ERR_FATAL " + fatal
}

func TestASwitchThatRestartsIsOneRowAndDrainsNobody(t *testing.T) {
	l := newLab(t, nvml.NewStandIn(t))
	for _, adapter := range []string{"mlx5_0", "mlx5_1", "mlx5_1", "mlx5_0"} {
		l.add(plant{"/sys/class/infiniband/" + adapter + "/ports/1/counters/link_downed = 6"}, healthy)
	}
	ownFault := l.add(plant{port + "/counters/link_downed = 40"}, healthy)
	rows := health.Rows(l.result().Findings)
	if len(rows) != 2 || rows[0].Severity != health.Critical || !slices.Equal(rows[0].Hosts, []string{ownFault}) ||
		rows[1].Severity != health.Warning || len(rows[1].Hosts) != 4 || !strings.Contains(rows[1].Action, "switch") {
		t.Errorf("%+v", rows)
	}
}

func TestALostGPUKeepsItsSerial(t *testing.T) {
	l := newLab(t, nvml.NewStandIn(t))
	l.add(plant{lost}, healthy)
	if findings := l.result().Findings; len(findings) != 1 || findings[0].Serial != "1652923030001" {
		t.Errorf("%+v", findings)
	}
}

func TestIgnoringACauseShowsItsEffect(t *testing.T) {
	l := newLab(t, nvml.NewStandIn(t))
	host := l.add(plant{"3:remap_pending=1", "3:ecc_uncorrected=1"}, nil)
	if got := verdicts(l.result("gpu-remap-pending"))[host]; !matches(got, "critical gpu-ecc") {
		t.Error(got)
	}
}

func TestAGPUThatHangsHidesNoOther(t *testing.T) {
	t.Parallel()
	const hangs = "nvmlDeviceGetHandleByIndex_v2=hang"
	standIn := nvml.NewStandIn(t)
	// Each takes NVML's whole time, so all wait at once.
	var waiting sync.WaitGroup
	for want, fault := range map[string]plant{
		"critical gpu-lost [GPU 0000:5d:00.0] hangs\ncritical gpu-ecc [GPU 0000:ab:00.0": {"3:" + hangs, "5:ecc_uncorrected=1"},
		"warning gpu-lost [GPU 0000:5d:00.0] the driver did not answer":                  {"3:" + hangs, "persistence=0"},
		"warning gpu-lost [] the driver did not answer":                                  {hangs},
		"": {"3:nvmlDeviceValidateInforom=hang"},
	} {
		waiting.Go(func() {
			l := newLab(t, standIn)
			host := l.add(fault, nil)
			found, _, isUnknown := strings.Cut(verdicts(l.result())[host], "unknown gpu-")
			if !matches(strings.TrimSpace(found), want) || !isUnknown {
				t.Errorf("%v: got %q, want %q, and unknown checks", fault, found, want)
			}
		})
	}
	waiting.Wait()
}
