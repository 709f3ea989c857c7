package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/rivet-fleet/rivet-fleet/fanout"
	"github.com/rivet-fleet/rivet-fleet/inventory"
)

// conclude prints the summary of a run, and returns the error that ends the command.
func (p *progress) conclude(did, where string, report fanout.Report, unverified int) error {
	p.stopBar()
	t, elapsed := &p.tally, time.Since(p.started)
	var refused string
	if report.PruneFailed {
		refused = report.Refusal.Error()
	}
	slices.Sort(t.NewMachines)
	emit(p, summaryEvent{
		Event: "summary", Hosts: t.Hosts, Succeeded: t.Succeeded, Unchanged: t.Unchanged, Failed: t.Failed, Skipped: t.Skipped,
		Unfinished: t.Unfinished(), NotDue: report.NotDue, Unverified: unverified, DurationMS: elapsed.Milliseconds(),
		Departed: report.Departed, Pruned: report.Pruned, Clones: report.Clones, NewMachines: t.NewMachines, PruneRefused: refused,
	})
	if t.Failed > 0 {
		p.con.say("")
	}
	p.printCauses()
	p.printChanges()
	p.con.printReport(report)
	p.con.warnUnverified(unverified)
	eventsLost := p.eventsErr != nil && !errors.Is(p.eventsErr, syscall.EPIPE)
	if eventsLost {
		p.con.printError(p.eventsErr)
	}

	tolerated := p.flags.maxFailed.Allows(t.Failed, t.Hosts-t.Skipped)
	failed := "failed"
	if tolerated {
		failed += ", within --max-failed"
	}
	if t.Hosts == 0 && report.NotDue > 0 {
		p.con.say(fmt.Sprintf("Nothing to collect: %s not due.", hostCount(report.NotDue)))
	} else {
		p.con.say(fmt.Sprintf("%s %s of %s%s in %s", did, humanize.Comma(int64(t.Succeeded)), hostCount(t.Hosts), where, brief(elapsed)) +
			remark(t.Unchanged, "unchanged") + remark(report.NotDue, "more not due") + remark(t.Skipped, "skipped") +
			remark(t.Unfinished(), "interrupted") + remark(t.Failed, failed) + ".")
	}
	return outcome(false, !tolerated || report.PruneFailed || report.Upkeep != nil || eventsLost)
}

func remark(count int, what string) string {
	if count == 0 {
		return ""
	}
	return "; " + humanize.Comma(int64(count)) + " " + what
}

func (p *progress) printCauses() {
	for _, cause := range p.tally.Causes() {
		label, with := "failed:", red
		if cause.Status == fanout.Skipped {
			label, with = "skipped:", yellow
		}
		p.con.labelled(with, label, fmt.Sprintf("%s (%s): %s", cause.Text, hostCount(len(cause.Hosts)), inventory.Fold(cause.Hosts)))
		for _, hint := range cause.Hints {
			p.con.hint(hint)
		}
	}
}

// printChanges says what is worth knowing of the hosts that answered.
func (p *progress) printChanges() {
	t := &p.tally
	p.con.warnHosts(t.NewMachines, "the machine id has changed: it was reinstalled, or another machine has its name or address")
	p.con.warnHosts(t.Broken.Hosts, "broken custom facts are gaps: "+listBriefly(t.Broken.Paths()))
	if len(t.NotPushed.Hosts) > 0 {
		p.con.warnHosts(t.NotPushed.Hosts, "facts that an earlier run pushed are gaps: "+listBriefly(t.NotPushed.Paths()))
		p.con.hint("give --push-facts again, with an empty directory if they are to go")
	}
	if len(t.NotInFactsDir.Hosts) > 0 {
		p.con.warnHosts(t.NotInFactsDir.Hosts, "facts that an earlier run read from another directory are gaps: "+listBriefly(t.NotInFactsDir.Paths()))
		p.con.hint("give --facts-dir again, with the default directory if they are to go")
	}
	if hosts := len(t.NeedsRoot.Hosts); hosts > 0 {
		p.con.say(fmt.Sprintf("On %s, --sudo would add %s.", hostCount(hosts), listBriefly(t.NeedsRoot.Paths())))
	}
}

func (c *console) showFactStderr(outcome fanout.Outcome) {
	for line := range strings.Lines(outcome.Stderr) {
		c.labelled(yellow, "stderr:", outcome.Host+": "+strings.TrimSuffix(line, "\n"))
	}
}

func (c *console) printReport(report fanout.Report) {
	var clones []string
	for _, hosts := range report.Clones {
		clones = append(clones, "these hosts have the same machine id: "+foldBriefly(hosts))
	}
	for _, line := range atMost(clones, "such set") {
		c.warn(line)
	}
	if len(report.Clones) > 0 {
		c.hint("they are one machine under several names, or clones of an image that kept its /etc/machine-id")
	}
	if len(report.Pruned) > 0 {
		c.say("Deleted the snapshots of hosts that left the inventory: " + inventory.Fold(report.Pruned))
	}
	if len(report.Departed) > 0 {
		c.warn("these hosts have a snapshot and are not in the inventory: " + inventory.Fold(report.Departed))
		if report.PruneFailed {
			c.printError(report.Refusal)
		} else if report.Refusal == nil {
			c.hint("if they have left for good, --prune deletes their snapshots")
		}
	}
	if len(report.Copies) > 0 {
		c.warn("these snapshots are not in the inventory, and no run into this directory stored them: " + inventory.Fold(report.Copies))
		c.hint("--prune leaves them, and other commands take them for hosts: move or delete them")
	}
	if report.Upkeep != nil {
		c.printError(report.Upkeep)
	}
}

func (c *console) warnUnverified(hosts int) {
	if hosts > 0 {
		c.warn(hostCount(hosts) + " went unverified: a host key was accepted without being known")
	}
}
