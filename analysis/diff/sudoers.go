package diff

import (
	"maps"
	"slices"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// The positions of the lines of sudoers all move when one line comes or goes, so only their order is compared.
var (
	positionsPath = factpath.Of("sudoers").With(factpath.Step{Kind: factpath.Wildcard}, factpath.Step{Key: "positions"})
	positions     = sync.OnceValue(func() *facts.Node { return snapshot.Declaration(positionsPath) })
)

// sudoersOrder gives one change for the rules that have another order, and one for the defaults: of each, the last match wins.
func (w *walk) sudoersOrder(before, after snapshot.Fact) {
	for _, kind := range []string{"rule", "defaults"} {
		olds, news := w.linesInOrder(kind, before, after), w.linesInOrder(kind, after, before)
		for len(olds) > 1 && len(news) > 1 && olds[0] == news[0] {
			olds, news = olds[1:], news[1:]
		}
		for len(olds) > 1 && len(news) > 1 && olds[len(olds)-1] == news[len(news)-1] {
			olds, news = olds[:len(olds)-1], news[:len(news)-1]
		}
		w.changed(snapshot.Fact{Path: positionsPath, Declared: &facts.Node{Kind: facts.Any}}, listOfRaw(olds), listOfRaw(news))
	}
}

// linesInOrder lists, as JSON, the lines of one kind that the other side has too.
func (w *walk) linesInOrder(kind string, side, other snapshot.Fact) (lines []string) {
	digests, byPosition := map[string]string{}, map[uint64]string{}
	for step, line := range other.Value.Entries() {
		digests[step.Key] = line.Field("arguments_digest").Str
	}
	for step, line := range side.Value.Entries() {
		digest, shared := digests[step.Key]
		asked := w.asks(snapshot.Fact{Path: factpath.Of("sudoers", step.Key, "positions")})
		if shared && asked && line.Field("kind").Str == kind && line.Field("arguments_digest").Str == digest {
			for _, position := range line.Field("positions").Entries() {
				byPosition[position.Uint()] = snapshot.StringValue(step.Key).Raw
			}
		}
	}
	for _, position := range slices.Sorted(maps.Keys(byPosition)) {
		lines = append(lines, byPosition[position])
	}
	return slices.Compact(lines)
}
