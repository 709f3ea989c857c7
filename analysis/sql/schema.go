// Package sql shows a fleet as tables, and answers queries about them with SQLite.
// Tables and their columns come from the declaration of the facts. Query loads only what
// a query reads, and Load hands out every row.
package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
)

// The tables that are not a map of facts.
const (
	hostsTable  = "hosts"
	groupsTable = "groups"
	gapsTable   = "gaps"
)

const (
	nameColumn = "name"
	// networkingPrefix is left out of the names of tables.
	networkingPrefix = "networking_"
	variablePrefix   = filter.VarsName + "_"
)

// mostVariables keeps hosts within the 2,000 columns that SQLite allows.
const mostVariables = 1500

// Table is hosts, groups, gaps, or the entries of one map or list of facts.
type Table struct {
	Name    string
	Columns []Column
	// entries has a wildcard for each map or list on the way.
	entries factpath.Path
	// spread gives each element of an entry that is a list a row of its own.
	spread bool
}

// Column is one column of a Table.
type Column struct {
	Name string
	// Type is SQLite's. It is empty where each value has its own.
	Type string
	// Order is the kind of value whose order the column is compared in, if not in SQLite's.
	Order facts.ValueKind
	Doc   string

	source source
	// path leads from the row's entry to a field. Of a variable it is whole, and of a key it is as long as the path to that key.
	path factpath.Path
}

// source is where a column's values come from.
type source int

const (
	fromField source = iota
	fromKey
	fromHostName
	fromVariable
	fromCustom
	fromCollected
	fromTime
)

var (
	orders     = []facts.ValueKind{facts.Version, facts.PackageVersion, facts.KernelRelease, facts.Date, facts.Address}
	types      = map[facts.Kind]string{facts.String: "TEXT", facts.List: "TEXT", facts.Integer: "INTEGER", facts.Boolean: "INTEGER", facts.Number: "NUMERIC"}
	hostColumn = Column{Name: filter.HostName, Type: "TEXT", Doc: "The host's name.", source: fromHostName}
)

// Schema returns the tables, hosts first. With the hosts of an inventory, it has their groups and variables.
// Of more variables than a table can hold, those that queryText names are kept first.
func Schema(declared []*inventory.Host, queryText string) []*Table {
	tables := declare(facts.Describe())
	if declared != nil {
		tables[0].addVariables(declared, words(queryText))
		tables = append(tables, &Table{Name: groupsTable, Columns: []Column{
			hostColumn, {Name: nameColumn, Type: "TEXT", Doc: "An inventory group that the host is in, itself or through a child group."},
		}})
	}
	return tables
}

func declare(root *facts.Node) []*Table {
	hosts := &Table{Name: hostsTable, Columns: []Column{hostColumn}}
	var tables []*Table
	for _, group := range root.Fields {
		if group.Name == detailsTable {
			tables = append(tables, declareDetails())
		} else if group.Name != facts.ProvenanceName {
			tables = append(tables, hosts.add(group, factpath.Of(group.Name))...)
		}
	}
	hosts.add(facts.DescribeTarget(), factpath.Of(facts.TargetName))
	hosts.Columns = append(hosts.Columns,
		Column{Name: facts.CustomName, Type: "TEXT", Doc: "The custom facts, as a JSON object.", source: fromCustom},
		Column{Name: "collected", Type: "TEXT", Doc: "The groups of facts that were looked for, as a JSON list.", source: fromCollected},
		Column{Name: "collected_at_ms", Type: "INTEGER", Doc: "When the snapshot was written, in milliseconds since 1970.", source: fromTime, path: factpath.Of("collected_at_ms")})
	gaps := &Table{Name: gapsTable, Columns: []Column{
		hostColumn,
		{Name: "path", Type: "TEXT", Doc: "What exists on the host and was not read. It is * where nothing is known of the host."},
		{Name: "reason", Type: "TEXT", Doc: "Why it was not read."},
	}}
	return slices.Concat([]*Table{hosts}, tables, []*Table{gaps})
}

// add gives the table the columns for what is declared at a path from its entry, and returns the tables within that.
func (t *Table) add(node *facts.Node, path factpath.Path) (within []*Table) {
	switch {
	case node.Kind == facts.Object:
		for _, field := range node.Fields {
			within = append(within, t.add(field, path.With(factpath.Step{Key: field.Name}))...)
		}
	case node.Kind == facts.Map, node.Kind == facts.List && node.Entry.Kind == facts.Object:
		return t.nest(node, path)
	default:
		column := Column{Name: underscored(path), Type: types[node.Kind], Doc: node.Doc, path: path}
		if node.Kind == facts.List {
			column.Doc = strings.TrimSpace("A JSON list. " + node.Doc)
		} else if slices.Contains(orders, node.ValueKind) {
			column.Order = node.ValueKind
		}
		if len(path) == 0 && node.ValueKind == facts.PackageVersion {
			column.Name = "version"
		}
		column.Name = cmp.Or(column.Name, "value")
		t.Columns = append(t.Columns, column)
	}
	return within
}

// nest returns the table of a map or list within t's entries, and the tables within that.
func (t *Table) nest(node *facts.Node, path factpath.Path) []*Table {
	entries := t.entries.With(path...).With(factpath.Step{Kind: factpath.Wildcard})
	nested := &Table{Name: strings.TrimPrefix(underscored(entries), networkingPrefix), Columns: []Column{hostColumn}, entries: entries}
	if len(path) == 0 {
		nested.Name += "_entries"
	}
	for _, column := range t.Columns {
		if column.source != fromKey {
			continue
		}
		if column.Name == nameColumn {
			column.Name, column.Doc = strings.TrimSuffix(t.Name, "s"), "The name of the row of "+t.Name+" that this one belongs to."
		}
		nested.Columns = append(nested.Columns, column)
	}
	entry := node.Entry
	if node.Kind == facts.Map {
		nested.Columns = append(nested.Columns, Column{Name: nameColumn, Type: "TEXT", Doc: "The " + node.Key + ". " + node.Doc, source: fromKey, path: entries})
		if nested.spread = entry.Kind == facts.List && entry.Entry.Kind != facts.Object; nested.spread {
			entry = entry.Entry
		}
	}
	return append([]*Table{nested}, nested.add(entry, nil)...)
}

func underscored(path factpath.Path) string {
	var keys []string
	for _, step := range path {
		if !step.Several() {
			keys = append(keys, step.Key)
		}
	}
	return strings.Join(keys, "_")
}

func (t *Table) addVariables(declared []*inventory.Host, named map[string]bool) {
	var first, others []string
	seen := map[string]bool{}
	for _, host := range declared {
		for _, name := range host.VarNames() {
			switch {
			case seen[name]:
			case named[strings.ToLower(variablePrefix+name)]:
				first = append(first, name)
			default:
				others = append(others, name)
			}
			seen[name] = true
		}
	}
	slices.Sort(others)
	names := slices.Concat(first, others)
	names = names[:min(len(names), mostVariables)]
	slices.Sort(names)
	taken := map[string]bool{}
	for _, name := range names {
		t.Columns = append(t.Columns, Column{
			Name: distinct(variablePrefix+name, taken), Doc: "An inventory variable.", source: fromVariable, path: factpath.Of(filter.VarsName, name),
		})
	}
}

// distinct numbers a name that is taken in any case of its letters, as SQLite does, and takes the result.
func distinct(name string, taken map[string]bool) string {
	free := name
	for n := 1; taken[strings.ToLower(free)]; n++ {
		free = fmt.Sprint(name, ":", n)
	}
	taken[strings.ToLower(free)] = true
	return free
}

// definition is the table's CREATE statement. Only a connection of ours has the collations.
func (t *Table) definition(collated bool) string {
	columns := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		columns[i] = strings.TrimSpace(sqlite3.QuoteIdentifier(column.Name) + " " + column.Type)
		if collated && column.Order != "" {
			columns[i] += " COLLATE " + string(column.Order)
		}
	}
	return "CREATE TABLE " + sqlite3.QuoteIdentifier(t.Name) + " (\n  " + strings.Join(columns, ",\n  ") + "\n)"
}

func (t *Table) column(name string) int {
	return slices.IndexFunc(t.Columns, func(column Column) bool { return strings.EqualFold(column.Name, name) })
}

func tableNamed(tables []*Table, name string) *Table {
	for _, table := range tables {
		if strings.EqualFold(table.Name, name) {
			return table
		}
	}
	return nil
}
