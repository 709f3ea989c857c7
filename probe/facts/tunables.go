package facts

import (
	"encoding/json"
	"strconv"
	"strings"
)

// Sysctl holds the kernel's settings by their dotted names. Each is a number or a text.
type Sysctl map[string]json.RawMessage

func (Sysctl) transient(name string, field func(string) string) bool {
	if name == "net.ipv4.tcp_rmem" || name == "net.ipv4.tcp_wmem" {
		return endsInShareOfMemory(field(WholeEntry))
	}
	return SizedAtBoot(name)
}

// endsInShareOfMemory recognises the largest TCP buffer of a small host, which is 1/128 of its free pages where that is
// below the kernel's cap. The caps, and the sizes that people choose, are round.
func endsInShareOfMemory(sizes string) bool {
	const highestCap, shareOfPage = 32 << 20, 4096 / 128
	largest, err := strconv.Atoi(sizes[strings.LastIndex(sizes, " ")+1:])
	return err == nil && largest < highestCap && largest%shareOfPage == 0 && largest%(64<<10) != 0 && largest%100_000 != 0
}

// SizedAtBoot reports whether the kernel works a setting out from its free memory, unless it is told a value.
func SizedAtBoot(name string) bool {
	switch name {
	case "fs.file-max", "fs.epoll.max_user_watches", "fs.inotify.max_user_watches", "fs.fanotify.max_user_marks",
		"kernel.threads-max", "kernel.perf_event_max_sample_rate", "net.ipv4.tcp_mem", "net.ipv4.udp_mem", "net.sctp.sctp_mem",
		"vm.min_free_kbytes", "vm.admin_reserve_kbytes", "vm.user_reserve_kbytes", "user.max_inotify_watches", "user.max_fanotify_marks":
		return true
	}
	return strings.HasPrefix(name, "user.max_") && strings.HasSuffix(name, "_namespaces")
}

func (Sysctl) transientDoc() string {
	return "Limits that the kernel works out anew at each boot from its free memory, such as fs.file-max, kernel.threads-max and net.ipv4.tcp_mem."
}

// Modules holds the loaded kernel modules by name.
type Modules map[string]Module

// Module is one loaded kernel module.
type Module struct {
	Version string `json:"version,omitempty" kind:"version" peers:"same,if_present" follows:"os.kernel.release" doc:"Its own version. Most of the kernel's modules have none."`
	Taints  string `json:"taints,omitempty" doc:"The kernel's letters for it: O is out of tree, E unsigned and P proprietary."`
}

func (Modules) transient(name string, _ func(string) string) bool {
	return strings.HasSuffix(name, "_diag") || name == "binfmt_misc" || name == "tls" || name == "veth" || name == "cpuid" || name == "msr"
}

func (Modules) transientDoc() string {
	return "Modules that the kernel loads as soon as a tool such as ss looks, or a container starts."
}
