package gather

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

// maxSysctlInterfaces bounds the cost: each interface has a hundred settings.
const maxSysctlInterfaces = 16

func collectSysctl(_ context.Context, s *survey) (facts.Sysctl, error) {
	names, err := s.host.List("/proc/sys")
	if absent(err) {
		return nil, errors.New(filesOnly)
	}
	r := sysctlReader{survey: s, settings: facts.Sysctl{}, buffer: make([]byte, 4096)}
	r.addDir("/proc/sys/", "", names)
	r.addFixed()
	return r.settings, err
}

// addFixed repeats, where they are not transient, the limits sized at boot whose value is round or comes from a file.
func (r sysctlReader) addFixed() {
	const fixed = "fixed"
	w, files, limits := r.newWalker(), []string{"/etc/sysctl.conf"}, facts.Sysctl{}
	for name, value := range r.settings {
		// The kernel lowers its round default for the sample rate as it runs.
		if facts.SizedAtBoot(name) && name != "kernel.perf_event_max_sample_rate" && isRound(string(value)) {
			limits[name] = value
		}
	}
	for _, dir := range []string{"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"} {
		found, err := w.glob(dir + "/sysctl.d/*.conf")
		r.ok(err, fixed)
		files = append(files, found...)
	}
	for _, file := range files {
		text, err := w.text(file)
		if !errors.Is(err, errNotRegular) { // a link to /dev/null masks a file
			r.ok(err, fixed)
		}
		for name, value := range labelled(text, "=") {
			name = strings.ReplaceAll(strings.TrimPrefix(name, "-"), "/", ".")
			if facts.SizedAtBoot(name) && bytes.Equal(r.settings[name], numberOrText(strings.Join(strings.Fields(value), " "))) {
				limits[name] = r.settings[name]
			}
		}
	}
	if len(limits) > 0 && r.gaps[facts.Path(r.group, fixed)] == "" {
		r.settings[fixed], _ = wire.Encode(limits) // each is valid
	}
}

// isRound recognises the numbers that people choose, and that a share of free memory hardly ever comes to.
func isRound(value string) bool {
	return !slices.ContainsFunc(strings.Fields(strings.Trim(value, `"`)), func(word string) bool {
		n, err := strconv.ParseUint(word, 10, 64)
		return err != nil || n%50_000 != 0 && n&(n-1) != 0 && n&(n+1) != 0
	})
}

type sysctlReader struct {
	*survey
	settings facts.Sysctl
	buffer   []byte
}

func (r sysctlReader) addDir(dir, prefix string, names []string) {
	if strings.HasPrefix(prefix, "net.") && (strings.HasSuffix(prefix, ".conf.") || strings.HasSuffix(prefix, ".neigh.")) {
		names = r.chooseInterfaces(prefix, names)
	}
	defer r.enter(dir)()
	for _, name := range names {
		// As sysctl writes the interface eth0.100.
		key := prefix + strings.ReplaceAll(name, ".", "/")
		if !isSetting(key, name) {
			continue
		}
		value, err := r.read(r.host.Open(dir + name))
		if err == nil {
			r.settings[asText(key)] = numberOrText(value)
		} else if below, listErr := r.host.List(dir + name); listErr == nil {
			r.addDir(dir+name+"/", key+".", below)
		} else if !errors.Is(err, fs.ErrPermission) || !r.writeOnly(dir+name) {
			r.ok(err, key)
		}
	}
}

// read takes the value in one call, since the kernel ends a list of numbers after the first.
func (r sysctlReader) read(opened io.ReadCloser, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer opened.Close()
	n, err := opened.Read(r.buffer)
	switch {
	case n == len(r.buffer):
		return "", syscall.EFBIG
	case err != nil && !errors.Is(err, io.EOF):
		return "", err
	}
	value := strings.TrimSpace(string(r.buffer[:n]))
	if !isDigits(value) {
		value = strings.Join(strings.Fields(value), " ")
	}
	if strings.HasPrefix(value, "|") { // kernel.core_pattern can be a command
		value = "|" + withoutArguments(value[1:])
	}
	return value, nil
}

func (r sysctlReader) writeOnly(file string) bool {
	info, err := r.host.Stat(file)
	return err == nil && info.Mode()&0o444 == 0
}

func (r sysctlReader) chooseInterfaces(prefix string, names []string) (chosen []string) {
	interfaces := 0
	for _, name := range names {
		switch {
		case name == "all" || name == "default":
		case strings.HasSuffix(prefix, ".neigh.") || facts.IsTransientInterface(name):
			continue
		case interfaces == maxSysctlInterfaces:
			r.gap(pastLimit(maxSysctlInterfaces, "interfaces"))
			continue
		default:
			interfaces++
		}
		chosen = append(chosen, name)
	}
	return chosen
}

// isSetting is false for a file or directory that must not, or need not, be read.
func isSetting(key, name string) bool {
	switch key {
	case "fs.binfmt_misc", "vm.stat_refresh", "dev.parport", "dev.cdrom.info":
		// Reading these mounts a file system, sets the kernel to work, or asks a device.
	case "fs.aio-nr", "fs.dentry-state", "fs.file-nr", "fs.inode-nr", "fs.inode-state", "fs.quota", "fs.nfs.nsm_local_state",
		"kernel.ns_last_pid", "kernel.pty.nr", "kernel.random.entropy_avail", "kernel.random.uuid", "kernel.random.boot_id",
		"kernel.hung_task_detect_count", "kernel.sched_domain", "kernel.spl", "net.netfilter.nf_conntrack_count", "net.netfilter.nf_log",
		"net.ipv4.netfilter.ip_conntrack_count", "net.ipv4.tcp_available_ulp", "sunrpc.transports", "vm.drop_caches", "vm.nr_pdflush_threads":
		// Counters, and other states of the moment.
	case "kernel.hostname", "kernel.osrelease", "kernel.version", "crypto.fips_version":
		// Other groups have these, and one change should be one row.
	default:
		// The kernel logs a warning when the first two are read.
		return !slices.Contains([]string{"base_reachable_time", "retrans_time"}, name) && !strings.HasSuffix(name, "_key") && !strings.HasSuffix(name, "_secret")
	}
	return false
}
