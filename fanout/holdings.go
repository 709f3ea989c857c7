package fanout

import (
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// holdings are what a stored snapshot has beyond the default: groups on request, pushed facts, and facts from a directory that a run named.
type holdings struct{ groups, pushed, elsewhere []string }

// holdings takes those of a damaged snapshot from its status. A fresh clone has none, so there they come from git and from what is left of the file.
func (p *planner) holdings(stored *store.Host) holdings {
	switch {
	case stored.Err == nil:
		return holdingsOf(stored.Snapshot)
	case !stored.Damaged() || stored.Asked != store.Asked{}:
		return holdings{groups: onRequest(stored.Asked.With.List()), pushed: stored.Asked.Pushed.List()}
	}
	var held holdings
	if committed, err := p.committed(); err == nil {
		if sound := committed.Read(stored.Name); sound.Err == nil {
			held = holdingsOf(sound.Snapshot)
		}
	}
	held.groups = append(held.groups, p.out.GroupsInDamaged(stored.Name)...)
	return held
}

// holdingsOf keeps none of the snapshot's text alive.
func holdingsOf(snap *snapshot.Snapshot) holdings {
	held := holdings{onRequest(snap.Groups()), snap.Pushed(), snap.ReadOutside(wire.DefaultFactsDir)}
	for _, names := range [][]string{held.pushed, held.elsewhere} {
		for i := range names {
			names[i] = strings.Clone(names[i])
		}
	}
	return held
}

func onRequest(groups []string) (chosen []string) {
	for _, name := range groups {
		if slices.Contains(facts.OnRequest, name) {
			chosen = append(chosen, name)
		}
	}
	return chosen
}
