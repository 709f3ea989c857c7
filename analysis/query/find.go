package query

import (
	"context"
	"strings"
	"unique"

	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// Match is a host that a filter holds for.
type Match struct {
	store.Freshness
	// Cells has one answer for each column.
	Cells []Cell
}

// Cell is a host's answer for one path.
type Cell struct {
	// pieces is the value, cut at its commas. It can be all of a host's packages, and other hosts have most of the same.
	pieces  []unique.Handle[string]
	Unknown string
}

// Value is a list if the path has a wildcard, and no value if nothing was found.
func (c Cell) Value() snapshot.Value {
	var text strings.Builder
	for _, piece := range c.pieces {
		text.WriteString(piece.Value())
	}
	return snapshot.ParseValue(text.String())
}

// Find returns the hosts that where holds for, in the fleet's order.
func Find(ctx context.Context, fleet *store.Fleet, where filter.Filter, columns []factpath.Path) ([]Match, Coverage, error) {
	return Select(ctx, fleet.Borrowed(), where, columns, func(host *store.Host) (Match, string) {
		match, unknown := Match{Freshness: host.Freshness, Cells: make([]Cell, len(columns))}, ""
		for i, path := range columns {
			match.Cells[i] = cellOf(path, host.Lookup(path))
			if unknown == "" {
				unknown = Because(path, match.Cells[i].Unknown)
			}
		}
		return match, unknown
	})
}

func cellOf(path factpath.Path, answer snapshot.Answer) Cell {
	values := make([]string, len(answer.Facts))
	for i, fact := range answer.Facts {
		values[i] = fact.Value.Compact()
	}
	text := strings.Join(values, ",")
	if answer.Present() && path.HasWildcard() {
		text = "[" + text + "]"
	}
	cell := Cell{make([]unique.Handle[string], 0, 1+strings.Count(text, ",")), strings.Clone(answer.Incomplete())}
	for piece := range strings.SplitAfterSeq(text, ",") {
		cell.pieces = append(cell.pieces, unique.Make(piece))
	}
	return cell
}
