package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rivet-fleet/rivet-fleet/analysis/sql"
	"github.com/rivet-fleet/rivet-fleet/cmd/rivet-fleet/output"
	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/internal/jsonout"
)

type sqlCommand struct {
	offline offlineFlags
	schema  bool
	format  output.Format
}

func newSQLCommand(con *console) *cobra.Command {
	var c sqlCommand
	cmd := &cobra.Command{
		Use:   "sql QUERY",
		Short: "Answer a question about the fleet in SQL",
		Long: `Answer one SELECT, in SQLite's dialect.

The table hosts has a row for each host, and each fact under its path with _ for
the dots. Each map is a table with host, name and its fields: gpus, disks, mounts,
interfaces, packages. With --inventory, groups is a table, and the variable rack
is the column vars_rack of hosts. Versions and dates compare in their own order.

NULL is absent or unknown. Hosts on which something that the query reads is
unknown are named, and make the exit code 3.`,
		Example: `  rivet-fleet sql 'SELECT model, count(*) FROM gpus GROUP BY 1'
  rivet-fleet sql "SELECT host FROM hosts WHERE os_kernel_release < '6.10'"
  rivet-fleet sql --schema 'SELECT * FROM mounts'`,
		Args:              expectArgs(0, 1, "one query, in quotes"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case c.schema:
				return c.writeSchema(cmd.Context(), con, strings.Join(args, ""))
			case len(args) == 0:
				return hint.With(errors.New("sql takes one query, in quotes"), "rivet-fleet sql --schema lists the tables and their columns")
			default:
				return c.run(cmd.Context(), con, args[0])
			}
		},
	}
	cmd.Flags().BoolVar(&c.schema, "schema", false, "list every table and column, or with a query those that it reads")
	c.offline.register(cmd)
	addFormatFlag(cmd, &c.format)
	return cmd
}

func (c *sqlCommand) run(ctx context.Context, con *console, queryText string) error {
	fleet, err := c.offline.openUnfiltered(ctx, con)
	if err != nil {
		return err
	}
	return sql.Query(ctx, fleet, c.offline.Where, sql.Schema(c.offline.Hosts, queryText), queryText, func(result sql.Result) error {
		return c.write(con, result)
	})
}

func (c *sqlCommand) write(con *console, result sql.Result) error {
	rows := func(yield func(sqlRow, error) bool) {
		result.Rows(func(values []sql.Value, err error) bool { return yield(sqlRow{result.Titles, values}, err) })
	}
	columns := make([]output.Column[sqlRow], len(result.Titles))
	for i, title := range result.Titles {
		columns[i] = output.Column[sqlRow]{Title: title, Cell: func(row sqlRow) string {
			if row.values[i].IsNull() && c.format != output.CSV {
				return "NULL"
			}
			return row.values[i].Text
		}}
	}
	if err := output.Stream(con.stdout, c.format, columns, rows); err != nil {
		return err
	}
	if c.format == output.Markdown {
		writeMarkdownNotes(con.stdout, append(freshnessWarnings(result.Freshness), unknownLines(result.Unknown)...))
	}
	return con.reportCoverage(result.Coverage)
}

type sqlRow struct {
	titles []string
	values []sql.Value
}

// MarshalJSON keeps the order of the columns.
//
//nolint:unparam // json.Marshaler has the error.
func (r sqlRow) MarshalJSON() ([]byte, error) {
	object, before := make([]byte, 0, 64*len(r.titles)), byte('{')
	for i, title := range r.titles {
		object = r.values[i].AppendJSON(append(jsonout.AppendString(append(object, before), title), ':'))
		before = ','
	}
	return append(object, '}'), nil
}

type schemaRow struct {
	Table   string `json:"table"`
	Column  string `json:"column"`
	Type    string `json:"type"`
	Order   string `json:"order"`
	Meaning string `json:"meaning"`
}

func (c *sqlCommand) writeSchema(ctx context.Context, con *console, queryText string) error {
	err := c.offline.read(ctx, con)
	tables := sql.Schema(c.offline.Hosts, queryText)
	if err == nil && queryText != "" {
		tables, err = sql.Reads(ctx, tables, queryText)
	}
	if err != nil {
		return err
	}
	var rows []schemaRow
	for _, table := range tables {
		for _, column := range table.Columns {
			rows = append(rows, schemaRow{table.Name, column.Name, column.Type, string(column.Order), column.Doc})
		}
	}
	return output.Table(con.stdout, c.format, []output.Column[schemaRow]{
		{Title: "table", Cell: func(row schemaRow) string { return row.Table }},
		{Title: "column", Cell: func(row schemaRow) string { return row.Column }},
		{Title: "type", Cell: func(row schemaRow) string { return row.Type }},
		{Title: "order", Cell: func(row schemaRow) string { return row.Order }},
		{Title: "meaning", Cell: func(row schemaRow) string { return row.Meaning }},
	}, rows)
}
