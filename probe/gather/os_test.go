package gather

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

func TestOS(t *testing.T) {
	examples := []example{
		{name: "comments, quotes, escapes and repeats", archive: `
-- /etc/os-release --
# ID=commented
ID=first
ID='centos'

VERSION_ID=9 # stream
NAME=Plain Spaced Words
PRETTY_NAME="a\"b \$HOME \n"`,
			want: `{"id": "centos", "family": "redhat", "version": "9", "name": "Plain Spaced Words", "full_name": "a\"b $HOME \\n"}`},
		{name: "saved on Windows", archive: "-- tree --\n" + `/etc/os-release = "\ufeffID=alpine\r\nVERSION_ID=\"3.20\""`,
			want: `{"id": "alpine", "family": "alpine", "version": "3.20", "point_release": "3.20"}`},
		{name: "saved as UTF-16", archive: "-- tree --\n" + `/etc/os-release = "\xff\xfeI\x00D\x00=\x00x\x00\n\x00"`, want: `{"id": "x", "family": "x"}`},
		{name: "the two files are never merged", archive: "-- /usr/lib/os-release --\nVERSION_ID=1", want: `{"id": "debian", "family": "debian"}`},
		{name: "a rolling release in /usr/lib", archive: "-- tree --\n/etc/os-release gone\n/usr/lib/os-release = ID=arch", want: `{"id": "arch", "family": "arch"}`},
		{name: "no ID", archive: "-- /etc/os-release --\nNAME=Homemade", want: `{"id": "linux", "family": "linux", "name": "Homemade"}`},
		{name: "OpenRC", archive: "-- tree --\n/run/openrc/softlevel = default\n/proc/1/comm = init", want: `{"id": "debian", "family": "debian", "init_system": "openrc"}`},
		{name: "BusyBox", archive: "-- tree --\n/sbin/init -> /bin/busybox\n/proc/1/comm = init", want: `{"id": "debian", "family": "debian", "init_system": "busybox"}`},
		{name: "a container's application is no init system", archive: "-- tree --\n/proc/1/comm = nginx\n/usr/bin/systemctl =", want: `{"id": "debian", "family": "debian"}`},
	}
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			record := gatherOne(t, machine(t, e.archive), "os")
			system := valueOf[facts.OS](t, record.Value)
			system.ReleaseFiles = nil // They repeat the example.
			record.Value, _ = json.Marshal(system)
			expect(t, record, `{"clock_synchronized": true, "timezone": "UTC", `+e.want[1:], gaps{"os.reboot_required": filesOnly})
		})
	}
}

func osOf(t *testing.T, tree string) (facts.OS, gaps) {
	t.Helper()
	record := gatherOne(t, machine(t, "-- tree --\n"+tree), "os")
	return valueOf[facts.OS](t, record.Value), record.Gaps
}

func TestFamilyAndPointRelease(t *testing.T) {
	const others = "\n/etc/debian_version = 12.5\n/etc/redhat-release = CentOS Linux release 7.9.2009 (Core)"
	for release, want := range map[string]string{
		`ID=debian\nVERSION_ID=12\nVERSION_CODENAME=bookworm`:                  "debian 12.5 bookworm",
		`ID=ubuntu\nVERSION_ID=22.04\nVERSION='22.04.4 LTS (Jammy Jellyfish)'`: "debian 22.04.4",
		`ID=linuxmint\nID_LIKE='ubuntu debian'\nVERSION_ID=22`:                 "debian",
		`ID=centos\nVERSION_ID=7`:                                              "redhat 7.9.2009",
		`ID=almalinux\nID_LIKE='rhel centos fedora'\nVERSION_ID=9.4`:           "redhat 9.4",
		`ID=sles\nVERSION_ID=15.5\nVERSION=15-SP5`:                             "suse 15.5",
		`ID=manjaro\nID_LIKE=arch`:                                             "arch",
		`ID=postmarketos\nID_LIKE=alpine`:                                      "alpine",
	} {
		got, _ := osOf(t, `/etc/os-release = "`+release+`"`+others)
		if text := strings.TrimSpace(got.Family + " " + got.PointRelease + " " + got.Codename); text != want {
			t.Errorf("%s gives %q, want %q", release, text, want)
		}
	}
}

func TestRebootRequired(t *testing.T) {
	for _, test := range []struct {
		running, installed, more string
		want                     bool
	}{
		{"6.1.0-9-amd64", "6.1.0-28-amd64", "", true},
		{"6.1.0-28-amd64", "6.1.0-9-amd64", "", false},
		{"6.1.0-28-amd64", "6.12.38+deb13-amd64", "", true},
		{"6.1.0-9-amd64", "6.1.0-28-rt-amd64", "", false},
		{"6.1.0-9-amd64", "6.1.0-28-amd64", "/.dockerenv =", false},
		{"6.1.0-9-amd64", "6.1.0-9-amd64", "/lib/modules/6.1.0-28-amd64/modules.dep =", false},
		{"6.1.0-9-amd64", "6.1.0-9-amd64", "/run/reboot-required =", true},
		{"5.14.0-427.el9.x86_64", "5.14.0-427.2.1.el9_4.x86_64", "", true},
		{"5.14.0-427.2.1.el9_4.x86_64", "5.15.0-200.el9uek.x86_64", "", false},
		{"6.1.21-v7+", "6.1.21-v8+", "", false},
		{"6.9.7-arch1-1", "6.9.7-arch1-2", "", true},
		{"6.6.58-0-virt", "6.6.60-0-virt", "", true},
		{"6.6.58", "6.6.58", "/run/[[booted current]]-system/kernel -> /nix/store/[[a b]]", true},
	} {
		got, _ := osOf(t, "/proc/sys/kernel/osrelease = "+test.running+"\n/lib/modules/"+test.installed+"/modules.builtin =\n"+test.more)
		if got.RebootRequired == nil || *got.RebootRequired != test.want {
			t.Errorf("%+v: got the opposite, or nothing", test)
		}
	}
}

func TestTimezone(t *testing.T) {
	const berlin = `= "TZif\nCET-1CEST,M3.5.0,M10.5.0/3\n"` + "\n"
	const zones = "/usr/share/zoneinfo/Europe/Berlin " + berlin + `/usr/share/zoneinfo/Asia/Tokyo = "TZif\nJST-9\n"` + "\n"
	for tree, want := range map[string]string{
		"/etc/localtime -> ../usr/share/zoneinfo/Europe/Berlin\n/etc/timezone = Etc/UTC": "Europe/Berlin",
		"/etc/localtime " + berlin + "/etc/timezone = Europe/Berlin":                     "Europe/Berlin",
		"/etc/localtime " + berlin + `/etc/sysconfig/clock = ZONE="Europe/Berlin"`:       "Europe/Berlin",
		"/etc/localtime " + berlin + "/etc/timezone = Asia/Tokyo":                        "",
		`/etc/localtime = "TZif\nUTC0\n"`:                                                "UTC",
	} {
		if got, gaps := osOf(t, zones+tree); got.Timezone != want || (gaps["os.timezone"] != "") != (want == "") {
			t.Errorf("%s gives %q and %v", tree, got.Timezone, gaps)
		}
	}
}

func TestTheKernelsCommandLineAndClock(t *testing.T) {
	got, _ := osOf(t, "/proc/cmdline = ro rd.iscsi.password=hunter2\n-- clock --\nunsynchronized")
	if words := strings.Join(got.Kernel.Cmdline, "|"); words != "ro|rd.iscsi.password=REDACTED" || *got.ClockSynchronized {
		t.Errorf("got %s, and synchronized: %v", words, *got.ClockSynchronized)
	}
}

// hashedID is the SHA-256 of the id in identified.
const hashedID = "3eb1bd439947eb762998e566ccc2e099c791118b2f40579cc4f7da2b5061b7f9"

func TestMachineIDDependsOnItsFileAlone(t *testing.T) {
	for name, tree := range map[string]string{
		"placeholder firmware UUID": "/sys/class/dmi/id/product_uuid = 03000200-0400-0500-0006-000700080009",
		"unreadable firmware UUID":  "/sys/class/dmi/id/product_uuid ! EACCES\n/proc/sys/kernel/random/boot_id = 1",
		"only D-Bus has it":         "/etc/machine-id =\n/var/lib/dbus/machine-id = 0123456789abcdef0123456789abcdef",
	} {
		target := valueOf[facts.Target](t, gatherAll(t, machine(t, "-- tree --\n"+tree))[0].Value)
		if target.MachineID != hashedID {
			t.Errorf("%s: got %s", name, target.MachineID)
		}
	}
}

func TestAHostWithoutAnIdentityFailsBeforeAnyGroup(t *testing.T) {
	for tree, want := range map[string]string{
		"/etc/machine-id gone":                         "/etc/machine-id is missing",
		"/etc/machine-id =":                            "/etc/machine-id is empty",
		"/etc/machine-id = uninitialized":              "/etc/machine-id is uninitialized",
		"/etc/machine-id = " + strings.Repeat("0", 32): "/etc/machine-id does not hold",
		"/etc/machine-id ! EACCES":                     "/etc/machine-id: permission denied",
		"/etc/os-release gone":                         "/etc/os-release is missing",
		"/etc/os-release = # nothing":                  "/etc/os-release is empty",
		"/etc/os-release ! EACCES":                     "/etc/os-release: permission denied",
		"/etc/os-release ! EIO":                        "/etc/os-release: input/output error",
	} {
		err := Run(t.Context(), machine(t, "-- tree --\n"+tree), wire.Request{Groups: facts.BuiltIn}, func(r wire.Record) {
			t.Errorf("%s: emitted %s", tree, r.Group)
		})
		if failure, ok := errors.AsType[*wire.Failure](err); !ok || !strings.Contains(failure.Detail, want) || failure.Hint == "" {
			t.Errorf("%s: got %#v, want %q and a hint", tree, err, want)
		} else if strings.Contains(failure.Hint, "chmod") != strings.Contains(want, denied) {
			t.Errorf("%s: the hint is %q", tree, failure.Hint)
		}
	}
}

func TestIdentityNamesComeFromLocalFiles(t *testing.T) {
	h := machine(t, `
-- /etc/passwd --
+nis::1000:::
other:x:10000:1000::/:/bin/sh
deploy:x:1000:100::/:/bin/sh
-- tree --
/etc/group ! EACCES`)
	h.User = &host.User{UID: 1000, GID: 100}
	expect(t, gatherOne(t, h, "identity"),
		`{"machine_id": "`+hashedID+`", "uid": 1000, "gid": 100, "user": "deploy", "privileged": false}`, gaps{"identity.group": denied})
}

func TestUptime(t *testing.T) {
	expectEach(t, "uptime", []example{
		{name: "totals", archive: "-- /proc/uptime --\n262799.99 9.00", want: `{"seconds": 262799, "hours": 72, "days": 3, "uptime": "3 days"}`},
		{name: "one hour", archive: "-- /proc/uptime --\n3600.00 9.00", want: `{"seconds": 3600, "hours": 1, "days": 0, "uptime": "1 hour"}`},
		{name: "unreadable", archive: "-- tree --\n/proc/uptime ! EACCES", gaps: gaps{"uptime": denied}},
	})
}

func TestSecurity(t *testing.T) {
	const secureBoot = "-- tree --\n/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c "
	expectEach(t, "security", []example{
		{name: "permissive, whatever the configuration", archive: "-- tree --\n/sys/fs/selinux/enforce = 0\n/etc/selinux/config = SELINUX=disabled",
			want: `{"selinux": {"mode": "permissive"}}`},
		{name: "disabled by configuration", archive: "-- /etc/selinux/config --\nSELINUX=disabled", want: `{"selinux": {"mode": "disabled"}}`},
		{name: "disabled at boot", archive: "-- /proc/cmdline --\nro selinux=0", want: `{"selinux": {"mode": "disabled"}}`},
		{name: "configured, with no signal", archive: "-- /etc/selinux/config --\nSELINUX=enforcing"},
		{name: "unreadable is not off", archive: "-- tree --\n/[[sys/fs/selinux/enforce sys/module/apparmor/parameters/enabled proc/sys/crypto/fips_enabled]] ! EACCES",
			gaps: gaps{"security.selinux": denied, "security.apparmor": denied, "security.fips": denied}},
		{name: "secure boot is the fifth byte", archive: secureBoot + `= "\x01\x00\x00\x00\x00"`, want: `{"secure_boot": {"enabled": false}}`},
		{name: "a variable of another length", archive: secureBoot + `= "\x06\x00\x00\x00\x01\x00"`},
		{name: "firmware that fails", archive: secureBoot + "! EIO", gaps: gaps{"security.secure_boot": "input/output error"}},
	})
}

func TestReleaseFiles(t *testing.T) {
	got, gaps := osOf(t, `/etc/os-release = "\ufeffID=arch\r\nNAME=Arch"
/etc/arch-release =
/etc/app_version = "7\nbuilt by hand"
/etc/old-release/notes = a directory
/etc/gone-release -> nowhere
/etc/private-release ! EACCES`)
	want := map[string]string{"/etc/os-release": "ID=arch\nNAME=Arch", "/etc/arch-release": "", "/etc/app_version": "7"}
	if !maps.Equal(got.ReleaseFiles, want) || gaps[`os.release_files["/etc/private-release"]`] != denied {
		t.Errorf("got %q and %v", got.ReleaseFiles, gaps)
	}
}
