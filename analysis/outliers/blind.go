package outliers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// blindSpots is what a snapshot cannot tell: a trait that it lacks there is unknown, not absent.
// It stands in for the snapshot, which is gone by the time that the peers' traits are known.
type blindSpots struct {
	// gaps have whole sentences for reasons.
	gaps []snapshot.Gap
	// failed has the readings that failed, in the groups that peers are compared in.
	failed []snapshot.Gap
	// skipped lists the groups that were not collected.
	skipped  []string
	revision int
}

var allGroups = slices.Concat(facts.BuiltIn, facts.OnRequest, []string{facts.CustomName})

// blindSpotsOf returns one copy for all hosts that have the same.
func (f *Finder) blindSpotsOf(snap *snapshot.Snapshot) *blindSpots {
	blind := blindSpots{revision: snap.Revision()}
	for _, gap := range snap.Gaps() {
		if gap.Reason != facts.TransientLeftOut && !snapshot.Declaration(gap.Path).IsIdentity() {
			blind.gaps = append(blind.gaps, snapshot.Gap{Path: gap.Path.Clone(), Reason: notRead(gap)})
		}
		switch {
		case !isCompared(gap.Path[:1]) || f.ignores(gap.Path) || snap.InTransient(gap):
		case snap.Failed(gap):
			blind.failed = append(blind.failed, snapshot.Gap{Path: gap.Path.Clone(), Reason: strings.Clone(gap.Reason)})
		case isCompared(gap.Path):
			f.outOfReach.Add(snap, gap)
		}
	}
	blind.failed = snapshot.MergeGaps(blind.failed)
	for _, group := range allGroups {
		if !snap.Collected(group) || group != facts.CustomName && !snap.IsGroup(group) {
			blind.skipped = append(blind.skipped, group)
		}
	}
	first, _ := f.blindSpots.LoadOrStore(fmt.Sprint(blind), &blind)
	return first.(*blindSpots)
}

func notRead(gap snapshot.Gap) string { return fmt.Sprintf("%s not read: %s", gap.Path, gap.Reason) }

// isCompared reports whether peers are compared in something at path. A custom fact may be.
func isCompared(path factpath.Path) bool {
	node := snapshot.Declaration(path)
	return node == nil || node.Within != 0 || node.Kind == facts.Any || node.Entry != nil && node.Entry.Kind == facts.Any
}

// hides says why the facts at path may exist unseen, or returns "".
func (b *blindSpots) hides(path factpath.Path) string {
	group := path[0].Key
	if facts.Describe().Child(group) == nil {
		group = facts.CustomName
	}
	if node := snapshot.Declaration(path); node != nil && node.Since > b.revision {
		return "the snapshot is older than facts that its peers have: collect again"
	}
	if slices.Contains(b.skipped, group) {
		return group + " not collected"
	}
	for _, gap := range b.gaps {
		if gap.Path.Covers(path) {
			return gap.Reason
		}
	}
	return ""
}
