package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/cmd/rivet-fleet/output"
	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/internal/inert"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

type showCommand struct {
	offline offlineFlags
	format  output.Format
}

func newShowCommand(con *console) *cobra.Command {
	var c showCommand
	cmd := &cobra.Command{
		Use:   "show HOST [PATH]",
		Short: "Show one host's facts, with their origins, gaps and age",
		Long: `Show one host's facts as "path = value" lines, or only those at PATH.

Lines that start with # say when the host was last seen, which file or program
a custom fact came from, and what could not be read. The exit code is 3 if the
snapshot cannot be used, or if what PATH names is unknown.`,
		Example: `  rivet-fleet show web-1
  rivet-fleet show web-1 'mounts["/"]'
  rivet-fleet show gpu-1 'gpus.*.model' --format json`,
		Args: expectArgs(1, 2, "a host, and at most one fact path"),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return c.offline.completeHosts(cmd, args, typed)
			}
			return completePathsIn(c.offline.dir, args[:1], typed)
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var path factpath.Path
			if len(args) > 1 {
				if path, err = filter.ParsePath(args[1]); err != nil {
					return err
				}
			}
			return c.run(cmd.Context(), con, args[0], path)
		},
	}
	c.offline.register(cmd)
	addFormatFlag(cmd, &c.format)
	return cmd
}

func (c *showCommand) run(ctx context.Context, con *console, name string, path factpath.Path) error {
	fleet, err := c.open(ctx, con, name)
	if err != nil {
		return err
	}
	host := fleet.Read(name)
	var lines []query.Line
	if host.Unknown() == "" {
		lines = query.Show(host, path)
	}
	if err := query.Vet(fleet, host, path); err != nil {
		return err
	}
	if err := c.print(con, host, lines); err != nil {
		return err
	}
	con.reportFreshness([]store.Freshness{host.Freshness})
	answer, unknown := host.Lookup(path), query.Reasons{}
	unknown.Add(name, cmp.Or(host.Unknown(), query.Because(path, answer.Incomplete())))
	incomplete := con.reportUnknown(unknown)
	if answer.Absent() {
		con.warn(fmt.Sprintf("%s has no %s", name, path))
	}
	if !answer.Present() && host.Unknown() == "" {
		con.didYouMean(query.Suggest(fleet, path))
	}
	return outcome(false, incomplete)
}

// open returns a fleet of the one host.
func (c *showCommand) open(ctx context.Context, con *console, name string) (*store.Fleet, error) {
	c.offline.WithFailed = true
	fleet, err := c.offline.openUnfiltered(ctx, con)
	if err != nil {
		return nil, err
	}
	if slices.Contains(fleet.Names, name) {
		fleet.Names = []string{name}
		return fleet, c.offline.narrow(ctx, con, fleet)
	}
	if err = fmt.Errorf("%s holds no snapshot of %s", c.offline.dir, name); c.offline.Hosts != nil {
		err = fmt.Errorf("%s is not among the hosts chosen from the inventory", name)
	}
	return nil, hint.With(err, hostHint(name, fleet.Names))
}

type showRow struct {
	Host string `json:"host"`
	query.Line
	freshness
}

func (c *showCommand) print(con *console, host *store.Host, lines []query.Line) error {
	if c.format == output.Text {
		return printFactLines(con, host, lines)
	}
	rows := make([]showRow, len(lines))
	for i, line := range lines {
		rows[i] = showRow{host.Name, line, freshnessOf(host.Freshness)}
	}
	if c.format == output.Markdown && len(rows) > 0 {
		fmt.Fprintf(con.stdout, "Facts of %s\n\n", output.MarkdownText(heading(host)))
	}
	columns := []output.Column[showRow]{
		{Title: "path", Cell: func(r showRow) string { return r.Path.String() }},
		{Title: "value", Cell: func(r showRow) string { return cellText(r.Value, r.Reason) }},
		{Title: "note", Cell: func(r showRow) string { return cmp.Or(r.Reason, originText(r.Origin)) }},
	}
	if c.format == output.CSV {
		columns = append(columns, freshnessColumns(func(r showRow) freshness { return r.freshness })...)
	}
	return output.Table(con.stdout, c.format, columns, rows)
}

// printFactLines keeps remarks on lines of their own, where no value can pass for one.
func printFactLines(con *console, host *store.Host, lines []query.Line) error {
	if len(lines) == 0 {
		return nil
	}
	buffered := bufio.NewWriter(con.stdout)
	say := func(format string, args ...any) { fmt.Fprintln(buffered, inert.Plain(fmt.Sprintf(format, args...))) }
	say("# %s", heading(host))
	var origin facts.Origin
	for _, line := range lines {
		if line.Status == query.Unknown {
			say("# %s is unknown: %s", line.Path, line.Reason)
			continue
		}
		if line.Origin != origin {
			origin = line.Origin
			say("# %s", cmp.Or(originText(origin), "built in"))
		}
		say("%s = %s", line.Path, line.Value.Display())
	}
	return buffered.Flush()
}

func heading(host *store.Host) string {
	text := host.Name + ", collected at an unknown time"
	if !host.LastSeen.IsZero() {
		text = fmt.Sprintf("%s, last seen %s (%s)", host.Name, ago(host.Age), host.LastSeen.UTC().Format(time.RFC3339))
	}
	if host.Snapshot.Stable() {
		text += ", without volatile facts"
	}
	if host.Failure != "" {
		text += "; the last attempt failed: " + host.Failure
	}
	return text
}

func originText(origin facts.Origin) string {
	switch {
	case origin == facts.Origin{}:
		return ""
	case origin.Pushed:
		return fmt.Sprintf("from pushed %s %s", origin.Kind, origin.Path)
	default:
		return fmt.Sprintf("from %s %s", origin.Kind, origin.Path)
	}
}
