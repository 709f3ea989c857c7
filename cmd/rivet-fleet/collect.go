package main

import (
	"context"
	"errors"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rivet-fleet/rivet-fleet/fanout"
	"github.com/rivet-fleet/rivet-fleet/internal/hint"
)

const largeFleet = 2000

type collectOptions struct {
	fleetFlags
	facts  factFlags
	run    fanout.Run
	commit commitFlags
}

func newCollectCommand(con *console) *cobra.Command {
	var opts collectOptions
	cmd := &cobra.Command{
		Use:   "collect INVENTORY...",
		Short: "Write one JSON snapshot for each host of an inventory",
		Long: `Collect logs in to each host over SSH, runs a small probe there, and writes the host's
snapshot to <out>/<host>.json. A host that fails keeps its last good snapshot.

INVENTORY is an Ansible inventory (a YAML or INI file, a directory or a script), a file with
one host a line, hosts with commas between them, or - for standard input.`,
		Example: `  rivet-fleet collect inventory.yaml
  rivet-fleet collect web-1,deploy@db-1:2222 --accept-new-host-keys
  rivet-fleet collect inventory.yaml --limit gpu --sudo --with packages
  rivet-fleet collect inventory.yaml --stable --prune --commit --max-failed 5%`,
		Args: needsInventory,
		RunE: func(cmd *cobra.Command, args []string) error { return runCollect(cmd.Context(), con, &opts, args) },
	}
	opts.registerHosts(cmd)
	inSection(cmd, "Which hosts", func(flags *pflag.FlagSet) {
		flags.BoolVar(&opts.run.RetryFailed, "retry-failed", false, "only hosts whose last attempt failed, or that have no snapshot")
		flags.Var(ageFlag{&opts.run.MaxAge}, "max-age", "pass over hosts whose snapshot is younger than this `AGE`, such as 1h or 7d")
	})
	opts.facts.register(cmd)
	inSection(cmd, "Output", func(flags *pflag.FlagSet) {
		flags.StringVarP(&opts.run.Out, "out", "o", defaultSnapshotDir, "`DIR` for the snapshots")
		flags.BoolVar(&opts.run.Prune, "prune", false, "delete the snapshots of hosts that have left the inventory")
		flags.TextVar(&opts.run.MaxPruned, "max-pruned", fanout.DefaultMaxPruned, "let --prune delete up to `N` snapshots, or N%")
		opts.commit.register(flags)
	})
	completeFlag(cmd, "out", completeDirs)
	opts.registerOutput(cmd)
	opts.network.registerSSH(cmd)
	opts.network.registerProbe(cmd)
	opts.network.registerPace(cmd, true)
	return cmd
}

func runCollect(ctx context.Context, con *console, opts *collectOptions, sources []string) error {
	if err := checkOut(opts.run.Out); err != nil {
		return err
	}
	request, err := opts.facts.request()
	if err != nil {
		return err
	}
	inv, selected, err := opts.load(ctx, con, sources)
	if err != nil {
		return err
	}
	visitor, err := opts.network.open(ctx, con)
	if err != nil {
		return err
	}
	defer visitor.Dialer.Close()
	visitor.Job.Request = request

	if len(selected) > largeFleet {
		// Its peak memory is mostly the collector's headroom. A small run needs the time more.
		debug.SetGCPercent(60)
	}
	run := opts.run
	run.Inventory, run.Selected, run.Shard = inv.Hosts, selected, opts.shard
	run.EmptySources, run.Selection, run.Stable = inv.EmptySources, opts.facts.selection, opts.facts.stable
	progress := newProgress(con, &opts.fleetFlags)
	report, err := visitor.Collect(ctx, run, progress)
	if err != nil {
		return err
	}
	return opts.commit.after(ctx, con, run.Out, progress.conclude("Collected", " into "+run.Out, report, visitor.Dialer.Unverified()))
}

// checkOut refuses the names that nobody means as a new directory.
func checkOut(dir string) error {
	switch first, _, _ := strings.Cut(dir, "/"); {
	case dir == "":
		return errors.New("--out needs a directory")
	case dir == "-":
		return hint.With(errors.New("--out needs a directory"), "rivet-fleet facts --target HOST prints a snapshot")
	case first == "~":
		return hint.With(errors.New("--out starts with a ~ that no shell has expanded"), "write $HOME, or the whole path")
	}
	return nil
}
