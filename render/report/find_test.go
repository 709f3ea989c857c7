package report_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/fixtures/synthetic"
	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/render/report"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

var (
	versions = strings.Fields(`3.0.7-27.el9 1:3.0.7-27.el9 3.0.11-1~deb12u2 3.0.11-1+deb12u1 3.0.11 3.0.11~rc1-1 3.0-1 3.0.0-1 3.0.011-r0 3.0.11_p2-r1
		3.0_5-1 1.1.1w-0 1.1.1n-0 2:3-1 3.0.11-1-2 3.05-r1 3.0.11a 3.0.11^git1-1 r52-1 v3.0.11 3 3.1 3.10 3.0.11.1 6.1.0-18-amd64 6.1.0+ 4.18.0-553.5.1.el8_10 rolling`)
	literals = append(strings.Fields(`3.0 3.0.0 3.0.7 3.0.12 3.0.11.0 3.0.11.2 3.00 3.04 3.2 2.9 4 1:3.0 1:3.0.7 0:3.0.11 2:3 3.0.11-1 3.0.11-2 3.0.11-r0 3.0.7-27 3.0.7-28.el9
		3.0.11~rc2 1.1.1 1.1.1.1 6.1 6.1.0-18 6.1.0-9 6.1.0-180 4.18.0-553 4.18.0-553.5.2 3.0.11-1-1 3.0.11-0-9`), versions...)
	oddValues = []string{
		`16`, `"16"`, `0.25`, `"0.25"`, `-3`, `1e3`, `true`, `"true"`, `null`, `"16GB"`, `16000000000`, `"85%"`, `""`, `"r1"`, `"r10"`, `[]`, `{}`, `["a",16]`, `[{"a":1}]`,
		`{"a":{"b":1},"a.b":2}`, `{"a.b":2}`, `"10.2.0.7"`, `"10.2.0.0/16"`, `"fe80::1"`, `"2025-01-31"`, `12345678901234567891`, `"a\nb"`, `"É"`,
	}
	oddLiterals = strings.Fields(`16 16.0 0.5 -3 1000 1e3 true TRUE null 16GB 85% 85 "" r1 r2 a 10.2.0.7 10.2.0.0/16 10.0.0.0/8 fe80:0::1 2025-01-31 12345678901234567890
		/^r1/ /(?i)é/ /a.b/ /^\d+$/ /[[:digit:]]/ /\s/ /^[^a-c]{2}$/ /(?:a|r)\d?/ version:3 "16" 1.2.3`)
)

// awkwardFleet has every package manager, stable and released snapshots, gaps, and hosts of which nothing is known.
func awkwardFleet(t testing.TB) (*store.Fleet, []*inventory.Host) {
	plan := synthetic.Fleet{Web: 4 * len(versions), Database: 2, GPU: 4, ARM: 2, Cloud: 2, Plant: func(h *synthetic.Host) {
		h.Stable = h.Number%4 == 2
		if h.Role != synthetic.Web {
			return
		}
		// The versions are what differs here, so these hosts do with few facts.
		h.Skip("mounts", "networking", "disks", "partitions", "pci", "processors", "dmi", "numa", "memory")
		version, manager := versions[h.Number%len(versions)], []string{"dpkg", "rpm", "apk", "pacman"}[(h.Number-1)/len(versions)]
		h.Collected, h.Facts.Packages = append(h.Collected, "packages"), facts.Packages{"lib": {version}, "python3.11": {"3.11.2-6"}}
		h.Origins["packages"] = facts.Origin{Kind: facts.FromDatabase, Path: "/var/lib/" + manager}
		h.Facts.OS.Kernel.Release, h.Facts.OS.Version = version, version
		h.SetCustom("app", fmt.Sprintf(`{"version": %q, "release": %d.%d}`, version, 2+h.Number%2, h.Number%12), facts.FromFile)
		h.SetCustom("odd", oddValues[h.Number%len(oddValues)], facts.FromFile)
		h.SetCustom(fmt.Sprint("odd", h.Number%len(oddValues)), oddValues[h.Number%len(oddValues)], facts.FromFile)
	}}
	dir := writeFleet(t, plan)
	servers := plan
	servers.Web, servers.All, servers.Start = 0, true, time.Now().Add(-time.Minute)
	servers.Plant = func(h *synthetic.Host) {
		switch h.Stable = h.Number == 2; h.Name {
		case "gpu-001":
			h.DropGPU(2)
		case "gpu-003":
			h.UnbindGPU(1)
			h.Gaps["gpus.*.metrics"] = "NVML hangs"
		case "gpu-004":
			h.Facts.GPUs, h.Gaps["gpus"] = nil, "timed out"
		}
	}
	must(t, servers.Write(dir))
	released, err := filepath.Glob("../../snapshot/testdata/formats/*/*.json")
	must(t, err)
	for i, path := range released {
		content, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("released-%d.json", i)), content, 0o600))
	}
	must(t, os.WriteFile(filepath.Join(dir, "web-001.json"), []byte("{"), 0o600))
	listed := filepath.Join(t.TempDir(), "inventory.yaml")
	must(t, os.WriteFile(listed, fmt.Appendf(plan.Inventory(), "  hosts: {'released-[0:%d]': }\n", len(released)), 0o600))
	inv, err := inventory.Load(t.Context(), []string{listed}, inventory.Options{})
	must(t, err)
	fleet, err := query.Selection{Hosts: inv.Hosts}.Open(t.Context(), dir)
	must(t, err)
	fleet.Now = fleet.Now.Truncate(time.Millisecond)
	return fleet, inv.Hosts
}

// everydayFilters must be answered on all hosts but the awkward web servers.
var everydayFilters = []string{
	"packages.openssl<3.0.11", "packages.openssl=3.0.7", "packages.openssl>=3.0.15-1~deb12u1", "packages.openssh-server<1:9.2p1-2+deb12u3 and os.id=debian",
	"packages.log4j", "not packages.openssl", "packages.libsample1*>=7", "packages.python3.11", "os.kernel.release<6.1.0-30", "os.version>=12", "version=12",
	"os.id=debian processors.count>=8", `os.name="Rocky Linux" or not (architecture=x86_64 || facts.os.id!=ubuntu)`, "memory.system.total_bytes>=0.25TiB",
	"mounts.*.used_percent>=50%", `mounts["/"].options=ro`, "mounts[/].options!=rw", "mounts[/data*].filesystem=xfs", "mounts[/nowhere]", "processors.models[0]=/Xeon/",
	"gpus.*.model=/(?i)h100/", "gpus[?vendor=NVIDIA and not driver]", "gpus[?vendor=NVIDIA].driver_version>=550", "gpus.*.metrics.temperature_gpu>40", "gpus.*.state!=ok",
	"gpus.*.ecc.uncorrected>0", "gpus.*.xids", "gpus[?model=A100]", "gpus.*.nvlinks.*.active=false",
	"certificates.*.not_after<now+60d", "dmi.bios.release_date<2024-01-01", "dmi.product.serial_number", "networking.ip=10.0.0.0/8", "networking.interfaces.ens5.mtu>1500",
	"virtualization.is_virtual=FALSE", "services.ssh.service.state=running", "sysctl.net.ipv4.ip_forward=0", "country=de", "rack!~^r1", "host=/^db/", "groups=gpu",
	"uptime.seconds>1000", `ports["tcp/443"].process=nginx`, "users.deploy.groups=sudo", "pci.*.link.speed_gts<16",
}

// answer has a letter for each host: y, n or u as find answers, or ? where the page is unsure.
type answer struct{ Hosts, Text string }

// askPage tells for each host apart, so that one value which the page cannot compare does not hide the others.
const askPage = `(async filters => {
	const answers = [];
	const hosts = report.hosts.toSorted((a, b) => a.pack - b.pack || a.place - b.place);
	for (const text of filters) {
		const { verdictOf = () => ({ least: NO, most: YES }) } = await attempt(loadVerdicts(text));
		answers.push({ hosts: hosts.map(verdictOf).map(({ least, most }) => least === most ? 'nuy'[least] : '?').join(''), text: selectText(text) });
	}
	return answers;
})`

// generatedFilters tries versions and odd values against many literals, and paths that the hosts have or nearly have.
func generatedFilters(hosts []*store.Host) (filters []string) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for _, literal := range literals {
		for _, path := range []string{"packages.lib", "os.kernel.release", "os.version", "app.version", "app.release"} {
			filters = append(filters, path+pick("<", ">=")+literal, path+pick("=", "!=", "<=", ">")+literal)
		}
	}
	for _, literal := range oddLiterals {
		filters = append(filters, "odd="+literal, "odd!="+literal, "odd"+pick("<", ">=")+literal, "odd.*="+literal)
	}
	filters = append(filters, "odd", "odd.a.b=1", "odd.a.b=2", "odd[0]=a", "odd[0].a", "files[/etc/passwd]", "networking.interfaces.veth1", "ports.22")
	for _, host := range hosts {
		if host.Snapshot == nil || strings.HasPrefix(host.Name, "web") {
			continue
		}
		for _, root := range host.Snapshot.Roots() {
			leaves := slices.Collect(root.Leaves())
			leaf := leaves[random.IntN(len(leaves))]
			path, test := slices.Clone(leaf.Path), pick("=", "=", "!=", "<", ">=")+fmt.Sprintf("%q", query.AppendValues(nil, leaf)[0].Text())
			if at := random.IntN(2 * len(path)); at > 0 && at < len(path) {
				path[at] = []factpath.Step{{Kind: factpath.Wildcard}, {Key: "missing"}}[random.IntN(2)]
			}
			filters = append(filters, pick("", "not ")+path.String()+pick("", test, test, test))
		}
	}
	return filters
}

func TestPageAnswersAsFindAndCountDo(t *testing.T) {
	fleet, listed := awkwardFleet(t)
	b := openTab(t, save(t, render(t, fleet, report.Options{Inventory: listed})))
	b.want(shown, fmt.Sprint(len(fleet.Names)))
	hosts, _, err := store.Scan(t.Context(), fleet, func(host *store.Host) *store.Host { return host })
	must(t, err)
	filters := slices.Concat(everydayFilters, generatedFilters(hosts))
	var answers []answer
	b.call(askPage, filters, &answers)

	compared, unsure := 0, 0
	for i, got := range answers {
		where, err := filter.ParseSelect(got.Text)
		if err != nil {
			if strings.Contains(got.Hosts, "y") || i < len(everydayFilters) {
				t.Errorf("the page answers %s, which find refuses: %v", filters[i], err)
			}
			continue
		}
		for j, host := range hosts {
			verdict := where.Eval(host)
			want := verdict.Truth.String()[0]
			if compared++; got.Hosts[j] == '?' && (i >= len(everydayFilters) || strings.HasPrefix(host.Name, "web")) {
				unsure++
			} else if got.Hosts[j] != want {
				t.Errorf("%s on %s: the page says %c, and find %s %s", filters[i], host.Name, got.Hosts[j], verdict.Truth, verdict.Reason)
				break
			}
		}
	}
	t.Logf("%d filters, %d verdicts, %d left to find", len(filters), compared, unsure)
	if unsure > compared/3 {
		t.Errorf("the page leaves %d of %d verdicts to find", unsure, compared)
	}

	for _, path := range []string{"packages.openssl", "packages", "gpus.*.driver_version", "mounts.*.filesystem", "dmi.product.serial_number", "odd", "os.kernel", "groups", "uptime.seconds"} {
		steps, err := filter.ParsePath(path)
		must(t, err)
		tallies, _, err := query.Count(t.Context(), fleet, filter.All(), steps, false)
		must(t, err)
		var got map[string]int
		want := map[string]int{}
		for _, tally := range tallies {
			want[map[query.Status]string{query.Present: tally.Value.Text(), query.Absent: "(none)", query.Unknown: "(unknown)"}[tally.Status]] = tally.Count
		}
		b.call("(async path => Object.fromEntries(tally(report.hosts, (await factFacet(path)).values)))", path, &got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("counting by %s (-count +page):\n%s", path, diff)
		}
	}
}

// FuzzFilter holds that the page never throws at a filter, reads none that find cannot, and is never sure of another answer.
func FuzzFilter(f *testing.F) {
	for _, text := range append([]string{
		`none os=0`, `odd="\x61\u00e9\n"`, `odd='a b'`, `!(odd=r1)&&odd.["a.b"]=>2`, `odd=/^(a|r)\d{1,2}[^\s]$/`, `odd[0]=(a)`, `gpus[?not (model=~"]" or index=<1)]`,
	}, everydayFilters...) {
		f.Add(text)
	}
	fleet, listed := awkwardFleet(f)
	hosts, _, err := store.Scan(f.Context(), fleet, func(host *store.Host) *store.Host { return host })
	must(f, err)
	b := openTab(f, save(f, render(f, fleet, report.Options{Inventory: listed})))
	b.want(shown, fmt.Sprint(len(hosts)))
	f.Fuzz(func(t *testing.T, text string) {
		text = string([]rune(text)) // A field holds no broken UTF-8.
		var answers []answer
		newTab(b.ctx, t).call(askPage, []string{text}, &answers)
		got := answers[0]
		where, err := filter.ParseSelect(text)
		if err != nil {
			where, err = filter.ParseSelect(got.Text)
		}
		if err != nil {
			if strings.Trim(got.Hosts, "?u") != "" {
				t.Fatalf("the page answers %q, which find refuses: %v", text, err)
			}
			return
		}
		for i, host := range hosts {
			if want := where.Eval(host); got.Hosts[i] != '?' && got.Hosts[i] != want.Truth.String()[0] {
				t.Fatalf("%q on %s: the page says %c, and find %s %s", text, host.Name, got.Hosts[i], want.Truth, want.Reason)
			}
		}
	})
}

// findHosts answers the arguments of a find command.
func findHosts(t testing.TB, fleet *store.Fleet, arguments []string, want ...string) {
	t.Helper()
	var selects []string
	for pair := range slices.Chunk(arguments, 2) {
		if pair[0] == "-S" {
			selects = append(selects, pair[1])
		}
	}
	where, err := filter.ParseAll(nil, nil, selects)
	must(t, err)
	matches, _, err := query.Find(t.Context(), fleet, where, nil)
	must(t, err)
	found := map[string]bool{}
	for _, match := range matches {
		found[match.Name] = true
	}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(found)), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("find %q (-want +got):\n%s", arguments, diff)
	}
}

// call runs an asynchronous function of the page, with JSON on both sides.
func (b tab) call(function string, argument, result any) {
	b.t.Helper()
	encoded, err := json.Marshal(argument)
	must(b.t, err)
	b.eval(fmt.Sprintf("(window.called = null, setTimeout(() => %s(%s).then(JSON.stringify, String).then(text => { window.called = text })))", function, encoded))
	b.wantValue("window.called !== null", "true")
	if text := b.eval("window.called"); json.Unmarshal([]byte(text), result) != nil {
		b.t.Fatalf("%.200s gives %s", encoded, text)
	}
}
