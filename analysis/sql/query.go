package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/regexp"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/internal/await"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

const mostValueBytes = 32 << 20

// Result is the answer to a query.
type Result struct {
	// Titles are all different.
	Titles []string
	// Rows runs the query, and yields each row in a slice that it reuses. An error comes last.
	Rows iter.Seq2[[]Value, error]
	// Coverage has the hosts on which something that the query reads is unknown.
	query.Coverage
}

// Query hands use the answer to one SELECT about those hosts of the fleet that where holds for. What is wrong with it is a *Mistake.
// It returns as soon as ctx ends, even before use does: SQLite stops only between two steps, and one step, such as a LIKE on a long text, can take hours.
func Query(ctx context.Context, fleet *store.Fleet, where filter.Filter, tables []*Table, queryText string, use func(Result) error) error {
	_, err := await.Call(ctx, func() (struct{}, error) { return struct{}{}, answer(ctx, fleet, where, tables, queryText, use) })
	return err
}

func answer(ctx context.Context, fleet *store.Fleet, where filter.Filter, tables []*Table, queryText string, use func(Result) error) (err error) {
	defer recoverFromNoMemory(&err)
	s, err := compile(ctx, tables, queryText, fleet.Now)
	if err != nil {
		return err
	}
	defer s.conn.Close()
	parts := s.parts()
	columns := byName(parts)
	if err := vetComparisons(queryText, columns); err != nil {
		return err
	}
	coverage, err := fill(ctx, s.conn, fleet, where, tables, parts, s.collations)
	if err != nil {
		return err
	}
	for i := 0; len(parts) > 1 && i < len(parts); i++ {
		if err := s.conn.Exec(fmt.Sprintf(`CREATE INDEX "%s by host" ON "%[1]s" (host)`, parts[i].Name)); err != nil {
			return err
		}
	}
	if err := s.conn.SetAuthorizer(s.authorize); err != nil {
		return err
	}
	stmt, _, err := s.conn.Prepare(markLiterals(asFilters(queryText, columns), columns, s.collations))
	if err != nil {
		return s.explain(err)
	}
	defer stmt.Close()
	return use(Result{s.titles, s.rows(stmt), coverage})
}

// Reads returns the tables that a query reads, each with only the columns that it needs.
func Reads(ctx context.Context, tables []*Table, queryText string) (read []*Table, err error) {
	s, err := compile(ctx, tables, queryText, time.Time{})
	if err != nil {
		return nil, err
	}
	for _, p := range s.parts() {
		read = append(read, &p.Table)
	}
	return read, s.conn.Close()
}

// session is a connection on which a query is known to compile.
type session struct {
	*plan
	conn       *sqlite3.Conn
	collations collations
	titles     []string
}

func compile(ctx context.Context, tables []*Table, queryText string, now time.Time) (_ *session, err error) {
	conn, err := open(ctx, "")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = conn.Close() // The first error is the one to tell.
		}
	}()
	s := &session{conn: conn, collations: newCollations(now)}
	conn.Limit(sqlite3.LIMIT_LENGTH, mostValueBytes)
	s.plan, err = newPlan(conn, tables, queryText)
	for kind, collation := range s.collations {
		err = errors.Join(err, conn.CreateCollation(string(kind), collation.compare))
	}
	if err = errors.Join(err, regexp.Register(conn), conn.SetAuthorizer(s.authorize)); err != nil {
		return nil, err
	}
	if err := s.vet(queryText); err != nil {
		return nil, s.explain(err)
	}
	return s, conn.SetAuthorizer(nil)
}

func (s *session) vet(queryText string) error {
	stmt, rest, err := s.conn.Prepare(queryText)
	if err != nil {
		return err
	} else if stmt == nil {
		return &Mistake{"the query is empty", schemaHint}
	}
	defer stmt.Close()
	switch {
	case !stmt.ReadOnly() || stmt.ColumnCount() == 0:
		return errNotReadOnly
	case strings.Trim(opaque().ReplaceAllString(rest, ""), "; \t\r\n") != "":
		return &Mistake{"the query has more than one statement", "join them with UNION ALL, or run each by itself"}
	case stmt.BindCount() > 0:
		return &Mistake{"nothing gives a value to the parameter " + cmp.Or(stmt.BindName(1), "?"), "write the value into the query; the shell expands nothing within single quotes"}
	}
	taken := map[string]bool{}
	for i := range stmt.ColumnCount() {
		s.titles = append(s.titles, distinct(stmt.ColumnName(i), taken))
	}
	return nil
}

func (s *session) rows(stmt *sqlite3.Stmt) iter.Seq2[[]Value, error] {
	return func(yield func([]Value, error) bool) {
		for row := make([]Value, len(s.titles)); stmt.Step(); {
			for i := range row {
				row[i] = resultValue(stmt, i)
			}
			if !yield(row, nil) {
				return
			}
		}
		if err := stmt.Err(); err != nil {
			yield(nil, s.explain(err))
		}
	}
}
