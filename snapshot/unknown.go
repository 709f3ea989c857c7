package snapshot

import (
	"path"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// This file decides when what a snapshot lacks is unknown, and not absent.

const leftOutByStable = "left out by --stable"

// Lacks answers for a fact that another snapshot has and this one does not: it is absent, or unknown.
// parent is where this snapshot would hold it, and the zero Fact for one of the Roots.
func (s *Snapshot) Lacks(parent, missing Fact) Answer {
	search := search{snap: s}
	last := missing.Path[len(missing.Path)-1:]
	if len(parent.Path) == 0 && missing.Declared == nil && facts.Describe().Child(missing.Key()) != nil && !s.Collected(missing.Key()) {
		// It is a custom fact with the name of a group, so it does not matter that the group was not collected.
		search.addUnknown(s.notCollected(factpath.Step{Key: facts.CustomName}), false)
		search.explainGaps(parent, last)
		return search.Answer
	}
	search.explainMissing(parent, last)
	if missing.Transient {
		search.addUnknown(s.transientsLeftOut(parent.Path), true)
	}
	return search.Answer
}

// whole reports whether nothing is left out of the groups that were collected.
func (s *Snapshot) whole() bool { return !s.Stable() && len(s.Gaps()) == 0 }

// explainMissing considers the children of parent that rest[0] selects and the snapshot lacks.
func (s *search) explainMissing(parent Fact, rest factpath.Path) {
	s.addUnknown(s.snap.predates(parent.Declared, rest), false)
	if len(parent.Path) == 0 {
		s.addUnknown(s.snap.notCollected(rest[0]), false)
	}
	if len(parent.Path) == 0 && rest[0].Key == "files" {
		s.addUnknown(s.snap.notNamed(rest[1:]), false)
	} else if len(parent.Path) == 1 && parent.Key() == "files" {
		s.addUnknown(s.snap.notNamed(rest), false)
	}
	s.explainGaps(parent, rest)
}

// toldByKernel are the facts of a GPU that are read whether it answers or not.
var toldByKernel = []string{"class", "vendor_id", "device_id", "vendor", "driver", "state", "xids", "fatal_xids", "xid_age_seconds"}

// unanswered says so if step, within parent, is a reading of a GPU that does not answer. Such a GPU has a state in place of gaps.
// Lacks passes over this, since between two snapshots the state is the change.
func (s *Snapshot) unanswered(parent Fact, step factpath.Step) string {
	if len(parent.Path) < 2 || parent.Path[0].Key != "gpus" || parent.Declared.Child(step.Key) == nil && !step.Several() {
		return ""
	}
	gpu := parent.Value
	if len(parent.Path) > 2 {
		gpu, step = s.group("gpus").Field(parent.Path[1].Key), parent.Path[2]
	}
	if state := gpu.field("state"); (state == facts.GPULost || state == facts.GPUUnlisted) && !slices.Contains(toldByKernel, step.Key) {
		return "the GPU is " + state
	}
	return ""
}

// notNamed says so if rest, a path within files, is about a file that was not looked for.
func (s *Snapshot) notNamed(rest factpath.Path) string {
	if len(rest) == 0 || rest[0].Several() || !s.IsGroup("files") || !s.Collected("files") {
		return ""
	}
	name := ""
	for _, step := range rest { // a name with dots may have been written as several steps
		name = strings.TrimPrefix(name+"."+step.Key, ".")
		for _, pattern := range s.group(facts.ProvenanceName).Field("file_patterns").Entries() {
			if matched, _ := path.Match(path.Clean(strings.ReplaceAll(pattern.Str, "[!", "[^")), name); matched {
				return ""
			}
		}
	}
	return "rivet_files did not name it"
}

func (s *search) explainGaps(parent Fact, rest factpath.Path) {
	if s.snap.whole() {
		return
	}
	asked := parent.Path.With(rest...)
	for _, gap := range s.snap.Gaps() {
		if gap.Reason != facts.TransientLeftOut && gap.hides(asked, parent) {
			s.addUnknown(gap.explain(), false)
		}
	}
	s.addUnknown(s.snap.leftOut(parent, asked), true)
}

// Unread says what the snapshot lacks inside an object or a list that it has.
func (f *Fact) Unread() (answer Answer) {
	snap := f.snapshot()
	if !f.Value.IsContainer() || snap.whole() {
		return answer
	}
	// A list of plain values is read in one piece, so a gap above it is about others.
	plainList := f.Value.IsArray() && f.IsLeaf()
	for _, gap := range snap.Gaps() {
		if gap.Path.Overlaps(f.Path) && (!plainList || len(gap.Path) >= len(f.Path) && !gap.Path.HasWildcard()) {
			answer.addUnknown(gap.explain(), gap.Reason == facts.TransientLeftOut)
		}
	}
	if !plainList {
		answer.addUnknown(snap.leftOut(*f, f.Path.With(factpath.Step{Kind: factpath.Wildcard})), true)
	}
	return answer
}

func (g Gap) explain() string { return "not read: " + g.Reason }

// hides reports whether the gap accounts for a key that asked names and parent lacks.
func (g Gap) hides(asked factpath.Path, parent Fact) bool {
	depth := len(parent.Path)
	switch {
	case !g.Path.Overlaps(asked):
		_, dotted := asked.Along(g.Path)
		return dotted
	case len(g.Path) <= depth:
		return true
	case g.Path[depth].Kind == factpath.Wildcard:
		// gpus.*.metrics speaks of the GPUs that are listed; it does not hide others.
		return len(g.Path) == depth+1
	default:
		return !parent.Value.Field(g.Path[depth].Key).Exists()
	}
}

func (s *Snapshot) notCollected(first factpath.Step) string {
	names := []string{first.Key}
	if first.Several() {
		names = slices.DeleteFunc(slices.Clone(facts.BuiltIn), func(name string) bool { return !first.Meets(factpath.Step{Key: name}) })
		names = append(names, facts.CustomName)
	}
	for _, name := range names {
		switch {
		case !s.Facts.Exists():
			return "the snapshot holds a target and no facts"
		case s.Collected(name):
		case slices.Contains(facts.OnRequest, name):
			return name + " was not collected (collect --with " + name + ")"
		case slices.Contains(facts.BuiltIn, name):
			return name + " was not collected"
		default:
			return "custom facts were not collected"
		}
	}
	return ""
}

// predates says so if the snapshot was written before a field at rest, which it lacks, was declared.
func (s *Snapshot) predates(node *facts.Node, rest factpath.Path) string {
	for ; len(rest) > 0 && node != nil && node.Kind == facts.Object; node, rest = node.Child(rest[0].Key), rest[1:] {
		for _, field := range node.Fields {
			if field.Since > s.Revision() && rest.Spells(field.Name) > 0 {
				return "the snapshot is older than this fact: collect again"
			}
		}
	}
	return ""
}

// leftOut says why asked, which is missing from parent on, may have been left out as volatile or transient.
func (s *Snapshot) leftOut(parent Fact, asked factpath.Path) string {
	node := parent.Declared
	for depth := len(parent.Path); depth < len(asked) && node != nil; depth++ {
		step := asked[depth]
		if node.Kind != facts.Object {
			// A missing entry is absent, with all within it, only if its key alone says that it is not transient.
			byField := false
			field := func(string) string { byField = true; return "" }
			if node.HasTransients() && (step.Several() || node.Kind == facts.List || node.Transient(step.Key, field) || byField) {
				return s.transientsLeftOut(asked[:depth])
			}
			return ""
		}
		volatile := func(field *facts.Node) bool { return field.Volatile && step.Meets(factpath.Step{Key: field.Name}) }
		if s.Stable() && slices.ContainsFunc(node.Fields, volatile) {
			return leftOutByStable
		}
		node = node.Child(step.Key)
	}
	return ""
}

func (s *Snapshot) transientsLeftOut(container factpath.Path) string {
	if s.Stable() {
		return "transient entries were " + leftOutByStable
	}
	for _, gap := range s.Gaps() {
		if gap.Reason == facts.TransientLeftOut && gap.Path.Covers(container) {
			return gap.Reason
		}
	}
	return ""
}
