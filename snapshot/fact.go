package snapshot

import (
	"cmp"
	"iter"
	"strings"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// Fact is a value at its place in a snapshot.
type Fact struct {
	// Path has no wildcard.
	Path  factpath.Path
	Value Value
	// Declared is nil within a custom fact.
	Declared *facts.Node
	// Transient is whether the fact is, or lies within, an entry that comes and goes.
	Transient bool

	snap *Snapshot
}

// nothingMissing stands behind a Fact that no snapshot gave.
var nothingMissing = &Snapshot{}

func (f *Fact) snapshot() *Snapshot { return cmp.Or(f.snap, nothingMissing) }

// Now is the time that the fact's dates are held against.
func (f Fact) Now() time.Time {
	if now := f.snapshot().Now; !now.IsZero() {
		return now
	}
	return time.Now()
}

// Stable reports whether the fact stays as it is on an unchanged host.
func (f Fact) Stable() bool { return !f.Transient && !f.Declared.IsVolatile() }

// Under reports whether the fact is, or lies within, one that path names.
func (f Fact) Under(path factpath.Path) bool {
	rest, ok := f.Follow(path)
	return ok && len(rest) == 0
}

// LeadsTo reports whether the fact is Under path, or may hold one that is.
func (f Fact) LeadsTo(path factpath.Path) bool {
	rest, ok := f.Follow(path)
	return ok && (len(rest) == 0 || f.Value.IsContainer() && !f.Value.IsEmpty())
}

// Follow walks path along the fact's own, in any spelling that Lookup takes, and returns what is left of it.
// It takes a selector for a wildcard.
func (f Fact) Follow(path factpath.Path) (rest factpath.Path, ok bool) {
	if f.Path[0].Key != factsKey {
		path = Canonical(path)
	}
	return path.Along(f.Path)
}

// Pruned returns the value with only those facts within it that keep accepts.
// An object or a list that loses all it held is no value.
func (f Fact) Pruned(keep func(Fact) bool) Value {
	if !keep(f) {
		return Value{}
	}
	if !f.Value.IsContainer() || f.Value.IsEmpty() || f.TooDeep() {
		return f.Value
	}
	var members []string
	for child := range f.Children() {
		switch value := child.Pruned(keep); {
		case !value.Exists():
		case f.Value.IsArray():
			members = append(members, value.Raw)
		default:
			members = append(members, StringValue(child.Key()).Raw+":"+value.Raw)
		}
	}
	if members == nil {
		return Value{}
	}
	raw := f.Value.Raw
	return ParseValue(raw[:1] + strings.Join(members, ",") + raw[len(raw)-1:])
}

// Key returns the last key or index of the fact's path.
func (f Fact) Key() string { return f.Path[len(f.Path)-1].Key }

// LongestPath stops a walk through a file that nests deeper than any collection would write.
const LongestPath = facts.MaxDepth + 2

// TooDeep reports whether the fact lies beyond LongestPath.
func (f Fact) TooDeep() bool { return len(f.Path) > LongestPath }

// Children yields the entries of an object or the elements of a list.
func (f Fact) Children() iter.Seq[Fact] {
	return func(yield func(Fact) bool) {
		for step, value := range f.Value.Entries() {
			if !yield(f.Child(step, value)) {
				return
			}
		}
	}
}

// Child returns the fact for one of f.Value.Entries.
func (f Fact) Child(step factpath.Step, value Value) Fact {
	return Fact{
		Path: f.Path.With(step), Value: value, Declared: entry{f.Declared, step, value}.declared(),
		Transient: f.Transient || entry{f.Declared, step, value}.transient(),
		snap:      f.snap,
	}
}

// Repeats reports whether one of f.Value.Entries changes only with another fact, as an alias does with its service.
func (f Fact) Repeats(step factpath.Step, value Value) bool {
	return f.Declared.Redundant(step.Key, value.field)
}

// IsLeaf reports whether the fact reads as one line: a scalar, a list of scalars or an empty object.
func (f Fact) IsLeaf() bool {
	if f.TooDeep() {
		return true
	}
	if f.Value.IsObject() {
		return f.Value.IsEmpty()
	}
	if !f.Value.IsContainer() || !strings.Contains(f.Value.Raw, "{") && !strings.Contains(f.Value.Raw[1:], "[") {
		return true
	}
	for _, element := range f.Value.Entries() {
		if element.IsContainer() {
			return false
		}
	}
	return true
}

// Leaves flattens the fact, in the file's order. A leaf yields itself.
func (f Fact) Leaves() iter.Seq[Fact] {
	return func(yield func(Fact) bool) { f.walk(yield) }
}

func (f Fact) walk(yield func(Fact) bool) bool {
	if f.IsLeaf() {
		return yield(f)
	}
	for child := range f.Children() {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}
