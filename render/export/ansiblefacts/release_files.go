package ansiblefacts

import (
	"cmp"
	"slices"
	"strings"
)

// Ansible tries a host's release files in a fixed order, and mostly looks for a word anywhere in one.
// So a URL or a comment in os-release can name the distribution, here as there.

var (
	slackwareVersion = pattern(`(\w+\.\w+\+?)`)
	leadingVersion   = pattern(`^(\d+\.?\d*)`)
	debianMinor      = pattern(`\d+\.(\d+)`)
	debianCodename   = pattern(`PRETTY_NAME=[^(]+ \(?([^)]+?)\)`)
	devuanCodename   = pattern(`PRETTY_NAME="?[^("]+ \(?([^) "]+)`)
	quotedName       = pattern(`NAME="(.*)"`)
)

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// byVendorFile reports whether a file that comes before os-release settles the name.
func (h *Host) byVendorFile(d *distribution) bool {
	file := func(name string) string { return h.OS.ReleaseFiles["/etc/"+name] }
	nameOrFirstWord := func(text, sign, name string) {
		if d.name = name; !strings.Contains(text, sign) {
			d.name, _, _ = strings.Cut(text, " ")
		}
	}
	switch {
	case file("altlinux-release") != "":
		nameOrFirstWord(file("altlinux-release"), "ALT", "Altlinux")
	case file("oracle-release") != "":
		nameOrFirstWord(file("oracle-release"), "Oracle Linux", "OracleLinux")
	case strings.Contains(file("slackware-version"), "Slackware"):
		d.name, d.version = "Slackware", cmp.Or(submatch(slackwareVersion, file("slackware-version")), d.version)
	case strings.Contains(file("centos-release"), "CentOS Stream"):
		d.name = "CentOS"
		d.setCodename("Stream")
	case strings.Contains(file("centos-release"), "TencentOS Server"):
		d.name = "TencentOS"
	case file("redhat-release") != "":
		nameOrFirstWord(file("redhat-release"), "Red Hat", "RedHat")
	default:
		return false
	}
	return true
}

// byOSRelease is false for the rare systems whose files the snapshot has too little of.
func (h *Host) byOSRelease(d *distribution, release Release) (known bool) {
	files := h.OS.ReleaseFiles
	text, lsb := files["/etc/os-release"], files["/etc/lsb-release"]
	has := func(name string) bool { _, found := files["/etc/"+name]; return found }
	name, named := assigned(text, "NAME")
	switch {
	case has("vmware-release") || has("openwrt_release") || has("sourcemage-release"):
		return false
	case strings.Contains(text, "Amazon"):
		_, minor, _ := strings.Cut(d.version, ".")
		d.name, d.minor = "Amazon", cmp.Or(minor, "NA")
	case files["/etc/alpine-release"] != "":
		d.name, d.version = "Alpine", files["/etc/alpine-release"]
	case has("arch-release") || strings.Contains(text, "Arch Linux"):
		d.name = "Archlinux"
	case strings.Contains(strings.ToLower(text), "suse"):
		d.name = cmp.Or(name, "SUSE")
		h.asSUSE(d, strings.ToLower(text), release)
	case has("SuSE-release") || strings.Contains(files["/etc/system-release"], "Amazon"):
		return false
	case h.asDebian(d, text, release) || h.asDebian(d, lsb, release):
	case strings.Contains(lsb, "Mandriva"):
		return false
	// Whether this is "ClearLinux" depends on whether /usr/lib has the file too. Ansible drops a quote that ends the file.
	case !quotedName().MatchString(strings.TrimRight(h.osRelease(), `"`)):
		return false
	case strings.Contains(submatch(quotedName, h.osRelease()), "Clear Linux"):
		d.name = submatch(quotedName, h.osRelease())
		d.setCodename(h.OS.ID)
	case h.OS.ID == "coreos" && files["/etc/coreos/update.conf"] != "":
		if group, found := assigned(files["/etc/coreos/update.conf"], "GROUP"); found {
			d.setCodename(group)
		}
	case h.OS.ID == "flatcar":
	case text != "":
		if d.name = "NA"; named {
			d.name = name
		}
		if version, found := assigned(text, "VERSION"); found && d.version == "NA" {
			d.version = version
		}
	}
	return true
}

// asSUSE takes the service pack for the codename.
func (h *Host) asSUSE(d *distribution, lowerText string, release Release) {
	if version := submatch(leadingVersion, h.OS.Version); version != "" {
		d.setVersion(version)
		if _, minor, _ := strings.Cut(version, "."); strings.Contains(lowerText, "open") {
			d.setCodename(minor)
		} else if strings.Contains(lowerText, "enterprise") {
			d.setCodename(cmp.Or(minor, "0"))
		}
	}
	switch variant := h.OS.Variant; {
	case variant == "SLES_SAP", release >= 19 && (variant == "server-sap" || variant == "sles-sap"):
		d.name = "SLES_SAP"
	case release >= 19 && (variant == "transactional" || variant == "SL-Micro"):
		d.name = "SL-Micro"
	}
}

// asDebian reports whether the text of os-release or lsb-release names Debian or a relative.
func (h *Host) asDebian(d *distribution, text string, release Release) bool {
	codenameFrom := func(codename string) {
		if codename != "" {
			d.setCodename(codename)
		}
	}
	switch {
	case containsAny(text, "Debian", "Raspbian"):
		d.name, d.minor = "Debian", submatch(debianMinor, h.OS.ReleaseFiles["/etc/debian_version"])
		// As a last resort Ansible asks dpkg.
		d.lsbHasCodename = d.lsbHasCodename || d.codename == "NA"
		codenameFrom(submatch(debianCodename, text))
	case containsAny(text, "Ubuntu"):
		d.name = "Ubuntu"
	case containsAny(text, "SteamOS"):
		d.name = "SteamOS"
	case containsAny(text, "Kali", "Parrot"):
		if d.name = "Parrot"; containsAny(text, "Kali") {
			d.name = "Kali"
		}
		codename, _ := assigned(text, "DISTRIB_RELEASE")
		codenameFrom(codename)
	case containsAny(text, "Devuan"):
		d.name = "Devuan"
		codenameFrom(submatch(devuanCodename, text))
	case containsAny(text, "Cumulus"):
		d.name = "Cumulus Linux"
		codename, _ := assigned(text, "VERSION")
		codenameFrom(codename)
	case containsAny(text, "Mint"):
		d.name = "Linux Mint"
	case containsAny(text, "UOS", "Uos", "uos"):
		d.name = "Uos"
	case containsAny(text, "Deepin", "deepin"):
		d.name = "Deepin"
	case containsAny(text, "LMDE") && release >= 19:
		d.name = "Linux Mint Debian Edition"
	default:
		return false
	}
	return true
}
