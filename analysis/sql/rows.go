package sql

import (
	"cmp"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/internal/jsonout"
	"github.com/rivet-fleet/rivet-fleet/internal/secret"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// part is what is loaded of a table: its Columns are only those that are needed.
type part struct {
	Table
	// wanted has the path of all entries, or of each one that is needed.
	wanted []factpath.Path
	fields field
}

// field finds the columns of an entry in one pass over it.
type field struct {
	// column counts from 1. It is 0 for an object on the way.
	column int
	within map[string]*field
}

// newPart loads only the entries of these names, if there are any.
func newPart(table Table, names []string) *part {
	p := &part{Table: table}
	for _, name := range names {
		p.wanted = append(p.wanted, table.entries[:len(table.entries)-1].With(factpath.Step{Key: name}))
	}
	if names == nil {
		p.wanted = []factpath.Path{table.entries}
	}
	for i, column := range table.Columns {
		if column.source != fromField {
			continue
		}
		at := &p.fields
		for _, step := range column.path {
			if at.within == nil {
				at.within = map[string]*field{}
			}
			at.within[step.Key] = cmp.Or(at.within[step.Key], &field{})
			at = at.within[step.Key]
		}
		at.column = i + 1
	}
	return p
}

func (f *field) fill(row []Value, value snapshot.Value) {
	if f.column > 0 {
		row[f.column-1] = valueOf(value)
	} else if f.within != nil {
		for step, child := range value.Entries() {
			if within := f.within[step.Key]; within != nil {
				within.fill(row, child)
			}
		}
	}
}

// hostRows turns one host into rows.
type hostRows struct {
	host  *store.Host
	fleet *store.Fleet
	// collations is nil for an export, which neither compares values nor asks why one is missing.
	collations collations
	// unknown is the first reason why something that is loaded may be missing.
	unknown string
	// cells has the rows of the current part, end to end.
	cells []Value
}

func (h *hostRows) of(p *part) []Value {
	h.cells = nil
	switch {
	case p.Name == hostsTable:
		h.addHost(p)
	case p.Name == groupsTable:
		for _, group := range h.declared(factpath.Of(filter.GroupsName)).Entries() {
			h.add(text(group.Str))
		}
	case p.Name == gapsTable && h.host.Unknown() != "":
		h.add(text("*"), text(h.host.Unknown()))
	case p.Name == gapsTable:
		for _, gap := range h.host.Snapshot.Gaps() {
			h.add(text(gap.Path.String()), text(gap.Reason))
		}
	case h.host.Unknown() == "" && h.hasGroup(p.entries):
		for _, path := range p.wanted {
			if p.Name == detailsTable {
				h.addDetails(p, path)
			} else {
				h.addEntries(p, path)
			}
		}
	}
	return h.cells
}

func (h *hostRows) add(cells ...Value) {
	h.cells = append(append(h.cells, text(h.host.Name)), cells...)
}

func (h *hostRows) newRow(p *part) []Value {
	start := len(h.cells)
	h.cells = append(h.cells, make([]Value, len(p.Columns))...)
	h.cells[start] = text(h.host.Name)
	return h.cells[start:]
}

// judging reports whether it is still of interest why something is missing.
func (h *hostRows) judging() bool { return h.collations != nil && h.unknown == "" }

func (h *hostRows) note(path factpath.Path, reason string) {
	if h.judging() {
		h.unknown = query.Because(path, reason)
	}
}

// hasGroup reports whether a path leads into a built-in group, and not into a custom fact of that name.
func (h *hostRows) hasGroup(path factpath.Path) bool {
	if path[0].Key == facts.TargetName || h.host.Snapshot.IsGroup(path[0].Key) {
		return true
	}
	h.note(path[:1], "a custom fact has the name of this group")
	return false
}

func (h *hostRows) declared(path factpath.Path) snapshot.Value {
	value, err := h.fleet.Declared(h.host.Name, path)
	if err != nil {
		// No row of gaps tells of this, so an export names the host too.
		h.unknown = cmp.Or(h.unknown, query.Because(path, err.Error()))
	}
	return value
}

func (h *hostRows) addHost(p *part) {
	row, snap := h.newRow(p), h.host.Snapshot
	for i, column := range p.Columns {
		switch {
		case column.source == fromVariable:
			variable := h.declared(column.path).Field(column.path[1].Key)
			if row[i] = valueOf(variable); strings.Contains(variable.Raw, secret.Mask) {
				h.note(column.path, "it is a secret")
			}
		case h.host.Unknown() != "":
		case column.source == fromCustom:
			row[i] = h.custom()
		case column.source == fromCollected:
			groups, _ := jsonout.Compact(snap.Groups()) // Strings always encode.
			row[i] = text(string(groups))
		case column.source == fromTime, column.source == fromField && h.hasGroup(column.path):
			answer := snap.Lookup(column.path)
			if h.note(column.path, answer.Incomplete()); answer.Present() {
				row[i] = valueOf(answer.Facts[0].Value)
				h.collations.learn(column.Order, row[i], answer.Facts[0].ManagerOf)
			}
		}
	}
}

func (h *hostRows) custom() Value {
	snap, path := h.host.Snapshot, factpath.Of(facts.CustomName)
	if !snap.Collected(facts.CustomName) {
		h.note(path, "custom facts were not collected")
		return Value{}
	}
	for _, gap := range snap.Gaps() {
		// A group that was not collected has no gaps, so one under its name is a custom fact's.
		if name := gap.Path[0].Key; name != facts.TargetName && (!snap.IsGroup(name) || !snap.Collected(name)) {
			h.note(gap.Path, "not read: "+gap.Reason)
		}
	}
	var members []string
	for _, root := range snap.Roots() {
		if root.Declared == nil {
			members = append(members, snapshot.StringValue(root.Key()).Raw+":"+root.Value.Compact())
		}
	}
	return text("{" + strings.Join(members, ",") + "}")
}

func (h *hostRows) addEntries(p *part, path factpath.Path) {
	found := 0
	answer := h.host.Snapshot.LookupFunc(path, func(entry snapshot.Fact) bool {
		if !p.spread || entry.Value.IsEmpty() {
			h.addEntry(p, entry, entry.Value)
		} else {
			for _, element := range entry.Value.Entries() {
				h.addEntry(p, entry, element)
			}
		}
		found++
		return found == 1 // The answer needs one fact to be Present.
	})
	h.note(path, answer.Incomplete())
}

func (h *hostRows) addEntry(p *part, entry snapshot.Fact, value snapshot.Value) {
	row := h.newRow(p)
	if !p.spread || !value.IsEmpty() {
		p.fields.fill(row, value)
	}
	for i := range p.Columns {
		switch column := &p.Columns[i]; {
		case column.source == fromKey:
			row[i] = text(entry.Path[len(column.path)-1].Key)
		case column.source != fromField:
		case !row[i].IsNull():
			h.collations.learn(column.Order, row[i], entry.ManagerOf)
		case h.judging():
			if reason := entry.LookupFunc(column.path, nil).Unknown; reason != "" {
				h.note(p.entries.With(column.path...), reason)
			}
		}
	}
}
