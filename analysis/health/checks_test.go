package health_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rivet-fleet/rivet-fleet/analysis/health"
	"github.com/rivet-fleet/rivet-fleet/fixtures/nvml"
)

const (
	day = 24 * time.Hour

	gpu3     = "/sys/bus/pci/devices/0000:5d:00.0"
	nic      = "/sys/bus/pci/devices/0000:9b:00.0"
	nvswitch = "/sys/bus/pci/devices/0000:05:00.0"
	port     = "/sys/class/infiniband/mlx5_1/ports/1"
	md0      = "/sys/block/md0/md"
	noArray  = "/sys/block/md0 gone"
	edac     = "/sys/devices/system/edac/mc/mc0"
	rebooted = "/proc/sys/kernel/random/boot_id = 11111111-96f4-4d27-8b6e-1f07d4c90000"
	lost     = "3:nvmlDeviceGetHandleByIndex_v2=15"
	portDown = port + "/state = 1: DOWN\n" + port + "/phys_state = 2: Polling"
	rootOnly = "28 1 259:3 / / rw,relatime - ext4 /dev/nvme0n1p2 rw\n"
	nfsMount = "-- /proc/self/mountinfo --\n" + rootOnly + "61 28 0:48 / /data rw - nfs4 nas:/data rw"
	units    = "-- $ /usr/bin/systemctl list-units --all --type=service,timer,socket,path --plain --no-legend --no-pager --full --\n"

	onGPU3 = "[GPU 0000:5d:00.0 (module 3)] "
)

// healthy is an earlier snapshot with nothing planted.
var healthy = plant{}

func certificate(age, left time.Duration) string {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	name := pkix.Name{CommonName: "www.sample.test", Organization: []string{"Sample"}}
	template := &x509.Certificate{NotBefore: time.Now().Add(-age), NotAfter: time.Now().Add(left), Subject: name}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		panic(err)
	}
	return "-- /etc/pki/tls/certs/site.crt --\n" + string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// faults has, for each check, the start of its finding, its fault, a near miss, and the past of both if they need one.
var faults = []struct {
	want                    string
	fault, nearMiss, before plant
}{
	{"critical gpu-lost " + onGPU3 + "fell off the bus (Xid 79)",
		plant{lost, nvml.Xid(3, time.Hour, "79, GPU has fallen off the bus."), "0:links_down=1"}, plant{"3:nvmlDeviceGetSerial=3"}, healthy},
	{"critical gpu-missing [GPU 0000:db:00.0] 7 GPUs, where peers have 8", plant{"count=7", "/sys/bus/pci/devices/0000:db:00.0 gone"},
		plant{"/sys/bus/pci/devices/0000:03:00.0/[[class vendor device]] = [[0x030000 0x1a03 0x2000]]"}, nil},
	{"critical gpu-no-driver [GPU 0000:db:00.0]", plant{"count=7", "/sys/bus/pci/devices/0000:db:00.0/driver gone"},
		plant{"count=7", "/sys/bus/pci/devices/0000:db:00.0/driver -> ../../../bus/pci/drivers/vfio-pci"}, nil},
	{"critical gpu-driver-mismatch", plant{"nvmlInit_v2=18", "/run/reboot-required ="}, plant{"/sys/module/nvidia/version = 560.35.03", "driver=560.35.03"}, nil},
	{"critical gpu-remap-failed " + onGPU3, plant{"3:remap_failed=1", "3:remap_pending=1", "3:ecc_uncorrected=2", nvml.Xid(3, time.Hour, "64, x")},
		plant{"3:remap_uncorrectable=8"}, nil},
	{"critical gpu-sram " + onGPU3, plant{"3:sram_exceeded=1", "3:ecc_uncorrected=1"}, plant{"3:nvmlDeviceGetSramEccErrorStatus=3"}, nil},
	{"critical gpu-retired-pages " + onGPU3 + "63 pages", plant{"architecture=5", "3:retired_single_bit=63"}, plant{"architecture=5", "3:retired_single_bit=62"}, nil},
	{"critical gpu-remap-pending " + onGPU3, plant{"3:remap_pending=1", "3:recovery_action=1", nvml.Xid(3, time.Hour, "63, x")}, plant{"3:remap_correctable=4"}, nil},
	{"critical gpu-ecc " + onGPU3 + "1 uncorrectable", plant{"3:ecc_uncorrected=1", nvml.Xid(3, time.Hour, "48, x")},
		plant{"3:ecc_lifetime_uncorrected=12", "3:ecc_corrected=40"}, nil},
	{"critical gpu-inforom " + onGPU3, plant{"3:nvmlDeviceValidateInforom=14"}, plant{"nvmlDeviceValidateInforom=3"}, nil},
	{"critical nvswitch-lost [NVSwitch 0000:05:00.0] 3 NVSwitches, where peers have 4", plant{nvswitch + " gone", "fabric_summary=2", "links_down=15"},
		plant{nvswitch + "/power/runtime_status = suspended"}, nil},
	{"critical gpu-fabric [] the fabric manager is not running",
		plant{"/proc/2817 gone", "fabric_state=1", units + "nvidia-fabricmanager.service loaded failed failed x"}, plant{"fabric_state=0"}, nil},
	{"critical nvlink-down " + onGPU3 + "17 active NVLinks, where peers have 18", plant{"3:links_down=4", nvml.Xid(3, time.Hour, "74, x")}, plant{"3:links_asleep=255"}, nil},
	{"warning nvlink-errors " + onGPU3 + "2 new", plant{"3:link_replays=9"}, plant{"3:link_replays=7", "3:link_crc_errors=5000"}, plant{"3:link_replays=7"}},
	{"critical gpu-recovery " + onGPU3 + "the driver asks for a reboot", plant{"3:recovery_action=2", nvml.Xid(3, time.Hour, "154, x")}, plant{"recovery_action=0"}, nil},
	{"critical gpu-xid " + onGPU3 + "Xid 119 (its system processor failed), 1 hour earlier", plant{nvml.Xid(3, 65*time.Minute, "119, x")}, plant{nvml.Xid(3, time.Hour, "31, x")}, nil},
	{"critical gpu-slowdown " + onGPU3, plant{"3:slowdown=0x68"}, plant{"slowdown=0x04"}, nil},
	{"warning gpu-mode-pending " + onGPU3 + "MIG is disabled", plant{"3:mig_pending=1"}, plant{"mig=1", "mig_pending=1", "links_down=0x3ffff"}, nil},
	{"warning gpu-ecc-off " + onGPU3, plant{"3:ecc=0", "3:ecc_pending=0"}, plant{"nvmlDeviceGetEccMode=3"}, nil},
	{"warning gpu-power-limit " + onGPU3 + "the power limit is 400 W", plant{"3:power_limit=400"}, plant{"power_limit=650", "default_power_limit=650"}, nil},
	{"warning gpu-persistence [GPU 0000:18:00.0 (module 2), GPU 0000:2a", plant{"persistence=0"}, plant{"nvmlDeviceGetPersistenceMode=3"}, nil},
	{"warning gpu-vbios " + onGPU3, plant{"3:vbios=96.00.74.00.01"}, plant{"3:inforom=G520.0200.00.03"}, nil},
	{"warning gpu-peermem", plant{"/sys/module/nvidia_peermem gone"},
		plant{"/sys/module/nvidia_peermem gone", "/proc/driver/nvidia/version = NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.127.05  Release Build"}, nil},
	{"warning pcie-acs [bridge 0000:17:00.0]", plant{nvml.ACS(true)}, plant{nvml.ACS(false)}, nil},

	{"critical pcie-lost [network device 0000:9b:00.0]", plant{nic + "/current_link_width = 63", portDown}, plant{nic + "/power/runtime_status = suspended"}, nil},
	{"critical pcie-width " + onGPU3 + "x8, where peers have x16", plant{gpu3 + "/current_link_width = 8", gpu3 + "/current_link_speed = 16.0 GT/s PCIe", "utilization=90"},
		plant{gpu3 + "/max_link_width = 32"}, nil},
	{"warning pcie-speed " + onGPU3 + "16 GT/s", plant{gpu3 + "/current_link_speed = 16.0 GT/s PCIe", "utilization=90"},
		plant{gpu3 + "/current_link_speed = 2.5 GT/s PCIe", "slowdown=1", "utilization=0"}, nil},
	{"critical pcie-errors " + onGPU3 + "1 new fatal", plant{gpu3 + "/aer_dev_fatal = TOTAL_ERR_FATAL 1"},
		plant{gpu3 + "/aer_dev_correctable = TOTAL_ERR_COR 3", "pcie_replays=174"}, healthy},
	{"critical rdma-missing [adapter 0000:19:00.0] 1 RDMA", plant{"/sys/class/infiniband/mlx5_0 gone"},
		plant{"/sys/class/infiniband/mlx5_7/device/physfn -> ../0000:19:00.0", "/sys/class/infiniband/mlx5_7/ports/1/state = 1: DOWN"}, nil},
	{"critical rdma-down [mlx5_1 port 1] down (polling), where peers have it up", plant{portDown, port + "/rate = 10 Gb/sec (4X SDR)"},
		plant{"/sys/class/infiniband/mlx5_1/ports/2/state = 1: DOWN"}, nil},
	{"critical rdma-slow [mlx5_1 port 1] 200 Gb/s", plant{port + "/rate = 200 Gb/sec (2X NDR)", "/sys/class/net/ens21np0/speed = 200000"}, plant{port + "/rate = 800 Gb/sec (4X XDR)"}, nil},
	{"critical rdma-flapping [mlx5_1 port 1] the link went down 5 times", plant{port + "/counters/link_downed = 8", port + "/counters/symbol_error = 40"},
		plant{port + "/counters/link_downed = 9", rebooted}, plant{port + "/counters/link_downed = 3"}},
	{"warning rdma-errors [mlx5_1 port 1] 60 new", plant{port + "/counters/symbol_error = 100"}, plant{port + "/counters/symbol_error = 2"}, plant{port + "/counters/symbol_error = 40"}},
	{"warning rdma-firmware [mlx5_1]", plant{"/sys/class/infiniband/mlx5_1/fw_ver = 28.36.1010"},
		plant{"/sys/class/infiniband/mlx5_1/[[fw_ver board_id]] = [[22.36.1010 MT_0000000359]]"}, nil},

	{"critical memory-errors [P1-DIMMA1] 1 uncorrected", plant{edac + "/[[ue_count dimm0/dimm_ue_count]] = 1"}, plant{edac + "/[[ce_count dimm0/dimm_ce_count]] = 3"}, nil},
	{"warning memory-missing [] 1952 GiB", plant{"-- /proc/meminfo --\nMemTotal: 2046358528 kB"}, plant{"-- /proc/meminfo --\nMemTotal: 2111370240 kB"}, nil},
	{"critical raid-missing [] 0 arrays, where it had 1", plant{noArray}, plant{noArray, "/sys/block/md127/md/array_state = clean"}, healthy},
	{"critical raid-degraded [md0] 1 of 2 devices; sdc has failed", plant{md0 + "/[[degraded dev-sdc/state]] = [[1 faulty]]"}, plant{md0 + "/dev-sdd/state = spare"}, nil},
	{"warning raid-rebuilding [md0] 1 of 2", plant{md0 + "/[[degraded dev-sdc/state dev-sdc/slot sync_action]] = [[1 spare 1 recover]]"}, plant{md0 + "/sync_action = check"}, nil},
	{"warning bond-degraded [bond0] 1 of 2 links work; not eno2", plant{"/sys/class/net/eno2/operstate = down"}, plant{"/sys/class/net/eno3/[[ifindex operstate]] = [[12 down]]"}, nil},
	{"warning link-slow [ens10f0] 1 Gb/s, where peers have 25", plant{"/sys/class/net/ens10f0/speed = 1000"}, plant{"/sys/class/net/ens10f0/speed = 100000"}, nil},
	{"critical mount-dead [/data] nas:/data does not answer: stale", plant{nfsMount, "stale /data"}, plant{nfsMount}, nil},
	{"critical filesystem-read-only [/]", plant{"-- /proc/self/mountinfo --\n28 1 259:3 / / rw - ext4 /dev/nvme0n1p2 ro\n29 28 259:3 /srv /mnt rw - ext4 /dev/nvme0n1p2 ro"},
		plant{"-- /proc/self/mountinfo --\n" + rootOnly + "46 28 259:1 / /scratch ro - xfs /dev/nvme1n1 ro"}, nil},
	{"critical filesystem-full [/scratch] 100%", plant{"-- statfs --\n/scratch 4096 1000 0 0"},
		plant{"-- /proc/self/mountinfo --\n" + rootOnly + "50 28 7:0 / /opt/image ro - squashfs /dev/loop0 ro", "-- statfs --\n/opt/image 4096 1000 0 0\n/ 4096 1000 60 60"}, nil},
	{"critical filesystem-inodes [/] 100%", plant{"-- statfs --\n/ 4096 1000 500 500 1000 0"}, plant{"-- statfs --\n/ 4096 1000 500 500 1000 60"}, nil},
	{"warning service-failed [slurmd.service]", plant{units + "slurmd.service loaded failed failed x"}, plant{units + "user@1000.service loaded failed failed x"}, nil},
	{"warning clock-unsynchronized", plant{"-- clock --\nunsynchronized"}, plant{"/etc/localtime -> ../usr/share/zoneinfo/Asia/Tokyo"}, nil},
	{"warning reboot-required", plant{"/run/reboot-required ="}, plant{"/lib/modules/5.15.0-91-generic/modules.builtin ="}, nil},
	{"warning certificate-expiring [/etc/pki/tls/certs/site.crt] expires", plant{certificate(80*day, 10*day)}, plant{certificate(61*day, 29*day)}, nil},
}

func TestAClusterWithEachFaultOnceHasThoseFindingsAndNoOther(t *testing.T) {
	l := newLab(t, nvml.NewStandIn(t))
	want, untested := map[string]string{}, health.Names()
	for _, row := range faults {
		want[l.add(row.fault, row.before)] = row.want
		l.add(row.nearMiss, row.before)
		untested = slices.DeleteFunc(untested, func(name string) bool { return name == strings.Fields(row.want)[1] })
	}
	damaged := l.add(nil, nil)
	l.now[damaged+".json"].Data = l.now[damaged+".json"].Data[:100]
	want[damaged] = "unknown not-collected [] the snapshot is damaged"
	if !slices.Equal(untested, []string{"not-collected"}) {
		t.Errorf("no fault is planted for %v", untested)
	}
	for len(l.now) < 128 {
		l.add(nil, nil)
	}
	result := l.result()
	got := verdicts(result)
	for _, host := range result.Hosts {
		if !matches(got[host], want[host]) {
			t.Errorf("%s has\n%s\nwant\n%s", host, got[host], want[host])
		}
	}
	if rows := health.Rows(result.Findings); len(rows) != len(want) || result.Judged != 127 {
		t.Errorf("%d rows for %d faults, and %d hosts judged", len(rows), len(want), result.Judged)
	}
}

// matches reports whether each line of got starts with that line of want.
func matches(got, want string) bool {
	return (got == "") == (want == "") && slices.EqualFunc(strings.Split(got, "\n"), strings.Split(want, "\n"), strings.HasPrefix)
}
