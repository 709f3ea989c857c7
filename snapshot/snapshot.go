// Package snapshot is one host's facts as a value. Parse reads one, and Assemble makes one of what
// a probe sent. A question is a factpath.Path, and its Answer tells a fact that is absent from one that is unknown.
package snapshot

import (
	"sync"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// The keys beside facts.TargetName at the top of a snapshot.
const (
	factsKey       = "facts"
	collectedAtKey = "collected_at_ms"
)

// Snapshot is one host's facts, as read. It is safe for concurrent use.
type Snapshot struct {
	// Target and Facts are those keys' objects. An old snapshot or a bare target has no Facts.
	Target, Facts Value
	// Now is what "now" means in a question about the snapshot. If it is zero, the clock says.
	Now time.Time

	text        string
	collectedAt Value
	groups      []group
	readOnce    sync.Once
	record      provenanceRecord
	originsOnce sync.Once
	origins     map[string]facts.Origin
}

// group is one entry of Facts: a group or a custom fact.
type group struct {
	name  string
	value Value
	// members is set where a Reader has found them.
	members members
}

func (s *Snapshot) group(name string) Value {
	for i := range s.groups {
		if s.groups[i].name == name {
			return s.groups[i].value
		}
	}
	return Value{}
}

// field is Value.Field, and quicker where the fact is a large group.
func (s *Snapshot) field(parent Fact, key string) Value {
	if len(parent.Path) != 1 {
		return parent.Value.Field(key)
	}
	for i := range s.groups {
		if group := &s.groups[i]; group.members.text != "" && group.name == parent.Path[0].Key && parent.Value.Raw == group.value.Raw {
			return group.members.field(key)
		}
	}
	return parent.Value.Field(key)
}

// CollectedAtMS returns collected_at_ms, or 0 if there is none.
func (s *Snapshot) CollectedAtMS() int64 { return s.collectedAt.Int() }

// Roots returns the target, then each group and custom fact in the file's order.
// It leaves out what says how and when the snapshot was made.
func (s *Snapshot) Roots() []Fact {
	roots := make([]Fact, 0, 1+len(s.groups))
	if s.Target.Exists() {
		roots = append(roots, s.targetFact())
	}
	for _, group := range s.groups {
		if group.name != facts.ProvenanceName {
			roots = append(roots, s.groupFact(group))
		}
	}
	return roots
}

func (s *Snapshot) targetFact() Fact {
	return Fact{Path: factpath.Of(facts.TargetName), Value: s.Target, Declared: facts.DescribeTarget(), snap: s}
}

func (s *Snapshot) groupFact(g group) Fact {
	fact := Fact{Path: factpath.Of(g.name), Value: g.value, snap: s}
	if s.IsGroup(g.name) {
		fact.Declared = facts.Describe().Child(g.name)
	}
	if g.name == facts.TargetName || g.name == collectedAtKey {
		fact.Path = factpath.Of(factsKey, g.name)
	}
	return fact
}
