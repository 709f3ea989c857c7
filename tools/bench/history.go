//go:build linux

package main

import (
	"slices"
	"time"

	"github.com/rivet-fleet/rivet-fleet/fixtures/synthetic"
)

// history sets what is read from git beside git itself, and beside the same command on a checkout.
func (b *bench) history() {
	const nights = 365
	fleet := synthetic.Mixed(1000)
	fleet.Start = time.Now().Add(-(nights - 1) * 24 * time.Hour)
	check(fleet.WriteHistory("year", nights))
	ours := func(name string, args ...string) work {
		return b.ours(name, slices.Concat(args, []string{"--dir", "year/snapshots"})...)
	}
	heading("History, 1,000 hosts and 365 nights", "Work", "Time", "Peak memory", "Beside", "Time", "Ratio")
	beside := func(rounds int, measured, other work) {
		costs := medians(rounds, measured, other)
		row(measured.name, duration(costs[0].wall), figure(costs[0].peakMiB)+" MiB", other.name, duration(costs[1].wall), figure(costs[0].times(costs[1])))
	}
	beside(b.rounds, ours("`history` of one host", "history", "web-007"), shell("`git log -p` on its file", "exec git -C year log -p -- snapshots/web-007.json"))
	beside(1, ours("`history` of all hosts", "history"), shell("`git log -p`", "exec git -C year log -p"))
	for _, command := range [][]string{{"count", "os.kernel.release"}, {"show", "web-007"}, {"sql", "SELECT name, max(size_bytes) FROM disks GROUP BY 1"}, {"report", "--out", "year.html"}} {
		for _, at := range []string{"HEAD~100", "300d"} {
			beside(b.rounds, ours("`"+command[0]+" --at "+at+"`", append(command, "--at", at)...), ours("On a checkout", command...))
		}
	}
}
