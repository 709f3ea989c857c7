package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/render/export"
	"github.com/rivet-fleet/rivet-fleet/render/export/ansiblefacts"
)

type exportCommand struct {
	offline         offlineFlags
	options         export.Options
	to, ansibleCore string
}

func newExportCommand(con *console) *cobra.Command {
	var c exportCommand
	var names, lines []string
	for _, target := range export.Targets {
		names, lines = append(names, target.Name), append(lines, fmt.Sprintf("  %-14s %s", target.Name, target.Writes))
	}
	cmd := &cobra.Command{
		Use:   "export --to TARGET --out DIR",
		Short: "Write facts in the forms that other tools read",
		Long: `Write the snapshots into DIR, in a form that another tool reads.

` + strings.Join(lines, "\n") + `

Only files of an earlier export, and entries of Ansible's cache, are replaced. A host whose
snapshot is damaged, missing or older than --max-age has no facts to export, loses its earlier
file, and makes the exit code 3. A host that has left the fleet loses its file too.`,
		Example: `  rivet-fleet export --to mcollective --out facts
  rivet-fleet export --to ansible --out by-facts --group-by os.id,rack --only os
  rivet-fleet export --to ansible-cache --out fact-cache --ansible-core 2.16
  rivet-fleet export --to cyclonedx --out sboms
  ansible -i inventory.yaml -i by-facts os_id_debian -m ping`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if c.to == "" || c.options.Dir == "" {
				return hint.With(errors.New("export needs --to and --out"), "try rivet-fleet export --to ansible --out by-facts")
			}
			if c.options.ScrapePort == 0 {
				return errors.New("--scrape-port must be from 1 to 65535")
			}
			target := export.Targets[slices.Index(names, c.to)]
			for _, other := range export.Targets {
				for _, flag := range other.Flags {
					if cmd.Flags().Changed(flag) && !slices.Contains(target.Flags, flag) {
						return fmt.Errorf("--%s goes with --to %s", flag, other.Name)
					}
				}
			}
			return c.run(cmd.Context(), con, target)
		},
	}
	addChoiceFlag(cmd, &c.to, "to", "the tool to export for", names...)
	cmd.Flags().StringVarP(&c.options.Dir, "out", "o", "", "`DIR` to write into")
	completeFlag(cmd, "out", completeDirs)
	addPathsFlag(cmd, &c.options.Only, "only", "export only the facts at these `PATHS`", c.offline.completePaths)
	addPathsFlag(cmd, &c.options.GroupBy, "group-by", "make Ansible groups of the values at these `PATHS` (default "+strings.ReplaceAll(export.DefaultGroupBy, ",", ", ")+")", c.offline.completePaths)
	cmd.Flags().StringVar(&c.options.Separator, "separator", ".", "`TEXT` between the keys of a nested fact in MCollective's files")
	addChoiceFlag(cmd, &c.ansibleCore, "ansible-core", "the release that reads the fact cache, for the values that depend on it",
		"2.14", "2.15", "2.16", "2.17", "2.18", "2.19", "2.20")
	cmd.Flags().Uint16Var(&c.options.ScrapePort, "scrape-port", 9100, "`PORT` of each host in Prometheus's targets.json")
	c.offline.register(cmd)
	return cmd
}

func (c *exportCommand) run(ctx context.Context, con *console, target export.Target) error {
	c.offline.WithFailed = target.Name == "prometheus" // A host that has never answered needs its alert too.
	fleet, err := c.offline.openUnfiltered(ctx, con)
	if err != nil {
		return err
	}
	c.options.Where, c.options.Inventory = c.offline.Where, c.offline.Hosts
	if target.Name == "prometheus" && c.offline.inventory != nil {
		c.options.Inventory = c.offline.inventory.Hosts
	}
	c.options.Snapshots, c.options.Inventories, c.options.Prune = c.offline.dir, c.offline.sources, c.offline.choosesAll(fleet)
	if fleet.Single {
		c.options.Snapshots = filepath.Dir(c.offline.dir)
	}
	minor, _ := strconv.Atoi(strings.TrimPrefix(c.ansibleCore, "2."))
	c.options.AnsibleRelease = ansiblefacts.Release(minor)
	result, err := target.Run(ctx, fleet, c.options)
	if err != nil {
		return err
	}
	con.warnHosts(result.Removed, "old file removed")
	con.warnHosts(result.Orphans, "not in this fleet, and no fleet is known to own its file: delete the file, or export its fleet")
	con.say(fmt.Sprintf("exported %s to %s", hostCount(result.Hosts), result.Path))
	return con.reportCoverage(result.Coverage)
}
