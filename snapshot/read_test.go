package snapshot_test

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

const sampleText = `{
  "target": {"distribution": "debian", "version": "12"},
  "collected_at_ms": 1700000000000,
  "facts": {
    "big": 18446744073709551615, "city": "Zürich", "target": "custom",
    "dmi": {"manufacturer": "Dell"},
    "gpus": {"a": {"model": "H100"}, "b": {"model": "A100"}},
    "mounts": {"/": {"filesystem": "ext4", "options": ["rw"]}, "/nfs": {"filesystem": "nfs"}},
    "networking": {"interfaces": {"eth0": {"mtu": 1500}, "eth0.100": {"mtu": 1496}}},
    "rivet_fleet": {"format": 1, "stable": %t, "collected": ["cloud", "custom", "dmi", "gpus", "mounts", "networking", "uptime"],
      "gaps": {"dmi.product.uuid": "denied", "gpus.*.metrics": "NVML", "mounts[\"/nfs\"].size_bytes": "timed out"}}
  }
}
`

// answerText writes the values found, then ? if something is unknown.
func answerText(t *testing.T, snap *snapshot.Snapshot, text string) string {
	t.Helper()
	path, err := factpath.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	answer := snap.Lookup(path)
	var words []string
	for _, fact := range answer.Facts {
		words = append(words, fact.Value.Text())
	}
	if answer.Unknown != "" {
		words = append(words, "?")
	}
	return strings.Join(words, " ")
}

func mustParse(t *testing.T, data []byte) *snapshot.Snapshot {
	t.Helper()
	snap, err := snapshot.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return snap
}

func TestLookupTellsAbsentFromUnknown(t *testing.T) {
	ordinary, stable := mustParse(t, fmt.Appendf(nil, sampleText, false)), mustParse(t, fmt.Appendf(nil, sampleText, true))
	for _, c := range []struct{ path, ordinary, stable string }{
		{"version", "12", "12"}, {"facts.distribution", "debian", "debian"}, {"facts.target", "custom", "custom"},
		{"big", "18446744073709551615", "18446744073709551615"}, {"gpus.*.model", "H100 A100", "H100 A100"},
		{"networking.interfaces.eth0.100.mtu", "1496", "1496"}, {`mounts["/"].options[0]`, "rw", "rw"},
		{"rack", "", ""}, {"cloud.provider", "", ""}, {"city.street", "", ""}, {`mounts["/"].size_bytes`, "", ""},
		{"gpus.c.metrics", "", ""}, {"dmi.product.name", "", ""}, {`mounts["/data"].used_bytes`, "", "?"},
		{"networking.interfaces.eth9.mtu", "", ""}, {"networking.interfaces.eth*.mtu", "1500 1496", "1500 1496 ?"},
		{"networking.interfaces.eth0.1*.mtu", "1496", "1496"}, {"networking.interfaces.e*.100.mtu", "1496", "1496 ?"},
		{`mounts[/n*].filesystem`, "nfs", "nfs ?"}, {"gpus.*z*.model", "", ""}, {"ci*y", "Zürich", "Zürich"},
		{"os.id", "?", "?"}, {"packages.openssl", "?", "?"}, {"dmi.product.uuid", "?", "?"}, {"dmi.product", "?", "?"},
		{"gpus.a.metrics.power_draw", "?", "?"}, {"mounts.*.size_bytes", "?", "?"}, {"dmi.*", "Dell ?", "Dell ?"},
		{"uptime.days", "", "?"}, {`mounts["/"].used_bytes`, "", "?"}, {"networking.interfaces.veth1.mtu", "", "?"},
		{"mounts.*.filesystem", "ext4 nfs", "ext4 nfs ?"},
	} {
		if got := answerText(t, ordinary, c.path); got != c.ordinary {
			t.Errorf("%s = %q, want %q", c.path, got, c.ordinary)
		}
		if got := answerText(t, stable, c.path); got != c.stable {
			t.Errorf("stable: %s = %q, want %q", c.path, got, c.stable)
		}
	}
}

func TestTheReadingsOfAGPUThatDoesNotAnswerAreUnknown(t *testing.T) {
	provenance := fmt.Sprintf(`"rivet_fleet": {"revision": %d}`, facts.Revision)
	for state, lacking := range map[string]string{"lost": "?", "unlisted": "?", "ok": "", "no_driver": ""} {
		snap := mustParse(t, fmt.Appendf(nil, `{"target": {}, "facts": {%s, "gpus": {
			"a": {"state": %q, "fabric": {"manager_running": true}, "xids": {"79": 1}}, "b": {"state": "ok"}}}}`, provenance, state))
		for path, want := range map[string]string{
			"gpus.*.ecc.uncorrected": lacking, "gpus.a.serial": lacking, "gpus.a.fabric.state": lacking, "gpus.a.nvlinks.*.active": lacking,
			"gpus.a.fabric.manager_running": "true", "gpus.a.xids.48": "", "gpus.a.driver": "", "gpus.a.nonsense": "", "gpus.b.serial": "", "gpus.c.serial": "",
		} {
			if got := answerText(t, snap, path); got != want {
				t.Errorf("%s: %s = %q, want %q", state, path, got, want)
			}
		}
	}
}

func TestLookupFuncGivesWhatItKeepsItsOwnPathAndTransience(t *testing.T) {
	snap := mustParse(t, []byte(`{"target": {}, "facts": {"networking": {"interfaces": {
		"eth0": {"mtu": 9000}, "eth1": {"mtu": 1500}, "veth1": {"mtu": 9000}, "wg0": {"mtu": 9000}}}}}`))
	path, _ := factpath.Parse("networking.interfaces.*.mtu")
	var got []string
	for _, fact := range snap.LookupFunc(path, func(f snapshot.Fact) bool { return f.Value.Raw == "9000" }).Facts {
		got = append(got, fmt.Sprintf("%s %t", fact.Path[2:], fact.Transient))
	}
	if got, want := strings.Join(got, ", "), "eth0.mtu false, veth1.mtu true, wg0.mtu false"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestATargetAloneIsASnapshot(t *testing.T) {
	for _, text := range []string{`{"distribution": "debian"}`, `{"target": {"distribution": "debian"}}`} {
		snap := mustParse(t, []byte(text))
		if got := answerText(t, snap, "distribution") + answerText(t, snap, "os.id"); got != "debian?" {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestFilesSavedOnWindowsReadTheSame(t *testing.T) {
	clean := fmt.Appendf(nil, sampleText, false)
	clean = append(clean, bytes.Repeat([]byte("\n"), facts.MaxSnapshotBytes-len(clean))...)
	crlf := bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))
	variants := map[string][]byte{"CRLF": crlf, "BOM": append([]byte("\ufeff"), crlf...)}
	variants["UTF-16LE"], _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)
	variants["UTF-16BE"], _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)
	for name, data := range variants {
		if got := answerText(t, mustParse(t, data), "city"); got != "Zürich" {
			t.Errorf("%s: city = %q", name, got)
		}
	}
	if _, err := snapshot.Parse(append(clean, ' ')); !errors.Is(err, snapshot.ErrTooLarge) {
		t.Errorf("one byte past the limit: %v", err)
	}
}

func TestDamageIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"": "empty", `{"target": {`: "cut short", "{\n<<<<<<< HEAD": "line 2", `{"target": {}} {}`: "more text",
		`[]`: "not a snapshot", `{"name": "x"}`: "not a snapshot", `{"target": {}, "facts": 1}`: "not an object",
		`{"target": {}, "facts": {"a": 1, "a": 2}}`:                "duplicate",
		`{"target": {}, "facts": {"a": [{"b": 1, "\u0062": 2}]}}`:  "duplicate",
		`{"target": {}, "facts": {"rivet_fleet": {"format": 99}}}`: "upgrade",
	} {
		if _, err := snapshot.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v; want %q", text, err, want)
		}
	}
}

// Status files hold checksums, so every release must work out the same.
func TestChecksumIsTheCRCOfTargetAndFacts(t *testing.T) {
	target, long := `{"version": "12"}`, `{"a": "`+strings.Repeat("abc", 5000)+`"}`
	snap := mustParse(t, []byte(`{"target": `+target+`, "collected_at_ms": 1, "facts": `+long+`}`))
	if got, want := snap.Checksum(), crc32.ChecksumIEEE([]byte(target+long)); got != want {
		t.Errorf("got %x, want %x", got, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(fmt.Appendf(nil, sampleText, true))
	f.Add([]byte(`{"target": {"ab": 0, "a*": 1, "a?": 2, "": 3, "#": 4, "@this": 5, "..": 6, "a.b": 7, "a|b": 8, "\\": 9, "\"": 10, "\u00e9": 11, "[0]": 12, "!true": 13, "0": 14}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		snap, err := snapshot.Parse(data)
		if err != nil {
			return
		}
		for _, root := range snap.Roots() {
			for leaf := range root.Leaves() {
				if !leaf.Value.Exists() {
					t.Fatalf("%s has no value", leaf.Path)
				}
				snap.Lookup(leaf.Path)
			}
			for step, value := range root.Value.Entries() {
				if got := root.Value.Field(step.Key); got.Raw != value.Raw && !strings.ContainsRune(step.Key, utf8.RuneError) {
					t.Fatalf("field %q of %s = %s, want %s", step.Key, root.Path, got, value)
				}
			}
		}
	})
}
