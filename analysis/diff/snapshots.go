package diff

import (
	"slices"
	"sort"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/compare"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
)

// The names of the two sides, as reasons give them.
const (
	oldSide = "old"
	newSide = "new"
)

// Snapshots lists what changed on one host. The changes share memory with the snapshots.
func Snapshots(before, after *snapshot.Snapshot, options Options) []Change {
	options.Only, options.Ignore = filter.Expand(options.Only, before, after), filter.Expand(options.Ignore, before, after)
	w := walk{Options: options, before: before, after: after, revision: min(before.Revision(), after.Revision())}
	w.entries = make([]entry, 0, 64)
	if w.Volatile && (before.Stable() || after.Stable()) {
		w.Volatile = false
		w.changes = append(w.changes, Change{Kind: Unknown, Reason: "volatile and transient facts were left out by --stable"})
	}
	unmatched := w.roots(before)
	if !w.Volatile {
		unmatched = withNewDiskNames(unmatched, before, after)
	}
	for _, root := range w.roots(after) {
		at := slices.IndexFunc(unmatched, func(other snapshot.Fact) bool {
			return slices.Equal(other.Path, root.Path) && other.Declared == root.Declared
		})
		if at < 0 {
			w.added(snapshot.Fact{}, root)
			continue
		}
		w.both(unmatched[at], root)
		unmatched[at], unmatched = unmatched[0], unmatched[1:]
	}
	for _, root := range unmatched {
		w.removed(snapshot.Fact{}, root)
	}
	w.addGaps(newSide, after)
	w.addGaps(oldSide, before)
	return withoutEffects(markReplaced(w.changes), before, after)
}

// markReplaced tells of a new machine id once, though a snapshot holds it twice.
func markReplaced(changes []Change) []Change {
	isIDIn := func(group string) func(Change) bool {
		return func(c Change) bool {
			return c.Kind == Changed && slices.Equal(c.Path, factpath.Of(group, "machine_id"))
		}
	}
	at := slices.IndexFunc(changes, isIDIn(facts.TargetName))
	if at < 0 {
		return changes
	}
	changes[at].Kind = Replaced
	return slices.DeleteFunc(changes, isIDIn("identity"))
}

// walk goes down two snapshots side by side, into those parts whose text differs.
type walk struct {
	Options
	before, after *snapshot.Snapshot
	// revision is that of the older release that wrote a side.
	revision int
	changes  []Change
	// entries is a stack with the old side of each object that the walk is in.
	entries []entry
}

type entry struct {
	step    factpath.Step
	value   snapshot.Value
	matched bool
}

func (w *walk) includes(fact snapshot.Fact) bool {
	return (w.Volatile || fact.Stable()) && (fact.Declared == nil || fact.Declared.Since <= w.revision) && fact.Declared != positions() && w.asks(fact)
}

func (w *walk) roots(snap *snapshot.Snapshot) []snapshot.Fact {
	return slices.DeleteFunc(snap.Roots(), func(root snapshot.Fact) bool {
		return root.Declared != nil && w.repeats(snapshot.Fact{Declared: facts.Describe()}, root.Path[0], root.Value)
	})
}

// repeats reports whether an entry only repeats the changes of another fact, and Only does not name it.
func (w *walk) repeats(parent snapshot.Fact, step factpath.Step, value snapshot.Value) bool {
	return parent.Repeats(step, value) && !slices.ContainsFunc(w.Only, func(only factpath.Path) bool {
		rest, along := only.Along(parent.Path)
		return along && len(rest) > 0 && rest[0].Kind == factpath.Key && rest.Spells(step.Key) > 0
	})
}

// learnt reports whether a fact is volatile on the side that a later release wrote. The other side may have lacked what tells.
func (w *walk) learnt(before, after *facts.Node) bool {
	return before.IsVolatile() && w.before.Revision() > w.revision || after.IsVolatile() && w.after.Revision() > w.revision
}

func (w *walk) both(before, after snapshot.Fact) {
	switch {
	case before.Value.Raw == after.Value.Raw:
	case !w.Volatile && isRough(after.Declared):
		if w.asks(after) && !facts.RoughlyEqual(before.Value.Uint(), after.Value.Uint()) {
			w.changed(after, before.Value, after.Value)
		}
	case !w.Volatile && (!before.Stable() || !after.Stable()):
		// The value may decide, as when a service that starts on demand fails, or somebody sets a limit that the kernel had computed.
		byValue := after.IsLeaf() || !before.Transient && !after.Transient
		if before.Stable() != after.Stable() && byValue && !w.learnt(before.Declared, after.Declared) && w.asks(after) {
			w.changed(after, before.Value, after.Value)
		}
	case !w.includes(before) && !w.includes(after):
	case before.Value.IsObject() && after.Value.IsObject() && !after.TooDeep():
		w.objects(before, after)
		if after.Declared == facts.Describe().Child("sudoers") {
			w.sudoersOrder(before, after)
		}
	case before.Value.IsArray() && after.Value.IsArray() && isSet(before) && isSet(after):
		w.lists(before, after)
	default:
		w.changed(after, before.Pruned(w.includes), after.Pruned(w.includes))
	}
}

func (w *walk) objects(before, after snapshot.Fact) {
	start, base := len(w.changes), len(w.entries)
	for step, value := range before.Value.Entries() {
		w.entries = append(w.entries, entry{step: step, value: value})
	}
	olds := w.entries[base:]
	slices.SortFunc(olds, func(a, b entry) int { return strings.Compare(a.step.Key, b.step.Key) })
	for step, value := range after.Value.Entries() {
		var old snapshot.Value
		at, found := sort.Find(len(olds), func(i int) int { return strings.Compare(step.Key, olds[i].step.Key) })
		if found {
			old, olds[at].matched = olds[at].value, true
		}
		switch was, now := before.Declared.Child(step.Key), after.Declared.Child(step.Key); {
		case old.Raw == value.Raw, !w.Volatile && w.learnt(was, now), w.repeats(after, step, value), found && w.repeats(before, step, old):
		case !found:
			w.added(before, after.Child(step, value))
		case after.Declared != nil && after.Declared.Together:
			w.together(before.Child(step, old), after.Child(step, value))
		case w.Volatile || !was.IsVolatile() || !now.IsVolatile() || isRough(now):
			w.both(before.Child(step, old), after.Child(step, value))
		}
	}
	for _, old := range olds {
		if !old.matched && (w.Volatile || !w.learnt(nil, after.Declared.Child(old.step.Key))) && !w.repeats(before, old.step, old.value) {
			w.removed(after, before.Child(old.step, old.value))
		}
	}
	w.entries = w.entries[:base]
	if len(w.changes) > start+1 && after.Declared != nil && after.Declared.Kind == facts.Map {
		w.changes = append(w.changes[:start], foldUnknown(w.changes[start:], after.Path)...)
	}
	// The entries of a map are like devices where peers are compared whatever their keys.
	if node := after.Declared; len(w.changes) > start && node != nil && node.Kind == facts.Map && node.Within.Has(facts.Tally|facts.Distinct) {
		w.changes = append(w.changes[:start], foldDevices(w.changes[start:], before, after)...)
	}
}

func (w *walk) together(before, after snapshot.Fact) {
	start := len(w.changes)
	w.both(before, after)
	w.changes = append(w.changes[:start], foldTogether(w.changes[start:], before, after)...)
}

// isSet reports whether the order of a list means nothing. In a custom list of plain values it may.
func isSet(list snapshot.Fact) bool {
	if list.Declared == nil || list.Declared.Kind != facts.List {
		return !list.IsLeaf()
	}
	return !list.Declared.Ordered
}

// lists pairs the entries that have one identity, and gives those that came or went one change.
// The entries of a custom list have none, so those that differ are paired in their order, if they are as many.
func (w *walk) lists(before, after snapshot.Fact) {
	entries := func(list snapshot.Fact) []snapshot.Fact {
		return slices.DeleteFunc(slices.Collect(list.Children()), func(f snapshot.Fact) bool { return f.Transient && !w.Volatile })
	}
	olds, places := entries(before), map[string][]int{}
	for i, entry := range olds {
		id := identity(after.Declared, entry.Value)
		places[id] = append(places[id], i)
	}
	news := slices.DeleteFunc(entries(after), func(entry snapshot.Fact) bool {
		id := identity(after.Declared, entry.Value)
		if len(places[id]) == 0 {
			return false
		}
		w.both(olds[places[id][0]], entry)
		olds[places[id][0]], places[id] = snapshot.Fact{}, places[id][1:]
		return true
	})
	olds = slices.DeleteFunc(olds, func(entry snapshot.Fact) bool { return entry.Path == nil })
	switch {
	case after.Declared != nil || len(olds) != len(news):
		w.changed(after, w.listOf(olds), w.listOf(news))
	case len(news) == 0:
		w.changed(after, before.Pruned(w.includes), after.Pruned(w.includes))
	default:
		for i := range olds {
			w.both(olds[i], news[i])
		}
	}
}

func identity(list *facts.Node, entry snapshot.Value) (id string) {
	if list == nil || len(list.ID) == 0 {
		return entry.Compact()
	}
	for _, field := range list.ID {
		id += entry.Field(field).Raw + "\n"
	}
	return id
}

func (w *walk) listOf(entries []snapshot.Fact) snapshot.Value {
	var items []string
	for _, entry := range entries {
		if value := entry.Pruned(w.includes); value.Exists() {
			items = append(items, value.Raw)
		}
	}
	return listOfRaw(items)
}

func listOfRaw(items []string) snapshot.Value {
	if items == nil {
		return snapshot.Value{}
	}
	return snapshot.ParseValue("[" + strings.Join(items, ",") + "]")
}

func (w *walk) changed(fact snapshot.Fact, before, after snapshot.Value) {
	change := Change{Kind: Changed, Path: fact.Path, Old: before, New: after, declared: fact.Declared}
	switch {
	case compare.Same(change.Old, change.New):
		return
	case !change.Old.Exists():
		change.Kind = Added
	case !change.New.Exists():
		change.Kind = Removed
	}
	w.record(change)
}

func (w *walk) record(change Change) {
	if !w.onlyReread(change) {
		w.changes = append(w.changes, change)
	}
}

func (w *walk) added(oldParent, fact snapshot.Fact) {
	if value := fact.Pruned(w.includes); value.Exists() {
		w.oneSided(Change{Kind: Added, New: value}, fact, oldSide, w.before.Lacks(oldParent, fact))
	}
}

func (w *walk) removed(newParent, fact snapshot.Fact) {
	if value := fact.Pruned(w.includes); value.Exists() {
		w.oneSided(Change{Kind: Removed, Old: value}, fact, newSide, w.after.Lacks(newParent, fact))
	}
}

// oneSided records a fact that one side lacks, as unknown if that side could not have told.
func (w *walk) oneSided(change Change, fact snapshot.Fact, side string, lack snapshot.Answer) {
	switch {
	case lack.Unknown != "" && (!lack.OnlyVolatile || w.Volatile):
		change = unknown(side, lack.Unknown)
	case fact.Value.IsObject():
		change.shared = fact.Pruned(func(f snapshot.Fact) bool { return w.includes(f) && !f.Declared.IsIdentity() })
	}
	change.Path, change.declared = fact.Path, fact.Declared
	w.record(change)
}

// OldUnknown reports whether it is the old side that could not tell.
func (c Change) OldUnknown() bool { return strings.HasPrefix(c.Reason, oldSide+": ") }

func unknown(side, reason string) Change { return Change{Kind: Unknown, Reason: side + ": " + reason} }
