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
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// This file decides what a run asks of each host, so that it loses nothing that the host's snapshot has.

// planner is a Run with the directory as the run found it.
type planner struct {
	Run
	visitor *Visitor
	found   *store.Fleet
	skipped store.Names
	// pushDirs reads each directory of rivet_push_facts once.
	pushDirs once.Map[string, []wire.PushedFile]
}

// order returns what to do on a host: the flags, with what its variables and its stored snapshot add.
func (p *planner) order(host destination, stored *store.Host) (order, error) {
	o, err := p.visitor.order(host)
	if err != nil {
		return o, err
	}
	request, selection := &o.job.Request, p.Selection
	selection.With = slices.Concat(selection.With, o.settings.With)
	groups, pushed, elsewhere := holdings(stored)
	if len(selection.Only) == 0 {
		selection.With = append(selection.With, groups...)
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
		for _, name := range elsewhere {
			o.forgotten[name] = facts.NotInFactsDir
		}
	}
	if request.Pushed == nil {
		for _, name := range pushed {
			o.forgotten[name] = facts.NotPushed
		}
	}
	return o, nil
}

// holdings returns the groups of a stored snapshot, its pushed facts, and its facts from a directory that a run named.
// The status stands in for a snapshot that is damaged.
func holdings(stored *store.Host) (groups, pushed, elsewhere []string) {
	if stored.Err == nil {
		return stored.Snapshot.Groups(), stored.Snapshot.Pushed(), stored.Snapshot.ReadOutside(wire.DefaultFactsDir)
	}
	return onRequest(stored.Asked.With.List()), stored.Asked.Pushed.List(), nil
}

func onRequest(groups []string) []string {
	return slices.DeleteFunc(slices.Clone(groups), func(name string) bool { return !slices.Contains(facts.OnRequest, name) })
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

// due reports whether the run visits a host.
func (p *planner) due(host destination) bool {
	if !p.RetryFailed && p.MaxAge <= 0 {
		return true
	}
	stored := p.found.Read(host.name)
	if stored.Unknown() != "" || stored.Outdated != "" || p.RetryFailed && stored.Failure != "" {
		return true
	}
	if p.MaxAge <= 0 {
		return false
	}
	o, err := p.order(host, stored)
	return err != nil || o.addsTo(stored)
}

// addsTo reports whether the order would give what a sound snapshot lacks.
func (o order) addsTo(stored *store.Host) bool {
	snap, now, then := stored.Snapshot, o.asked(), stored.Asked
	return slices.ContainsFunc(o.job.Request.Groups, func(group string) bool { return !snap.Collected(group) }) ||
		snap.Stable() != o.stable || snap.Revision() < facts.Revision || now.Sudo && !then.Sudo ||
		now.PushedChecksum != 0 && now.PushedChecksum != then.PushedChecksum ||
		then.PlacesChecksum != 0 && now.PlacesChecksum != then.PlacesChecksum
}

// checkOnly refuses a run whose Only would take groups from stored snapshots.
func (p *planner) checkOnly(hosts []destination) error {
	if len(p.Selection.Only) == 0 {
		return nil
	}
	var affected, dropped []string
	for _, host := range hosts {
		stored := p.found.Read(host.name)
		o, err := p.order(host, stored)
		if stored.Err != nil || err != nil {
			continue
		}
		held, _ := Selection{Only: append(stored.Snapshot.Groups(), facts.TargetName), Skip: p.Selection.Skip}.Groups() // order has checked Skip.
		held = slices.DeleteFunc(held, func(group string) bool {
			return slices.Contains(o.job.Request.Groups, group) || !stored.Snapshot.Collected(group)
		})
		if len(held) > 0 {
			affected, dropped = append(affected, host.name), append(dropped, held...)
		}
	}
	if affected == nil {
		return nil
	}
	slices.Sort(dropped)
	return hint.With(fmt.Errorf("--only would drop %s from the snapshots of %s", strings.Join(slices.Compact(dropped), ", "), inventory.Fold(affected)),
		"a new snapshot replaces the whole of the old one: give --out another directory")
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
