package report_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/rivet-fleet/rivet-fleet/fixtures/browser"
	"github.com/rivet-fleet/rivet-fleet/fixtures/synthetic"
	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/render/report"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

const (
	hostNames   = ".hosts td.name"
	firstHost   = ".hosts tr:first-child td.name"
	shown       = "[role=status]"
	rockyBar    = "[data-facet=distribution] .bar[title^=rocky]"
	rockyKernel = "5.14.0-503.15.1.el9_5.x86_64"
)

var oldKernels = []string{"db-001", "db-002", "db-003", "db-004", "db-005", "db-006"}

// troubledFleet has 120 hosts, a few of them in each state, and one more that its inventory lists.
func troubledFleet(t *testing.T) (*store.Fleet, report.Options) {
	before := synthetic.Mixed(120)
	before.Software = true
	after := before
	after.Plant = func(h *synthetic.Host) {
		switch {
		case h.Name == "gpu-007":
			h.DropGPU(3)
		case h.Name == "arm-002":
			h.LoseMemory(32 << 30)
		case h.Name == "web-010":
			h.CollectedAt = h.CollectedAt.AddDate(0, 0, -3)
		case h.Name == "web-011":
			h.Skip("gpus")
			h.Facts.OS.Kernel.Release = "6.12.0"
		case h.Role == synthetic.Database && h.Number <= 6:
			h.Facts.OS.Kernel.Release = "5.9.0"
		}
	}
	dir, hosts := writeFleet(t, after), filepath.Join(t.TempDir(), "inventory.yaml")
	must(t, synthetic.Fail(dir, time.Now(), "connection refused", "web-012"))
	must(t, os.WriteFile(filepath.Join(dir, "web-013.json"), []byte(`{"target":`), 0o600))
	must(t, os.WriteFile(hosts, append(after.Inventory(), "  hosts: {new-1: }\ndb:\n  vars: {rivet_expect: {os.kernel.release: '>= 5.14'}}\n"+
		"arm:\n  vars: {rivet_expect: {memory.system.total_bytes: '>= 250000000000'}}\n"...), 0o600))
	inv, err := inventory.Load(t.Context(), []string{hosts}, inventory.Options{})
	must(t, err)
	fleet := openFleet(t, dir)
	fleet.Names = slices.Sorted(slices.Values(append(fleet.Names, "new-1")))
	return fleet, report.Options{Title: "Staging", Inventory: inv.Hosts, Since: openFleet(t, writeFleet(t, before))}
}

func TestPage(t *testing.T) {
	fleet, options := troubledFleet(t)
	address := save(t, render(t, fleet, options))
	for name, check := range map[string]func(tab){
		"overview": overview, "search": search, "sort": sorting, "filter": filtering, "keyboard": keyboard,
		"findings": findings, "host": hostPage, "narrow and dark": narrowAndDark,
		"filter by a fact": filterByFact, "declining": declining, "completion": completion, "columns and counts": columnsAndCounts,
		"health first": healthFirst, "side by side": sideBySide, "Back undoes a bar": backUndoesABar, "a bar and its hosts are in sight": barAndHostsInSight,
		"totals follow the filters": totalsFollowFilters, "the place is kept": placeIsKept, "sizes": sizes, "changes": changesAreHonest, "unread GPUs": unreadGPUs,
	} {
		t.Run(name, func(t *testing.T) {
			b := openTab(t, address)
			b.want(shown, "121")
			check(b)
		})
	}
	t.Run("every fact", func(t *testing.T) {
		b := openTab(t, address)
		for _, name := range []string{"arm-001", "gpu-007", "web-060"} {
			everyFact(b, fleet.Read(name))
		}
	})
}

func overview(b tab) {
	b.want(".total", "Hosts121", "Critical1", "Failed1", "Stale1", "Damaged1", "No snapshot1", "Collected117")
	b.want(".chart h3", "Distribution", "Kernel", "GPU model", "GPU driver", "Architecture", "Cloud region")
	b.want("[data-facet=architecture] :is(.bar, .blank)", "x86_64107", "aarch6412", "Unknown2")
	// A management controller's VGA chip is no GPU, and a host whose GPUs were not collected is not one without.
	b.want("[data-facet=gpu] :is(.bar, .blank)", "NVIDIA H100 80GB HBM312", "None106", "Unknown3")
	b.wantCount(hostNames, 100)
	b.click(".foot .action")
	b.wantCount(hostNames, 121)
}

func search(b tab) {
	for query, hosts := range map[string][]string{
		"GPU-01":        {"gpu-010", "gpu-011", "gpu-012"},
		"rocky db-002":  {"db-002"},
		"refused":       {"web-012"},
		"h100 changed":  {"gpu-007"},
		"no such thing": nil,
		"0.0.1":         nil,
	} {
		b.do(chromedp.Blur(chromedp.CSS(".search")))
		b.search(query)
		b.want(hostNames, hosts...)
	}
}

func sorting(b tab) {
	b.want(firstHost, "arm-001")
	b.click("th.name button")
	b.want(firstHost, "web-060")
	b.click("th.memory button")
	b.want("[aria-sort=descending]", "Memory")
	b.want(".hosts tr:first-child td.memory", "2.0 TiB")
	b.click("th.kernel button")
	b.want(".hosts tr:first-child td.kernel", "5.9.0")
	b.click("th.status button")
	b.want(".hosts tr:nth-child(-n+4) td.name", "gpu-007", "web-012", "web-013", "new-1")
}

func filtering(b tab) {
	b.click(rockyBar)
	b.want(shown, "12 of 121")
	b.click(`.bar[title="5.9.0"]`)
	b.want(hostNames, oldKernels...)
	b.want("[data-facet=architecture] .bar", "x86_646", "aarch640")

	b.do(chromedp.Reload())
	b.want(".chip .clip", "rocky 9.5", "5.9.0")
	b.click(".chip:nth-child(2)")
	b.want(shown, "12 of 121")
	b.click(".bar[aria-pressed=true]")
	b.want(shown, "121")
	b.click("[data-state=stale]")
	b.want(hostNames, "web-010")
}

func keyboard(b tab) {
	const focused = "document.activeElement.textContent"
	b.search("gpu-01" + kb.ArrowDown + kb.ArrowDown)
	b.wantValue(focused, "gpu-011")
	b.press(kb.Enter)
	b.want("h2:focus", "gpu-011")
	b.press(kb.Escape)
	b.want(hostNames, "gpu-010", "gpu-011", "gpu-012")
	b.wantValue(focused, "gpu-011")

	b.search(kb.Backspace)
	b.do(chromedp.Focus(chromedp.CSS(".total:last-child")))
	b.press(kb.Tab + kb.Enter)
	b.want(".chip .clip", "debian 12")
}

func findings(b tab) {
	b.click(`nav [href$=outliers]`)
	b.want("h2", "Outliers")
	b.search("gpu-007 number")
	b.want(".findings .value", "7", "8")

	b.click(`nav [href$=changes]`)
	b.want("h2", "Changes")
	b.search("os.kernel db-")
	b.want(".findings td", "changed", "os.kernel.release", rockyKernel, "5.9.0", "6 hostsdb-[001:006]")

	b.click(`nav [href$=drift]`)
	b.want(".findings .badge", "drift", "drift", "OK", "OK")
	b.search("os.kernel")
	b.want(".findings tr:first-child .value", ">= 5.14", "5.9.0")
	b.click(".where a")
	b.want(hostNames, oldKernels...)
	b.click(".chip")
	b.want(shown, "121")
}

func visit(b tab, host string) {
	b.t.Helper()
	name, _ := json.Marshal(host)
	b.eval(fmt.Sprintf("location.hash = new URLSearchParams({host: %s})", name))
	b.want("h2", host)
}

func hostPage(b tab) {
	visit(b, "cloud-001")
	b.wantValue(`/dmi.product.serial_number\s+permission denied/.test(document.getElementById('gaps').innerText)`, "true")
	b.wantValue(`/Static file\s+\/etc\/rivet\/facts.d\/country.json/.test(document.getElementById('origins').innerText)`, "true")
	b.search("cloud.provider")
	b.want("#facts :is(th, td)", "cloud.provider", "aws")

	for path, want := range map[string]string{"facts.mounts[/].filesystem": `mounts["/"].filesystem`, "mounts[?filesystem=ext4].device": `mounts["/"].device`, "os.*.release": "os.kernel.release"} {
		b.enter(".search", path)
		b.want("#facts th", want)
	}

	visit(b, "db-001")
	b.want("#drift .badge, #changes .badge", "drift", "changed")
	visit(b, "web-011")
	b.want("#gaps :is(th, td)", "gpus", "not collected")
	visit(b, "web-012")
	b.wantValue(`/^The attempt at .* UTC failed: connection refused$/.test(document.querySelector(".alert").textContent)`, "true")
	visit(b, "web-013")
	b.want(".alert", "invalid JSON: the file is cut short")
}

func narrowAndDark(b tab) {
	const background = "getComputedStyle(document.body).backgroundColor"
	b.do(browser.Scheme("light"))
	b.wantValue(background, "rgb(246, 247, 249)")
	b.do(browser.Scheme("dark"), chromedp.EmulateViewport(360, 740))
	b.wantValue(background, "rgb(17, 21, 27)")
	for _, view := range [][2]string{{"view=drift", "Drift"}, {"view=health", "Health"}, {"host=gpu-007", "gpu-007"}, {"host=db-001&with=db-007", "db-001 and db-007"}, {"", "Overview"}} {
		b.eval(fmt.Sprintf("location.hash = %q", view[0]))
		b.want("h2", view[1])
		b.wantValue("document.documentElement.scrollWidth <= innerWidth", "true")
	}
}

func everyFact(b tab, host *store.Host) {
	var want []string
	for _, root := range host.Snapshot.Roots() {
		for fact := range root.Leaves() {
			want = append(want, fact.Path.String(), strings.ReplaceAll(fact.Value.Text(), "\n", `\n`))
		}
	}
	visit(b, host.Name)
	b.eval(`(() => { for (let more; more = document.querySelector('#facts :is(.foot:not([hidden]) .action, .link)');) more.click() })()`)
	b.want("#facts :is(th, .text, .literal)", want...)
}

func TestHostileTextStaysText(t *testing.T) {
	const markup = `</script><img src=x onerror=alert(1)><script>alert(2)</script>{{style}}`
	quoted, _ := json.Marshal(markup)
	plain := synthetic.Fleet{Web: 9}
	hostile := plain
	hostile.Plant = func(h *synthetic.Host) {
		if h.Number != 1 {
			return
		}
		h.Name, h.Facts.OS.Kernel.Release = `<b>&host=x#"'`, markup
		h.SetCustom("__proto__", fmt.Sprintf(`{%[1]s: %[1]s, "big": 12345678901234567890.10, "turn": "a\u202eb\u001b[2J\n", "none": ""}`, quoted), facts.FromFile)
		h.Gaps["dmi.board"] = markup
	}
	dir := writeFleet(t, hostile)
	must(t, synthetic.Fail(dir, time.Now(), markup, `<b>&host=x#"'`))
	html := render(t, openFleet(t, dir), report.Options{Title: markup, Since: openFleet(t, writeFleet(t, plain))})
	if bytes.Contains(html, []byte("alert(")) {
		t.Error("text from a host is in the markup")
	}

	const injected = "img, b, main script, header script"
	b := openTab(t, save(t, html))
	b.want("h1", markup)
	b.click(".bar[title*=onerror]")
	b.want(".hosts td.kernel, .chip .clip", markup, markup)
	b.wantCount(injected, 0)
	b.click(hostNames + " a")
	b.want("h2", `<b>&host=x#"'`)
	b.want("#gaps td", markup)
	b.wantCount(injected, 0)
	b.search("__proto__")
	b.want("#facts td", markup, "12345678901234567890.10", `""`, `"a\u202eb\u001b[2J\n"`)
	b.wantCount(injected, 0)
	// Were there ever a slip, the policy would still refuse markup.
	b.wantValue(`document.querySelector('meta[http-equiv]').content.replace(/'sha256-\S+'/g, 'HASH')`,
		"default-src 'none'; script-src HASH; style-src HASH; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'")
}

func TestHostsInSeveralPacks(t *testing.T) {
	fleet := openFleet(t, writeFleet(t, synthetic.Fleet{Web: 300, Plant: func(h *synthetic.Host) {
		if h.Skip("mounts", "networking"); h.Number == 290 {
			h.SetCustom("late", `{"a": [1, {"b": 2}]}`, facts.FromFile)
		}
	}}))
	b := openTab(t, save(t, render(t, fleet, report.Options{}))+"#where=late.a[1].b=2")
	b.want(hostNames, "web-290")
	everyFact(b, fleet.Read("web-290"))
}

func TestALongKeyIsStoredOnce(t *testing.T) {
	fleet := synthetic.Fleet{Web: 1, Plant: func(h *synthetic.Host) {
		h.SetCustom("wide", fmt.Sprintf(`{%q: [%s{}]}`, strings.Repeat("k", 300_000), strings.Repeat("{},", 20_000)), facts.FromFile)
	}}
	if html := render(t, openFleet(t, writeFleet(t, fleet)), report.Options{}); len(html) > facts.MaxSnapshotBytes {
		t.Errorf("the page of one host has %d bytes", len(html))
	}
}

func TestPageIsFarSmallerThanItsSnapshots(t *testing.T) {
	fleet := synthetic.Mixed(200)
	fleet.Software = true
	one, err := fleet.Host(synthetic.Web, 1).Snapshot()
	must(t, err)
	if html := render(t, openFleet(t, writeFleet(t, fleet)), report.Options{}); len(html) > 200*len(one)/10 {
		t.Errorf("200 snapshots of about %d bytes give a page of %d", len(one), len(html))
	}
}

func TestWriteReportsItsFailure(t *testing.T) {
	fleet := openFleet(t, writeFleet(t, synthetic.Mixed(3)))
	reader, closed := io.Pipe()
	reader.Close()
	if _, err := report.Write(t.Context(), closed, fleet, report.Options{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("writing to a closed pipe gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := report.Write(ctx, io.Discard, fleet, report.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled write gave %v", err)
	}
}
