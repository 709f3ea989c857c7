package gather

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rivet-fleet/rivet-fleet/fixtures/machines"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
)

// FuzzKernelFiles puts any content in any file that has a parser. The host must still get a whole snapshot.
func FuzzKernelFiles(f *testing.F) {
	files := []string{
		"/proc/cpuinfo", "/proc/meminfo", "/proc/self/mountinfo", "/proc/net/route", "/proc/uptime", "/proc/sys/kernel/hostname",
		"/sys/devices/system/cpu/online", "/sys/devices/system/node/node0/cpulist", "/sys/devices/system/node/node0/distance",
		"/sys/class/dmi/id/product_name", "/sys/block/vda/size", "/run/udev/data/b254:1", "/etc/passwd",
		"/etc/resolv.conf", "/proc/cmdline", "/etc/debian_version", "/proc/sys/kernel/osrelease", "/sys/firmware/dmi/tables/DMI", "/run/udev/data/+dmi:id",
		"/sys/bus/pci/devices/0000:00:03.0/aer_dev_fatal",
	}
	sample, err := machines.Host("web")
	if err != nil {
		f.Fatal(err)
	}
	for i, file := range files {
		content, _ := sample.ReadFile(file)
		f.Add(uint(i), string(content))
		f.Add(uint(i), "1 2 0:1 / /\xff rw - a b c\n2 1 0:1 / /\xfe/x rw - a \\9 \"\n")
	}
	f.Fuzz(func(t *testing.T, which uint, content string) {
		h, _ := machines.Variant{Sample: "web", Files: map[string]string{files[which%uint(len(files))]: content}}.Host()
		records := gatherAll(t, h, facts.BuiltIn...)
		for _, record := range records {
			if why := record.Gaps[record.Group]; why != "" {
				t.Errorf("%s: %s", record.Group, why)
			}
		}
		if _, err := snapshot.Assemble(records, facts.BuiltIn, false); err != nil {
			t.Error(err)
		}
	})
}

func FuzzOSRelease(f *testing.F) {
	f.Add(`a"b\c $d 'e' #f`)
	f.Fuzz(func(t *testing.T, value string) {
		parseAssignments(value)
		if strings.ContainsAny(value, "\r\n") {
			return
		}
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(value)
		if got := parseAssignments(`A="` + quoted + `"`)["A"]; got != strings.TrimSpace(value) {
			t.Errorf("%q came back as %q", value, got)
		}
	})
}

func FuzzMountPath(f *testing.F) {
	f.Add("a b\\040\n - \xff")
	f.Fuzz(func(t *testing.T, name string) {
		escaped := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(name)
		table := parseMountTable("2 1 0:1 / /"+escaped+" rw - tmpfs "+escaped+" rw\n", parseMountinfoLine)
		if len(table) != 1 || table[0].path != "/"+name || table[0].source != name || !utf8.ValidString(asText(name)) {
			t.Errorf("%q came back as %+v", name, table)
		}
	})
}

func FuzzCPUSets(f *testing.F) {
	f.Add("0-3,8")
	f.Add("0000000f,80000000")
	f.Add("0-99999999999")
	f.Fuzz(func(t *testing.T, text string) {
		for _, members := range [][]int{parseList(text), parseMask(text)} {
			if !slices.IsSorted(members) || len(slices.Compact(slices.Clone(members))) != len(members) {
				t.Errorf("%q gives %v", text, members)
			}
		}
	})
}

func FuzzSerialPage(f *testing.F) {
	f.Add([]byte("\x00\x80\x00\xff S1"))
	f.Fuzz(func(t *testing.T, page []byte) {
		if serial := parseSerialPage(page); !utf8.ValidString(serial) || !strings.Contains(string(page), serial) {
			t.Errorf("%q gives %q", page, serial)
		}
	})
}

func FuzzSMBIOS(f *testing.F) {
	f.Add(memoryDevice(0x7fff, "A1", "", "Acme"))
	f.Fuzz(func(t *testing.T, table []byte) {
		for _, slot := range parseMemoryDevices(table) {
			if !strings.Contains(string(table), slot.locator) || !slot.filled && slot.module.SizeBytes != 0 {
				t.Errorf("%q gives %+v", table, slot)
			}
		}
	})
}

func FuzzFstab(f *testing.F) {
	f.Add("a /b\\040c ext4\n#\n")
	f.Fuzz(func(t *testing.T, fstab string) {
		for path, filesystem := range writableInFstab(fstab) {
			if path == "" || !strings.Contains(fstab, filesystem) {
				t.Errorf("%q gives %q as %q", fstab, path, filesystem)
			}
		}
	})
}

func FuzzCronCommand(f *testing.F) {
	f.Add(`[[ -x a ]] && A="$(b ';')" nice -n 1 c >&2 %d`)
	f.Fuzz(func(t *testing.T, command string) {
		if program := jobProgram(command); strings.ContainsAny(program, " \t") {
			t.Errorf("the program %q has arguments", program)
		}
	})
}
