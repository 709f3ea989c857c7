// Package history tells when facts changed, by comparing each version of a directory in git with the one before.
package history

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/rivet-fleet/rivet-fleet/analysis/diff"
	"github.com/rivet-fleet/rivet-fleet/internal/git"
	"github.com/rivet-fleet/rivet-fleet/snapshot/gitstore"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// Uncommitted is the Revision of a change that is on disk and not yet in git.
const Uncommitted = "uncommitted"

// Row is one change in one commit, with every host on which it happened.
type Row struct {
	Time     time.Time `json:"time"`
	Revision string    `json:"revision"`
	diff.Row
}

// Question says which changes are wanted.
type Question struct {
	diff.Options
	// Versions are compared in turn, oldest first.
	Versions []gitstore.Version
	// Hosts, unless it is nil, keeps to these. It is sorted.
	Hosts []string
	// Present, if it is set, is the directory on disk, which comes after the last version.
	Present *store.Fleet
}

// Result is the answer to a Question.
type Result struct {
	// Rows has the newest commit first.
	Rows []Row
	// Upgraded lists the hosts that were compared across releases. The facts that only one knows were not compared.
	Upgraded []string
}

// files has the snapshot of each host.
type files map[string]git.Entry

// Changes answers a question. A snapshot or a fact that some versions could not tell is compared across them.
func Changes(ctx context.Context, dir *gitstore.Directory, q Question) (*Result, error) {
	w := walk{dir: dir, options: q.Options, left: files{}, gaps: map[string][]gap{}}
	filesOf, err := q.reader(dir)
	if err != nil {
		return nil, err
	}
	var previous files
	for i, version := range q.Versions {
		current, err := filesOf(i)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			w.sound = maps.Clone(current)
		} else if err := w.commit(ctx, version, previous, current); err != nil {
			return nil, err
		}
		previous = current
	}
	if q.Present != nil {
		if err := w.uncommitted(ctx, q, previous); err != nil {
			return nil, err
		}
	}
	slices.Reverse(w.steps)
	return &Result{slices.Concat(w.steps...), slices.Compact(slices.Sorted(slices.Values(w.upgraded)))}, nil
}

// reader returns what reads the chosen hosts of the version at an index.
func (q Question) reader(dir *gitstore.Directory) (func(int) (files, error), error) {
	if slices.Equal(q.Hosts, []string{dir.Followed}) {
		entries, err := dir.SnapshotsOfFollowed(q.Versions)
		return func(i int) (files, error) {
			if entries[i].ID == "" {
				return files{}, nil
			}
			return files{q.Hosts[0]: entries[i]}, nil
		}, err
	}
	return func(i int) (files, error) {
		all, err := dir.Snapshots(q.Versions[i])
		maps.DeleteFunc(all, func(host string, _ git.Entry) bool { return !q.chooses(host) })
		return all, err
	}, nil
}

func (q Question) chooses(host string) bool {
	_, found := slices.BinarySearch(q.Hosts, host)
	return found || q.Hosts == nil
}
