package fanout

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/internal/once"
	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/probe/custom"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// This file decides what a run asks of each host, so that it loses nothing that the host's snapshot has.

// planner is a Run with the directory as the run found it.
type planner struct {
	Run
	visitor *Visitor
	out     *store.Writer
	skipped store.Names
	// held has what choose has read, so that no snapshot is read twice.
	held map[string]holdings
	// committed is the directory as git has it.
	committed func() (*store.Fleet, error)
	// pushDirs reads each directory of rivet_push_facts once.
	pushDirs once.Map[string, []wire.PushedFile]
}

// order returns what to do on a host: the flags, with what its variables and its stored snapshot add.
func (p *planner) order(host destination, held holdings) (order, error) {
	o, err := p.visitor.order(host)
	if err != nil {
		return o, err
	}
	request, selection := &o.job.Request, p.Selection
	selection.With = slices.Concat(selection.With, o.settings.With)
	if len(selection.Only) == 0 {
		selection.With = append(selection.With, held.groups...)
	}
	if request.Groups, err = selection.Groups(); err != nil {
		return o, fault.From(err, fault.Configure, "unusable rivet_with")
	}
	if dir := o.settings.PushFacts; dir != "" && slices.Contains(request.Groups, facts.CustomName) {
		request.Pushed, err = p.pushDirs.Get(dir, func() ([]wire.PushedFile, error) { return custom.ReadPushDir(dir, nil) })
		if err != nil {
			return o, fault.From(err, fault.Configure, "unusable rivet_push_facts")
		}
	}
	o.stable, o.forgotten = p.Stable, map[string]string{}
	if request.FactsDir == "" {
		for _, name := range held.elsewhere {
			o.forgotten[name] = facts.NotInFactsDir
		}
	}
	if request.Pushed == nil {
		for _, name := range held.pushed {
			o.forgotten[name] = facts.NotPushed
		}
	}
	return o, nil
}

// asked is the record of the order that a later run needs.
func (o order) asked() store.Asked {
	request, places := o.job.Request, crc32.NewIEEE()
	fmt.Fprintf(places, "%q %d %q %q %q", o.settings.Address, o.settings.Port, request.FactsDir, request.Files, request.Certificates)
	asked := store.Asked{Sudo: o.job.Sudo != nil, With: store.JoinNames(onRequest(request.Groups)), PlacesChecksum: places.Sum32()}
	if request.Pushed != nil {
		files := crc32.NewIEEE()
		for _, file := range request.Pushed {
			fmt.Fprintf(files, "%q %t %d\n", file.Name, file.Executable, crc32.ChecksumIEEE(file.Content))
		}
		asked.PushedChecksum = max(1, files.Sum32())
	}
	return asked
}

// choose returns the hosts that are due. It refuses a run whose Only would take groups from stored snapshots.
func (p *planner) choose(hosts []destination) ([]destination, error) {
	if !p.RetryFailed && p.MaxAge <= 0 && len(p.Selection.Only) == 0 {
		return hosts, nil
	}
	var due []destination
	var affected, dropped []string
	for _, host := range hosts {
		stored := p.out.Found.Read(host.name)
		held := p.holdings(stored)
		o, err := p.order(host, held)
		if !p.isOverdue(stored) && (p.MaxAge <= 0 || err == nil && !o.addsTo(stored)) {
			continue
		}
		due, p.held[host.name] = append(due, host), held
		if len(p.Selection.Only) > 0 && stored.Err == nil && err == nil {
			if lost := p.dropped(o, stored.Snapshot); len(lost) > 0 {
				affected, dropped = append(affected, host.name), append(dropped, lost...)
			}
		}
	}
	if affected == nil {
		return due, nil
	}
	slices.Sort(dropped)
	return nil, hint.With(fmt.Errorf("--only would drop %s from the snapshots of %s", strings.Join(slices.Compact(dropped), ", "), inventory.Fold(affected)),
		"a new snapshot replaces the whole of the old one: give --out another directory")
}

// isOverdue reports whether a host is due whatever the run asks of it.
func (p *planner) isOverdue(stored *store.Host) bool {
	return !p.RetryFailed && p.MaxAge <= 0 || stored.Unknown() != "" || stored.Outdated != "" || p.RetryFailed && stored.Failure != ""
}

// addsTo reports whether the order would give what a sound snapshot lacks.
func (o order) addsTo(stored *store.Host) bool {
	snap, now, then := stored.Snapshot, o.asked(), stored.Asked
	return slices.ContainsFunc(o.job.Request.Groups, func(group string) bool { return !snap.Collected(group) }) ||
		snap.Stable() != o.stable || snap.Revision() < facts.Revision || now.Sudo && !then.Sudo ||
		now.PushedChecksum != 0 && now.PushedChecksum != then.PushedChecksum ||
		then.PlacesChecksum != 0 && now.PlacesChecksum != then.PlacesChecksum
}

// dropped lists the groups of a snapshot that the order lacks, and that Skip does not name.
func (p *planner) dropped(o order, snap *snapshot.Snapshot) []string {
	held, _ := Selection{Only: append(snap.Groups(), facts.TargetName), Skip: p.Selection.Skip}.Groups() // order has checked Skip.
	return slices.DeleteFunc(held, func(group string) bool { return slices.Contains(o.job.Request.Groups, group) || !snap.Collected(group) })
}

// withForgotten makes a gap of each forgotten fact, unless something else has its name.
func (o order) withForgotten(records []wire.Record) []wire.Record {
	if len(o.forgotten) == 0 {
		return records
	}
	at := slices.IndexFunc(records, func(record wire.Record) bool { return record.Group == facts.CustomName })
	if at < 0 {
		at, records = len(records), append(records, wire.Record{Group: facts.CustomName})
	}
	gaps := map[string]string{}
	for name, reason := range o.forgotten {
		if _, taken := records[at].Origins[facts.Path(name)]; !taken && !facts.Reserved(name, o.job.Request.Groups) {
			gaps[facts.Path(name)] = reason
		}
	}
	maps.Copy(gaps, records[at].Gaps)
	records[at].Gaps = gaps
	return records
}
