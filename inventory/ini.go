package inventory

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/rivet-fleet/rivet-fleet/internal/suggest"
	"github.com/rivet-fleet/rivet-fleet/inventory/hostname"
	"github.com/rivet-fleet/rivet-fleet/inventory/source"
	"github.com/rivet-fleet/rivet-fleet/inventory/value"
)

const maxHostLine = 1 << 20

// iniReader reads Ansible's INI format, of which a plain list of hosts is the simplest case.
type iniReader struct {
	*builder
	file *string
	line int

	current *group
	section string
	// vars are those of the current section so far.
	vars []value.Field
	// awaited has the groups that were named before their own section.
	awaited map[string]*awaitedGroup
}

type awaitedGroup struct {
	line    int
	parents []parent
}

func (b *builder) readINI(file, text string) error {
	if err := value.CheckEntries(file, text); err != nil {
		return err
	}
	r := &iniReader{builder: b, file: &file, current: b.ungrouped, section: "hosts", awaited: map[string]*awaitedGroup{}}
	for number, line := range significantLines(text) {
		r.line = number
		if err := r.readLine(line); err != nil {
			return r.at().Wrap(err)
		}
	}
	if err := r.closeSection(); err != nil {
		return err
	}
	return r.checkAwaited()
}

func (r *iniReader) at() Position { return Position{File: *r.file, Line: r.line} }

func (r *iniReader) readLine(line string) error {
	if name, section, ok := sectionHeader(line); ok {
		return r.openSection(name, section)
	}
	switch {
	case line[0] == '[' && !startsWithHost(line):
		return source.Errorf("%s is not a section", source.Excerpt(line)).
			WithHint("write [GROUP], [GROUP:vars] or [GROUP:children], with no spaces, on a line of its own")
	case len(r.vars) == value.MaxMembers:
		return source.Errorf("more than the limit of %d variables in one section", value.MaxMembers)
	case r.section == "vars":
		name, text, ok := strings.Cut(line, "=")
		if !ok {
			return source.Errorf("a line of [%s:vars] has no =", r.current.name).WithHint("write NAME=VALUE; hosts go under [%s]", r.current.name)
		}
		r.vars = append(r.vars, r.variable(strings.TrimSpace(name), strings.TrimSpace(text)))
		return nil
	case r.section == "children":
		return r.child(line)
	default:
		return r.host(line)
	}
}

// sectionHeader reads [name] or [name:section], which a comment may follow.
func sectionHeader(line string) (name, section string, ok bool) {
	if line[0] != '[' {
		return "", "", false
	}
	inner, rest, closed := strings.Cut(line[1:], "]")
	name, section, typed := strings.Cut(inner, ":")
	if !typed {
		section = "hosts"
	}
	rest = strings.TrimSpace(rest)
	return name, section, closed && (rest == "" || rest[0] == '#') && isGroupName(name) && isGroupName(section)
}

func isGroupName(text string) bool {
	return text != "" && !strings.ContainsAny(text, ":]") && !strings.ContainsFunc(text, unicode.IsSpace)
}

// startsWithHost tells [2001:db8::1]:22 and [a:c].example.com from a broken section header.
func startsWithHost(line string) bool {
	first := strings.Fields(line)[0]
	return strings.Contains(first, ":") && strings.Contains(first, "]") && !strings.HasSuffix(line, "]") &&
		!strings.Contains(first, ":vars]") && !strings.Contains(first, ":children]")
}

func (r *iniReader) openSection(name, section string) error {
	if !slices.Contains(sections(), section) {
		problem := source.Errorf("[%s:%s] is an unknown kind of section", name, section)
		if meant := meantSection(section); meant != "" {
			return problem.WithHint("did you mean [%s:%s]?", name, meant)
		}
		return problem.WithHint("the kinds are vars and children")
	}
	if err := r.closeSection(); err != nil {
		return err
	}
	if section == "vars" && r.groups[name] == nil {
		r.await(name)
	}
	g, err := r.declare(name)
	if err != nil {
		return err
	}
	r.current, r.section = g, section
	if awaited := r.awaited[name]; awaited != nil && section != "vars" {
		delete(r.awaited, name)
		for _, p := range awaited.parents {
			if err := r.addChild(p.group, r.current, p.declared); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *iniReader) closeSection() error {
	if len(r.vars) == 0 {
		return nil
	}
	vars := r.newMap(r.vars)
	r.vars = nil
	return r.addGroupVars(r.current, vars)
}

func (r *iniReader) await(name string) *awaitedGroup {
	if r.awaited[name] == nil {
		r.awaited[name] = &awaitedGroup{line: r.line}
	}
	return r.awaited[name]
}

// checkAwaited refuses the first group that never got a section.
func (r *iniReader) checkAwaited() error {
	if len(r.awaited) == 0 {
		return nil
	}
	name := slices.MinFunc(slices.Collect(maps.Keys(r.awaited)), func(a, b string) int { return r.awaited[a].line - r.awaited[b].line })
	r.line = r.awaited[name].line
	declared := slices.DeleteFunc(r.GroupNames(), func(name string) bool { return r.awaited[name] != nil })
	return r.at().Errorf("the group %s is never declared", name).
		WithHint("%s", suggest.Hint(name, slices.Values(declared), "add a section ["+name+"], which may be empty"))
}

func (r *iniReader) child(line string) error {
	name := line
	if comment := strings.Index(line, "#"); comment > 0 {
		name = strings.TrimSpace(line[:comment])
	}
	if !isGroupName(name) {
		return source.Errorf("a line of [%s:children] must be the name of one group", r.current.name).WithHint("hosts go under [%s]", r.current.name)
	}
	if child := r.groups[name]; child != nil {
		return r.addChild(r.current, child, r.at())
	}
	awaited := r.await(name)
	awaited.parents = append(awaited.parents, parent{r.current, r.at()})
	return nil
}

func (r *iniReader) host(line string) error {
	if len(line) > maxHostLine {
		return source.Errorf("this host's line is longer than the limit of %d MiB", maxHostLine>>20).WithHint("move its variables to host_vars")
	}
	if r.census != nil {
		line, _, _ = strings.Cut(line, " ")
	}
	words, err := value.Words(line, true)
	if err != nil {
		return err
	}
	name := words[0]
	switch {
	case strings.HasSuffix(name, ":") && !hostname.IsAddress(name) || strings.HasPrefix(name, "-"):
		return source.Errorf("%s is not a host", source.Excerpt(name)).WithHint("this file is read as INI, and that line looks like YAML")
	case strings.Contains(name, "\u00a0"):
		return source.Errorf("this line has a no-break space").WithHint("type its spaces again")
	case strings.Contains(name, "="):
		return source.Errorf("a variable stands where a host should").WithHint("put it after a host's name, or under [%s:vars]", r.current.name)
	case strings.Contains(name, ","):
		return source.Errorf("%s has a comma in it", source.Excerpt(name)).WithHint("write one host on each line")
	}
	fields := make([]value.Field, len(words)-1)
	for i, word := range words[1:] {
		variable, text, ok := strings.Cut(word, "=")
		if !ok || variable == "" {
			// The word stays out of the message: it may be the second half of a password.
			return source.Errorf("word %d of the line for %s is not NAME=VALUE", i+2, source.Excerpt(name)).
				WithHint("write one host on each line, no spaces around =, and quotes around a value with spaces")
		}
		fields[i] = r.variable(variable, text)
	}
	inSection := r.current != r.ungrouped
	return r.addHosts(mention{text: name, keepUser: inSection, group: r.current, vars: r.newMap(fields), file: r.file, line: r.line})
}

func (r *iniReader) variable(name, text string) value.Field {
	return value.Field{Name: name, Value: value.Python(text, r.file, r.line)}
}
