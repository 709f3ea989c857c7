package outliers

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// observer walks a snapshot beside the declaration, and notes what peers are expected to agree on.
type observer struct {
	snap       *snapshot.Snapshot
	blind      *blindSpots
	cache      *groupCache
	all        *observations
	partitions snapshot.Value
	// seen has the observations of the group in hand.
	seen []observation
	// partial has the traits that were noted for only some devices, since others lie in a gap.
	partial []trait
	lostGPU bool
}

// spareLists spares each host the growing of observer.seen.
var spareLists = sync.Pool{New: func() any { return new([]observation) }}

func (o *observer) observe() seenList {
	spare := spareLists.Get().(*[]observation)
	defer func() { *spare = o.seen; spareLists.Put(spare) }()
	o.seen = *spare
	o.partitions = o.snap.At("partitions")
	var runs []run
	for _, root := range o.snap.Roots() {
		switch o.seen = o.seen[:0]; {
		case root.Declared == nil:
			o.measured(root)
		case root.Declared.Within != 0:
			runs = append(runs, o.group(root)...)
			continue
		case root.Declared.Entry != nil && root.Declared.Entry.Kind == facts.Any:
			// A group of other tools' custom facts, each with its own origin.
			for entry := range root.Children() {
				o.measured(entry)
			}
		}
		runs = append(runs, o.all.runsOf(o.seen)...)
	}
	return seenList{o.all, slices.Clone(runs)}
}

func (o *observer) group(root snapshot.Fact) []run {
	name, partial := root.Declared.Name, len(o.partial)
	if runs, found := o.cache.find(name, root.Value.Raw, o.blind); found {
		return runs
	}
	o.walk(root, name, scope{})
	runs := o.all.runsOf(o.seen)
	// The cache holds only observations, and only those that rest on the group's text alone: a mount's disk is in partitions.
	if len(o.partial) == partial && !o.lostGPU && name != "mounts" {
		o.cache.add(name, cachedGroup{root.Value.Raw, o.blind, runs})
	}
	return runs
}

func (o *observer) note(t trait, value, parts string) {
	o.seen = append(o.seen, observation{t, shortened(value), parts})
}

// scope is the entry of a map that a fact lies in.
type scope struct {
	path  string
	value snapshot.Value
	// compared is whether a host that lacks the entry is reported for just that.
	compared bool
}

// walk notes the facts that are compared under their own path, of which path is the text.
func (o *observer) walk(fact snapshot.Fact, path string, in scope) {
	node := fact.Declared
	if node.Kind != facts.Map && node.Peers.Has(byKey) {
		o.single(fact, path, in)
	}
	for field, value := range fieldsOf(node, fact.Value) {
		wanted := field.Within.Has(byKey|facts.Count) || in.path == ""
		if wanted && (value.Exists() || in.compared || field.Volatile) {
			o.walk(fact.Child(factpath.Step{Key: field.Name}, value), facts.Join(path, field.Name), in)
		}
	}
	if node.Entry == nil || node.Kind == facts.List && !node.Peers.Has(facts.Count) {
		return
	}
	var entries []device
	for step, value := range fact.Value.Entries() {
		if !o.compares(fact, step, value) {
			continue
		}
		entry := fact.Child(step, value)
		if entry.Transient {
			continue
		}
		if node.Kind == facts.Map && node.Entry.Within.Has(byKey|facts.Count) {
			at := facts.Join(path, step.Key)
			o.walk(entry, at, scope{at, value, node.Peers.Has(facts.Same | facts.Count)})
		}
		if node.Within.Has(facts.Count | pooled) {
			entries = append(entries, device{step.Key, value})
		}
	}
	for noun, devices := range byNoun(fact, entries) {
		if t := traitOf(node, path, in, facts.Count); node.Peers.Has(facts.Count) && o.complete(t) {
			t.of = noun
			o.note(t, strconv.Itoa(len(devices)), spellParts(devices, func(snapshot.Value) string { return present }))
		}
		if in.path == "" && node.Within.Has(pooled) {
			o.across(node.Entry, path+".*", trait{of: noun, counted: node.Peers.Has(facts.Count)}, devices)
		}
	}
}

// fieldsOf yields each field of an object in which something is compared, also one that the value lacks. It reads the value once.
func fieldsOf(node *facts.Node, object snapshot.Value) iter.Seq2[*facts.Node, snapshot.Value] {
	return func(yield func(*facts.Node, snapshot.Value) bool) {
		if node.Kind != facts.Object {
			return
		}
		var room [32]*facts.Node
		seen := room[:0]
		for step, value := range object.Entries() {
			if field := node.Child(step.Key); field != nil && field.Within != 0 {
				if seen = append(seen, field); !yield(field, value) {
					return
				}
			}
		}
		for _, field := range node.Fields {
			if field.Within != 0 && !slices.Contains(seen, field) && !yield(field, snapshot.Value{}) {
				return
			}
		}
	}
}

func (o *observer) single(fact snapshot.Fact, path string, in scope) {
	t := traitOf(fact.Declared, path, in, byKey)
	if fact.Path[0].Key == "sshd" && slices.Contains(accessKeywords, fact.Key()) {
		t.follows = ""
	}
	// Only the hosts that have an entry vote on what is in it, and there a missing field is a value.
	inCompared := in.compared && in.path != t.path && !t.Has(facts.IfPresent)
	if inCompared {
		t.Agreement |= facts.IfPresent
	}
	switch {
	case fact.Declared.Volatile && !t.Has(facts.Roughly):
		// As the state of a service that starts on demand. On a peer where it has failed, it is not volatile.
		o.note(t, varies, "")
	case !fact.Value.Exists():
		if inCompared && o.complete(t) {
			o.note(t, absent, "")
		}
	case fact.Declared.Kind == facts.Object:
		o.note(t, present, "")
	case fact.Declared == uid() && fact.Value.Uint() != 0:
		o.note(t, "not 0", "")
	case fact.Path[0].Key == "mounts":
		o.mount(t, fact, in.value)
	case fact.Value.IsArray() && len(fact.Value.Raw) > longList:
		o.note(t, text(fact.Value, fact.Declared), itemParts(fact.Value))
	default:
		o.note(t, text(fact.Value, fact.Declared), "")
	}
}

// across notes the values that devices have, whatever their names. node and path are those of the devices' values.
func (o *observer) across(node *facts.Node, path string, of trait, devices []device) {
	if !node.Within.Has(pooled) {
		return
	}
	for field, values := range pooledFields(node, devices) {
		for i := range values {
			if field.Name == "pcie_link_width_current" && savesPower(devices[i].value) {
				values[i].value = snapshot.Value{}
			}
		}
		o.across(field, path+"."+field.Name, of, values)
	}
	if node.Kind == facts.Map {
		o.across(node.Entry, path+".*", of, entriesOf(devices))
	}
	t := traitOf(node, path, scope{}, pooled)
	if !t.Has(pooled) || node.Kind == facts.Map || node.Kind == facts.Object {
		return
	}
	t.of, t.counted, t.Agreement = of.of, of.counted, t.Agreement|facts.IfPresent
	none := ""
	if t.Has(facts.OrNone) && o.complete(t) {
		none = "no " + strings.ReplaceAll(node.Name, "_", " ")
	}
	parts := spellParts(devices, func(value snapshot.Value) string { return cmp.Or(deviceText(value, node), none) })
	if _, values := splitParts(parts); len(values) > 0 {
		o.note(t, t.sum(values), parts)
		if !o.complete(t) {
			o.partial = append(o.partial, t)
		}
	}
}

// complete reports whether nothing that the trait speaks of lies in a gap.
func (o *observer) complete(t trait) bool {
	return len(o.blind.gaps) == 0 && o.blind.revision >= facts.Revision || o.blind.hides(t.reach()) == ""
}

// measured notes the custom facts that a program printed. One from a static file is a label, such as a rack, and may differ.
func (o *observer) measured(fact snapshot.Fact) {
	if origin, _ := o.snap.Origin(fact.Path); origin.Kind != facts.FromExecutable {
		return
	}
	for leaf := range fact.Leaves() {
		o.note(trait{path: leaf.Path.String(), Agreement: facts.Same | facts.IfPresent | facts.IfCommon | facts.IfShared}, text(leaf.Value, nil), "")
	}
}
