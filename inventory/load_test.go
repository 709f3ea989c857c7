package inventory_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/inventory/ansiblecfg"
	"github.com/rivet-fleet/rivet-fleet/inventory/source"
)

const listing = `{
  "_meta": {"hostvars": {"db": {"ansible_port": 2222}}},
  "prod": {"hosts": ["db"], "children": ["web"]},
  "web": {"hosts": ["w1", "w2"], "vars": {"n": 1}}
}
`

// oneFleet is the same inventory in each format.
func oneFleet() files {
	return files{
		"hosts.ini":    "# fleet\n[prod]\ndb:2222\n[prod:children]\nweb\n[web]\nw[1:2]\n[web:vars]\nn=1\n",
		"hosts.yml":    "prod:\n  hosts:\n    db:2222:\n  children:\n    web:\n      hosts:\n        w[1:2]:\n      vars: {n: 1}\n",
		"short.yaml":   "children:\n  prod:\n    hosts: [db:2222]\n    children: [web]\n  web:\n    hosts:\n      - w1\n      - w2\n    vars:\n      n: 1\n",
		"listing.json": listing,
	}
}

const oneFleetHosts = `db prod {"ansible_port":2222}
w1 prod,web {"n":1}
w2 prod,web {"n":1}`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			must(t, err)
			return encoded
		}
	}
	lineEnd := func(end string) func(string) string {
		return func(text string) string { return strings.ReplaceAll(text, "\n", end) }
	}
	ways := map[string]func(string) string{
		"clean": lineEnd("\n"), "CRLF": lineEnd("\r\n"), "CR": lineEnd("\r"), "spaces": lineEnd("  \n"), "blank lines": lineEnd("\n\n"),
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian), "no final newline": strings.TrimSpace,
		"BOM": func(text string) string { return "\uFEFF" + text },
	}
	t.Chdir(t.TempDir())
	for name, clean := range oneFleet() {
		for way, save := range ways {
			for _, path := range []string{name, strings.ToUpper(name), "hosts"} {
				must(t, os.WriteFile(path, []byte(save(clean)), 0o700))
				if inv := load(t, path); describe(inv) != oneFleetHosts || len(inv.Warnings) > 0 {
					t.Errorf("%s as %s, %s:\n%s\n%v", name, path, way, describe(inv), inv.Warnings)
				}
			}
		}
	}
}

func TestSources(t *testing.T) {
	files{
		"list.txt":  "a\n; note\nme@b:2200 # note\n[::1]:22\nfe80::\n",
		"ini.yml":   "[web]\na\n",
		"raft.yml":  "hosts:\n  a: {raft_peers: 1}\n",
		"meta.sh":   "#!/bin/sh\necho noise >&2\n[ $1 = --list ] && echo '" + listing + "'",
		"old.sh":    "#!/bin/sh\ncase $1$2 in --list) echo '{\"g\": [\"a\", \"b\"]}';; --hosta) echo '{\"n\": 1}';; esac",
		"daemon.sh": "#!/bin/sh\nsleep 3 &\necho '{\"g\": [\"a\"], \"_meta\": {\"hostvars\": {}}}'",
		"one":       "[g]\na n=1 m=1\n", "two": "a n=2\n[h:children]\ng\n",
		"dir/1.ini": "[g]\na\n", "dir/2/b.yml": "hosts: [b]", "dir/README.md": "not an inventory", "dir/.hidden": "c", "dir/old~": "d",
		"dir/ec2.py": "#!/bin/sh\necho {}", "dir/ec2.ini": "[ec2]\nregions = all\n",
		"dir/group_vars/g.YML": "n: 1", "dir/group_vars/empty.yml": "not: [opened", "dir/host_vars/b/sub/x.json": `{"m": 2}`,
	}.enter(t)
	for sources, want := range map[string]string{
		"list.txt": "a ungrouped {}\n" + `b ungrouped {"ansible_port":2200,"ansible_user":"me"}` + "\n" +
			`::1 ungrouped {"ansible_port":22}` + "\nfe80:: ungrouped {}",
		"a,b[1:2],": "a ungrouped {}\nb1 ungrouped {}\nb2 ungrouped {}",
		"ini.yml":   "a web {}",
		"raft.yml":  `a ungrouped {"raft_peers":1}`,
		"meta.sh":   oneFleetHosts,
		"old.sh":    "a g {\"n\":1}\nb g {}",
		"daemon.sh": "a g {}",
		"one two":   `a g,h {"m":1,"n":2}`,
		"dir":       "a g {\"n\":1}\nb ungrouped {\"m\":2}",
	} {
		t.Run(sources, func(t *testing.T) { same(t, describe(load(t, strings.Fields(sources)...)), want) })
	}
}

func TestPlaybookDirectoryRanksAboveTheInventorys(t *testing.T) {
	files{
		"inv/hosts": "[g]\na\n", "inv/group_vars/all": "{x: 1, y: 1}", "inv/group_vars/g": "y: 2", "group_vars/all": "{x: 3, y: 3}",
	}.enter(t)
	inv, err := inventory.Load(t.Context(), []string{"inv/hosts"}, inventory.Options{Ansible: ansiblecfg.Config{PlaybookDir: "."}})
	must(t, err)
	same(t, describe(inv), `a g {"x":3,"y":2}`)
}

func TestADirectoryLeavesOutWhatAnsibleCfgIgnores(t *testing.T) {
	files{
		"inv/hosts.txt": "a", "inv/token.creds": "b", "inv/credentials/key": "c",
		"my.cfg": "[defaults]\ninventory_ignore_extensions = ~, .creds\n[inventory]\nignore_patterns = artifacts, ^cred\n",
	}.enter(t)
	t.Setenv("ANSIBLE_CONFIG", "my.cfg")
	config, err := ansiblecfg.Find()
	must(t, err)
	inv, err := inventory.Load(t.Context(), []string{"inv"}, inventory.Options{Ansible: config})
	must(t, err)
	same(t, describe(inv), "a ungrouped {}")
}

func TestAddressesThatCannotBeDialled(t *testing.T) {
	files{"f": "a ansible_host=db:22\nb ansible_host=192.0.2.1/24\nc ansible_host=[2001:db8::1]\n"}.enter(t)
	inv := load(t, "f")
	_, err := inv.Host("a").Route()
	says(t, err, "has a port in it | put the port in ansible_port")
	_, err = inv.Host("b").Route()
	says(t, err, "has a prefix length in it")
	route, err := inv.Host("c").Route()
	must(t, err)
	same(t, route.Address, "2001:db8::1")
}

func TestWaitingForStdinEndsWithItsContext(t *testing.T) {
	silent, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := inventory.Load(ctx, []string{"-"}, inventory.Options{Stdin: silent})
	says(t, err, "canceled")
}

func aliasBomb() string {
	text := "vars:\n  a0: &a0 [x, x]\n"
	for i := range 40 {
		text += fmt.Sprintf("  a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return text
}

func TestRefusals(t *testing.T) {
	for want, content := range map[string]string{
		"f:2: a tab is used as indentation":                       "all:\n\thosts: [a]\n",
		"f:2: group all has the unknown key host | did you mean":  "all:\n  host: [a]\n",
		"f:3: the key web is given twice":                         "web:\n  hosts: [a]\nweb:\n  hosts: [b]\n",
		"f:2: a has two ports: 2 here, and 1 at f:1":              "a:1\na:2\n",
		"f:1: unknown variable rivet_expcet | did you mean rivet": "a rivet_expcet=1\n",
		"f:2: several names run together":                         "web:\n  hosts:\n    a\n    b\n",
		"ansible-inventory -i f --list | rivet-fleet collect -":   "plugin: amazon.aws.aws_ec2\n",
		"f:2: a second YAML document":                             "hosts: [a]\n---\nhosts: [b]\n",
		"f:2: this is text, not a map":                            "---\nweb-1\n",
		"groups form a cycle: ":                                   "[a:children]\nb\n[b:children]\na\n",
		"f:1: [web:var] is an unknown kind of section | did you":  "[web:var]\n",
		"f:2: the group wbe is never declared | did you mean web": "[web]\n[wbe:vars]\n",
		"f:2: the group b is never declared | add a section":      "[prod:children]\nb\n",
		`f:1: "[my web]" is not a section`:                        "[my web]\n",
		`f:1: "[web" is not a section`:                            "[web\na\n",
		`f:1: word 2 of the line for "a" is not NAME=VALUE`:       "a b\n",
		"f:2: a variable stands where a host should":              "[web]\nansible_user=me\n",
		"f:3: a line of [web:vars] has no =":                      "[web]\n[web:vars]\na\n",
		"f:3: the key hosts is given twice, and would drop":       "hosts:\n- a\nhosts:\nhosts:\n",
		"f:1: a quote is not closed":                              "a x='y\n",
		`f:2: "hosts:" is not a host`:                             "all\n  hosts:\n",
		"f:1: bad range in":                                       "a[3:1]\n",
		"more than the limit of 1000000 hosts":                    "a[0:9999][0:9999]\n",
		"limit of 128 MiB of names":                               strings.Repeat("a", 900) + "[1:900000]\n",
		"aliases expand past the limit":                           aliasBomb(),
		"limit of 5000000 lines or entries":                       "hosts: [" + strings.Repeat("a,", 5_000_000),
		"f: more than the limit of 5000000 lines":                 "[all:vars]\na=[" + strings.Repeat("1,", 5_000_000),
		"f:1: more than the limit of 1000000 hosts or other":      "hosts: [" + strings.Repeat("a,", 1_000_001) + "]",
		"f:1000002: more than the limit of 1000000 hosts":         "hosts:\n" + strings.Repeat("  - a\n", 1_000_001),
		"f:1: this host's line is longer":                         strings.Repeat("a ", 1<<20),
		"f:1: this alias is inside its own":                       "vars: &v {a: *v}",
		"f:1: this line has a no-break space":                     "a\u00a0n=1",
		"f:1: unknown variable rivte_peers":                       "a rivte_peers=1",
		"f:2: invalid YAML: this line has a no-break space":       "vars:\n  a:\u00a0b\n  c: d\n",
		"nested deeper than the limit":                            "vars: {a: " + strings.Repeat("[", 100_000),
		"f: --list failed: exit status 1: no credentials":         "#!/bin/sh\necho no credentials >&2; exit 1\n",
		"f: --list did not print a JSON object":                   "#!/bin/sh\necho hello\n",
		"f: larger than the limit of 64 MiB":                      "#!/bin/sh\nyes\n",
		"f:1: this script cannot run: its first line ends in CR":  "#!/bin/sh\r\necho {}\r\n",
		"f: the interpreter on its first line does not exist":     "#!/no/such/python\n",
	} {
		t.Run(want, func(t *testing.T) {
			files{"f": content}.enter(t)
			_, err := inventory.Load(t.Context(), []string{"f"}, inventory.Options{})
			says(t, err, want)
		})
	}
}

// TestTooManyHostsAreRefusedBeforeTheyAreBuilt starts a file with a mistake, which a full reading would report first.
func TestTooManyHostsAreRefusedBeforeTheyAreBuilt(t *testing.T) {
	if testing.Short() {
		t.Skip("reads a million lines")
	}
	for hostsInLine, line := range map[int]string{1: "h%d n=1\n", 100: "h%d-[1:100] n=1\n"} {
		text := []byte("a:1\na:2\n")
		for i := range inventory.MaxHosts/hostsInLine + 1 {
			text = fmt.Appendf(text, line, i)
		}
		files{"f.ini": string(text)}.enter(t)
		_, err := inventory.Load(t.Context(), []string{"f.ini"}, inventory.Options{})
		says(t, err, "more than the limit of 1000000 hosts | split")
	}
}

// TestTooManyHostsAreCountedOverAllSources starts with a mistake, as above. A host that is listed twice counts once.
func TestTooManyHostsAreCountedOverAllSources(t *testing.T) {
	if testing.Short() {
		t.Skip("expands a million names")
	}
	files{
		"most/0.ini":  "a:1\na:2\n",
		"most/1.yaml": "web:\n  hosts:\n    a:\n    h[1:999996]: {n: 1}\n",
		"most/2.json": `{"db": {"hosts": ["h1", "b"]}}`,
		"most/3.csv":  "host,n\nh2,1\nc,1\n",
		"most/4.sh":   "#!/bin/sh\necho '{\"g\": [\"h3\", \"b\"]}'\n",
	}.enter(t)
	_, err := inventory.Load(t.Context(), []string{"most", "d,"}, inventory.Options{})
	says(t, err, "a has two ports")
	_, err = inventory.Load(t.Context(), []string{"most", "d,e"}, inventory.Options{})
	says(t, err, "host list: more than the limit of 1000000 hosts | split")
}

func TestRefusedPaths(t *testing.T) {
	files{"hosts.yml": "", "script": "#!/bin/sh\n", "big": "", "loop/a": "a"}.enter(t)
	must(t, os.Chmod("script", 0o600))
	must(t, os.Truncate("big", source.MaxSize+1))
	must(t, os.Symlink(".", "loop/again"))
	for name, want := range map[string]string{
		"hosts.yaml":      "did you mean hosts.yml?",
		"web-server":      "end it with a comma",
		"a.yaml,b.yaml":   "looks like a file",
		"script":          "chmod +x script",
		"big":             "larger than the limit of 64 MiB",
		"loop":            "leads back to a directory",
		"me:secret@host,": "set ansible_password instead",
	} {
		_, err := inventory.Load(t.Context(), []string{name}, inventory.Options{})
		says(t, err, want)
	}
}

func TestWarnings(t *testing.T) {
	for want, content := range map[string]files{
		"f:3: the key n is given twice":         {"f": "vars:\n  n: 1\n  n: 2\n"},
		"f:4: the key n is given twice":         {"f": "[g]\n[g:vars]\nn=1\nn=2\n"},
		"f:2: a has two values of ansible_port": {"f": "a ansible_port=1\na ansible_port=2\n"},
		"f:2: the port 2 is not used":           {"f": "a\na:2\n"},
		"f:2: w1 is skipped":                    {"f": "web:\n  w1:\n"},
		"all.yaml: not read, because":           {"f": "a", "group_vars/all.yml": "", "group_vars/all.yaml": ""},
		"group_vars/webs.yml: not read, because there is no group webs | did you mean web?": {"f": "[web]\na", "group_vars/webs.yml": "", "group_vars/elsewhere": ""},
		"f:1: ansible_paramiko_user is not":                                                 {"f": "a ansible_paramiko_user=deploy"},
		"f:1: ansible_sudo is not used":                                                     {"f": "a ansible_sudo=yes\nb ansible_sudo=yes"},
		"f: this directory has no inventory":                                                {"f/hosts.txt": "a"},
	} {
		t.Run(want, func(t *testing.T) {
			content.enter(t)
			inv := load(t, "f")
			if len(inv.Warnings) != 1 {
				t.Fatalf("warnings: %v", inv.Warnings)
			}
			says(t, inv.Warnings[0], want)
		})
	}
}

func TestAScriptEndsWithItsContext(t *testing.T) {
	files{"f": "#!/bin/sh\nexec sleep 600\n"}.enter(t)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := inventory.Load(ctx, []string{"f"}, inventory.Options{})
	says(t, err, "--list did not finish in time")
}

func FuzzLoad(f *testing.F) {
	for _, text := range oneFleet() {
		f.Add(text)
	}
	f.Add("a ansible_host='{{ b | default(c[0]) }}' c=\"['x', (1, {2: None})]\" # c\n[g:children]\nh\n[h]\n")
	f.Add("vars: &v {rivet_expect: {a: {is: 1}}}\nhosts: {a: {<<: *v}}\n")
	f.Fuzz(func(t *testing.T, text string) {
		inv, err := inventory.Load(t.Context(), []string{"-"}, inventory.Options{Stdin: strings.NewReader(text)})
		if err != nil {
			says(t, err, "stdin")
			return
		}
		for _, host := range inv.Hosts[:min(10, len(inv.Hosts))] {
			if c, _ := host.Connection(); strings.Contains(c.Address, "{{") || strings.HasPrefix(c.Address, "-") {
				t.Errorf("%s would be dialled", c.Address)
			}
			if len(host.Groups()) == 0 {
				t.Errorf("%s is in no group", host.Name)
			}
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for format, layout := range map[string][2]string{
		"ini":  {"[g%d]\n", "h%d ansible_host=10.0.0.1 rack=%[1]d\n"},
		"yaml": {"g%d:\n  hosts:\n", "    h%d: {ansible_host: 10.0.0.1, rack: %[1]d}\n"},
	} {
		for _, hosts := range []int{10_000, 100_000} {
			var text strings.Builder
			for i := range hosts {
				if i%100 == 0 {
					fmt.Fprintf(&text, layout[0], i)
				}
				fmt.Fprintf(&text, layout[1], i)
			}
			b.Run(fmt.Sprint(format, "/", hosts), func(b *testing.B) {
				files{"f": text.String()}.enter(b)
				for b.Loop() {
					load(b, "f")
				}
			})
		}
	}
}
