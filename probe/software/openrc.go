package software

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

const (
	runlevels   = "/etc/runlevels"
	openRCState = "/run/openrc/"
	openRCRuns  = openRCState + "softlevel"
)

// ReadOpenRC reads the links in which OpenRC keeps what it starts and what it has started.
func ReadOpenRC(h *host.Host) (Manager, error) {
	m := newManager(facts.Origin{Kind: facts.FromDatabase, Path: runlevels}, nil)
	if !h.Exists(runlevels) {
		return m, errors.New("neither systemd nor OpenRC is installed")
	}
	if !h.Exists(openRCRuns) {
		m.NoStates = errNotRunning
	}
	var failed error
	list := func(dir string) []string {
		names, err := h.List(dir)
		failed = cmp.Or(failed, host.UnlessMissing(err))
		return names
	}
	var enabled []string
	for _, level := range list(runlevels) {
		enabled = append(enabled, list(runlevels+"/"+level)...)
	}
	states := map[string]string{}
	for _, state := range []string{"started", "inactive", "starting", "stopping", "failed"} {
		for _, name := range list(openRCState + state) {
			states[name] = state
		}
	}
	for _, name := range list("/etc/init.d") {
		if name[0] == '.' || strings.HasSuffix(name, ".sh") { // functions.sh is a library
			continue
		}
		service := facts.Service{Enabled: "disabled"}
		if slices.Contains(enabled, name) {
			service.Enabled = "enabled"
		}
		if m.NoStates == nil {
			service.State = cmp.Or(states[name], "stopped")
		}
		if service.State == "started" {
			var err error
			if service.State, err = startedOrCrashed(h, name); err != nil {
				m.Unread[[2]string{name, "state"}] = err
			}
		}
		m.Services[name] = service
	}
	return m, failed
}

// startedOrCrashed looks, as rc-status does, for each daemon that the service has on record. No file says that one has died.
func startedOrCrashed(h *host.Host, service string) (string, error) {
	dir := openRCState + "daemons/" + service + "/"
	records, err := h.List(dir)
	if err != nil && !host.Missing(err) {
		return "", err
	}
	for _, name := range records {
		record, err := h.ReadFile(dir + name)
		if err != nil {
			return "", err
		}
		switch alive, err := daemonLives(h, service, string(record)); {
		case err != nil:
			return "", err
		case alive:
		case !h.Exists("/proc/1"):
			return "", errors.New("the processes of other users cannot be seen")
		default:
			return "crashed", nil
		}
	}
	return "started", nil
}

// daemonLives goes by the record's pid file, or else by the start of a command line.
func daemonLives(h *host.Host, service, record string) (bool, error) {
	var program, arguments string
	for line := range strings.SplitSeq(record, "\n") {
		switch key, value, _ := strings.Cut(line, "="); {
		case value == "":
		case key == "exec":
			program = value + "\x00"
		case strings.HasPrefix(key, "argv_"):
			arguments += value + "\x00"
		case key == "pidfile":
			root, _ := h.Value(openRCState + "options/" + service + "/chroot")
			content, err := h.Value(root + value)
			if err != nil && !host.Missing(err) {
				return false, err
			}
			words := strings.Fields(content)
			return len(words) > 0 && isDigits(words[0]) && h.Exists("/proc/"+words[0]), nil
		}
	}
	processes, err := h.List("/proc")
	return slices.ContainsFunc(slices.DeleteFunc(processes, func(name string) bool { return !isDigits(name) }), func(pid string) bool {
		commandLine, _ := h.ReadFile("/proc/" + pid + "/cmdline")
		return strings.HasPrefix(string(commandLine), cmp.Or(arguments, program))
	}), err
}
