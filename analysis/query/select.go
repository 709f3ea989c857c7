// Package query answers questions about a fleet: which hosts match, how many have each value,
// what one host has, and which path was probably meant.
package query

import (
	"cmp"
	"context"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/snapshot/compare"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// Coverage says how far an answer can be relied on.
type Coverage struct {
	// Freshness is that of every host that was asked.
	Freshness []store.Freshness
	// Unknown has the hosts whose answer is unknown in whole or in part.
	Unknown Reasons
	// Unseen lists the paths in the question that no host has.
	Unseen []Unseen
}

// Reasons lists hosts by the reason why their answer is unknown.
type Reasons map[string][]string

// Add does nothing for an empty reason.
func (r Reasons) Add(host, reason string) {
	if reason != "" {
		r[reason] = append(r[reason], host)
	}
}

// Unseen is a path that no host has.
type Unseen struct {
	Path factpath.Path
	// Absent is whether some host was searched for it, and not all are unknown.
	Absent bool
	// Meant is a similar path that some host does have, or nil.
	Meant factpath.Path
}

// Because names the path that an answer is unknown for. It keeps an empty reason empty.
func Because(path factpath.Path, reason string) string {
	if reason == "" {
		return ""
	}
	return path.String() + ": " + reason
}

// Select calls visit, concurrently, for each sound host that where holds for, and returns
// the results in the fleet's order. visit reads the facts at paths, and says why its result
// is incomplete, if it is.
func Select[Result any](ctx context.Context, fleet *store.Fleet, where filter.Filter, paths []factpath.Path,
	visit func(*store.Host) (result Result, unknown string),
) ([]Result, Coverage, error) {
	type outcome struct {
		result  Result
		matches bool
		unknown string
	}
	watched := watch(where, paths)
	outcomes, freshness, err := store.Scan(ctx, fleet, func(host *store.Host) (o outcome) {
		if !watched.lookIn(host) {
			return o
		}
		// What is declared of a host can rule it out, whatever became of its snapshot.
		switch verdict := where.Eval(host); {
		case verdict.Truth == compare.No:
		case verdict.Truth == compare.Unknown, host.Unknown() != "":
			o.unknown = cmp.Or(host.Unknown(), verdict.Reason)
		default:
			o.matches = true
			o.result, o.unknown = visit(host)
		}
		o.unknown = strings.Clone(o.unknown)
		return o
	})
	var results []Result
	unseen, mistake := watched.unseen(fleet)
	coverage := Coverage{Freshness: freshness, Unknown: Reasons{}, Unseen: unseen}
	for i, o := range outcomes {
		if o.matches {
			results = append(results, o.result)
		}
		coverage.Unknown.Add(fleet.Names[i], o.unknown)
	}
	return results, coverage, cmp.Or(err, mistake)
}
