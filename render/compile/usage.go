package compile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// usage is what one host's catalog rests on.
type usage struct {
	// paths is true for a fact that was read, and false for one that was only looked for or listed.
	paths    map[string]bool
	warnings map[hcl.Range]*failure
	// included is what locals and branches used, until gather takes it in.
	included map[*usage]bool
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (u *usage) include(other *usage) {
	if len(other.paths)+len(other.warnings)+len(other.included) > 0 {
		put(&u.included, other, true)
	}
}

// gather takes in all that from includes. Of two warnings at one place it keeps the same on every run.
func (u *usage) gather(from *usage, seen map[*usage]bool) {
	for part := range from.included {
		if seen[part] {
			continue
		}
		seen[part] = true
		for path, read := range part.paths {
			u.use(path, read)
		}
		for at, warning := range part.warnings {
			if kept := u.warnings[at]; kept == nil || warning.message < kept.message {
				put(&u.warnings, at, warning)
			}
		}
		u.gather(part, seen)
	}
}

func (u *usage) use(path string, read bool) {
	if path != "" {
		put(&u.paths, path, u.paths[path] || read)
	}
}

// use notes a path in the snapshot that u is from.
func (e *evaluator) use(u *unread, path factpath.Path, read bool) {
	if u.usedPrefix == "" {
		e.usage.use(path.String(), read)
	} else {
		e.usage.use(u.usedPrefix+spell(path), read)
	}
}

func (u *usage) warn(at hcl.Range, hint, format string, args ...any) {
	if u.warnings[at] == nil {
		put(&u.warnings, at, failed(Warning, at, format, args...).withHint(hint))
	}
}

// facts lists the paths. One that was only listed is implied by those below it.
func (u *usage) facts() []string {
	used := slices.Sorted(maps.Keys(u.paths))
	below := func(prefix string) bool {
		at, _ := slices.BinarySearch(used, prefix)
		return at < len(used) && strings.HasPrefix(used[at], prefix)
	}
	return slices.DeleteFunc(slices.Clone(used), func(path string) bool { return !u.paths[path] && (below(path+".") || below(path+"[")) })
}

// reference spells a path as a site does.
func (s *source) reference(path factpath.Path) string { return s.messagePrefix + spell(path) }

func spell(path factpath.Path) string {
	text := path.String()
	switch {
	case len(path) > 0 && path[0].Key == facts.TargetName:
		return text
	case text == "" || text[0] == '[':
		return "facts" + text
	default:
		return "facts." + text
	}
}

const (
	changesHint = "the catalog and its digest will change while the host does not"
	filterHint  = "leave them out with an if in a for expression, or collect with --stable"
)

func (e *evaluator) noteReading(u *unread, at hcl.Range) {
	e.use(u, u.named, true)
	switch {
	case u.Declared.IsVolatile():
		e.usage.warn(at, changesHint, "%s is volatile", u.reference(u.named))
	case u.whole.volatile:
		e.usage.warn(at, changesHint+"; name the parts that you need", "%s holds volatile facts", u.reference(u.named))
	case u.whole.transient:
		e.usage.warn(at, filterHint, "%s holds volatile entries, which come and go", u.reference(u.named))
	case u.Transient && !u.named.HasWildcard():
		e.usage.warn(at, changesHint, "%s is volatile: it comes and goes", u.reference(u.named))
	case u.Value.IsContainer():
		for _, gap := range u.snap.Gaps() {
			if gap.Path.Overlaps(u.Path) && gap.Reason != facts.TransientLeftOut {
				e.usage.warn(at, "name the parts that you need", "%s lacks %s, which was not read: %s", u.reference(u.named), gap.Path, gap.Reason)
			}
		}
	}
}

// noteKept warns of an entry that comes and goes, once it is known that no condition drops it.
func (e *evaluator) noteKept(entry cty.Value, at hcl.Range) {
	if u := asUnread(entry); u != nil && u.Transient {
		e.usage.warn(at, filterHint, "%s takes in volatile entries, which come and go", u.reference(u.named))
	}
}

// missing explains a key that a fact lacks. That it is lacking is a use of the fact: try and lookup rest on it.
func (e *evaluator) missing(parent *unread, key string, at hcl.Range) *failure {
	step := factpath.Step{Key: key}
	if position, err := strconv.Atoi(key); err == nil && parent.Value.IsArray() {
		step = factpath.Element(position)
	}
	named := parent.named.With(step)
	if e.secrets == 0 {
		e.use(parent, named, true)
	}
	if answer := parent.snap.Lookup(parent.Path.With(step)); answer.Unknown != "" && !answer.Present() {
		return failed(Unknown, at, "%s is unknown", parent.reference(named)).withHint(strings.Clone(answer.Unknown))
	}
	f := failed(Missing, at, "%s is missing", parent.reference(named))
	if parent.Value.IsArray() {
		return f.withHint(fmt.Sprintf("the index is out of range: %s has %s", parent.reference(parent.named), english.Plural(len(parent.entries), "item", "")))
	}
	return f.withHint("if hosts may lack it, write try(..., DEFAULT)").suggesting(key, maps.Keys(parent.entries))
}

// requireEntries refuses a map of which some entries went unread: a loop over the rest would quietly configure too little.
func (e *evaluator) requireEntries(u *unread, at hcl.Range) *failure {
	if u.Declared == nil || u.Declared.Kind != facts.Map {
		return nil
	}
	for _, gap := range u.snap.Gaps() {
		depth := len(u.Path)
		listed := len(gap.Path) > depth+1 || len(gap.Path) > depth && u.Value.Field(gap.Path[depth].Key).Exists()
		if gap.Path.Overlaps(u.Path) && !listed && gap.Reason != facts.TransientLeftOut {
			return failed(Unknown, at, "some entries of %s are unknown", u.reference(u.named)).withHint("not read: " + gap.Reason)
		}
	}
	return nil
}
