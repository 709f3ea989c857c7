package query

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/internal/jsonout"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/compare"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// Status is whether there is a fact.
type Status string

// The statuses.
const (
	Present Status = "present"
	Absent  Status = "absent"
	Unknown Status = "unknown"
)

// Tally is the hosts that have one value, that have none, or that cannot tell.
type Tally struct {
	Value  snapshot.Value `json:"value"`
	Status Status         `json:"status"`
	Count  int            `json:"count"`
	Hosts  HostList       `json:"hosts"`
	// Percent is Count as a share of the hosts that were counted, the absent and the unknown too.
	Percent float64 `json:"-"`
}

// HostList takes four bytes for a host, since a host is in the list of each of its hundreds of packages.
type HostList struct {
	// counted is shared by all lists, and positions are in it.
	counted   *[]string
	positions []int32
}

// Names returns the hosts, sorted.
func (l HostList) Names() []string {
	names := make([]string, len(l.positions))
	for i, position := range l.positions {
		names[i] = (*l.counted)[position]
	}
	slices.Sort(names)
	return names
}

// MarshalJSON writes Names.
func (l HostList) MarshalJSON() ([]byte, error) { return jsonout.Compact(l.Names()) }

func listOf(names []string) HostList {
	list := HostList{&names, make([]int32, len(names))}
	for i := range list.positions {
		list.positions[i] = int32(i)
	}
	return list
}

// Count tallies the values at path among the hosts that where holds for: the commonest first,
// then the hosts without one, then the unknown. A host counts once for each distinct value it has.
// Unless named is set, the tallies of values do not list their hosts, which saves much memory.
func Count(ctx context.Context, fleet *store.Fleet, where filter.Filter, path factpath.Path, named bool) ([]Tally, Coverage, error) {
	counter := counter{named: named, byText: map[string]*running{}}
	counter.buffers.New = func() any { return new([]snapshot.Value) }
	complete, coverage, err := Select(ctx, fleet.Borrowed(), where, []factpath.Path{path}, func(host *store.Host) (bool, string) {
		unknown := counter.add(host, path).Incomplete()
		return unknown == "", Because(path, unknown)
	})
	var tallies []Tally
	for _, tally := range counter.byText {
		tallies = append(tallies, tally.Tally)
	}
	slices.SortFunc(tallies, func(a, b Tally) int {
		if a.Count != b.Count {
			return b.Count - a.Count
		}
		return compare.Order(a.Value, b.Value)
	})
	unknown := slices.Concat(slices.Collect(maps.Values(coverage.Unknown))...)
	tallies = append(tallies,
		Tally{Status: Absent, Count: len(counter.absent), Hosts: listOf(counter.absent)},
		Tally{Status: Unknown, Count: len(unknown), Hosts: listOf(unknown)})
	hosts := len(slices.DeleteFunc(complete, func(known bool) bool { return !known })) + len(unknown)
	for i, tally := range tallies {
		tallies[i].Percent = 100 * float64(tally.Count) / float64(hosts)
	}
	return slices.DeleteFunc(tallies, func(t Tally) bool { return t.Count == 0 }), coverage, err
}

// counter tallies hosts as they are read, so that it holds each value once.
type counter struct {
	named bool
	mutex sync.Mutex
	// byText makes one row of 16 and "16", as one test would find both.
	byText map[string]*running
	absent []string
	// counted lists the hosts in the order in which they came.
	counted []string
	// buffers hold one host's values, so that the lock is taken once for all of them.
	buffers sync.Pool
}

// running is a Tally that counts no host twice.
type running struct {
	Tally
	lastHost string
}

func (c *counter) add(host *store.Host, path factpath.Path) snapshot.Answer {
	buffer := c.buffers.Get().(*[]snapshot.Value)
	defer c.buffers.Put(buffer)
	values := (*buffer)[:0]
	var unread snapshot.Answer
	answer := filter.Lookup(host, path, func(fact snapshot.Fact) bool {
		first := len(values) == 0
		values = AppendValues(values, fact)
		unread.Add(fact.Unread())
		return first
	})
	answer.Add(unread)
	*buffer = values
	defer clear(values)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if answer.Absent() {
		c.absent = append(c.absent, host.Name)
	}
	c.counted = append(c.counted, host.Name)
	for i := range values {
		c.count(host.Name, &values[i])
	}
	return answer
}

// count takes in a value of the host that was added last.
func (c *counter) count(host string, value *snapshot.Value) {
	text := value.Text()
	tally := c.byText[text]
	if tally == nil {
		tally = &running{Tally: Tally{Value: value.Clone(), Status: Present, Hosts: HostList{counted: &c.counted}}}
		c.byText[strings.Clone(text)] = tally
	} else if value.IsString() && !tally.Value.IsString() {
		// Which host was read first must not show.
		tally.Value = value.Clone()
	}
	if tally.lastHost == host {
		return
	}
	if tally.lastHost, tally.Count = host, tally.Count+1; c.named {
		tally.Hosts.positions = append(tally.Hosts.positions, int32(len(c.counted)-1))
	}
}

// AppendValues appends the values that a fact counts or groups its host under, at least one:
// the elements of a list, the keys of a map such as packages, and any other value itself.
func AppendValues(values []snapshot.Value, fact snapshot.Fact) []snapshot.Value {
	switch {
	case fact.Value.IsEmpty():
		return append(values, fact.Value)
	case fact.Value.IsArray():
		for _, element := range fact.Value.Entries() {
			values = append(values, element)
		}
		return values
	case fact.Value.IsObject() && fact.Declared != nil && fact.Declared.Kind == facts.Map:
		return slices.AppendSeq(values, fact.Value.Keys())
	default:
		return append(values, fact.Value)
	}
}
