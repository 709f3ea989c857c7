// Package outliers finds hosts that differ from the clear majority of their peers.
//
// Give each host of a scan to Finder.Add, then read Finder.Result. A host is boiled down
// to the traits that the declaration says healthy peers share (observe.go), and the peers vote on each (vote.go).
package outliers

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/analysis/peers"
	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/compare"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// Kind tells the few who differ from a fleet that is divided.
type Kind string

// The kinds of finding.
const (
	Outlier Kind = "outlier"
	// Split is one side of peers that have no clear majority.
	Split Kind = "split"
)

// Finding is some hosts that have one thing in common, which their peers do not share.
type Finding struct {
	Kind  Kind     `json:"kind"`
	Hosts []string `json:"hosts"`
	// Path is the fact. Counted says what Found counts, where the number of its entries differs.
	Path    string `json:"path"`
	Counted string `json:"counted"`
	Found   string `json:"found"`
	// Detail names the devices concerned.
	Detail string `json:"detail"`
	// Usual is what Majority of the Compared peers have. A Split has neither.
	Usual    string `json:"usual"`
	Majority int    `json:"majority"`
	Compared int    `json:"compared"`
	// Peers is what the hosts were grouped by, such as their model.
	Peers string `json:"peers"`
}

// What names the thing that differs, for people.
func (f Finding) What() string {
	if f.Counted != "" {
		return "number of " + f.Counted
	}
	return f.Path
}

// Contrast says what the peers have, or for a Split how large this side is.
func (f Finding) Contrast() string {
	if f.Kind == Split {
		return fmt.Sprintf("split: this side has %d of %d", len(f.Hosts), f.Compared)
	}
	return fmt.Sprintf("%s (%d of %d)", f.Usual, f.Majority, f.Compared)
}

// Result is all that a Finder found.
type Result struct {
	// Findings has the outliers by host, then the splits.
	Findings []Finding
	// Unknown lists, by reason, hosts that could not be compared in whole or in part.
	Unknown query.Reasons
	// OutOfReach lists, by what would read them, the facts that the kind of run cannot read.
	OutOfReach map[string][]string
	// Ungrouped lists the hosts that lack a fact of the rule's By, and Alone those that have no peer.
	Ungrouped, Alone []string
	// OwnSize lists the virtual machines whose peers are all of other sizes, so that their hardware was not compared.
	OwnSize []string
	// Compared counts the hosts that had a peer.
	Compared int
}

// Finder gathers hosts. It keeps each distinct observation once.
type Finder struct {
	Peers peers.Rule
	// Ignore leaves out the facts at or below these paths.
	Ignore []factpath.Path

	cache        groupCache
	observations observations
	blindSpots   sync.Map
	outOfReach   snapshot.OutOfReach
	mu           sync.Mutex
	members      []*member
}

// member is what is kept of a host.
type member struct {
	name  string
	place peers.Place
	// notCurrent says why the host, though it votes, may have changed.
	notCurrent string
	seen       seenList
	partial    []trait
	lostGPU    bool
	blind      *blindSpots
}

// Add takes in one host. It may be called from several goroutines.
func (f *Finder) Add(host *store.Host) {
	m := &member{name: host.Name, place: f.Peers.Place(host), notCurrent: host.NotCurrent()}
	if m.place.Name != "" {
		m.blind = f.blindSpotsOf(host.Snapshot)
		o := observer{snap: host.Snapshot, blind: m.blind, cache: &f.cache, all: &f.observations}
		m.seen = o.observe()
		m.partial, m.lostGPU = o.partial, o.lostGPU
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.members = append(f.members, m)
}

// Result compares the hosts added so far. The order in which they came makes no difference.
func (f *Finder) Result() Result {
	result := Result{Unknown: query.Reasons{}, OutOfReach: f.outOfReach.ByHint()}
	slices.SortFunc(f.members, func(a, b *member) int { return cmp.Compare(a.name, b.name) })
	for _, m := range f.members {
		if reason := cmp.Or(m.place.Unknown, m.notCurrent); reason != "" {
			result.Unknown.Add(m.name, reason)
		} else if m.place.Name == "" {
			result.Ungrouped = append(result.Ungrouped, m.name)
		}
	}
	for _, group := range peers.Groups(f.members, func(m *member) peers.Place { return m.place }) {
		if m := group.Hosts[0]; len(group.Hosts) > 1 {
			f.judge(group, &result)
		} else if reason := m.blind.hides(factpath.Of("dmi", "product", "name")); reason != "" && m.place.NoModel {
			result.Unknown.Add(m.name, "no peers, for lack of a model: "+reason)
		} else {
			result.Alone = append(result.Alone, m.name)
		}
	}
	for reason, hosts := range result.Unknown {
		slices.Sort(hosts)
		result.Unknown[reason] = slices.Compact(hosts)
	}
	slices.Sort(result.Alone)
	slices.Sort(result.OwnSize)
	slices.SortFunc(result.Findings, compareFindings)
	return result
}

func compareFindings(a, b Finding) int {
	byHost := compare.OrderText(a.Hosts[0], b.Hosts[0])
	byWhat := cmp.Or(cmp.Compare(a.Peers, b.Peers), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Counted, b.Counted), cmp.Compare(a.Found, b.Found))
	if a.Kind == Split {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), byWhat, byHost)
	}
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), byHost, byWhat)
}
