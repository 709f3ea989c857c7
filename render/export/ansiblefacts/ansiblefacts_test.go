package ansiblefacts

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/rivet-fleet/rivet-fleet/fanout"
	"github.com/rivet-fleet/rivet-fleet/fixtures/machines"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
)

var newest = Releases{Newest, Newest}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(t *testing.T, variant machines.Variant, stable bool) (*Host, error) {
	doc := must(fanout.Offline(t.Context(), must(variant.Host()), wire.Request{Groups: facts.BuiltIn}, stable))
	return Read(must(snapshot.Parse(doc.Bytes(1))))
}

// pick gives a JSON list of the values at these paths, which lacks those that are left out.
func pick(h *Host, releases Releases, paths string) string {
	return gjson.GetBytes(must(json.Marshal(must(h.Facts(releases)))), "["+paths+"]").Raw
}

func TestDistributions(t *testing.T) {
	const (
		names      = "os_family,distribution,distribution_version,distribution_major_version,distribution_release"
		lsbRelease = "-- /usr/bin/lsb_release --\n-- $ /usr/bin/lsb_release -sr --\n"
		arch       = "ID=arch\nNAME=\"Arch Linux\""
		forky      = "ID=debian\nNAME=Debian\nVERSION_CODENAME=forky"
	)
	for _, c := range []struct{ release, more, want string }{
		{"ID=debian\nNAME=Debian\nVERSION_ID=12\nVERSION_CODENAME=bookworm", "-- /etc/debian_version --\n12.5", `["Debian","Debian","12.5","12","bookworm"]`},
		{forky, "-- /etc/debian_version --\nforky/sid", `["Debian","Debian","forky/sid","forky/sid","forky"]`},
		{forky, "-- /etc/debian_version --\nforky/sid\n" + lsbRelease + "n/a", `["Debian","Debian","n/a","n/a","forky"]`},
		{"ID=debian\nVERSION_ID=8\nPRETTY_NAME=\"Debian 8 (jessie)\"", "-- /etc/debian_version --\n" + lsbRelease + "8.11", `["Debian","Debian","8.11","8","jessie"]`},
		{arch, "", `["Archlinux","Archlinux","NA","NA","NA"]`},
		{arch, lsbRelease + "rolling", `["Archlinux","Archlinux","rolling","rolling"]`},
		{arch, "-- /usr/bin/lsb_release --", ""},
		{"ID=endeavouros\nNAME=EndeavourOS", "-- /etc/arch-release --", `["Archlinux","Archlinux","NA","NA","NA"]`},
		{"ID=ubuntu\nNAME=Ubuntu\nVERSION_ID=24.04\nVERSION=24.04.1\nVERSION_CODENAME=noble", "", `["Debian","Ubuntu","24.04","24","noble"]`},
		{"ID=centos\nVERSION_ID=7", "-- /etc/redhat-release --\nCentOS Linux release 7.9.2009 (Core)", `["RedHat","CentOS","7.9","7","Core"]`},
		{"ID=centos\nVERSION_ID=9", "-- /etc/centos-release --\nCentOS Stream release 9", `["RedHat","CentOS","9","9","Stream"]`},
		{"ID=ol\nVERSION_ID=9.4", "-- /etc/oracle-release --\nOracle Linux Server release 9.4", `["RedHat","OracleLinux","9.4","9","NA"]`},
		{"ID=amzn\nNAME=\"Amazon Linux\"\nVERSION_ID=\"2\"", "-- /usr/bin/lsb_release --", `["RedHat","Amazon","2","2"]`},
		{"ID=sles\nNAME=SLES\nPRETTY_NAME='SUSE Linux Enterprise'\nVERSION_ID=15.5", "", `["Suse","SLES","15.5","15","5"]`},
		{"ID=sles\nPRETTY_NAME='SUSE Linux Enterprise'\nVERSION_ID=15", "-- tree --\n/etc/products.d/baseproduct -> SLES_SAP.prod", `["Suse","SLES_SAP","15","15","0"]`},
		{"ID=linuxmint\nNAME=LMDE\nVERSION_ID=6\nVERSION_CODENAME=faye", "", `["Debian","Linux Mint Debian Edition","6","6","faye"]`},
		{"ID=coreos\nNAME=\"Container Linux\"\nVERSION_ID=2512.3.0", "-- /etc/coreos/update.conf --\nGROUP=stable", `["Coreos","Coreos","2512.3.0","2512","stable"]`},
		{"ID=homemade\nNAME=\"Home Made\"\nVERSION=first", "", `["Home Made","Home Made","first","NA","NA"]`},
		{"ID=homemade\nNAME=\"Home Made\"", "", ""},
		{arch, "-- tree --\n/etc/redhat-release ! EIO", ""},
	} {
		got := ""
		if h, err := read(t, machines.Variant{Sample: "web", Files: map[string]string{"/etc/os-release": c.release}, Archive: c.more}, false); err == nil {
			if _, err := h.Facts(newest); err == nil {
				got = pick(h, newest, names)
			}
		}
		if got != c.want {
			t.Errorf("%q and %q give %s, want %s", c.release, c.more, got, c.want)
		}
	}
}

func TestSamples(t *testing.T) {
	const names = "pkg_mgr,service_mgr,virtualization_type,virtualization_role,processor_count,processor_cores,processor_threads_per_core,selinux.status"
	for sample, want := range map[string]string{
		"web":   `["apt","systemd","kvm","guest",1,2,2,"disabled"]`,
		"db":    `["dnf","systemd","NA","NA",2,16,2,"enabled"]`,
		"arm":   `["apt","systemd","NA","NA",4,1,1,"disabled"]`,
		"proxy": `["apk","openrc","VMware","guest",2,1,1]`,
	} {
		if got := pick(must(read(t, machines.Variant{Sample: sample}, false)), newest, names); got != want {
			t.Errorf("%q: `%s`, want %s", sample, got, want)
		}
	}
}

// A list that may be short would send a playbook another way without a word.
func TestASnapshotThatMayLackEntriesIsRefused(t *testing.T) {
	if _, err := read(t, machines.Variant{Sample: "web"}, true); err == nil || !strings.Contains(err.Error(), "without --stable") {
		t.Errorf("a stable snapshot gives %v", err)
	}
	if _, err := read(t, machines.Variant{Sample: "web", Archive: "-- tree --\n/sys/block/vda ! EACCES\n"}, false); err == nil {
		t.Error("a disk whose partitions cannot be listed gives no error")
	}
}

func TestDevicesIncludeThoseOfTheDeviceMapper(t *testing.T) {
	const want = `[["dm-0","md0","nvme0n1","nvme1n1","sda","sdb","sdc"],"4.00 TB",{},["vg0-archive"]]`
	h := must(read(t, machines.Variant{Sample: "db"}, false))
	if got := pick(h, newest, "devices.@keys,devices.dm-0.size,devices.dm-0.partitions,devices.md0.holders"); got != want {
		t.Errorf("%s, want %s", got, want)
	}
}

func TestTheDefaultAddressIsLeftOutWhereAnotherRouteCouldBeTaken(t *testing.T) {
	h := must(read(t, machines.Variant{Sample: "web"}, false))
	usual := facts.Route{Destination: "0.0.0.0/0", Gateway: h.Networking.Gateway, Interface: h.Networking.Primary}
	for _, c := range []struct {
		routes facts.Routes
		want   string
	}{
		{facts.Routes{usual, {Destination: "0.0.0.0/0", Interface: "wwan0", Metric: 700}}, fmt.Sprintf("[%q]", h.Networking.IP)},
		{facts.Routes{usual, {Destination: "0.0.0.0/1", Interface: "tun0"}}, "[]"},
		{facts.Routes{usual, {Destination: "0.0.0.0/0", Interface: "eth9"}}, "[]"},
	} {
		if h.Networking.Routes = c.routes; pick(h, newest, "default_ipv4.address") != c.want {
			t.Errorf("%v gives %s, want %s", c.routes, pick(h, newest, "default_ipv4"), c.want)
		}
	}
}

func TestTheDefaultAddressIsLeftOutBehindAPolicyRule(t *testing.T) {
	h := must(read(t, machines.Variant{Sample: "web"}, false))
	if h.Networking.PolicyRouted = true; pick(h, newest, "default_ipv4") != "[]" {
		t.Errorf("got %s", pick(h, newest, "default_ipv4"))
	}
}

func TestAnInterfaceReplacesNoFact(t *testing.T) {
	h := must(read(t, machines.Variant{Sample: "web"}, false))
	h.Networking.Interfaces["os-family"] = facts.Interface{}
	if _, err := h.Facts(newest); err == nil {
		t.Error("no error")
	}
}

func TestAGuestWithFirmwareOfItsOwnGoesByItsModules(t *testing.T) {
	const firmware = "-- tree --\n/sys/class/dmi/id/sys_vendor = Example\n"
	const virtio, kvm = "/sys/module/virtio/initstate = live\n", "/dev/kvm =\n"
	for signs, want := range map[string]string{"": `["NA","NA"]`, virtio: `["kvm","guest"]`, kvm: `["kvm","host"]`, virtio + kvm: `[]`} {
		h := must(read(t, machines.Variant{Sample: "web", Archive: firmware + signs}, false))
		if got := pick(h, newest, "virtualization_type,virtualization_role"); got != want {
			t.Errorf("%q gives %s, want %s", signs, got, want)
		}
	}
}

func TestValuesThatDependOnTheRelease(t *testing.T) {
	h := must(read(t, machines.Variant{Sample: "web"}, false))
	h.OS.ReleaseFiles["/etc/debian_version"] = "12.5"
	h.Disks["sdz"] = facts.Disk{SizeBytes: new(uint64(1 << 20)), SectorSizeBytes: new(uint64(4096))}
	for releases, want := range map[Releases]string{{14, 14}: `["12","2048"]`, {15, 17}: `["12.5","2048"]`, {18, 18}: `["12.5",256]`, {15, 18}: `["12.5"]`} {
		if got := pick(h, releases, "distribution_version,devices.sdz.sectors"); got != want {
			t.Errorf("%v get %s, want %s", releases, got, want)
		}
	}
	if _, err := h.Facts(Releases{14, 18}); !errors.Is(err, ErrDisputed) {
		t.Errorf("releases that differ on the version give %v", err)
	}
}

func FuzzDistribution(f *testing.F) {
	f.Add("centos", "7", "NAME=\"CentOS\"\nVERSION=\"7 (Core)\"", "/etc/redhat-release", "CentOS Linux release 7.9.2009 (Core)")
	f.Add("debian", "", "PRETTY_NAME=\"Debian (sid)\"", "/etc/debian_version", "forky/sid")
	snap := must(snapshot.Parse([]byte(`{"target": {"distribution": "x"}, "facts": {"os": {}, "rivet_fleet": {"revision": 2, "collected": ["os"]}}}`)))
	f.Fuzz(func(t *testing.T, id, version, osRelease, path, text string) {
		h := Host{snap: snap, Groups: facts.Groups{OS: &facts.OS{ID: id, Version: version, ReleaseFiles: map[string]string{"/etc/os-release": osRelease, path: text}}}}
		d, err := h.distribution(Releases{Oldest, Newest})
		for release := Oldest; err == nil && release <= Newest; release++ {
			if own, known := h.distributionIn(release); own != d || !known {
				t.Fatalf("2.%d finds %+v, and all are said to find %+v", release, own, d)
			}
		}
	})
}
