package inventory

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/inventory/census"
	"github.com/rivet-fleet/rivet-fleet/inventory/hostname"
	"github.com/rivet-fleet/rivet-fleet/inventory/source"
	"github.com/rivet-fleet/rivet-fleet/inventory/value"
)

const (
	// MaxHosts is the most hosts in an inventory.
	MaxHosts = 1_000_000
	// MaxGroups is the most groups in an inventory.
	MaxGroups = 1_000_000
	// MaxExpansion is how many bytes of names all ranges together may stand for, repeats included.
	MaxExpansion = 128 << 20
	// shortestName is the least that one name counts toward MaxExpansion.
	shortestName = 32

	maxWarnings = 50
)

// builder gathers what the readers of each format find.
type builder struct {
	*Inventory
	all, ungrouped *group
	expanded       int
	// census is set in a builder that only counts hosts.
	census *census.Set
	// mentions counts how often a source has named a host.
	mentions int
	// named has the unused variables that a warning has named.
	named map[string]bool
}

func newBuilder() *builder {
	b := &builder{Inventory: &Inventory{hosts: map[string]*Host{}, groups: map[string]*group{}, decrypted: map[string]bool{}}, named: map[string]bool{}}
	b.all, b.ungrouped = b.group("all"), b.group("ungrouped")
	_ = b.addChild(b.all, b.ungrouped, Position{}) // Only all is refused as a child.
	return b
}

// group returns the group of that name, new if need be.
func (b *builder) group(name string) *group {
	g := b.groups[name]
	if g == nil {
		g = &group{name: name, id: len(b.declared), priority: 1}
		b.groups[name] = g
		b.declared = append(b.declared, g)
	}
	return g
}

// declare is group for a name that a source gives.
func (b *builder) declare(name string) (*group, error) {
	if err := hostname.Check(name); err != nil {
		return nil, err
	}
	if len(b.declared) >= MaxGroups && b.groups[name] == nil {
		return nil, source.Errorf("more than the limit of %d groups", MaxGroups)
	}
	return b.group(name), nil
}

func (b *builder) addChild(to, child *group, at Position) error {
	if child == b.all {
		return at.Errorf("groups form a cycle: all cannot be a child of %s", to.name).WithHint("every group is already a child of all")
	}
	to.children = append(to.children, child)
	child.parents = append(child.parents, parent{to, at})
	return nil
}

// addGroupVars adds a map of variables from the inventory itself, the only place where a priority counts.
func (b *builder) addGroupVars(g *group, vars value.Value) error {
	if priority, ok := vars.Get(priorityVariable); ok {
		if g.priority, ok = priority.Int(); !ok {
			return priority.Position().Errorf("%s must be a whole number", priorityVariable)
		}
		vars = value.NewMap(slices.DeleteFunc(slices.Clone(vars.Fields()),
			func(field value.Field) bool { return field.Name == priorityVariable }))
	}
	g.inline = append(g.inline, vars)
	return b.checkVars(vars)
}

// mention is one entry of a list of hosts.
type mention struct {
	text string
	// exact is set when text is a name, whatever it looks like.
	exact bool
	// keepUser leaves USER@HOST whole. Ansible can reach such a host, and host_vars and patterns name it so.
	keepUser bool
	group    *group
	vars     value.Value
	file     *string
	line     int
}

func (m mention) position() Position { return Position{File: *m.file, Line: m.line} }

func (b *builder) addHosts(m mention) error {
	if err := b.checkVars(m.vars); err != nil {
		return err
	}
	if err := b.expand(m); err != nil {
		return m.position().Wrap(err)
	}
	return nil
}

func (b *builder) expand(m mention) error {
	if m.exact {
		if err := hostname.Check(m.text); err != nil {
			return err
		}
		return b.addHost(m.text, m, login{})
	}
	target, err := hostname.ParseTarget(m.text)
	if err != nil {
		return err
	}
	if m.keepUser && target.User != "" && target.Port == 0 {
		target = hostname.Target{Host: m.text}
	}
	names, err := hostname.ParseRange(target.Host)
	if err != nil {
		return err
	}
	if count := names.Count(); count > MaxHosts {
		return source.Errorf("%s stands for more than the limit of %d hosts", source.Excerpt(m.text), MaxHosts)
	} else if b.expanded += (count - 1) * max(len(target.Host), shortestName); b.expanded > MaxExpansion {
		return source.Errorf("ranges stand for more than the limit of %d MiB of names", MaxExpansion>>20).
			WithHint("list a range once, in a group, and make that group a child of the others")
	}
	written := newLogin(target, m)
	for name := range names.Names() {
		if err := b.addHost(name, m, written); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) addHost(name string, m mention, written login) error {
	if b.census != nil {
		if b.census.Add(name) > MaxHosts {
			return tooManyHosts()
		}
		return nil
	}
	b.mentions++
	host := b.hosts[name]
	if host == nil {
		if len(b.Hosts) == MaxHosts {
			return tooManyHosts()
		}
		host = &Host{Name: strings.Clone(name), file: m.file, line: int32(m.line), port: uint16(written.Port)}
		b.hosts[host.Name] = host
		b.Hosts = append(b.Hosts, host)
		host.addLayer(written.vars)
	} else if err := b.compareLogin(host, m, written); err != nil {
		return err
	}
	b.compareAddress(host, m)
	host.addLayer(m.vars)
	host.join(m.group)
	return nil
}

// login is the user and the port that were written with a name, and the variables they set.
type login struct {
	hostname.Target
	vars value.Value
}

func newLogin(target hostname.Target, m mention) login {
	var fields []value.Field
	if target.User != "" {
		fields = append(fields, value.Field{Name: "ansible_user", Value: value.Text(target.User).At(m.file, m.line)})
	}
	if target.Port != 0 {
		fields = append(fields, value.Field{Name: "ansible_port", Value: value.Int(target.Port).At(m.file, m.line)})
	}
	if fields == nil {
		return login{}
	}
	return login{target, value.NewMap(fields)}
}

// compareLogin looks at a later mention of a host. As in Ansible, only the first sets a user or a port.
func (b *builder) compareLogin(host *Host, m mention, written login) error {
	if host.port != 0 && written.Port != 0 && written.Port != int(host.port) {
		return source.Errorf("%s has two ports: %d here, and %d at %s", host.Name, written.Port, host.port, host.Position()).
			WithHint("one name is one host; give each machine its own name, with ansible_host and ansible_port")
	}
	for _, field := range written.vars.Fields() {
		if earlier, _ := lookUp(host.layers, field.Name); earlier.Literal() != field.Value.Literal() {
			what := strings.TrimPrefix(field.Name, "ansible_")
			b.warn(m.position().Errorf("the %s %s is not used, because %s was first listed at %s", what, field.Value.Literal(), host.Name, host.Position()).
				WithHint("write the %s there, or set %s", what, field.Name))
		}
	}
	return nil
}

// compareAddress warns when one file sends a name to two places, which may be two machines.
func (b *builder) compareAddress(host *Host, m mention) {
	for _, name := range []string{"ansible_host", "ansible_port"} {
		later, ok := m.vars.Get(name)
		if !ok {
			continue
		}
		if earlier, _ := lookUp(host.layers, name); earlier.Position().File == *m.file && earlier.Literal() != later.Literal() {
			b.warn(later.Position().Errorf("%s has two values of %s; this one replaces that of line %d", host.Name, name, earlier.Position().Line).
				WithHint("one name is one host; give each machine its own name"))
		}
	}
}

// arrangeGroups places every group below all, and refuses a cycle.
func (b *builder) arrangeGroups() error {
	for _, g := range b.declared[1:] {
		if len(g.parents) == 0 {
			_ = b.addChild(b.all, g, Position{}) // Only all is refused as a child.
		}
	}
	for _, g := range b.declared {
		if err := g.measure(nil); err != nil {
			return err
		}
	}
	return nil
}

// placeHosts settles which hosts are ungrouped, and ranks the variables of each host's groups.
func (b *builder) placeHosts() {
	isNamed := func(g *group) bool { return g != b.all && g != b.ungrouped }
	b.ungrouped.hosts = slices.DeleteFunc(b.ungrouped.hosts, func(host *Host) bool { return slices.ContainsFunc(host.direct, isNamed) })
	shared := map[string]*lineage{}
	var key []byte
	for _, host := range b.Hosts {
		if slices.ContainsFunc(host.direct, isNamed) {
			host.direct = slices.DeleteFunc(host.direct, func(g *group) bool { return !isNamed(g) })
		} else {
			host.join(b.ungrouped)
		}
		key = key[:0]
		for _, g := range host.direct {
			key = binary.AppendUvarint(key, uint64(g.id))
		}
		if shared[string(key)] == nil {
			shared[string(key)] = b.newLineage(host.direct)
		}
		host.lineage, host.direct = shared[string(key)], nil
	}
}
