package ansiblefacts

import (
	"cmp"
	"slices"
	"strings"
)

var x86With32Bits = pattern(`^i[3-6]86$`)

func (h *Host) addSystem(f Facts, d distribution, releases Releases) {
	f.set("system", h.OS.Kernel.Name)
	f.set("kernel", h.OS.Kernel.Release)
	f.set("kernel_version", h.OS.Kernel.Version)
	f.set("machine", h.OS.Architecture)
	f.set("architecture", x86With32Bits().ReplaceAllString(h.OS.Architecture, "i386"))
	f.set("pkg_mgr", h.packageManager(d, releases))
	f.set("service_mgr", h.serviceManager())

	node := cmp.Or(h.Networking.FQDN, h.Networking.Hostname)
	short, _, _ := strings.Cut(node, ".")
	f.set("nodename", node)
	f.set("hostname", short)
	if name := h.Networking.CanonicalName; name != "" {
		_, domain, _ := strings.Cut(name, ".")
		f["fqdn"], f["domain"] = name, domain
	}
	h.addCommandLine(f)
	h.addProtections(f, d)
}

// managers lists the package or service managers that are installed.
func (h *Host) managers(kind string) (names []string) {
	for _, capability := range h.snap.Target.Field("capabilities").Array() {
		if name, found := strings.CutPrefix(capability.Str, kind+"."); found {
			names = append(names, name)
		}
	}
	return names
}

func (h *Host) packageManager(d distribution, releases Releases) string {
	installed := h.managers("package")
	switch {
	case slices.ContainsFunc(h.OS.Kernel.Cmdline, func(word string) bool { return strings.HasPrefix(word, "ostree=") }):
		return ""
	case d.family == "Debian":
		return "apt"
	case d.family != "RedHat":
		if len(installed) == 1 && slices.Contains([]string{"apk", "pacman", "portage", "zypper"}, installed[0]) {
			return installed[0]
		}
	case h.OS.ID == "fedora" && d.majorNumber() >= 39 && releases.Last > 14:
		// Which of dnf and dnf5 the releases between chose for these changed with their patch releases.
		if releases.First >= 19 && slices.Contains(installed, "dnf") {
			return map[bool]string{false: "dnf", true: "dnf5"}[d.majorNumber() >= 41]
		}
	case d.majorNumber() >= 8 && slices.Contains(installed, "dnf"):
		return "dnf"
	case releases.Last < 17 && slices.Equal(installed, []string{"yum"}):
		return "yum"
	}
	return ""
}

func (h *Host) serviceManager() string {
	switch system := h.OS.InitSystem; {
	case system == "systemd" || system == "openrc" || system == "runit":
		return system
	case system == "sysvinit" && !slices.Contains(h.managers("service"), "openrc"):
		return system
	}
	return ""
}

// addCommandLine gives cmdline the last value of a parameter that is repeated, and proc_cmdline all of them.
func (h *Host) addCommandLine(f Facts) {
	words := h.OS.Kernel.Cmdline
	if line := strings.Join(words, " "); line == "" || strings.Contains(line, "REDACTED") || strings.ContainsAny(line, `"'\`) {
		return
	}
	last, all := Facts{}, Facts{}
	for _, word := range words {
		name, value, hasValue := strings.Cut(word, "=")
		if !hasValue {
			last[name], all[name] = true, true
			continue
		}
		last[name] = value
		switch earlier := all[name].(type) {
		case nil:
			all[name] = value
		case []any:
			all[name] = append(earlier, value)
		default:
			all[name] = []any{earlier, value}
		}
	}
	f["cmdline"], f["proc_cmdline"] = last, all
}

func (h *Host) addProtections(f Facts, d distribution) {
	security := h.Security
	if h.knows("security", "fips") {
		f["fips"] = security.FIPS != nil && security.FIPS.Enabled
	}
	// Ansible looks for AppArmor's directory in securityfs.
	if h.knows("security", "apparmor") {
		f["apparmor"] = Facts{"status": "disabled"}
		if security.AppArmor != nil && security.AppArmor.Enabled && h.Mounts["/sys/kernel/security"].Filesystem == "securityfs" {
			f["apparmor"] = Facts{"status": "enabled"}
		}
	}
	// Ansible asks libselinux, which only these families always have.
	if !slices.Contains([]string{"Debian", "RedHat", "Suse"}, d.family) || !h.knows("security", "selinux") {
		return
	}
	f["selinux_python_present"] = true
	if security.SELinux == nil || security.SELinux.Mode == "disabled" {
		f["selinux"] = Facts{"status": "disabled"}
	} else if h.Virtualization.Container == "" {
		f["selinux"] = Facts{"status": "enabled", "mode": security.SELinux.Mode}
	}
}
