package query_test

import (
	"testing"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/fixtures/synthetic"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

func mixedFleet(t testing.TB, hosts int) *store.Fleet {
	t.Helper()
	dir := t.TempDir()
	if err := synthetic.Mixed(hosts).Write(dir); err != nil {
		t.Fatal(err)
	}
	fleet, err := store.OpenFleet(dir)
	if err != nil {
		t.Fatal(err)
	}
	return fleet
}

func BenchmarkFind(b *testing.B) {
	fleet := mixedFleet(b, 500)
	for _, text := range []string{"os.kernel.release>=6.1", "mounts.*.filesystem=xfs", "gpus[?vendor=NVIDIA].driver=nvidia"} {
		b.Run(text, func(b *testing.B) {
			where, _ := filter.ParseWith(text)
			for b.Loop() {
				if matches, _, err := query.Find(b.Context(), fleet, where, nil); err != nil || len(matches) == 0 {
					b.Fatalf("%d matches, error %v", len(matches), err)
				}
			}
		})
	}
}

func BenchmarkCount(b *testing.B) {
	fleet := mixedFleet(b, 500)
	for _, text := range []string{"os.kernel.release", "mounts.*.filesystem"} {
		b.Run(text, func(b *testing.B) {
			path, _ := factpath.Parse(text)
			for b.Loop() {
				if tallies, _, err := query.Count(b.Context(), fleet, filter.All(), path, false); err != nil || len(tallies) < 2 {
					b.Fatalf("%d tallies, error %v", len(tallies), err)
				}
			}
		})
	}
}
