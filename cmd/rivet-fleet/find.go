package main

import (
	"bufio"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/cmd/rivet-fleet/output"
	"github.com/rivet-fleet/rivet-fleet/internal/inert"
	"github.com/rivet-fleet/rivet-fleet/internal/jsonout"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

type findCommand struct {
	offline offlineFlags
	columns []factpath.Path
	format  output.Format
}

func newFindCommand(con *console) *cobra.Command {
	var c findCommand
	cmd := &cobra.Command{
		Use:   "find [TESTS]...",
		Short: "List the hosts whose facts pass a filter",
		Long: `List the hosts whose facts pass a filter, one a line. Arguments are read as -W.

A test is PATH OPERATOR VALUE, with = != < <= > >= =~ or !~. A value between
slashes is a regular expression. Numbers compare as numbers, sizes take units,
and versions compare as versions, so 6.10 is above 6.2. A date takes now+30d, and
an address a network. A path may hold a glob or a selector, as in
gpus[?vendor=NVIDIA].driver; with --inventory, groups and vars.NAME are paths too.

A fact that is absent passes no test. One that was not collected, could not be
read, or is older than --max-age is unknown: the host is left out and counted
on stderr, and the exit code is 3.`,
		Example: `  rivet-fleet find -W 'os.id=debian os.kernel.release<6.1'
  rivet-fleet find -S 'gpus.*.model=/H100/ and not cloud.provider=aws'
  rivet-fleet find -W 'packages.openssl<3.0.11' --columns os.id,packages.openssl --format csv`,
		ValidArgsFunction: c.offline.completePaths,
		RunE: func(cmd *cobra.Command, args []string) error {
			c.offline.with = append(c.offline.with, args...)
			return c.run(cmd.Context(), con)
		},
	}
	addPathsFlag(cmd, &c.columns, "columns", "make a table with the facts at these `PATHS`", c.offline.completePaths)
	c.offline.register(cmd)
	addFormatFlag(cmd, &c.format)
	return cmd
}

func (c *findCommand) run(ctx context.Context, con *console) error {
	fleet, err := c.offline.openUnfiltered(ctx, con)
	if err != nil {
		return err
	}
	matches, coverage, err := query.Find(ctx, fleet, c.offline.Where, c.columns)
	if err == nil {
		err = c.print(con, matches)
	}
	if err != nil {
		return err
	}
	return con.reportCoverage(coverage)
}

func (c *findCommand) print(con *console, matches []query.Match) error {
	switch {
	case c.format == output.JSON:
		rows := make([]findRow, len(matches))
		for i := range matches {
			rows[i] = findRow{&matches[i], c.columns}
		}
		return output.Table(con.stdout, c.format, nil, rows)
	case c.format == output.Text && len(c.columns) == 0:
		buffered := bufio.NewWriter(con.stdout)
		for _, match := range matches {
			fmt.Fprintln(buffered, inert.Plain(match.Name))
		}
		return buffered.Flush()
	}
	columns := []output.Column[query.Match]{{Title: "host", Cell: func(m query.Match) string { return m.Name }}}
	for i, path := range c.columns {
		columns = append(columns, output.Column[query.Match]{Title: path.String(), Cell: func(m query.Match) string { return cellText(m.Cells[i].Value(), m.Cells[i].Unknown) }})
	}
	note := func(m query.Match) string { return freshnessNote(m.Freshness) }
	if c.format == output.CSV {
		columns = append(columns, freshnessColumns(func(m query.Match) freshness { return freshnessOf(m.Freshness) })...)
	} else if slices.ContainsFunc(matches, func(m query.Match) bool { return note(m) != "" }) {
		columns = append(columns, output.Column[query.Match]{Title: "note", Cell: note})
	}
	return output.Table(con.stdout, c.format, columns, matches)
}

func cellText(value snapshot.Value, unknown string) string {
	switch {
	case unknown == "":
		return value.Display()
	case value.Exists():
		return value.Display() + " (and unknown)"
	default:
		return "(unknown)"
	}
}

// findRow makes its values only as it is written, since all together may be large.
type findRow struct {
	match   *query.Match
	columns []factpath.Path
}

func (r findRow) MarshalJSON() ([]byte, error) {
	row := struct {
		Host string `json:"host"`
		// Facts and Unknown are keyed by column. A fact that is absent is in neither.
		Facts   map[string]snapshot.Value `json:"facts,omitzero"`
		Unknown map[string]string         `json:"unknown,omitempty"`
		freshness
	}{Host: r.match.Name, freshness: freshnessOf(r.match.Freshness)}
	if len(r.columns) > 0 {
		row.Facts, row.Unknown = map[string]snapshot.Value{}, map[string]string{}
	}
	for i, cell := range r.match.Cells {
		if value := cell.Value(); value.Exists() {
			row.Facts[r.columns[i].String()] = value
		}
		if cell.Unknown != "" {
			row.Unknown[r.columns[i].String()] = cell.Unknown
		}
	}
	return jsonout.Compact(row)
}
