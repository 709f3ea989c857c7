// Package health says which hosts to drain, why, and which part to replace.
//
// Make an Examiner with New, give it each host of a scan with Add, and read its Result.
// Each check is a row of the table in checks.go. It judges a host by itself and against its own past
// while the snapshot is in hand (exam.go), and leaves measures that the peers settle at the end (peers.go).
package health

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/analysis/peers"
	"github.com/rivet-fleet/rivet-fleet/internal/suggest"
	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/snapshot/compare"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// Examiner gathers hosts. Its zero value runs every check, and takes hosts of one model as peers.
type Examiner struct {
	Peers peers.Rule
	// Since holds earlier snapshots. Without it, no counter can be seen to rise.
	Since *store.Fleet
	// Ignore names checks that are off for every host.
	Ignore []string
	// Only, unless it is nil, has the hosts to report on. The others serve as their peers.
	Only map[string]bool

	ignoreOn map[string][]string
	mu       sync.Mutex
	records  []*record
}

// New returns an Examiner with the peers and the ignored checks that an inventory declares. There need be none.
func New(hosts []*inventory.Host) (*Examiner, error) {
	rule, err := peers.Declared(hosts)
	if err != nil {
		return nil, err
	}
	e := &Examiner{Peers: rule, ignoreOn: map[string][]string{}}
	for _, host := range hosts {
		if e.ignoreOn[host.Name], err = host.IgnoredChecks(Named); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// Named returns an error unless a check has this name.
func Named(name string) error {
	if slices.Contains(Names(), name) {
		return nil
	}
	if meant := suggest.Closest(name, slices.Values(Names())); meant != "" {
		return fmt.Errorf("no check is named %q: did you mean %s?", name, meant)
	}
	return fmt.Errorf("no check is named %q: rivet-fleet health --help lists them", name)
}

// Add takes in one host, and keeps nothing of its snapshot. It may be called from several goroutines.
func (e *Examiner) Add(host *store.Host) {
	r := examine(host, e.Since, func(check *Check) bool {
		return slices.Contains(e.Ignore, check.Name) || slices.Contains(e.ignoreOn[host.Name], check.Name)
	})
	r.place = e.Peers.Place(host)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.records = append(e.records, r)
}

// Result is all that an Examiner found.
type Result struct {
	// Findings has the critical ones by host, then the warnings, then what is unknown.
	Findings []Finding
	// Hosts lists all that were added, and Judged counts those on which some check ran.
	Hosts  []string
	Judged int
	// Placed counts those of which the rule for peers could say where they belong.
	Placed int
	// NotRun lists the checks that nobody asked for, since their group of facts was not collected.
	NotRun []NotRun
	// Alone lists the hosts that had no peer, and NoPast those for which Since has no counters to subtract.
	Alone, NoPast []string
	// StablePast lists those for which Since lacks the volatile counters.
	StablePast []string
}

// NotRun is the checks of one group of facts, and the hosts from which it was not collected.
type NotRun struct {
	Group         string
	Checks, Hosts []string
}

// Result compares the hosts with their peers. Call it once, after the last Add. The order of the hosts makes no difference.
func (e *Examiner) Result() (result Result) {
	slices.SortFunc(e.records, func(a, b *record) int { return compare.OrderText(a.host, b.host) })
	compareWithPeers(e.records)
	blameWhatIsShared(e.records)
	skipped := map[string][]string{}
	for _, r := range e.records {
		if e.Only != nil && !e.Only[r.host] {
			continue
		}
		result.Hosts = append(result.Hosts, r.host)
		result.Findings = append(result.Findings, r.causes()...)
		for _, group := range r.skipped {
			skipped[group] = append(skipped[group], r.host)
		}
		if r.place.Name != "" {
			result.Placed++
		}
		if !r.judged {
			continue
		}
		result.Judged++
		if !r.hasPeers {
			result.Alone = append(result.Alone, r.host)
		}
		if e.Since != nil && !r.hasPast {
			result.NoPast = append(result.NoPast, r.host)
		} else if r.stablePast {
			result.StablePast = append(result.StablePast, r.host)
		}
	}
	slices.SortStableFunc(result.Findings, func(a, b Finding) int { return cmp.Compare(a.Severity.rank(), b.Severity.rank()) })
	for _, check := range checks() {
		group := check.group()
		if skipped[group] == nil || slices.Contains(e.Ignore, check.Name) {
			continue
		}
		at := slices.IndexFunc(result.NotRun, func(n NotRun) bool { return n.Group == group })
		if at < 0 {
			at, result.NotRun = len(result.NotRun), append(result.NotRun, NotRun{Group: group, Hosts: skipped[group]})
		}
		result.NotRun[at].Checks = append(result.NotRun[at].Checks, check.Name)
	}
	return result
}
