package compile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rivet-fleet/rivet-fleet/internal/atomicfile"
	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/inventory/vault"
	"github.com/rivet-fleet/rivet-fleet/render/manifest"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// maxDiffBytes bounds the diffs that one check keeps; past it a file is named and not shown.
const maxDiffBytes = 16 << 20

// orphaned is the reason for output that no run will update or remove.
const orphaned = "it has output but no snapshot, and no fleet is known to own that output: delete it, or compile its fleet"

// Job compiles a site for a fleet.
type Job struct {
	Site  *Site
	Fleet *store.Fleet
	// Facts is the path that Fleet was opened from.
	Facts string
	// Inventory is nil, or has every host that the site can see, whichever of them Fleet names.
	Inventory *inventory.Inventory
	// Out takes the catalogs, and Render, if set, a tree of files for each host.
	Out, Render string
	// Check changes nothing, and says what would change.
	Check bool
	// Prune also removes the output that was compiled from this directory of snapshots for hosts that have left it.
	Prune bool
}

type run struct {
	Job
	out, render *directory
	written     *manifest.Manifest
	// snapshots leads from render to the fleet's directory.
	snapshots string
	visible   *Fleet
	diffBytes atomic.Int64
	// problems keeps one copy of each problem, however many hosts have it.
	problems sync.Map
}

// outcome is one host's part of a Report.
type outcome struct {
	name, unknown             string
	problems                  []*Problem
	compiled, failed, changed bool
	diff                      string
	err                       error
}

// Run compiles every host. One that fails loses the output that it had, so that nothing old looks current.
func (j Job) Run(ctx context.Context) (*Report, error) {
	r := &run{Job: j}
	err := r.open()
	defer r.out.close()
	defer r.render.close()
	if err != nil {
		return nil, err
	}
	outcomes, freshness, err := store.Scan(ctx, j.Fleet, r.host)
	if err == nil && j.Prune {
		outcomes = append(outcomes, r.prune()...)
	}
	if !j.Check {
		err = cmp.Or(err, r.written.Save())
	}
	if err != nil {
		return nil, err
	}
	return newReport(outcomes, freshness), nil
}

func (r *run) open() (err error) {
	input := r.Facts
	if r.Fleet.Single {
		input = filepath.Dir(input)
	}
	if store.SameFile(input, r.Out) {
		return fmt.Errorf("%s holds the snapshots, and a catalog takes its snapshot's name: choose another directory for --out", r.Out)
	}
	if r.visible, err = r.openVisible(); err != nil {
		return err
	}
	if r.out, err = openDirectory(r.Out, !r.Check); err == nil && r.Render != "" {
		r.render, err = openDirectory(r.Render, !r.Check)
		r.snapshots = manifest.Relative(r.Render, input)
	}
	r.written = manifest.New(r.Out, "catalogs", input)
	return err
}

// openVisible lists the snapshots again, since Fleet may have been narrowed.
func (r *run) openVisible() (*Fleet, error) {
	if len(r.Site.shared) == 0 {
		return &Fleet{inventory: r.Inventory}, nil
	}
	if _, named := store.HostName(filepath.Base(r.Facts)); r.Fleet.Single && !named {
		return nil, fmt.Errorf("the site reads hosts or groups, and %s is no HOST.json among other snapshots: give --facts their directory", r.Facts)
	}
	all, err := r.Fleet.Whole()
	if err != nil {
		return nil, err
	}
	return NewFleet(all, r.Inventory), nil
}

func (r *run) host(host *store.Host) outcome {
	result := outcome{name: host.Name, unknown: host.Unknown()}
	var catalog *Catalog
	if result.unknown == "" {
		var problems []Problem
		catalog, problems = r.Site.Compile(host.Name, host.Snapshot, r.visible)
		result.unknown = r.sealed(host.Name)
		for _, problem := range problems {
			if reason := r.sealed(problem.Unread); reason != "" {
				result.unknown = reason
			}
		}
		if result.unknown != "" && catalog == nil {
			return result // A forgotten password says nothing against the output that the host has.
		}
		result.compiled, result.failed = catalog != nil, catalog == nil
		for _, problem := range problems {
			shared, _ := r.problems.LoadOrStore(problem, &problem)
			result.problems = append(result.problems, shared.(*Problem))
		}
	}
	file := store.FileName(host.Name)
	if _, usual := store.HostName(filepath.Base(host.File)); usual {
		file = filepath.Base(host.File)
	}
	result.err = r.settle(&result, file, catalog, true, r.render != nil)
	return result
}

// sealed says why a vault file of the host's variables could not be opened, or returns "".
func (r *run) sealed(host string) string {
	if declared := r.visible.declared(host); declared != nil && declared.Sealed() != nil {
		return declared.Sealed().Error() + "; " + vault.PasswordHint
	}
	return ""
}

// settle brings one host's output into line with its catalog, which may be nil. If a foreign file is in the way, it changes nothing.
func (r *run) settle(result *outcome, file string, catalog *Catalog, inOut, inRender bool) (err error) {
	var changes, tree []change
	if inOut {
		changes, err = catalogChanges(r.out, result.name, file, catalog)
	}
	if inRender && err == nil {
		tree, err = treeChanges(r.render, strings.TrimSuffix(file, ".json"), r.snapshots, cmp.Or(catalog, &Catalog{}))
	}
	if changes = append(changes, tree...); err != nil {
		return err
	}
	if r.Check {
		for _, c := range slices.DeleteFunc(changes, func(c change) bool { return c.bookkeeping }) {
			result.changed, result.diff = true, result.diff+r.diff(c)
		}
		return nil
	}
	if at := slices.IndexFunc(changes, func(c change) bool { return c.foreign }); at >= 0 {
		return &atomicfile.ForeignFileError{Path: changes[at].path(), Command: "compile"}
	}
	for _, c := range changes {
		if err := c.apply(); err != nil {
			return err
		}
		result.changed = result.changed || path.Dir(c.name) != recordsDir
	}
	if inOut {
		r.written.Set(file, catalog != nil)
	}
	return nil
}

func (r *run) diff(c change) string {
	switch {
	case c.remove:
		return c.summary("should be removed")
	case c.foreign:
		return c.summary("not written by compile")
	case c.old.regular && c.old.content == c.content:
		return c.summary(fmt.Sprintf("the mode is %04o, and should be %04o", c.old.mode, c.mode))
	case c.secret:
		return c.summary("not shown: a secret variable may be in this host's output, old or new")
	case r.diffBytes.Load() > maxDiffBytes:
		return c.summary("not shown: the diff is too long")
	}
	diff := c.diff()
	r.diffBytes.Add(int64(len(diff)))
	return diff
}

// prune goes by the manifest for catalogs and by the records for trees, since either directory may be shared with other fleets.
// Output whose owner is unknown may be out of date or another fleet's, so it is reported and kept.
func (r *run) prune() (outcomes []outcome) {
	catalogs := r.written.Owners()
	files := slices.AppendSeq(r.out.list("."), maps.Keys(catalogs))
	for _, tree := range r.render.list(recordsDir) {
		files = append(files, tree+".json")
	}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		name, ok := store.HostName(file)
		if _, visited := slices.BinarySearch(r.Fleet.Names, name); !ok || visited || r.Fleet.Has(name) {
			continue
		}
		result := outcome{name: name}
		treeOwner, hasFiles := r.treeOwner(strings.TrimSuffix(file, ".json"))
		if treeOwner == manifest.Unknown && hasFiles || catalogs[file] == manifest.Unknown && r.hasCatalog(name, file) {
			result.unknown = orphaned
		}
		result.err = r.settle(&result, file, nil, catalogs[file] == manifest.ThisFleet, treeOwner == manifest.ThisFleet)
		outcomes = append(outcomes, result)
	}
	return outcomes
}

func (r *run) hasCatalog(host, file string) bool {
	found, _ := r.out.read(file)
	return isCatalogOf(host, found.content)
}

// treeOwner also reports whether any of the files in the tree's record is still there.
func (r *run) treeOwner(tree string) (owner manifest.Owner, hasFiles bool) {
	if r.render == nil {
		return manifest.Unknown, false
	}
	found, _ := r.render.read(path.Join(recordsDir, tree))
	recorded := parseRecord(found.content)
	return manifest.OwnerOf(r.Render, recorded.snapshots, r.snapshots), slices.ContainsFunc(recorded.files, func(name string) bool {
		file, _ := r.render.read(path.Join(tree, name))
		return file.regular
	})
}
