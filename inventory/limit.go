package inventory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/internal/suggest"
	"github.com/rivet-fleet/rivet-fleet/inventory/hostname"
	"github.com/rivet-fleet/rivet-fleet/inventory/source"
)

// Limit returns the hosts that an Ansible pattern selects, in the order of Hosts. The empty
// pattern selects all; any other that selects none is an error. A term that names nothing
// adds to Warnings, so Limit must not run beside other calls.
func (inv *Inventory) Limit(text string) ([]*Host, error) {
	if text == "" {
		return inv.Hosts, nil
	}
	terms, err := inv.readTerms(text)
	if err != nil {
		return nil, Position{File: "--limit"}.Wrap(err)
	}
	selected, unknown := inv.apply(terms)
	if len(selected) == 0 {
		problem := source.Errorf("--limit %s matches no host", source.Excerpt(text))
		if len(unknown) > 0 {
			return nil, problem.WithHint("%s", inv.suggestFor(unknown[0]))
		}
		return nil, problem.WithHint("%s", listHint)
	}
	for _, t := range unknown[:min(len(unknown), maxWarnings)] {
		inv.warn(source.Errorf("--limit: %s matches no host or group", source.Excerpt(t.text)).WithHint("%s", inv.suggestFor(t)))
	}
	return slices.DeleteFunc(slices.Clone(inv.Hosts), func(host *Host) bool { return !selected[host] }), nil
}

// readTerms parses a pattern and the files that it names, in the order that terms apply.
func (inv *Inventory) readTerms(text string) ([]term, error) {
	var terms []term
	parts := []string{text}
	if _, all := inv.inRange(text); !all {
		parts = splitPattern(text)
	}
	for _, written := range parts {
		lines := []string{written}
		if path, isFile := strings.CutPrefix(written, "@"); isFile {
			content, err := source.ReadFile(path)
			if err != nil {
				return nil, err
			}
			lines = nil
			for _, line := range significantLines(content) {
				lines = append(lines, line)
			}
			if lines == nil {
				return nil, Position{File: path}.Errorf("this list for --limit is empty")
			}
		}
		for _, line := range lines {
			t, err := inv.readTerm(line)
			if err != nil {
				return nil, err
			}
			terms = append(terms, t)
		}
	}
	slices.SortStableFunc(terms, func(a, b term) int { return cmp.Compare(a.operator, b.operator) })
	if len(terms) > 0 && terms[0].operator != add {
		terms = slices.Insert(terms, 0, term{text: "all", name: "all"})
	}
	return terms, nil
}

// readTerm takes what Fold may have printed for just those hosts, whatever else it could mean.
func (inv *Inventory) readTerm(text string) (term, error) {
	if hosts, all := inv.inRange(text); all && (len(hosts) == 1 && hosts[0].Name == text || !hostname.LooksPositional(text)) {
		return term{hosts: hosts}, nil
	}
	return parseTerm(text)
}

func (inv *Inventory) apply(terms []term) (selected map[*Host]bool, unknown []term) {
	selected = map[*Host]bool{}
	for _, t := range terms {
		hosts, known := inv.match(t)
		if !known {
			unknown = append(unknown, t)
		}
		before := selected
		if t.operator == intersect {
			selected = map[*Host]bool{}
		}
		for _, host := range hosts {
			if t.operator == exclude {
				delete(selected, host)
			} else if t.operator == add || before[host] {
				selected[host] = true
			}
		}
	}
	return selected, unknown
}

// match returns a term's hosts in Ansible's order, repeats included, since a subscript counts them.
func (inv *Inventory) match(t term) (hosts []*Host, known bool) {
	if t.hosts != nil {
		return t.hosts, true
	}
	if strings.Contains(t.text, "[") && !inv.isPositional(t) {
		if hosts, _ = inv.inRange(t.text); len(hosts) > 0 {
			return hosts, true
		}
	}
	hosts, known = inv.search(t)
	if t.hasSubscript() && len(hosts) > 0 {
		from, to := t.bounds(len(hosts))
		return hosts[from:to], from < to
	}
	return hosts, known || len(hosts) > 0
}

// inRange returns the hosts that text names as an inventory would read it, and whether each of its names is a host.
func (inv *Inventory) inRange(text string) (hosts []*Host, all bool) {
	if host := inv.hosts[text]; host != nil {
		return []*Host{host}, true
	}
	names, err := hostname.ParseRange(text)
	if err != nil || names.Count() > MaxHosts {
		return nil, false
	}
	for name := range names.Names() {
		if host := inv.hosts[name]; host != nil {
			hosts = append(hosts, host)
		}
	}
	return hosts, len(hosts) == names.Count()
}

// isPositional tells web[1:3], hosts of the group web by position, from a range of names.
func (inv *Inventory) isPositional(t term) bool {
	return t.hasSubscript() && (t.matcher != nil || inv.groups[t.name] != nil || inv.hosts[t.name] != nil)
}

func (inv *Inventory) search(t term) (hosts []*Host, foundGroup bool) {
	if t.matcher == nil {
		g := inv.groups[t.name]
		if g != nil {
			hosts = g.members()
		}
		if host := inv.hosts[t.name]; host != nil && (g == nil || strings.Contains(t.name, ".")) {
			hosts = append(hosts, host)
		}
		return hosts, g != nil
	}
	for _, g := range inv.declared {
		if t.matcher.MatchString(g.name) {
			hosts, foundGroup = append(hosts, g.members()...), true
		}
	}
	for _, host := range inv.Hosts {
		if t.matcher.MatchString(host.Name) {
			hosts = append(hosts, host)
		}
	}
	return hosts, foundGroup
}

const listHint = "rivet-fleet hosts lists the hosts and their groups"

func (inv *Inventory) suggestFor(t term) string {
	if t.hasSubscript() {
		return "after a group, [N] and [N:M] pick its hosts by position, from 0; a range of names is written web-[01:40] or web[1:3:1]"
	}
	otherwise := listHint
	if slices.ContainsFunc(inv.Hosts, func(host *Host) bool { return strings.HasPrefix(host.Name, t.name) }) {
		otherwise = "did you mean '" + t.name + "*'?"
	}
	return suggest.Hint(strings.Trim(t.name, "*"), slices.Values(append(Names(inv.Hosts), inv.GroupNames()...)), otherwise)
}
