package sql

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/compare"
)

type collations map[facts.ValueKind]*collation

// collation orders one kind of value. Two facts are in the order of their kind, and level only if they are the same text.
// A fact is held against what the user wrote as a filter would hold it: by its own host's package manager, and with
// no regard to an epoch or revision that the user left out. SQLite hands over only the two texts, so the collation
// has to know which are facts, and a literal that could pass for one is marked.
type collation struct {
	kind facts.ValueKind
	now  time.Time

	mutex    sync.Mutex
	managers map[string]snapshot.Manager
	// ranks is made when two facts are first compared, since a sort compares each many times.
	ranks map[string]int
}

func newCollations(now time.Time) collations {
	all := collations{}
	for _, kind := range orders {
		all[kind] = &collation{kind: kind, now: now, managers: map[string]snapshot.Manager{}}
	}
	return all
}

// learn notes a value that is loaded. It is safe for concurrent use.
func (all collations) learn(kind facts.ValueKind, value Value, managerOf func(string) snapshot.Manager) {
	c := all[kind]
	if c == nil {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if _, known := c.managers[value.Text]; !known {
		c.managers[strings.Clone(value.Text)] = managerOf(value.Text)
	}
}

func (c *collation) compare(a, b []byte) int {
	if bytes.Equal(a, b) {
		return 0
	}
	if rankA, ranked := c.ranks[string(a)]; ranked {
		if rankB, ranked := c.ranks[string(b)]; ranked {
			return rankA - rankB
		}
	}
	managerA, aIsFact := c.managers[string(a)]
	managerB, bIsFact := c.managers[string(b)]
	a, aIsMarked := bytes.CutSuffix(a, []byte(literalMark))
	b, bIsMarked := bytes.CutSuffix(b, []byte(literalMark))
	switch {
	case bytes.Equal(a, b):
		return 0
	case aIsFact && bIsFact:
		c.rank()
		return c.ranks[string(a)] - c.ranks[string(b)]
	case aIsFact, bIsMarked && !aIsMarked:
		return compare.Against(c.kind, managerA, string(a), string(b), c.now)
	case bIsFact, aIsMarked && !bIsMarked:
		return -compare.Against(c.kind, managerB, string(b), string(a), c.now)
	default:
		return c.order("", string(a), string(b))
	}
}

func (c *collation) order(manager snapshot.Manager, a, b string) int {
	return cmp.Or(compare.OrderAs(c.kind, manager, a, b), strings.Compare(a, b))
}

// rank sorts the facts of each manager in its own order. A sort needs one order for all, so dpkg's interleaves them.
func (c *collation) rank() {
	byManager := map[snapshot.Manager][]string{}
	for text, manager := range c.managers {
		byManager[manager] = append(byManager[manager], text)
	}
	for manager, texts := range byManager {
		slices.SortFunc(texts, func(a, b string) int { return c.order(manager, a, b) })
	}
	c.ranks = make(map[string]int, len(c.managers))
	for lists := slices.Collect(maps.Values(byManager)); len(lists) > 0; {
		slices.SortFunc(lists, func(a, b []string) int { return c.order(snapshot.Dpkg, a[0], b[0]) })
		c.ranks[lists[0][0]] = len(c.ranks)
		if lists[0] = lists[0][1:]; len(lists[0]) == 0 {
			lists = lists[1:]
		}
	}
}

// storing returns the first of these orders in which a text is a fact, if any.
func (all collations) storing(text string, kinds ...facts.ValueKind) facts.ValueKind {
	for _, kind := range kinds {
		if _, stored := all[kind].managers[text]; stored {
			return kind
		}
	}
	return ""
}
