package export

import (
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/analysis/sql"
	"github.com/rivet-fleet/rivet-fleet/internal/atomicfile"
	"github.com/rivet-fleet/rivet-fleet/internal/inert"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// csvFiles writes empty tables too, so that no file of an earlier export stays behind.
func csvFiles(ctx context.Context, fleet *store.Fleet, o Options) (Result, error) {
	tables := sql.Schema(o.Inventory, "")
	fileOf := func(table *sql.Table) string { return filepath.Join(o.Dir, table.Name+".csv") }
	for _, table := range tables {
		// Later releases add columns, so only the first titles tell a file of ours.
		first := titles(table)[:min(len(table.Columns), 4)]
		if err := o.prepare(regexp.MustCompile(`\A`+strings.Join(first, ",")+`[,\n]`).MatchString, fileOf(table)); err != nil {
			return Result{}, err
		}
	}
	var coverage query.Coverage
	// All files are written in one pass over the fleet, so each is opened within the one before.
	var write func(open []*csv.Writer) error
	write = func(open []*csv.Writer) (err error) {
		if len(open) == len(tables) {
			var line []string
			coverage, err = sql.Load(ctx, fleet, o.Where, tables, func(table int, row []sql.Value) error {
				line = line[:0]
				for _, value := range row {
					line = append(line, inert.Cell(value.Text))
				}
				return open[table].Write(line)
			})
			for _, writer := range open {
				writer.Flush()
				err = cmp.Or(err, writer.Error())
			}
			return err
		}
		table := tables[len(open)]
		return atomicfile.File{Path: fileOf(table), Perm: 0o644}.Stream(func(w io.Writer) error {
			writer := csv.NewWriter(w)
			return cmp.Or(writer.Write(titles(table)), write(append(open, writer)))
		})
	}
	err := write(nil)
	return tablesResult(o.Dir, coverage), err
}

func titles(table *sql.Table) []string {
	names := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		names[i] = inert.Cell(column.Name)
	}
	return names
}
