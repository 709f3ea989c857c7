package gather

import (
	"cmp"
	"os/exec"
	"strings"
	"testing"

	"github.com/rivet-fleet/rivet-fleet/fixtures/need"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

func TestVirtualization(t *testing.T) {
	const cpuid = "-- cpuid --\n"
	in := func(key, name string) string { return `{"is_virtual": true, "` + key + `": "` + name + `"}` }
	expectEach(t, "virtualization", []example{
		{name: "bare metal", archive: cpuid + "-- tree --\n/proc/self/ns/pid -> pid:[4026531836]", want: `{"is_virtual": false}`},
		{name: "files alone never say no", archive: "-- /sys/class/dmi/id/sys_vendor --\nDell Inc."},
		{name: "a container on a VM", archive: cpuid + "KVMKVMKVM\n-- /.dockerenv --", want: `{"is_virtual": true, "hypervisor": "kvm", "container": "docker"}`},
		{name: "the processor outranks the firmware", archive: cpuid + "TCGTCGTCGTCG\n-- /sys/class/dmi/id/product_name --\nOpenStack Nova", want: in("hypervisor", "qemu")},
		{name: "EC2 poses as KVM", archive: cpuid + "KVMKVMKVM\n-- /sys/class/dmi/id/sys_vendor --\nAmazon EC2", want: in("hypervisor", "amazon")},
		{name: "QEMU poses as Hyper-V", archive: cpuid + "Microsoft Hv\n-- /sys/class/dmi/id/sys_vendor --\nQEMU", want: in("hypervisor", "qemu")},
		{name: "Hyper-V", archive: cpuid + "Microsoft Hv", want: in("hypervisor", "microsoft")},
		{name: "an unknown signature", archive: cpuid + "Jailhouse", want: in("hypervisor", "vm-other")},
		{name: "the bit in SMBIOS", archive: "-- tree --\n" + `/sys/firmware/dmi/entries/0-0/raw = "\x00\x18.................\x10"`, want: in("hypervisor", "vm-other")},
		{name: "dom0 on bare metal", archive: cpuid + "XenVMMXenVMM\n-- /proc/xen/capabilities --\ncontrol_d", want: `{"is_virtual": false, "offers": ["xen"]}`},
		{name: "Bochs with a KVM clock", archive: `
-- tree --
/sys/class/dmi/id/sys_vendor = Bochs
/sys/devices/system/clocksource/clocksource0/available_clocksource = kvm-clock tsc`, want: in("hypervisor", "kvm")},
		{name: "Bochs itself", archive: "-- /sys/class/dmi/id/sys_vendor --\nBochs", want: in("hypervisor", "bochs")},
		{name: "User-mode Linux", archive: cpuid + "KVMKVMKVM\n-- /proc/cpuinfo --\nvendor_id\t: User Mode Linux", want: in("hypervisor", "uml")},
		{name: "PowerVM", archive: "-- tree --\n/proc/device-tree/ibm,partition-name = a\n/proc/device-tree/hmc-managed? =", want: in("hypervisor", "powervm")},
		{name: "QEMU's device tree", archive: "-- /proc/device-tree/fw-cfg@9020000/reg --", want: in("hypervisor", "qemu")},
		{name: "proot", archive: "-- tree --\n/proc/self/status = TracerPid: 7\n/proc/7/comm = proot", want: in("container", "proot")},
		{name: "a pod leaves only its namespace", archive: "-- tree --\n/proc/self/ns/pid -> pid:[4026532201]", want: in("container", "container-other")},
		{name: "podman without root", archive: "-- tree --\n/proc/1/environ ! EACCES\n/run/.containerenv =\n/.dockerenv =", want: in("container", "podman")},
		{name: "the environment of process 1", archive: "-- tree --\n" + `/proc/1/environ = "A=container=x\x00container=lxc\x00"`, want: in("container", "lxc")},
		{name: "oci defers to the files", archive: "-- tree --\n/run/systemd/container = oci\n/.dockerenv =", want: in("container", "docker")},
		{name: "an unknown runtime", archive: "-- /run/host/container-manager --\nflatpak", want: in("container", "container-other")},
		{name: "WSL", archive: "-- /proc/sys/kernel/osrelease --\n5.15.1-microsoft-standard-WSL2", want: in("container", "wsl")},
		{name: "an OpenVZ host", archive: "-- tree --\n/proc/[[vz bc]]/0 ="},
		{name: "a Xen guest", archive: "-- /sys/hypervisor/type --\nxen", want: in("hypervisor", "xen")},
		{name: "Xen's dom0", archive: "-- tree --\n/sys/hypervisor/type = xen\n/proc/xen/capabilities = control_d", want: `{"offers": ["xen"]}`},
		{name: "EC2 metal", archive: "-- tree --\n/sys/class/dmi/id/sys_vendor = Amazon EC2\n/sys/class/dmi/id/product_name = m7i.metal-24xl"},
		{name: "Google's metal", archive: "-- tree --\n/sys/class/dmi/id/product_name = Google Compute Engine\n/proc/cpuinfo = flags : fpu sse2"},
		{name: "Google's VM", archive: "-- tree --\n/sys/class/dmi/id/product_name = Google Compute Engine\n/proc/cpuinfo = flags : fpu hypervisor", want: in("hypervisor", "google")},
		{name: "a Surface laptop", archive: "-- tree --\n/sys/class/dmi/id/sys_vendor = Microsoft Corporation\n/sys/class/dmi/id/product_name = Surface Pro"},
		{name: "QEMU on KVM", archive: `
-- tree --
/sys/class/dmi/id/sys_vendor = QEMU
/sys/devices/system/clocksource/clocksource0/available_clocksource = tsc kvm-clock`, want: in("hypervisor", "kvm")},
		{name: "a device tree", archive: "-- /proc/device-tree/hypervisor/compatible --\nlinux,kvm", want: in("hypervisor", "kvm")},
		{name: "the innermost layer of s390", archive: "-- /proc/sysinfo --\nVM00 Control Program: KVM/Linux\nVM01 Control Program: z/VM 7.2", want: in("hypervisor", "kvm")},
	})
}

func TestHypervisorAgreesWithSystemd(t *testing.T) {
	answer, _ := exec.Command(need.Program(t, "systemd-detect-virt"), "--vm").Output() // it exits with 1 for none
	s := newShared(host.Live(host.Options{}), wire.Request{}).newSurvey("virtualization")
	if got, want := cmp.Or(s.hypervisor(), "none"), strings.TrimSpace(string(answer)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
