package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rivet-fleet/rivet-fleet/analysis/outliers"
	"github.com/rivet-fleet/rivet-fleet/analysis/peers"
	"github.com/rivet-fleet/rivet-fleet/cmd/rivet-fleet/output"
	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

type outliersCommand struct {
	offline offlineFlags
	peerFlags
	ignore []factpath.Path
	format output.Format
}

func newOutliersCommand(con *console) *cobra.Command {
	var c outliersCommand
	cmd := &cobra.Command{
		Use:   "outliers",
		Short: "Show hosts that differ from their peers, with no rules to write",
		Long: `Show hosts that differ from two thirds or more of their peers: a missing GPU,
disk or memory module, a GPU with no driver, a narrow PCIe link, another kernel
or driver. Peers with no such majority are shown as a split. Identities and
volatile values are never compared, so a healthy fleet prints nothing.

Peers are hosts of one hardware model, unless --by or --by-group says otherwise.
With --inventory, hosts that share a value of the variable rivet_peers are peers.

The exit code is 0 if every host was compared and none differs, 1 with findings,
and 3 if a host is unknown or out of date. A host with no peer turns 0 into 3.`,
		Example: `  rivet-fleet outliers
  rivet-fleet outliers --by role,dmi.product.name
  rivet-fleet outliers --inventory inventory.yaml --by-group --format json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context(), con) },
	}
	c.registerPeers(cmd, c.offline.completePaths)
	addPathsFlag(cmd, &c.ignore, "ignore", "leave out the facts at these `PATHS`", c.offline.completePaths)
	c.offline.register(cmd)
	addFormatFlag(cmd, &c.format)
	return cmd
}

func (c *outliersCommand) run(ctx context.Context, con *console) error {
	if slices.ContainsFunc(c.ignore, factpath.Path.HasSelector) {
		return hint.With(errors.New("--ignore cannot choose entries by a test, since devices are compared together"), "write * in its place")
	}
	c.offline.WithFailed = true
	fleet, err := c.offline.open(ctx, con)
	if err != nil {
		return err
	}
	finder := outliers.Finder{Ignore: c.ignore}
	if finder.Peers, err = c.rule(c.offline.Hosts); err != nil {
		return err
	}
	_, freshness, err := store.Scan(ctx, fleet, func(host *store.Host) struct{} {
		finder.Add(host)
		return struct{}{}
	})
	if err != nil {
		return err
	}
	result := finder.Result()
	if len(result.Ungrouped) == len(freshness) {
		return c.noHostPlaced()
	}
	if err := output.Table(con.stdout, c.format, c.columns(), result.Findings); err != nil {
		return err
	}
	con.reportFreshness(freshness)
	for _, warning := range outOfReachWarning(result.OutOfReach) {
		con.warn(warning)
	}
	incomplete, found := con.reportUnknown(result.Unknown), len(result.Findings) > 0
	if result.Compared == 0 && !incomplete {
		con.labelled(yellow, "unknown:", "nothing was compared: no two hosts are peers")
	}
	con.warnHosts(result.Ungrouped, "not compared, for lack of a fact that --by names")
	con.warnHosts(result.Alone, "not compared, for lack of a peer")
	con.warnHosts(result.OwnSize, "not compared in hardware and sysctl, for lack of a peer with the same CPUs and memory")
	passedOver := !found && (result.Compared == 0 && !incomplete || len(result.Ungrouped)+len(result.Alone) > 0)
	if passedOver {
		con.hint("name peers with --by, --by-group or " + peers.Variable + ", or leave a host out with -W 'host!=NAME'")
	}
	return outcome(found, incomplete || passedOver)
}

func (c *outliersCommand) columns() []output.Column[outliers.Finding] {
	return []output.Column[outliers.Finding]{
		{Title: "hosts", Cell: func(f outliers.Finding) string { return inventory.Fold(f.Hosts) }},
		{Title: "fact", Cell: outliers.Finding.What},
		{Title: "found", Cell: func(f outliers.Finding) string { return f.Found }},
		{Title: "peers have", Cell: outliers.Finding.Contrast},
		{Title: "peers", Cell: func(f outliers.Finding) string { return f.Peers }},
		{Title: "detail", Cell: func(f outliers.Finding) string { return f.Detail }},
	}
}
