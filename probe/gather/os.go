package gather

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/reason"
	"github.com/rivet-fleet/rivet-fleet/probe/redact"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

func collectOS(ctx context.Context, s *survey) (facts.OS, error) {
	system, err := s.system()
	if line := s.text("/proc/cmdline", "kernel", "cmdline"); line != "" {
		system.Kernel.Cmdline = redact.CommandLine(asText(line))
	}
	system.RebootRequired, system.Timezone, system.ClockSynchronized = s.rebootRequired(), s.timezone(), s.clockSynchronized()
	system.AnsibleLocalFacts = slices.ContainsFunc(s.list("/etc/ansible/facts.d", "ansible_local_facts"), func(name string) bool { return strings.HasSuffix(name, ".fact") })
	system.PythonDistro = system.Family == "debian" && (system.ID == "debian" || system.Version == "") && s.host.Exists("/usr/lib/python3/dist-packages/distro")
	system.VirtualDisks, system.ReleaseFiles = s.virtualDisks(), s.releaseFiles()
	s.askLSBRelease(ctx, &system)
	return system, err
}

func readOS(h *host.Host) (facts.OS, error) {
	release, err := readOSRelease(h)
	if err != nil {
		return facts.OS{}, err
	}
	return facts.OS{
		ID:           cmp.Or(release["ID"], "linux"), // the default that os-release(5) gives
		Version:      release["VERSION_ID"],
		Name:         release["NAME"],
		FullName:     release["PRETTY_NAME"],
		Family:       family(release),
		Codename:     release["VERSION_CODENAME"],
		Variant:      variant(h, release),
		PointRelease: pointRelease(h, release),
		Architecture: h.Uname.Machine,
		InitSystem:   initSystem(h),
		Kernel:       facts.Kernel{Name: h.Uname.Name, Release: h.Uname.Release, Version: h.Uname.Version},
	}, nil
}

func readOSRelease(h *host.Host) (map[string]string, error) {
	failure := func(detail, hint string) error {
		return &wire.Failure{Cause: "no OS identity", Detail: detail, Hint: hint}
	}
	const reinstall = "restore it from the distribution's release package, such as base-files"
	for _, file := range []string{"/etc/os-release", "/usr/lib/os-release"} {
		content, err := h.ReadFile(file)
		if host.Missing(err) {
			continue
		}
		if err != nil {
			return nil, failure(file+": "+reason.Of(err), unreadableHint(err, file, reinstall))
		}
		release := parseAssignments(string(content))
		if len(release) == 0 {
			return nil, failure(file+" is empty, or has no NAME=value line", reinstall)
		}
		return release, nil
	}
	return nil, failure("/etc/os-release is missing, and so is /usr/lib/os-release", reinstall)
}

// unreadableHint offers chmod only where it would help: not for a loop of links or a directory.
func unreadableHint(err error, file, otherwise string) string {
	if errors.Is(err, fs.ErrPermission) {
		return "let everyone read it: chmod a+r " + file
	}
	return otherwise
}

// withoutEditorMarks gives UTF-8 with LF, however the file was saved.
func withoutEditorMarks(text string) string {
	text, _, _ = transform.String(unicode.BOMOverride(transform.Nop), text) // none of these decoders fails
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// parseAssignments reads NAME=value lines with shell quoting and no expansion. The last repeat wins.
func parseAssignments(text string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(withoutEditorMarks(text)) {
		name, value, found := strings.Cut(strings.TrimSpace(line), "=")
		if found && name != "" && name[0] != '#' {
			values[strings.TrimSpace(name)] = strings.TrimSpace(unquote(value))
		}
	}
	return values
}

// unquote removes shell quoting. Unlike a shell it accepts unquoted spaces, which some vendors ship.
func unquote(value string) string {
	var plain strings.Builder
	var quote byte
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && c == '#' && i > 0 && (value[i-1] == ' ' || value[i-1] == '\t'):
			return plain.String()
		case c == '\\' && i+1 < len(value) && (quote == 0 || quote == '"' && strings.IndexByte("\"\\$`", value[i+1]) >= 0):
			i++
			plain.WriteByte(value[i])
		default:
			plain.WriteByte(c)
		}
	}
	return plain.String()
}

// initSystem names what runs as process 1. A container that runs only its application has none.
func initSystem(h *host.Host) string {
	if h.Exists("/run/systemd/system") {
		return "systemd"
	}
	if h.Exists("/run/openrc/softlevel") {
		return "openrc"
	}
	switch name, _ := h.Value("/proc/1/comm"); name {
	case "systemd", "runit", "procd", "dinit", "shepherd":
		return name
	case "openrc-init":
		return "openrc"
	case "s6-svscan":
		return "s6"
	case "init":
		if target, _ := h.Readlink("/sbin/init"); path.Base(target) == "busybox" {
			return "busybox"
		}
		if h.Exists("/sbin/initctl") {
			return "upstart"
		}
		if h.Exists("/run/initctl") || h.Exists("/dev/initctl") {
			return "sysvinit"
		}
	}
	return ""
}
