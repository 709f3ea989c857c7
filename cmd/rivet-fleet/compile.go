package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/internal/inert"
	"github.com/rivet-fleet/rivet-fleet/render/compile"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

type compileCommand struct {
	offline offlineFlags
	job     compile.Job
}

func newCompileCommand(con *console) *cobra.Command {
	var c compileCommand
	cmd := &cobra.Command{
		Use:   "compile SITE",
		Short: "Compile a directory of HCL into a catalog for each host",
		Long: `Evaluate the *.hcl files in SITE against one snapshot or a directory of them, and
write each host's catalog: its resources, its outputs, the facts that it used and a
digest. Facts are facts.*, and with --inventory its variables are vars.*.
host is the host's name, groups.web the names in a group, and hosts[NAME].facts
another host's facts, whichever hosts --limit chooses.

A host that does not compile gets no catalog, and loses the one that it had.
No file that compile did not write is ever replaced or removed.

The catalog is rivet-fleet's own format, not a Rivet bundle, and nothing is
applied to any host.`,
		Example: `  rivet-fleet compile site --facts snapshots --out catalogs
  rivet-fleet compile site --facts snapshots/web-01.json --out catalogs --render rendered
  rivet-fleet compile site --inventory inventory.yaml --out catalogs --check`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), con, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&c.offline.dir, "facts", defaultSnapshotDir, "a snapshot, or the directory of snapshots, at `PATH`")
	flags.StringVarP(&c.job.Out, "out", "o", "catalogs", "`DIR` for the catalogs")
	flags.StringVar(&c.job.Render, "render", "", "also write the file resources, as a tree for each host in `DIR`")
	flags.BoolVar(&c.job.Check, "check", false, "write nothing; show a diff and exit 1 if the output is out of date")
	// The other offline commands call it --dir.
	flags.StringVarP(&c.offline.dir, "dir", "d", defaultSnapshotDir, "")
	flags.Lookup("dir").Hidden = true
	c.offline.registerSelection(cmd)
	return cmd
}

func (c *compileCommand) run(ctx context.Context, con *console, site string) (err error) {
	c.job.Site, err = compile.Load(site)
	if invalid, ok := errors.AsType[*compile.InvalidSiteError](err); ok {
		for _, problem := range firstFew(invalid.Problems) {
			con.printProblem(problem, "")
		}
		return errFindings
	} else if err != nil {
		return err
	}
	if err := c.chooseHosts(ctx, con); err != nil {
		return err
	}
	report, err := c.job.Run(ctx)
	if err != nil {
		return err
	}
	return c.report(con, report)
}

func (c *compileCommand) chooseHosts(ctx context.Context, con *console) error {
	fleet, err := c.offline.open(ctx, con)
	if err != nil {
		return err
	}
	if fleet.Single {
		if fleet.Names = slices.DeleteFunc(fleet.Names, func(name string) bool { return !fleet.Has(name) }); len(fleet.Names) == 0 {
			return hint.With(fmt.Errorf("%s is the snapshot of no host that the inventory selects", c.offline.dir), "a snapshot is named HOST.json")
		}
	}
	c.job.Fleet, c.job.Facts, c.job.Inventory = fleet, c.offline.dir, c.offline.inventory
	c.job.Prune = c.offline.choosesAll(fleet)
	return nil
}

// choosesAll reports whether a host that the run does not visit has left the fleet.
func (f *offlineFlags) choosesAll(fleet *store.Fleet) bool {
	return !fleet.Single && f.limit == "" && !f.filtered()
}

func (c *compileCommand) report(con *console, report *compile.Report) error {
	for _, diff := range report.Diffs {
		for line := range strings.Lines(diff) {
			fmt.Fprintln(con.stdout, plainWithTabs(strings.TrimSuffix(line, "\n")))
		}
	}
	if first := report.Freshness[0]; c.job.Fleet.Single && first.Damaged() {
		return fmt.Errorf("%s: %w", first.File, first.Err)
	}
	con.printProblems(report.Problems, len(report.Freshness))
	con.reportFreshness(report.Freshness)
	incomplete := con.reportUnknown(report.Unknown)
	if !c.job.Check {
		con.warnHosts(report.Withdrawn, "old output removed")
	}
	con.say(c.summary(report))
	switch len(report.Errors) {
	case 0:
		return outcome(report.Failed > 0 || c.job.Check && len(report.Changed) > 0, incomplete)
	case 1:
		return report.Errors[0]
	default:
		return fmt.Errorf("%w (and the output of %s more failed)", report.Errors[0], hostCount(len(report.Errors)-1))
	}
}

func (c *compileCommand) summary(report *compile.Report) string {
	compiled := fmt.Sprintf("compiled %s of %s", humanize.Comma(int64(report.Compiled)), hostCount(len(report.Freshness)))
	switch {
	case !c.job.Check:
		return fmt.Sprintf("%s into %s: %d changed", compiled, c.job.Out, len(report.Changed))
	case len(report.Changed) > 0:
		return fmt.Sprintf("%s: out of date for %s", compiled, foldBriefly(report.Changed))
	default:
		return compiled + ": nothing would change"
	}
}

// plainWithTabs is inert.Plain for a line of a file, where a tab is layout.
func plainWithTabs(line string) string {
	parts := strings.Split(line, "\t")
	for i, part := range parts {
		parts[i] = inert.Plain(part)
	}
	return strings.Join(parts, "\t")
}
