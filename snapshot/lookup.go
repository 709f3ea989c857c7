package snapshot

import (
	"slices"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// Answer is what a snapshot knows of a path. With no Facts and no Unknown, the fact is absent.
// With both, the Facts are sound, but there may be more of them or more within them.
type Answer struct {
	// Facts has at most one fact for a path without wildcards.
	Facts []Fact
	// Unknown says why something that the path names may exist though the snapshot lacks it.
	Unknown string
	// OnlyVolatile is whether all that is unknown is volatile or transient. To a reader that
	// cares only for stable facts, the answer is then complete.
	OnlyVolatile bool
	// OnlyTransient narrows that to whole entries that come and go.
	OnlyTransient bool
}

// Present reports whether anything was found.
func (a Answer) Present() bool { return len(a.Facts) > 0 }

// Absent reports whether the fact was looked for and is not there.
func (a Answer) Absent() bool { return !a.Present() && a.Unknown == "" }

// Incomplete is Unknown, unless facts were found and only volatile or transient ones may be missing beside them.
func (a Answer) Incomplete() string {
	if a.Present() && a.OnlyVolatile {
		return ""
	}
	return a.Unknown
}

// Add takes in the facts of another answer, and what it leaves unknown if that matters to more readers.
func (a *Answer) Add(other Answer) {
	a.Facts = append(a.Facts, other.Facts...)
	if other.Unknown != "" && (a.Unknown == "" || a.OnlyVolatile && !other.OnlyVolatile || a.OnlyTransient && !other.OnlyTransient) {
		a.Unknown, a.OnlyVolatile, a.OnlyTransient = other.Unknown, other.OnlyVolatile, other.OnlyTransient
	}
}

func (a *Answer) addUnknown(reason string, volatile bool) {
	a.Add(Answer{Unknown: reason, OnlyVolatile: volatile, OnlyTransient: volatile && reason != leftOutByStable})
}

// WithUnread adds to an answer of LookupFunc what is unknown inside its facts.
func (a Answer) WithUnread() Answer {
	for i := range a.Facts {
		a.Add(a.Facts[i].Unread())
	}
	return a
}

// Lookup answers a path that starts under "facts". It also reaches target, collected_at_ms and
// the aliases of target, and allows "facts." in front. A key that holds dots, such as python3.11
// or MCollective's os.name, is found without brackets where no nested fact has the same spelling.
// A path with a selector goes through filter.Lookup.
func (s *Snapshot) Lookup(path factpath.Path) Answer {
	if len(path) == 0 {
		return Answer{Facts: s.Roots()}
	}
	return s.LookupFunc(path, nil).WithUnread()
}

// LookupFunc is Lookup, with only those facts in the answer that keep accepts, or with a nil keep all, and
// nothing of what is Unread inside them. A fact that is refused costs no allocation: while keep runs,
// Transient is not yet set, and the Path is on loan.
func (s *Snapshot) LookupFunc(path factpath.Path, keep func(Fact) bool) Answer {
	search := search{snap: s, keep: keep}
	switch {
	case len(path) == 0:
		for _, root := range s.Roots() {
			search.find(root)
		}
	case path[0].Key == facts.TargetName:
		search.descend(s.targetFact(), path[1:])
	case path[0].Key == collectedAtKey && s.collectedAt.Exists():
		declared := &facts.Node{Kind: facts.Integer, Volatile: true}
		search.descend(Fact{Path: factpath.Of(collectedAtKey), Value: s.collectedAt, Declared: declared, snap: s}, path[1:])
	case path[0].Key == factsKey && len(path) > 1 && !s.group(factsKey).Exists():
		search.underFacts(path[1:])
	default:
		search.underFacts(path)
	}
	return search.Answer
}

// At returns the value at a path of plain keys, or no value, whether it is absent or unknown.
func (s *Snapshot) At(keys ...string) Value {
	if answer := s.LookupFunc(factpath.Of(keys...), nil); answer.Present() {
		return answer.Facts[0].Value
	}
	return Value{}
}

// LookupFunc is the snapshot's, for a path that starts within the fact.
func (f Fact) LookupFunc(path factpath.Path, keep func(Fact) bool) Answer {
	search := search{snap: f.snapshot(), keep: keep}
	f.Path = slices.Clip(f.Path)
	search.descend(f, path)
	return search.Answer
}

// Declaration returns what is declared of the facts that a path names, or nil.
// On a host where a custom fact holds the name of the group, it does not apply.
func Declaration(path factpath.Path) *facts.Node {
	node := facts.Describe()
	for _, step := range Canonical(path) {
		if node == facts.Describe() && step.Key == facts.TargetName {
			node = facts.DescribeTarget()
		} else {
			node = node.Child(step.Key)
		}
	}
	return node
}

// Canonical drops "facts." from the front of a path to a built-in fact, and spells out an alias.
func Canonical(path factpath.Path) factpath.Path {
	if len(path) > 1 && path[0].Key == factsKey && path[1].Key != facts.TargetName && path[1].Key != collectedAtKey {
		path = path[1:]
	}
	if len(path) > 0 && slices.Contains(facts.Aliases, path[0].Key) {
		return factpath.Of(facts.TargetName).With(path...)
	}
	return path
}

// search walks depth first. The facts on its way share the memory of their paths, and whether
// they are transient is left open until one is kept.
type search struct {
	Answer
	snap *Snapshot
	keep func(Fact) bool
	// found counts the facts that the path names, kept or not.
	found int
	// within lists the entries on the way that may be transient.
	within []entry
}

// entry is a value in an object or a list.
type entry struct {
	of    *facts.Node
	step  factpath.Step
	value Value
}

// declared spares most entries the cost of handing over their fields.
func (e entry) declared() *facts.Node {
	if !e.of.HasVolatileEntries() {
		return e.of.Child(e.step.Key)
	}
	return e.of.ChildWith(e.step.Key, e.value.field)
}

func (e entry) transient() bool {
	return e.of.HasTransients() && e.of.Transient(e.step.Key, e.value.field)
}

func (s *search) find(fact Fact) {
	if s.found++; s.keep == nil || s.keep(fact) {
		fact.Path, fact.Transient = slices.Clone(fact.Path), fact.Transient || slices.ContainsFunc(s.within, entry.transient)
		s.Facts = append(s.Facts, fact)
	}
}

func (s *search) underFacts(path factpath.Path) {
	if slices.Contains(facts.Aliases, path[0].Key) {
		s.descend(s.snap.targetFact(), path)
	} else {
		s.among(Fact{Value: s.snap.Facts, Declared: facts.Describe()}, path)
	}
}

func (s *search) descend(fact Fact, rest factpath.Path) {
	fact.Path = slices.Grow(fact.Path, len(rest))
	switch {
	case len(rest) == 0 && fact.Value.Exists():
		s.find(fact)
	case fact.Value.IsContainer():
		s.among(fact, rest)
	}
}

// among goes on into the entries of parent that the start of rest selects. The root has no Path.
func (s *search) among(parent Fact, rest factpath.Path) {
	if rest[0].Kind == factpath.Selector {
		s.addUnknown("a selector cannot be used here", false)
		return
	}
	several := rest[0].Several()
	candidates := make([]entry, 0, 1)
	var matched []entry
	consider := func(step factpath.Step, value Value) bool {
		switch taken := rest.Spells(step.Key); {
		case taken == 0:
		case several && len(parent.Path) == 0 && step.Key == facts.ProvenanceName:
		case several:
			s.enter(&parent, entry{parent.Declared, step, value}, rest[taken:])
		case rest[:taken].HasWildcard():
			matched = append(matched, entry{parent.Declared, step, value})
		default:
			candidates = append(candidates, entry{parent.Declared, step, value})
			return len(rest) > 1
		}
		return true
	}
	switch {
	case len(parent.Path) == 0:
		for _, group := range s.snap.groups {
			consider(factpath.Step{Key: group.name}, group.value)
		}
	case len(rest) == 1 && !several && parent.Value.IsObject():
		// Only one key can match, and Field passes over the others without decoding them.
		if value := s.snap.field(parent, rest[0].Key); value.Exists() {
			consider(factpath.Step{Key: rest[0].Key}, value)
		}
	default:
		parent.Value.each(consider)
	}
	if len(candidates) > 0 && s.choose(&parent, rest, candidates) {
		return
	}
	for _, child := range matched {
		s.enter(&parent, child, rest[rest.Spells(child.step.Key):])
	}
	if len(candidates) == 0 || len(matched) > 0 {
		s.addUnknown(s.snap.unanswered(parent, rest[0]), false)
		s.explainMissing(parent, rest)
	}
}

// choose goes on into the first candidate that has the fact, and reports whether one has.
func (s *search) choose(parent *Fact, rest factpath.Path, candidates []entry) bool {
	// The shortest key goes first, so that eth0.100.mtu is tried in eth0 and then in eth0.100.
	slices.SortFunc(candidates, func(a, b entry) int { return len(a.step.Key) - len(b.step.Key) })
	before, failed, found := s.Answer, s.Answer, s.found
	for _, child := range candidates {
		s.Answer = before
		if s.enter(parent, child, rest[rest.Spells(child.step.Key):]); s.found > found {
			return true
		}
		failed.addUnknown(s.Unknown, s.OnlyVolatile)
	}
	s.Answer = failed
	return false
}

func (s *search) enter(parent *Fact, child entry, rest factpath.Path) {
	if len(parent.Path) == 0 {
		s.descend(s.snap.groupFact(group{name: child.step.Key, value: child.value}), rest)
		return
	}
	outer := len(s.within)
	if child.of.HasTransients() {
		s.within = append(s.within, child)
	}
	s.descend(Fact{
		Path: append(parent.Path, child.step), Value: child.value,
		Declared: child.declared(), Transient: parent.Transient, snap: parent.snap,
	}, rest)
	s.within = s.within[:outer]
}
