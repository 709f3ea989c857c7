package ansiblefacts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// ErrDisputed is the error for a host whose distribution depends on which of the Releases reads it.
var ErrDisputed = errors.New("these releases of Ansible do not agree on the distribution")

// distribution is what one release of Ansible calls one.
type distribution struct {
	name, family, version, major, minor, codename string
	// lsbHasCodename is set where the codename is whatever lsb_release prints.
	lsbHasCodename bool
}

// families has the names that are not their own family, each with the first release that knows it.
var families = map[string]map[string]Release{
	"Debian": {
		"Ubuntu": 0, "Raspbian": 0, "Neon": 0, "KDE neon": 0, "Linux Mint": 0, "SteamOS": 0, "Devuan": 0, "Kali": 0, "Cumulus Linux": 0, "Pop!_OS": 0,
		"Parrot": 0, "Pardus GNU/Linux": 0, "Uos": 0, "Deepin": 0, "OSMC": 0, "Linux Mint Debian Edition": 19, "Univention Corporate Server": 20,
	},
	"RedHat": {
		"RHEL": 0, "Fedora": 0, "CentOS": 0, "Scientific": 0, "SLC": 0, "Ascendos": 0, "CloudLinux": 0, "PSBM": 0, "OracleLinux": 0, "OVS": 0, "OEL": 0,
		"Amazon": 0, "Virtuozzo": 0, "XenServer": 0, "Alibaba": 0, "EulerOS": 0, "openEuler": 0, "AlmaLinux": 0, "Rocky": 0, "TencentOS": 0,
		"EuroLinux": 0, "Kylin Linux Advanced Server": 0, "MIRACLE": 17,
	},
	"Suse": {
		"SuSE": 0, "SLES": 0, "SLED": 0, "SLES_SAP": 0, "SUSE_LINUX": 0, "openSUSE": 0, "openSUSE Leap": 0, "openSUSE Tumbleweed": 0,
		"ALP-Dolomite": 17, "SL-Micro": 18, "openSUSE MicroOS": 19,
	},
	"Archlinux":  {"Antergos": 0, "Manjaro": 0},
	"Mandrake":   {"Mandriva": 0},
	"Gentoo":     {"Funtoo": 0},
	"ClearLinux": {"Clear Linux OS": 0, "Clear Linux Mix": 0},
}

// distribution gives what the first and the last of the releases both find.
func (h *Host) distribution(releases Releases) (distribution, error) {
	if releases.Last == 18 { // Its patch releases may have taken over names from 2.19.
		releases.Last++
	}
	d, known := h.distributionIn(releases.First)
	if last, knownLast := h.distributionIn(releases.Last); last != d || knownLast != known {
		return d, ErrDisputed
	} else if !known {
		return d, fmt.Errorf("what Ansible calls the distribution %q is not known", h.OS.ID)
	}
	return d, nil
}

func (d distribution) addTo(f Facts) {
	f["distribution"], f["os_family"], f["distribution_version"], f["distribution_major_version"] = d.name, d.family, d.version, d.major
	if f.set("distribution_minor_version", d.minor); !d.lsbHasCodename {
		f["distribution_release"] = d.codename
	}
}

func (d distribution) majorNumber() int {
	number, _ := strconv.Atoi(d.major)
	return number
}

func (d *distribution) setCodename(codename string) { d.codename, d.lsbHasCodename = codename, false }

func (d *distribution) setVersion(version string) {
	d.version = version
	d.major, _, _ = strings.Cut(version, ".")
}

// distributionIn starts from what Python's library distro reports, and corrects that by the first file that Ansible recognises.
func (h *Host) distributionIn(release Release) (d distribution, known bool) {
	if h.osRelease() == "" || !h.knows("os", "release_files") || !h.knows("os", "lsb_version") {
		return d, false
	}
	id := strings.ToLower(h.OS.ID)
	d.name = strings.ToUpper(id[:min(1, len(id))]) + id[min(1, len(id)):]
	d.setVersion(cmp.Or(h.reportedVersion(release), "NA"))
	d.codename, d.lsbHasCodename = h.reportedCodename()
	known = h.byVendorFile(&d) || h.byOSRelease(&d, release)
	d.family = d.name
	for family, names := range families {
		if since, found := names[d.name]; found && release >= since {
			d.family = family
		}
	}
	return d, known
}

func (h *Host) osRelease() string {
	return cmp.Or(h.OS.ReleaseFiles["/etc/os-release"], h.OS.ReleaseFiles["/usr/lib/os-release"])
}

// assigned returns the value of the last KEY=value line. Like Ansible, it removes only double quotes.
func assigned(text, key string) (value string, found bool) {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, key+"="); ok {
			value, found = strings.Trim(rest, "\"\r\n"), true
		}
	}
	return value, found
}

// pattern is compiled on first use, so that other commands do not pay for it.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func submatch(pattern func() *regexp.Regexp, text string) string {
	if found := pattern().FindStringSubmatch(text); found != nil {
		return strings.Join(found[1:], "")
	}
	return ""
}

var (
	// releaseLine takes the version and the codename from a line such as "Rocky Linux release 9.4 (Blue Onyx)".
	releaseLine = pattern(`^.+?(\d[\d.+\-a-z]*)(?: LTS)? *(?:\((.*)\)[^)]*)?$`)
	vendorFile  = pattern(`^/etc/\w+[-_](release|version)$`)
	// notOfVendors are the files of that form which the library passes over.
	notOfVendors = strings.Fields("debian_version lsb-release oem-release os-release system-release plesk-release iredmail-release board-release ec2_version")
)

func parseReleaseLine(line string) (version, codename string) {
	if found := releaseLine().FindStringSubmatch(strings.TrimSpace(line)); found != nil {
		return found[1], found[2]
	}
	return "", ""
}

// vendorLine is the text of the first such file as /etc/redhat-release.
func (h *Host) vendorLine() string {
	for _, path := range slices.Sorted(maps.Keys(h.OS.ReleaseFiles)) {
		if line := h.OS.ReleaseFiles[path]; line != "" && !slices.Contains(notOfVendors, strings.TrimPrefix(path, "/etc/")) && vendorFile().MatchString(path) {
			return line
		}
	}
	return ""
}

// reportedVersion is the first version that the host states, or for Debian and CentOS the first with the most parts.
func (h *Host) reportedVersion(release Release) (version string) {
	fullest := h.OS.ID == "debian" || h.OS.ID == "centos"
	if h.OS.Version != "" && !fullest {
		return h.OS.Version
	}
	inFile, _ := parseReleaseLine(h.vendorLine())
	inName, _ := parseReleaseLine(h.OS.FullName)
	stated := []string{h.OS.Version, h.OS.LSBVersion, inFile, inName}
	like, _ := assigned(h.osRelease(), "ID_LIKE")
	if slices.Contains(strings.Fields(h.OS.ID+" "+like), "debian") && (release >= 15 || h.OS.PythonDistro) {
		stated = append(stated, h.OS.ReleaseFiles["/etc/debian_version"])
	}
	for _, candidate := range stated {
		if version == "" || fullest && strings.Count(candidate, ".") > strings.Count(version, ".") {
			version = candidate
		}
	}
	if parts := strings.Split(version, "."); h.OS.ID == "centos" && len(parts) > 2 {
		return parts[0] + "." + parts[1]
	}
	return version
}

// codenameInVersion matches "9.4 (Blue Onyx)" and "14.04.4 LTS, Trusty Tahr".
var codenameInVersion = pattern(`\((\D+)\)|,\s*(\D+)`)

func (h *Host) reportedCodename() (codename string, lsbHasIt bool) {
	for _, key := range []string{"VERSION_CODENAME", "UBUNTU_CODENAME"} {
		if codename, found := assigned(h.osRelease(), key); found {
			return strings.Trim(codename, "'"), false
		}
	}
	version, _ := assigned(h.osRelease(), "VERSION")
	if codename = submatch(codenameInVersion, version); codename != "" {
		return codename, h.OS.LSBRelease && h.OS.ID == "ubuntu"
	}
	if codename, _ = assigned(h.osRelease(), "CODENAME"); codename != "" {
		return codename, false
	}
	_, codename = parseReleaseLine(h.vendorLine())
	return cmp.Or(codename, "NA"), h.OS.LSBRelease
}
