package history_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rivet-fleet/rivet-fleet/analysis/history"
	"github.com/rivet-fleet/rivet-fleet/fixtures/need"
	"github.com/rivet-fleet/rivet-fleet/fixtures/synthetic"
	"github.com/rivet-fleet/rivet-fleet/snapshot/gitstore"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// The fleet is larger than what is read ahead, and the history longer than what is listed at first.
func TestALongHistoryOfManyHosts(t *testing.T) {
	need.Program(t, "git")
	const nights = 120
	repository, made := t.TempDir(), synthetic.Mixed(150)
	made.Start = time.Date(2020, 1, 1, 3, 0, 0, 0, time.UTC)
	path := filepath.Join(repository, "snapshots")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(made.WriteHistory(repository, nights))
	texts := func(moment gitstore.Moment) []string {
		fleet, err := gitstore.OpenFleet(t.Context(), path, moment)
		check(err)
		found, _, err := store.Scan(t.Context(), fleet, func(host *store.Host) string {
			if host.Err != nil {
				t.Error(host.Err)
				return ""
			}
			return host.Snapshot.Text()
		})
		check(err)
		return found
	}
	if head := texts(gitstore.Moment{Revision: "HEAD"}); len(head) != 150 || !slices.Equal(head, texts(gitstore.Moment{})) {
		t.Error("HEAD is not what is checked out")
	}
	if !slices.Equal(texts(gitstore.Moment{Revision: "HEAD~117"}), texts(gitstore.Moment{Time: made.Start.Add(50 * time.Hour)})) {
		t.Error("the third day is not the third commit")
	}

	dir, err := gitstore.Open(t.Context(), path)
	check(err)
	versions, _, err := dir.Span(t.Context(), gitstore.Moment{}, gitstore.Moment{})
	check(err)
	result, err := history.Changes(t.Context(), dir, history.Question{Versions: versions})
	check(err)
	if len(result.Rows) != nights-1 {
		t.Fatalf("%d rows", len(result.Rows))
	}
	for i, row := range result.Rows {
		night := nights - 1 - i
		if row.New.Str != fmt.Sprint("6.1.", night) || len(row.Hosts) != 3 || !row.Time.Equal(made.Start.AddDate(0, 0, night)) {
			t.Errorf("night %d: %+v", night, row)
		}
	}

	const host = "web-007"
	dir.Followed = host
	versions, _, err = dir.Span(t.Context(), gitstore.Moment{}, gitstore.Moment{})
	check(err)
	alone, err := history.Changes(t.Context(), dir, history.Question{Versions: versions, Hosts: []string{host}})
	check(err)
	want := slices.DeleteFunc(result.Rows, func(r history.Row) bool { return !slices.Contains(r.Hosts, host) })
	if len(want) < 2 || !slices.EqualFunc(alone.Rows, want, func(a, b history.Row) bool { return a.Revision == b.Revision && a.Old.Str == b.Old.Str }) {
		t.Errorf("alone, %s has %+v, and among all %+v", host, alone.Rows, want)
	}
}

func TestAPartialCloneLacksOnlyTheSnapshotsThatChanged(t *testing.T) {
	need.Program(t, "git")
	origin, clone := t.TempDir(), t.TempDir()
	if err := synthetic.Mixed(150).WriteHistory(origin, 2); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"-C", origin, "config", "uploadpack.allowFilter", "true"}, {"clone", "--filter=blob:none", "file://" + origin, clone}} {
		if said, err := exec.CommandContext(t.Context(), "git", args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, said)
		}
	}
	fleet, err := gitstore.OpenFleet(t.Context(), filepath.Join(clone, "snapshots"), gitstore.Moment{Revision: "HEAD~1"})
	if err != nil {
		t.Fatal(err)
	}
	damaged, _, err := store.Scan(t.Context(), fleet, (*store.Host).Damaged)
	for i, got := range damaged {
		if want := i%50 == 1; got != want {
			t.Errorf("%s is damaged: %v, want %v", fleet.Names[i], got, want)
		}
	}
	if err != nil || len(damaged) != 150 {
		t.Errorf("%d hosts, error %v", len(damaged), err)
	}
}
