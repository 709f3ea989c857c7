package query_test

import (
	"maps"
	"testing"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
)

// Find and Count borrow each snapshot, so whatever they kept of one would be overwritten by the next.
func TestAnswersOutliveTheSnapshotsThatTheyCameFrom(t *testing.T) {
	fleet := mixedFleet(t, 40)
	for _, path := range []factpath.Path{factpath.Of("networking", "hostname"), factpath.Of("dmi", "product", "uuid"), factpath.Of("uptime")} {
		matches, _, err := query.Find(t.Context(), fleet, filter.All(), []factpath.Path{path})
		if err != nil || len(matches) != 40 {
			t.Fatalf("%d matches, error %v", len(matches), err)
		}
		want, got := map[string]int{}, map[string]int{}
		for _, match := range matches {
			answer, value := fleet.Read(match.Name).Lookup(path), ""
			if answer.Present() {
				value = answer.Facts[0].Value.Compact()
			}
			if cell := match.Cells[0]; cell.Value().Raw != value || cell.Unknown != answer.Incomplete() {
				t.Errorf("%s of %s is %s (%s), want %s (%s)", path, match.Name, cell.Value(), cell.Unknown, value, answer.Incomplete())
			}
			want[value]++
		}
		tallies, _, err := query.Count(t.Context(), fleet, filter.All(), path, false)
		for _, tally := range tallies {
			got[tally.Value.Raw] += tally.Count
		}
		if err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: counted %v, want %v; error %v", path, got, want, err)
		}
	}
}
