package inventory

import (
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/internal/suggest"
	"github.com/rivet-fleet/rivet-fleet/inventory/value"
)

func sections() []string { return []string{"hosts", "children", "vars"} }

func isSection(field value.Field) bool { return slices.Contains(sections(), field.Name) }

// treeReader reads groups from YAML or JSON: an inventory file, or the listing of a script.
type treeReader struct {
	*builder
	file *string
	// listing is set for the output of a program, whose names have no ranges or ports.
	listing bool
	// listed has the hosts that a script has named, and is nil for a file.
	listed map[*Host]bool
	// structure has the places of the keys that hosts hang from.
	structure map[structureKey]bool
}

type structureKey struct {
	name string
	line int
}

func (r *treeReader) read(document value.Document) error {
	root := document.Root
	if plugin, _ := root.Get("plugin"); plugin.Kind() == value.String {
		return plugin.Position().Errorf("this file configures the inventory plugin %s, which only Ansible can run", plugin.Literal()).
			WithHint("%s", listingHint(*r.file))
	}
	meta, hasMeta := root.Get("_meta")
	r.listing = r.listing || hasMeta
	if len(document.Duplicates) > 0 {
		r.structure = map[structureKey]bool{}
	}
	if err := r.root(root); err != nil {
		return err
	}
	hostVars, _ := meta.Get("hostvars")
	for _, field := range hostVars.Fields() {
		if err := r.listedVars(field); err != nil {
			return err
		}
	}
	return r.duplicates(document.Duplicates)
}

// listedVars reads one entry of _meta.hostvars. Ansible ignores those of a script that are in none of its groups.
func (r *treeReader) listedVars(entry value.Field) error {
	switch host := r.hosts[entry.Name]; {
	case r.listed != nil && !r.listed[host]:
		r.warn(entry.Value.Position().Errorf("%s is skipped: it has variables but is in no group", entry.Name))
		return nil
	case host == nil:
		return r.host(r.ungrouped, entry.Name, entry.Value)
	default:
		return r.addHostVars(host, entry.Value)
	}
}

func listingHint(file string) string {
	return "let Ansible list it: ansible-inventory -i " + file + " --list | rivet-fleet collect -"
}

// duplicates refuses a repeated key that would cost hosts. Ansible's rule settles the others.
func (r *treeReader) duplicates(duplicates []value.Duplicate) error {
	// A key that is given three times is structure at each of its places.
	for _, twice := range slices.Backward(duplicates) {
		if r.structure[structureKey{twice.Name, twice.Kept.Position().Line}] {
			r.structure[structureKey{twice.Name, twice.Lost.Position().Line}] = true
		}
	}
	for _, twice := range duplicates {
		if r.structure[structureKey{twice.Name, twice.Kept.Position().Line}] && twice.Lost.Kind() != value.Null {
			return twice.Kept.Position().Errorf("the key %s is given twice, and would drop what line %d declares", twice.Name, twice.Lost.Position().Line).
				WithHint("join the two into one")
		}
		r.warnDuplicates(twice)
	}
	return nil
}

func (r *treeReader) noteStructure(field value.Field) {
	if r.structure != nil && field.Name != "vars" {
		r.structure[structureKey{field.Name, field.Value.Position().Line}] = true
	}
}

func (r *treeReader) root(root value.Value) error {
	if root.Kind() == value.List {
		return r.hostList(r.ungrouped, root)
	}
	if root.Kind() != value.Map && root.Kind() != value.Null {
		return root.Position().Errorf("this is %s, not a map of groups or a list of hosts", root.Kind()).WithHint("write hosts: [web-1, web-2]")
	}
	for _, field := range root.Fields() {
		var err error
		switch {
		case field.Name == "_meta":
		case !r.listing && isSection(field) && !isGroup(field.Value):
			err = r.section(r.all, field)
		case !r.listing && !isGroup(field.Value) && field.Value.Kind() != value.Null && meantSection(field.Name) != "":
			err = r.unknownKey(r.all, field)
		default:
			_, err = r.groupEntry(field)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isGroup tells a group that is named hosts, children or vars from that section of all.
func isGroup(v value.Value) bool {
	return len(v.Fields()) > 0 && !slices.ContainsFunc(v.Fields(), func(field value.Field) bool { return !isSection(field) })
}

// meantSection is stricter than suggest.Closest, since "apps" and "test" are no slips for "vars" and "hosts".
func meantSection(key string) string {
	switch key {
	case "child", "childs", "groups":
		return "children"
	case "variables":
		return "vars"
	}
	meant := suggest.Closest(key, slices.Values(sections()))
	if meant == "" || meant[0] != key[0]|0x20 {
		return ""
	}
	return meant
}

func (r *treeReader) groupEntry(entry value.Field) (*group, error) {
	at := entry.Value.Position()
	g, err := r.declare(entry.Name)
	if err != nil {
		return nil, at.Wrap(err)
	}
	r.noteStructure(entry)
	switch fields := entry.Value.Fields(); {
	case entry.Value.Kind() == value.List:
		return g, r.hostList(g, entry.Value)
	case r.listing && len(fields) > 0 && !slices.ContainsFunc(fields, isSection):
		// The oldest form of listing: a host of the group's name, and the group's variables.
		if err := r.host(g, entry.Name, value.Value{}.InPlaceOf(entry.Value)); err != nil {
			return nil, err
		}
		return g, r.addGroupVars(g, entry.Value)
	case entry.Value.Kind() != value.Map && entry.Value.Kind() != value.Null:
		r.warn(at.Errorf("%s is skipped: it is %s, not a group", g.name, entry.Value.Kind()).
			WithHint("a group has hosts, children and vars; a variable goes under vars"))
	}
	for _, field := range entry.Value.Fields() {
		if err := r.section(g, field); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (r *treeReader) section(g *group, section value.Field) error {
	r.noteStructure(section)
	switch section.Name {
	case "hosts":
		return r.hostList(g, section.Value)
	case "children":
		return eachEntry(section.Value, func(entry value.Field) error {
			child, err := r.groupEntry(entry)
			if err != nil {
				return err
			}
			return r.addChild(g, child, entry.Value.Position())
		})
	case "vars":
		vars := section.Value
		if vars.Kind() == value.String {
			r.warn(vars.Position().Errorf("the vars of %s are text, which sets a variable of that name to null", g.name).WithHint(varsHint))
			vars = value.NewMap([]value.Field{{Name: vars.Literal(), Value: value.Value{}.InPlaceOf(vars)}})
		}
		if err := wantVars(vars, g.name); err != nil {
			return err
		}
		return r.addGroupVars(g, vars)
	default:
		return r.unknownKey(g, section)
	}
}

func (r *treeReader) unknownKey(g *group, field value.Field) error {
	at := field.Value.Position()
	if meant := meantSection(field.Name); meant != "" {
		return at.Errorf("group %s has the unknown key %s", g.name, field.Name).WithHint("did you mean %s?", meant)
	}
	r.warn(at.Errorf("%s is skipped: group %s can have only hosts, children and vars", field.Name, g.name).
		WithHint("put a host under hosts, a group under children, and a variable under vars"))
	return nil
}

func (r *treeReader) hostList(g *group, hosts value.Value) error {
	return eachEntry(hosts, func(entry value.Field) error { return r.host(g, entry.Name, entry.Value) })
}

func (r *treeReader) host(g *group, text string, vars value.Value) error {
	at := vars.Position()
	if err := wantVars(vars, text); err != nil {
		return err
	}
	if !r.listing && slices.Contains(sections(), text) {
		r.warn(at.Errorf("%s is read as the name of a host", text).WithHint("indent it as far as the hosts key above it"))
	}
	err := r.addHosts(mention{text: text, exact: r.listing, group: g, vars: vars, file: r.file, line: at.Line})
	if r.listed != nil {
		r.listed[r.hosts[text]] = true
	}
	return err
}

// eachEntry visits the hosts or children that are written as a map, a list or a single name.
func eachEntry(entries value.Value, visit func(value.Field) error) error {
	switch entries.Kind() {
	case value.Null:
	case value.Map:
		for _, field := range entries.Fields() {
			if err := visit(field); err != nil {
				return err
			}
		}
	case value.List:
		for _, item := range entries.Items() {
			if err := wantEntry(item); err != nil {
				return err
			}
			if err := eachEntry(item, visit); err != nil {
				return err
			}
		}
	case value.String, value.Number, value.Bool:
		if strings.ContainsAny(strings.TrimSpace(entries.Literal()), " ,\n") {
			return entries.Position().Errorf("several names run together into one").
				WithHint("end each name with a colon, or write a list: [web-1, web-2]")
		}
		return visit(value.Field{Name: entries.Literal(), Value: value.Value{}.InPlaceOf(entries)})
	default:
		return entries.Position().Errorf("a name cannot be %s", entries.Kind())
	}
	return nil
}

func wantEntry(item value.Value) error {
	if len(item.Fields()) > 1 {
		return item.Position().Errorf("an item of this list has %d keys, and must have one: its name", len(item.Fields())).
			WithHint(`write "- NAME", or "- NAME: {ansible_host: ADDRESS}"`)
	}
	return nil
}
