package snapshot

import (
	"hash/crc32"
	"path"
	"slices"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// provenanceRecord is facts.Provenance as readers need it. Most questions never do, so it is read on demand.
type provenanceRecord struct {
	collected []string
	// assumed is set where the snapshot does not say what was collected.
	assumed  bool
	revision int
	stable   bool
	gaps     []Gap
}

func (s *Snapshot) provenance() *provenanceRecord {
	s.readOnce.Do(func() {
		// Other writers keep no record, and collect what this one does by default.
		s.record.revision, s.record.assumed = 1, s.Facts.Exists()
		for step, value := range s.group(facts.ProvenanceName).Entries() {
			switch step.Key {
			case "stable":
				s.record.stable = value.Bool()
			case "revision":
				s.record.revision = max(1, int(value.Int()))
			case "collected":
				s.record.collected, s.record.assumed = make([]string, 0, usualGroups), false
				for _, name := range value.Entries() {
					s.record.collected = append(s.record.collected, name.Str)
				}
			case "gaps":
				for step, reason := range value.Entries() {
					s.record.gaps = append(s.record.gaps, Gap{recordedPath(step.Key), reason.Text()})
				}
			}
		}
		if s.record.assumed {
			s.record.collected = append(slices.Clip(facts.BuiltIn), facts.CustomName)
		}
	})
	return &s.record
}

func recordedPath(text string) factpath.Path {
	if path, err := factpath.Parse(text); err == nil && len(path) > 0 {
		return path
	}
	return factpath.Of(text)
}

// Stable reports whether volatile leaves and transient entries were left out.
func (s *Snapshot) Stable() bool { return s.provenance().stable }

// Gaps lists what exists on the host and was not read.
func (s *Snapshot) Gaps() []Gap { return s.provenance().gaps }

// Revision returns the facts.Revision of the release that wrote the snapshot. A fact with a later Since is unknown in it.
func (s *Snapshot) Revision() int { return s.provenance().revision }

// IsGroup reports whether a name under "facts" stands for the built-in group in this snapshot, collected or not.
// A custom fact can hold the name of a group that is collected on request, or was added after the first revision.
func (s *Snapshot) IsGroup(name string) bool {
	declared := facts.Describe().Child(name)
	switch {
	case declared == nil:
		return false
	case declared.Since == 1 && !declared.OnRequest, !s.group(name).Exists():
		return true
	default:
		record := s.provenance()
		return declared.Since <= record.revision && (record.assumed || slices.Contains(record.collected, name))
	}
}

// Collected reports whether a group, or the custom fact of this name, was looked for.
func (s *Snapshot) Collected(name string) bool {
	if name == facts.ProvenanceName || !s.IsGroup(name) {
		name = facts.CustomName
	} else if facts.Describe().Child(name).Since > s.Revision() {
		return false
	}
	return slices.Contains(s.provenance().collected, name)
}

// Origin returns the source of the custom or requested fact at a Fact's Path.
// Built-in facts have none: the probe measured them.
func (s *Snapshot) Origin(path factpath.Path) (facts.Origin, bool) {
	if len(path) > 1 && path[0].Key == factsKey && !s.group(factsKey).Exists() {
		path = path[1:]
	} else if len(path) > 0 && path[0].Key == facts.TargetName {
		return facts.Origin{}, false
	}
	s.originsOnce.Do(func() {
		s.origins = map[string]facts.Origin{}
		for step, origin := range s.group(facts.ProvenanceName).Field("origins").Entries() {
			s.origins[recordedPath(step.Key).String()] = facts.Origin{
				Kind: facts.OriginKind(origin.field("kind")), Path: origin.field("path"), Pushed: origin.Field("pushed").Bool(),
			}
		}
	})
	for ; len(path) > 0; path = path[:len(path)-1] {
		if origin, ok := s.origins[path.String()]; ok {
			return origin, true
		}
	}
	return facts.Origin{}, false
}

// Groups lists what was looked for, as a run names it: built-in groups, and facts.CustomName.
func (s *Snapshot) Groups() []string {
	return slices.DeleteFunc(slices.Concat(facts.BuiltIn, facts.OnRequest, []string{facts.CustomName}), func(name string) bool {
		return name != facts.CustomName && !s.IsGroup(name) || !s.Collected(name)
	})
}

// Pushed lists, sorted, the custom facts that were sent with --push-facts, and those that had been and are now gaps.
func (s *Snapshot) Pushed() []string {
	return s.customFacts(facts.NotPushed, func(origin Value) bool { return origin.Field("pushed").Bool() })
}

// ReadOutside lists, sorted, the host's own custom facts that came from a directory other than dir,
// and those that had and are now gaps.
func (s *Snapshot) ReadOutside(dir string) []string {
	return s.customFacts(facts.NotInFactsDir, func(origin Value) bool {
		return !origin.Field("pushed").Bool() && path.Dir(origin.field("path")) != dir
	})
}

// customFacts lists those whose origin passes a test, or that are gaps for a reason.
func (s *Snapshot) customFacts(reason string, passes func(origin Value) bool) (names []string) {
	for step, origin := range s.group(facts.ProvenanceName).Field("origins").Entries() {
		if name := recordedPath(step.Key)[0].Key; passes(origin) && !s.IsGroup(name) {
			names = append(names, name)
		}
	}
	for _, gap := range s.Gaps() {
		if gap.Reason == reason {
			names = append(names, gap.Path[0].Key)
		}
	}
	slices.Sort(names)
	return names
}

// Text returns the snapshot's file, as UTF-8.
func (s *Snapshot) Text() string { return s.text }

// Checksum tells the facts of two snapshots apart, whatever their times.
func (s *Snapshot) Checksum() (sum uint32) {
	// A copy of the whole text would double the garbage of reading a snapshot.
	piece := make([]byte, 4<<10)
	for _, text := range [...]string{s.Target.Raw, s.Facts.Raw} {
		for text != "" {
			size := copy(piece, text)
			sum, text = crc32.Update(sum, crc32.IEEETable, piece[:size]), text[size:]
		}
	}
	return sum
}
