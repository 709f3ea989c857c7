package outliers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// election compares one group of peers. A trait that follows another is voted on only among those
// who agree on that one, so one cause is one finding, and hides no other.
type election struct {
	peers string
	all   *cohort
	// virtual machines may have any volumes attached.
	virtual bool
	// ballots has the traits that the members do not all share, and byPath finds them.
	ballots map[trait][]stretch
	byPath  map[string][]trait
	// cohorts says, for a trait that another follows, whom each member agrees with. It leaves out those who stay in all.
	cohorts map[trait]map[*member]*cohort
}

// cohort is members who vote together.
type cohort struct {
	members []*member
	// sharing counts the members that have each set of blind spots.
	sharing map[*blindSpots]int
}

type ballot struct {
	*member
	seen *observation
}

// stretch is the ballots of a run of members who agree. One for each host and package would not fit in memory.
type stretch struct {
	run
	seen *observation
}

func newCohort(members []*member) *cohort {
	c := &cohort{members: members, sharing: map[*blindSpots]int{}}
	for _, m := range members {
		c.sharing[m.blind]++
	}
	return c
}

// without lists the members who cast none of the ballots.
func (c *cohort) without(ballots []ballot) []*member {
	cast := make(map[*member]bool, len(ballots))
	for _, b := range ballots {
		cast[b.member] = true
	}
	return slices.DeleteFunc(slices.Clone(c.members), func(m *member) bool { return cast[m] })
}

func newElection(peers string, members []*member, virtual bool, ignores func(factpath.Path) bool) *election {
	e := &election{
		peers: peers, all: newCohort(members), virtual: virtual,
		ballots: map[trait][]stretch{}, byPath: map[string][]trait{}, cohorts: map[trait]map[*member]*cohort{},
	}
	holders := map[*observation]int{}
	for _, m := range members {
		for seen := range m.seen.all() {
			holders[seen]++
		}
	}
	for i, m := range members {
		for seen := range m.seen.all() {
			if holders[seen] == len(members) || virtual && seen.Has(facts.Physical) {
				continue
			}
			at, cast := int32(i), e.ballots[seen.trait]
			if last := len(cast) - 1; last >= 0 && cast[last].seen == seen && cast[last].end == at {
				cast[last].end++
			} else {
				e.ballots[seen.trait] = append(cast, stretch{run{at, at + 1}, seen})
			}
		}
	}
	for t := range e.ballots {
		if ignores(t.reach()) {
			delete(e.ballots, t)
		} else {
			e.byPath[t.path] = append(e.byPath[t.path], t)
			slices.SortFunc(e.byPath[t.path], func(a, b trait) int { return strings.Compare(a.of, b.of) })
		}
	}
	return e
}

// votes holds the vote on a trait in each cohort where somebody has it.
func (e *election) votes(t trait) (votes []*vote) {
	cohorts, cast := e.cohortsFor(t), map[*cohort][]ballot{}
	for _, s := range e.ballots[t] {
		for _, m := range e.all.members[s.first:s.end] {
			c := cmp.Or(cohorts[m], e.all)
			cast[c] = append(cast[c], ballot{m, s.seen})
		}
	}
	for c, ballots := range cast {
		votes = append(votes, e.vote(t, c, ballots))
	}
	return votes
}

// cohortsFor divides the members by the trait that t follows. Those who had no vote on it go with the largest side.
func (e *election) cohortsFor(t trait) map[*member]*cohort {
	at := slices.IndexFunc(e.byPath[t.follows], func(cause trait) bool {
		return cause != t && !cause.Has(facts.Count) && (cause.of == "" || t.of == "" || cause.of == t.of)
	})
	if at < 0 {
		return nil
	}
	cause := e.byPath[t.follows][at]
	if _, known := e.cohorts[cause]; !known {
		e.cohorts[cause] = nil // Ends a circle of causes.
		cohorts := map[*member]*cohort{}
		maps.Copy(cohorts, e.cohortsFor(cause))
		for _, v := range e.votes(cause) {
			for _, c := range v.divide() {
				for _, m := range c.members {
					cohorts[m] = c
				}
			}
		}
		e.cohorts[cause] = cohorts
	}
	return e.cohorts[cause]
}

// lostDevices reports whether a member differs from usual only by devices that it is found to lack anyway,
// as with the mount of a lost disk.
func lostDevices(b, usual ballot) bool {
	ours, theirs := b.seen, usual.seen
	names, values := splitParts(ours.parts)
	usualNames, usualValues := splitParts(theirs.parts)
	if theirs.counted {
		// By value, since the kernel's names shift when a device goes. One that came is the same case.
		path, _, _ := strings.Cut(theirs.path, ".*")
		return len(b.entries(path)) != len(usual.entries(path)) &&
			min(len(without(values, usualValues)), len(without(usualValues, values))) == 0
	}
	missing := without(usualNames, names)
	if len(missing) == 0 || len(without(names, usualNames)) > 0 {
		return false
	}
	has, peersHave := b.entries(theirs.follows), usual.entries(theirs.follows)
	return len(has) < len(peersHave) && len(without(missing, without(peersHave, has))) == 0
}

// entries names the devices that the member has counted at a path.
func (m *member) entries(path string) (all []string) {
	for seen := range m.seen.all() {
		if seen.path == path && seen.Has(facts.Count) {
			names, _ := splitParts(seen.parts)
			all = append(all, names...)
		}
	}
	return all
}
