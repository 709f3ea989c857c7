package sql

import (
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// detailsTable does not come from the declaration, since a snapshot packs the fields of a package into one text.
const detailsTable = "package_details"

func declareDetails() *Table {
	every := factpath.Step{Kind: factpath.Wildcard}
	return &Table{Name: detailsTable, entries: factpath.Of(detailsTable).With(every, every), Columns: []Column{
		hostColumn,
		{Name: nameColumn, Type: "TEXT", Doc: "The package's name.", source: fromKey},
		{Name: "version", Type: "TEXT", Order: facts.PackageVersion, Doc: "The installed version, as in packages."},
		{Name: "architecture", Type: "TEXT", Doc: "What it was built for, such as amd64."},
		{Name: "manager", Type: "TEXT", Doc: "dpkg, rpm, apk or pacman."},
		{Name: "source", Type: "TEXT", Doc: "What it was built from: dpkg's Source, the name of the source rpm, apk's origin or pacman's base."},
		{Name: "source_version", Type: "TEXT", Order: facts.PackageVersion, Doc: "dpkg: the version of the source, where it differs from version."},
	}}
}

// addDetails adds a row for each version and architecture of the packages at path.
func (h *hostRows) addDetails(p *part, path factpath.Path) {
	details, packages := facts.PackageDetails{}, facts.Packages{}
	answer := h.host.Snapshot.LookupFunc(path, nil)
	h.note(path, answer.Incomplete())
	for _, entry := range answer.Facts {
		manager := entry.Path[1].Key
		if details[manager] == nil {
			details[manager] = map[string]string{}
		}
		details[manager][entry.Key()] = entry.Value.Str
	}
	if answer.Present() && p.column("version") >= 0 {
		// The details leave out the version of a package that has only one.
		installed := factpath.Of("packages").With(path[2])
		h.note(installed, h.host.Snapshot.LookupFunc(installed, func(entry snapshot.Fact) bool {
			for _, version := range entry.Value.Entries() {
				packages[entry.Key()] = append(packages[entry.Key()], version.Str)
			}
			return false
		}).Unknown)
	}
	for instance := range details.Instances(packages) {
		row := h.newRow(p)
		for i, column := range p.Columns {
			if value := fieldOf(instance, column.Name); value != "" {
				row[i] = text(value)
				h.collations.learn(column.Order, row[i], func(string) snapshot.Manager { return snapshot.Manager(instance.Manager) })
			}
		}
	}
}

func fieldOf(p facts.PackageInstance, column string) string {
	switch column {
	case nameColumn:
		return p.Name
	case "version":
		return p.Version
	case "architecture":
		return p.Architecture
	case "manager":
		return p.Manager
	case "source":
		return p.Source
	case "source_version":
		return p.SourceVersion
	default:
		return ""
	}
}
