package report_test

import (
	"testing"

	"github.com/rivet-fleet/rivet-fleet/fixtures/synthetic"
	"github.com/rivet-fleet/rivet-fleet/render/report"
)

func TestAFleetThatNobodyCollectsIsNoAllClear(t *testing.T) {
	dir := writeFleet(t, synthetic.Fleet{Web: 6, Plant: func(h *synthetic.Host) { h.CollectedAt = h.CollectedAt.AddDate(0, 0, -9) }})
	fleet := openFleet(t, dir)
	fleet.Names = append(fleet.Names, "web-new")
	b := openTab(t, save(t, render(t, fleet, report.Options{Since: openFleet(t, dir)})))
	b.want("#attention h3", "Needs attention")
	b.want("#attention td:nth-child(-n+2)", "Stale", "6 hosts", "No snapshot", "web-new")
	b.want("#attention .links a", "Unknown on 7 hosts")
	b.want("nav .count", "?", "?", "?")
	b.eval("location.hash = 'host=web-001&with=web-002'")
	b.want(".omissions .notice:first-child", "The snapshot of web-001 is stale.")
}

func TestUnreadFactsAreNoAllClear(t *testing.T) {
	fleet := synthetic.Fleet{Web: 3, Plant: func(h *synthetic.Host) {
		h.Facts.Mounts, h.Gaps["mounts"] = nil, "timed out"
	}}
	b := openTab(t, save(t, render(t, openFleet(t, writeFleet(t, fleet)), report.Options{})))
	b.want("#attention h3", "Health is not fully known")
	b.eval("location.hash = 'host=web-001&with=web-002'")
	b.wantValue(`/Not read on web-002, so not compared: .*mounts/.test(document.querySelector('.omissions')?.textContent)`, "true")
}

func TestWhatWasNotComparedIsNamed(t *testing.T) {
	before := synthetic.Fleet{Cloud: 3}
	after := synthetic.Fleet{Cloud: 3, GPU: 1, Plant: func(h *synthetic.Host) {
		if h.Role == synthetic.GPU {
			h.DropGPU(0)
		}
	}}
	b := openTab(t, save(t, render(t, openFleet(t, writeFleet(t, after)), report.Options{Since: openFleet(t, writeFleet(t, before))})))
	b.wantValue(`document.querySelector('td.gpus span')?.textContent.split(' × ')[0]`, "8 (1 lost)")
	for _, view := range []string{"health", "outliers"} {
		b.click("nav [href$=" + view + "]")
		b.wantCount("table."+view, 1)
		b.search("peer not")
		b.want(".findings .where", "gpu-001")
	}
	b.click("nav [href$=changes]")
	b.wantValue(`/ 3 of 4 hosts compared/.test(document.querySelector('.toolbar .note')?.textContent)`, "true")
	b.wantValue(`/^Not compared \(.*sudo.*\): .*dmi.product.serial_number/.test(document.querySelector('.omissions')?.textContent)`, "true")
}

func TestTheReadingsOfAGPUThatDoesNotAnswerAreUnknown(t *testing.T) {
	fleet := synthetic.Fleet{GPU: 2, Plant: func(h *synthetic.Host) {
		if h.Number == 1 {
			h.DropGPU(0)
		}
	}}
	b := openTab(t, save(t, render(t, openFleet(t, writeFleet(t, fleet)), report.Options{})))
	b.wantCount("td.gpus span", 2)
	b.wantValue("new Set(report.hosts.flatMap(host => host.gpu)).size", "1")
	b.eval("location.hash = 'host=gpu-001'")
	b.wantCount(`#gpus tbody tr:first-child .unknown[title="the GPU is lost"]`, 7)
	b.wantCount("#gpus .unknown", 7)
	b.eval("location.hash = 'host=gpu-001&with=gpu-002'")
	b.wantCount("table.differences", 1)
	b.search("gpus architecture")
	b.want(".differences .value", "unknown: the GPU is lost", "Hopper")
}
