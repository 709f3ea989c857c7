// Package export writes facts in the forms that other tools read. Each target is one file, and one row of Targets.
package export

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/internal/atomicfile"
	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/render/export/ansiblefacts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// Target is a tool to export for.
type Target struct {
	Name, Writes string
	// Flags are those that not every target takes.
	Flags []string
	Run   func(context.Context, *store.Fleet, Options) (Result, error)
}

// Targets is what can be exported.
var Targets = []Target{
	{"mcollective", "a flat <host>.yaml for each host, as MCollective and Choria read facts.yaml", []string{"only", "separator"}, mcollective},
	{"ansible", "inventory.yaml, with groups by --group-by and each host's facts in rivet_facts", []string{"only", "group-by"}, ansible},
	{"ansible-cache", "Ansible's jsonfile fact cache, with which a playbook skips gathering", []string{"ansible-core"}, ansibleCache},
	{"prometheus", "rivet_fleet.prom for node_exporter's textfile collector, and targets.json", []string{"scrape-port"}, prometheus},
	{"cyclonedx", "<host>.cdx.json, an SBOM of the host's packages for vulnerability scanners", nil, cyclonedx},
	{"sqlite", "fleet.db, an SQLite database with the tables of the sql command", nil, sqlite},
	{"csv", "<table>.csv for each table of the sql command", nil, csvFiles},
}

// Options say what to export, and where.
type Options struct {
	// Dir is made if it is missing.
	Dir string
	// Snapshots and Inventories are the paths that tell this fleet from others that share Dir.
	Snapshots   string
	Inventories []string
	// Prune is set if no host is left out by choice. The files of hosts that have left the fleet are then removed.
	Prune bool
	// Where chooses the hosts.
	Where filter.Filter
	// Inventory has the hosts of --inventory, if there is one. For prometheus those include the ones that --limit leaves out.
	Inventory []*inventory.Host
	// Only, if it is not empty, keeps to the facts at or below these paths.
	Only, GroupBy []factpath.Path
	// Separator stands between the keys of a nested fact.
	Separator string
	// AnsibleRelease reads the fact cache. If it is zero, any release may.
	AnsibleRelease ansiblefacts.Release
	// ScrapePort is that of each of Prometheus's targets.
	ScrapePort uint16
}

// Result says how many hosts were exported, and to what file or directory.
type Result struct {
	Hosts int
	Path  string
	query.Coverage
	// Removed lists the hosts that had a file, and have none now.
	Removed []string
	// Orphans lists the hosts outside the fleet that have a file which no fleet is known to own.
	Orphans []string
}

// facts returns the chosen facts of a host, as the roots of its tree.
func (o Options) facts(snap *snapshot.Snapshot) (roots []snapshot.Fact) {
	o.Only = filter.Expand(o.Only, snap)
	for _, root := range append(snap.Roots(), snap.Lookup(factpath.Of("collected_at_ms")).Facts...) {
		if len(o.Only) > 0 {
			root.Value = root.Pruned(func(f snapshot.Fact) bool { return slices.ContainsFunc(o.Only, f.LeadsTo) })
		}
		if root.Value.Exists() {
			roots = append(roots, root)
		}
	}
	return roots
}

// unknown says why a fact that was asked for by name is not among them.
func (o Options) unknown(snap *snapshot.Snapshot) (unknown string) {
	for _, path := range filter.Expand(o.Only, snap) {
		if answer := snap.Lookup(path); !answer.Present() {
			unknown = cmp.Or(unknown, query.Because(path, answer.Unknown))
		}
	}
	return unknown
}

// rootName keeps a custom fact that is called target apart from the target.
func rootName(root snapshot.Fact, separator string) string {
	if len(root.Path) > 1 {
		return root.Path[0].Key + separator + root.Key()
	}
	return root.Key()
}

// prepare makes the directory, unless the file exists and ours does not recognise its start: somebody else wrote that.
func (o Options) prepare(ours func(start string) bool, path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(o.Dir, 0o700)
	} else if err != nil {
		return err
	}
	foreign := &atomicfile.ForeignFileError{Path: path, Command: "rivet-fleet export"}
	if !info.Mode().IsRegular() {
		return foreign
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// A crash can leave a host's file empty.
	if start, err := io.ReadAll(io.LimitReader(file, 1024)); err != nil || len(start) > 0 && !ours(string(start)) {
		return foreign
	}
	return nil
}
