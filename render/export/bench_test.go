package export_test

import (
	"testing"
	"time"

	"github.com/rivet-fleet/rivet-fleet/fixtures/synthetic"
	"github.com/rivet-fleet/rivet-fleet/render/export"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

func BenchmarkTargets(b *testing.B) {
	dir, hosts := b.TempDir(), synthetic.Mixed(200)
	hosts.Start, hosts.All = time.Now().Add(-time.Hour), true
	if err := hosts.Write(dir); err != nil {
		b.Fatal(err)
	}
	fleet, err := store.OpenFleet(dir)
	if err != nil {
		b.Fatal(err)
	}
	everyone, _ := filter.ParseAll(nil, nil, nil)
	for _, target := range export.Targets {
		b.Run(target.Name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if result, err := target.Run(b.Context(), fleet, export.Options{Dir: b.TempDir(), Where: everyone, Separator: "."}); err != nil || result.Hosts != len(fleet.Names) {
					b.Fatalf("%d hosts, unknown: %v, error: %v", result.Hosts, result.Unknown, err)
				}
			}
		})
	}
}
