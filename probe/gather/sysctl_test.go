package gather_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

func TestSysctl(t *testing.T) {
	h := machineWith(t, `-- tree --
/proc/sys/kernel/core_pattern = |/bin/report --token hunter2
/proc/sys/kernel/shmmax = 18446744073692774399
/proc/sys/kernel/random/uuid = 1
/proc/sys/fs/binfmt_misc/status = enabled
/proc/sys/vm/stat_refresh ! EIO
/proc/sys/vm/mmap_rnd_bits ! EACCES
/proc/sys/net/ipv4/tcp_rmem = "4096\t131072\n"
/proc/sys/net/ipv4/tcp_fastopen_key = hunter2
/proc/sys/net/ipv6/conf/all/stable_secret = hunter2
/proc/sys/net/ipv4/conf/[[all eth0.7 veth1a2b3c]]/rp_filter = [[0 1 2]]
/proc/sys/net/ipv4/neigh/[[default eth0]]/locktime = -1
`)
	wantedGroup{
		Value: `{"kernel.core_pattern":"|/bin/report ...","kernel.shmmax":18446744073692774399,"net.ipv4.conf.all.rp_filter":0,` +
			`"net.ipv4.conf.eth0/7.rp_filter":1,"net.ipv4.neigh.default.locktime":-1,"net.ipv4.tcp_rmem":"4096 131072"}`,
		Gaps: map[string]string{`sysctl["vm.mmap_rnd_bits"]`: "permission denied"},
	}.check(t, h, "sysctl")

	h = machineWith(t, "-- tree --\n/proc/sys/net/ipv4/conf/eth[[1..1000]]/rp_filter = 1\n")
	settings, gaps := valueOf[map[string]int](t, h, wire.Request{}, "sysctl")
	wantEqual(t, 16, len(settings))
	wantEqual(t, map[string]string{"sysctl": "more than 16 interfaces"}, gaps)
}

func TestSysctlAgreesWithTheProgram(t *testing.T) {
	settings, _ := valueOf[map[string]json.RawMessage](t, liveHost(t), wire.Request{}, "sysctl")
	for _, name := range []string{"kernel.pid_max", "kernel.printk", "net.ipv4.ip_local_port_range", "net.ipv4.conf.lo.rp_filter", "kernel.ostype"} {
		wantEqual(t, strings.Fields(printed(t, "sysctl", "-n", name)), strings.Fields(strings.Trim(string(settings[name]), `"`)))
	}
}

func TestModules(t *testing.T) {
	wantedGroup{Value: `{"ext4":{},"nvidia":{"version":"550.90.07","taints":"POE"}}`}.check(t, hostWith(map[string]string{
		"/proc/modules":              "nvidia 54 2 nvidia_uvm, Live 0xffffffffc0000000 (POE)\next4 98 1 - Live 0x0000000000000000\n",
		"/sys/module/nvidia/version": "550.90.07\n",
	}), "modules")
	wantedGroup{Gaps: map[string]string{"modules": "not known from files alone"}}.check(t, hostWith(nil), "modules")
}

func TestALimitThatAFileSetsIsRepeated(t *testing.T) {
	settings, gaps := valueOf[map[string]json.RawMessage](t, hostWith(map[string]string{
		"/proc/sys/fs/file-max": "2097150\n", "/proc/sys/kernel/threads-max": "63127\n", "/proc/sys/net/ipv4/tcp_mem": "1\t2\t5\n",
		"/proc/sys/vm/min_free_kbytes": "67584\n", "/proc/sys/vm/swappiness": "1\n",
		"/etc/sysctl.conf":          "fs.file-max=2097150\r\nvm.swappiness = 1\n#kernel.threads-max = 63127\n",
		"/usr/lib/sysctl.d/10.conf": "-net/ipv4/tcp_mem = 1  2 5\nvm.min_free_kbytes = 1000\n",
	}), wire.Request{}, "sysctl")
	wantEqual(t, `{"fs.file-max":2097150,"net.ipv4.tcp_mem":"1 2 5"}`, string(settings["fixed"]))
	wantEqual(t, nil, gaps)
}

func TestARoundLimitIsRepeatedWithoutAFile(t *testing.T) {
	settings, _ := valueOf[map[string]json.RawMessage](t, machineWith(t, `-- tree --
/proc/sys/fs/file-max = 1000000
/proc/sys/fs/inotify/max_user_watches = 524288
/proc/sys/kernel/threads-max = 65535
/proc/sys/user/max_user_namespaces = 0
/proc/sys/net/ipv4/udp_mem = "65536\t131072\t262144\n"
/proc/sys/net/ipv4/tcp_mem = "65536\t125634\t188450\n"
/proc/sys/user/max_pid_namespaces = 63000
/proc/sys/vm/min_free_kbytes = 67584
/proc/sys/kernel/perf_event_max_sample_rate = 100000
/proc/sys/kernel/pid_max = 32768
`), wire.Request{}, "sysctl")
	wantEqual(t, `{"fs.file-max":1000000,"fs.inotify.max_user_watches":524288,"kernel.threads-max":65535,`+
		`"net.ipv4.udp_mem":"65536 131072 262144","user.max_user_namespaces":0}`, string(settings["fixed"]))
}
