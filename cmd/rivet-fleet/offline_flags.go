package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

const (
	defaultSnapshotDir = "snapshots"
	collectHint        = "take snapshots with rivet-fleet collect INVENTORY, or name the directory that holds them"
	neverCollected     = "not counted, since no attempt to collect has succeeded"
)

// offlineFlags choose the hosts of every offline command. A command calls register, and then open.
type offlineFlags struct {
	query.Selection
	inventoryFlags
	dir, at                       string
	sources, with, fact, compound []string
	// inventory is the whole of --inventory, whatever --limit chooses.
	inventory *inventory.Inventory
}

// register adds --dir and the flags that choose hosts.
func (f *offlineFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.dir, "dir", "d", defaultSnapshotDir, "`DIR` that holds the snapshots")
	completeFlag(cmd, "dir", completeDirs)
	f.registerSelection(cmd)
}

func (f *offlineFlags) registerSelection(cmd *cobra.Command) {
	inSection(cmd, "Choosing hosts", func(flags *pflag.FlagSet) {
		flags.StringArrayVarP(&f.with, "with", "W", nil, "only hosts that pass all these `TESTS`, such as 'os.id=debian os.version>=12'")
		flags.StringArrayVarP(&f.fact, "with-fact", "F", nil, "only hosts that pass this one `TEST`, whose value may hold spaces")
		flags.StringArrayVarP(&f.compound, "select", "S", nil, "only hosts that pass this `EXPRESSION` of tests with and, or, not and parentheses")
		flags.StringArrayVarP(&f.sources, "inventory", "i", nil, "only the hosts of this `INVENTORY`, also those with no snapshot")
		f.inventoryFlags.register(cmd)
		flags.Var(ageFlag{&f.MaxAge}, "max-age", "take a host that was last seen longer ago than `AGE`, such as 90m or 7d, as unknown")
		flags.Var(whenFlag{&f.at}, "at", "take the snapshots from git, as they were `WHEN`: "+momentExamples)
	})
	for _, name := range []string{"with", "with-fact", "select"} {
		completeFlag(cmd, name, f.completePaths)
	}
}

// openEveryone returns the fleet and the inventory that hosts were chosen from.
// A host's health is held against all its peers, however few of them are asked about.
func (f *offlineFlags) openEveryone(ctx context.Context, chosen *store.Fleet) (*store.Fleet, []*inventory.Host, error) {
	everyone := f.Selection
	if f.inventory != nil {
		everyone.Hosts = f.inventory.Hosts
	}
	if f.limit == "" && !f.filtered() {
		return chosen, everyone.Hosts, nil
	}
	fleet, err := everyone.Open(ctx, f.dir)
	return fleet, everyone.Hosts, err
}

// open returns the chosen hosts of --dir.
func (f *offlineFlags) open(ctx context.Context, con *console) (*store.Fleet, error) {
	fleet, err := f.openUnfiltered(ctx, con)
	if err != nil {
		return nil, err
	}
	return fleet, f.narrow(ctx, con, fleet)
}

// openUnfiltered is open for a command that passes Where to query.Select, and so reads each file once.
func (f *offlineFlags) openUnfiltered(ctx context.Context, con *console) (*store.Fleet, error) {
	if err := f.read(ctx, con); err != nil {
		return nil, err
	}
	fleet, err := openFleet(ctx, con, f.Selection, f.dir)
	switch {
	case err != nil:
	case len(fleet.Names) == 0:
		err = hint.With(fmt.Errorf("%s holds no snapshots", f.dir), collectHint)
	case f.Hosts == nil && !f.WithFailed:
		con.warnHosts(fleet.NeverCollected(), neverCollected)
	}
	return fleet, err
}

// read fills the Selection from the filters, --at and the inventory.
func (f *offlineFlags) read(ctx context.Context, con *console) (err error) {
	if f.Where, err = filter.ParseAll(f.with, f.fact, f.compound); err == nil && f.at != "" {
		f.At, err = parseMoment(f.at, time.Now())
	}
	switch {
	case err != nil:
	case len(f.sources) > 0:
		if f.inventory, f.Hosts, err = f.load(ctx, con, f.sources); err == nil && len(f.Hosts) == 0 {
			err = errors.New("the inventory has no hosts to look at")
		}
	case f.limit != "":
		err = hint.With(errors.New("--limit needs an inventory"), "add --inventory FILE")
	}
	return err
}

func (f *offlineFlags) filtered() bool { return len(filter.Paths(f.Where)) > 0 }

// narrow applies the filters. That they leave nothing to judge is never a success.
func (f *offlineFlags) narrow(ctx context.Context, con *console, fleets ...*store.Fleet) error {
	if !f.filtered() {
		return nil
	}
	coverage, err := f.Narrow(ctx, fleets...)
	if err != nil {
		return err
	}
	incomplete := con.reportCoverage(coverage)
	if slices.ContainsFunc(fleets, func(fleet *store.Fleet) bool { return len(fleet.Names) > 0 }) {
		return nil
	}
	return cmp.Or(incomplete, hint.With(errors.New("no host passes the filter"), "rivet-fleet count PATH shows the values that hosts have"))
}

// openFleet opens the snapshots at path, and says which commit they come from if they come from git.
func openFleet(ctx context.Context, con *console, selection query.Selection, path string) (*store.Fleet, error) {
	go facts.Describe() // It takes a millisecond, and the first snapshot needs it.
	fleet, err := selection.Open(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, hint.With(fmt.Errorf("%s does not exist", path), collectHint)
	} else if err != nil {
		return nil, withGitHint(err)
	}
	if fleet.Commit != "" {
		con.say(fmt.Sprintf("reading %s from commit %s", path, fleet.Commit))
	}
	spaceOutCollections()
	return fleet, nil
}
