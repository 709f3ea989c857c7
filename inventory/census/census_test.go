package census_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/inventory/census"
)

// samples maps an inventory to the hosts that a census finds in it.
var samples = map[string]string{
	"%YAML 1.1\n---\n# all\nall:\n  children:\n    web: &web\n      hosts:\n        a:\n\n        b-1.test: {n: 1} # it's b\n":  "a b-1.test",
	"web:\r\n  hosts:\r\n    'a':\r\n      n: \"x\\\"\"\r\n    \"b[1:2]\": ~\r\n    me@c:22: {}\r\n":                            "a b[1:2] me@c:22",
	"hosts:\n- a\n- b:\n    n: 1\n- null\n-\n  c\nvars:\n  hosts:\n    no:\n":                                                   "a b c",
	"web:\n  hosts: [a,\n    b\n  ]\ndb: {hosts: {c: , d: {n: 1}}, vars: {no: 1}}\nold: [e]\nnone: no\n":                        "a b c d e",
	"web:\n  vars: &v\n    n: !vault |\n      no: '\n  hosts:\n    a: *v\n    b:\n      <<: *v\n  children: [no]\n":             "a b",
	"web:\n  hosts: &h\n    a:\ndb:\n  hosts: *h\nall:\n  hosts:\n    <<: *h\n    b:\n":                                         "a b",
	"hosts:\n  vars:\n    no:\nweb:\n  hosts:\n    a:\n      hosts:\n        no:\n":                                             "a",
	"web:\n  hosts:\n    a:\n    b: {n: \"\n    no:\n    \"}\n":                                                                 "a",
	"web:\n  vars:\n    n: '\n  hosts:\n    no:\n    '\n":                                                                       "",
	"_meta: {}\nweb:\n  hosts:\n    a:\n    b[1:2]:\n":                                                                          "a",
	`{"_meta": {"hostvars": {"a": {"hosts": ["no"]}}}, "web": {"hosts": ["a", {"__ansible_unsafe": "b"}], "children": ["no"]}}`: "a b",
	`{"all": {"children": {"web": {"hosts": {"a": {"n": 1}, "b[1:2]": null}, "vars": {"no": 1}}}}, "db": ["c"]}`:                "a b[1:2] c",
}

func hostsOf(text string) (found []string) {
	census.Hosts(text, false, func(_ int, host string) bool {
		found = append(found, host)
		return true
	})
	return found
}

func load(t *testing.T, text string) (*inventory.Inventory, error) {
	return inventory.Load(t.Context(), []string{"-"}, inventory.Options{Stdin: strings.NewReader(text)})
}

func TestHosts(t *testing.T) {
	for text, want := range samples {
		if _, err := load(t, text); err != nil {
			t.Errorf("%s\nis no inventory: %v", text, err)
		}
		if got := hostsOf(text); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s\nhas %q, want %s", text, got, want)
		}
	}
}

// madeUp returns a host that a census finds and the inventory lacks, or "".
func madeUp(t *testing.T, text string) string {
	found := hostsOf(text)
	if inv, err := load(t, "---\n"+text); err == nil && utf8.ValidString(text) {
		for _, host := range found {
			if !strings.ContainsAny(host, "[:@") && inv.Host(host) == nil {
				return host
			}
		}
	}
	return ""
}

func TestNoHostIsMadeUp(t *testing.T) {
	line := rapid.SampledFrom([]string{
		"web:", "db:", "hosts:", "hosts:", "hosts: &x", "children:", "vars:", "_meta:", "a:", "b:", "'c': {}", "- d", "- e:", "-", "f", "? g", ": h",
		"i: '", "'", `j: "`, `k: "\"`, `"`, "l: [", "m,", "]", "n: {", "}", "o: |", "p: *x", "<<: *x", "[q, r]", "# s: '", "t: u # '", "hosts: v",
	})
	rapid.Check(t, func(r *rapid.T) {
		text := rapid.SampledFrom([]string{"", "all:\n  hosts:\n", "all:\n  vars:\n", "all:\n  children:\n"}).Draw(r, "start")
		depth := 2 * min(1, len(text))
		for _, content := range rapid.SliceOfN(line, 1, 6).Draw(r, "lines") {
			text += strings.Repeat("  ", depth) + content + "\n"
			depth = max(0, depth+rapid.IntRange(-2, 1).Draw(r, "step"))
		}
		if host := madeUp(t, text); host != "" {
			r.Fatalf("%s is not a host of\n%s", host, text)
		}
	})
}

func FuzzHosts(f *testing.F) {
	for text := range samples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if host := madeUp(t, text); host != "" {
			t.Errorf("%q is not a host", host)
		}
	})
}

func TestASetCountsEachNameOnce(t *testing.T) {
	set, count := census.NewSet(4), 0
	for name := range strings.SplitSeq("abcabdeea", "") {
		count = set.Add(name)
	}
	if count != 5 {
		t.Errorf("counted %d, want 5", count)
	}
}
