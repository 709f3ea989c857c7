package export

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/analysis/sql"
	"github.com/rivet-fleet/rivet-fleet/internal/atomicfile"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// ourDatabase finds the application ID in SQLite's header.
func ourDatabase(start string) bool {
	const offset = 68
	return strings.HasPrefix(start, "SQLite format 3\x00") && strings.HasPrefix(start[min(offset, len(start)):], sql.ApplicationID)
}

func sqlite(ctx context.Context, fleet *store.Fleet, o Options) (Result, error) {
	path := filepath.Join(o.Dir, "fleet.db")
	if err := o.prepare(ourDatabase, path); err != nil {
		return Result{}, err
	}
	// SQLite needs a file that it can seek in.
	draft, err := os.CreateTemp(o.Dir, ".rivet-fleet-")
	if err != nil {
		return Result{}, err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	coverage, err := sql.WriteFile(ctx, fleet, o.Where, sql.Schema(o.Inventory, ""), draft.Name())
	if err != nil {
		return Result{}, err
	}
	return tablesResult(path, coverage), atomicfile.File{Path: path, Perm: 0o644}.Stream(func(w io.Writer) error {
		_, err := io.Copy(w, draft)
		return err
	})
}

// tablesResult counts the hosts whose facts are in the tables.
func tablesResult(path string, coverage query.Coverage) Result {
	result := Result{Path: path, Coverage: coverage}
	for _, host := range coverage.Freshness {
		if host.Unknown() == "" {
			result.Hosts++
		}
	}
	return result
}
