package inventory

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/inventory/value"
)

// maxGroupDepth is how deeply groups may nest.
const maxGroupDepth = 100

const priorityVariable = "ansible_group_priority"

type group struct {
	name     string
	id       int
	hosts    []*Host
	children []*group
	parents  []parent
	// inline and files are maps of variables, from the inventory and from group_vars, lowest first.
	inline   []value.Value
	files    []fileVars
	priority int
	// depth is the length of the longest path from all.
	depth int

	listOnce sync.Once
	list     value.Value
}

// fileVars is one file of group_vars, with the rank of the directory that it is in.
type fileVars struct {
	vars value.Value
	rank int
}

type parent struct {
	*group
	declared Position
}

// members returns the hosts of g and of the groups below it, breadth first, as Ansible orders them.
func (g *group) members() []*Host {
	var hosts []*Host
	seen := map[*Host]bool{}
	for _, below := range reachable([]*group{g}, func(g *group) []*group { return g.children }) {
		for _, host := range below.hosts {
			if !seen[host] {
				seen[host] = true
				hosts = append(hosts, host)
			}
		}
	}
	return hosts
}

// memberNames is the group as a template sees it. Every host may ask, so it is made once.
func (g *group) memberNames() value.Value {
	g.listOnce.Do(func() { g.list = textList(Names(g.members())) })
	return g.list
}

// reachable returns start and every group that next leads to, each once, breadth first.
func reachable(start []*group, next func(*group) []*group) []*group {
	var found []*group
	seen := map[*group]bool{}
	visit := func(groups []*group) {
		for _, g := range groups {
			if !seen[g] {
				seen[g] = true
				found = append(found, g)
			}
		}
	}
	visit(start)
	for i := 0; i < len(found); i++ { //nolint:intrange // found grows as it is walked.
		visit(next(found[i]))
	}
	return found
}

func (g *group) parentGroups() []*group {
	groups := make([]*group, len(g.parents))
	for i, p := range g.parents {
		groups[i] = p.group
	}
	return groups
}

// measure sets the depth of g, and refuses a cycle. below is the path of children that led here.
func (g *group) measure(below []*group) error {
	if g.depth > 0 {
		return nil
	}
	below = append(below, g)
	depth := 0
	for _, p := range g.parents {
		if at := slices.Index(below, p.group); at >= 0 {
			return cycleError(p, below[at:])
		}
		if len(below) <= maxGroupDepth {
			if err := p.measure(below); err != nil {
				return err
			}
		}
		if depth = max(depth, p.depth+1); depth > maxGroupDepth || len(below) > maxGroupDepth {
			return p.declared.Errorf("groups nest deeper than the limit of %d levels, or form a cycle", maxGroupDepth)
		}
	}
	g.depth = depth
	return nil
}

func cycleError(closing parent, cycle []*group) error {
	names := []string{closing.name}
	for _, g := range slices.Backward(cycle) {
		names = append(names, g.name)
	}
	return closing.declared.Errorf("groups form a cycle: %s", strings.Join(names, " > ")).
		WithHint("remove %s from the children of %s", names[1], names[0])
}

// lineage is what all hosts of the same groups share.
type lineage struct {
	inventory *Inventory
	// names are sorted, and leave out all.
	names []string
	// layers are maps of variables, lowest first.
	layers []value.Value
	// maskedVars is worked out once, since looking for secrets is most of the cost of listing variables.
	maskedVars func() value.Value
}

// newLineage ranks the variables of the groups that list a host, and of their ancestors.
func (inv *Inventory) newLineage(direct []*group) *lineage {
	groups := reachable(direct, (*group).parentGroups)
	slices.SortFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.priority, b.priority), cmp.Compare(a.name, b.name))
	})
	// all sorts first. Its files rank below every other group's, among which the directory counts before the group.
	made := &lineage{inventory: inv, layers: slices.Clone(groups[0].inline)}
	made.maskedVars = sync.OnceValue(func() value.Value { return (&Host{lineage: made}).maskVars(value.Value{}) })
	var files []fileVars
	for _, g := range groups[1:] {
		made.names = append(made.names, g.name)
		made.layers = append(made.layers, g.inline...)
		files = append(files, g.files...)
	}
	slices.SortStableFunc(files, func(a, b fileVars) int { return cmp.Compare(a.rank, b.rank) })
	for _, file := range slices.Concat(groups[0].files, files) {
		made.layers = append(made.layers, file.vars)
	}
	slices.Sort(made.names)
	return made
}
