package outliers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/compare"
)

// clearMajority is two thirds or more.
func clearMajority(votes, voters int) bool { return 3*votes >= 2*voters }

// vote is how a cohort stands on one trait.
type vote struct {
	trait
	*cohort
	// sides has the largest first. There are none where the trait is not for peers to agree on.
	sides  []side
	voters int
	// unknown says why some had no vote.
	unknown []unread
}

// side is the members that agree on a trait.
type side struct {
	value   string
	ballots []ballot
}

func (e *election) vote(t trait, c *cohort, ballots []ballot) *vote {
	v := &vote{trait: t, cohort: c}
	hidden, blind := c.hidden(t, ballots)
	lacking := len(c.members) - len(ballots) - blind
	if t.Has(facts.IfCommon) && ownKey(len(ballots), lacking) && (e.virtual || !onCountedDisk(ballots[0])) {
		return v
	}
	// An earlier release could not tell that a service starts on demand, or is an alias. That is no difference.
	revision := slices.MaxFunc(ballots, func(a, b ballot) int { return a.blind.revision - b.blind.revision }).blind.revision
	usual := sidesOf(t, ballots)[0].typical()
	if blind > 0 || lacking > 0 && !t.Has(facts.IfPresent) {
		nothing := observation{trait: t, value: absent}
		if t.Has(facts.Count) {
			nothing.value = "0"
		}
		for _, m := range c.without(ballots) {
			if reason := hidden[m.blind]; reason != "" {
				v.unknown = append(v.unknown, unread{m.name, t.group(), reason})
			} else if !t.Has(facts.IfPresent) && (m.blind.revision <= revision || t.group() != "services") {
				ballots = append(ballots, ballot{m, &nothing})
			}
		}
	}
	if slices.ContainsFunc(ballots, func(b ballot) bool { return b.seen.value == varies }) {
		ballots = slices.DeleteFunc(ballots, func(b ballot) bool { return b.blind.revision < revision })
	}
	if v.sides = sidesOf(t, ballots); len(v.sides) > 1 {
		ballots = slices.DeleteFunc(ballots, func(b ballot) bool { return b.seen.value != usual.seen.value && lostDevices(b, usual) })
		v.sides = sidesOf(t, ballots)
	}
	v.voters = len(ballots)
	// Two hosts cannot show that a value is each host's own, so they differ, unless its very key may be.
	if t.Has(facts.IfShared) && !v.decided() && len(v.sides) > v.voters/2 && (v.voters > 2 || t.Has(facts.IfCommon)) {
		v.sides = nil
	}
	return v
}

// ownKey reports whether so few hosts have a mount, an interface or the like that it is their own, and not one that the others lost.
func ownKey(having, lacking int) bool {
	return clearMajority(lacking, having+lacking) && having <= max(1, (having+lacking)/10)
}

func (v *vote) decided() bool { return clearMajority(len(v.sides[0].ballots), v.voters) }

// divide returns a cohort for each side.
func (v *vote) divide() (cohorts []*cohort) {
	if len(v.sides) < 2 {
		return nil
	}
	var dissent []ballot
	for _, s := range v.sides[1:] {
		members := make([]*member, len(s.ballots))
		for i, b := range s.ballots {
			members[i] = b.member
		}
		cohorts, dissent = append(cohorts, newCohort(members)), append(dissent, s.ballots...)
	}
	return append(cohorts, newCohort(v.without(dissent)))
}

// findings has one for the hosts that differ in one way.
func (e *election) findings(v *vote) (findings []Finding) {
	if len(v.sides) < 2 {
		return nil
	}
	finding, sides := Finding{Kind: Split, Path: v.path, Compared: v.voters, Peers: e.peers}, v.sides
	if v.Has(facts.Count) {
		finding.Counted = v.of
	}
	if v.decided() {
		finding.Kind, finding.Usual, finding.Majority, sides = Outlier, sides[0].value, len(sides[0].ballots), sides[1:]
	}
	usual := v.sides[0].typical().seen
	for _, s := range sides {
		if e.virtual && attached(v, s) {
			continue
		}
		hosts := map[string][]string{}
		for _, b := range s.ballots {
			detail := ""
			if finding.Kind == Outlier {
				detail = b.seen.detail(*usual)
			}
			if v.path == "gpus" && b.lostGPU {
				detail = strings.TrimPrefix(detail+"; NVML says that a GPU is lost", "; ")
			}
			hosts[detail] = append(hosts[detail], b.name)
		}
		for detail, names := range hosts {
			finding.Hosts, finding.Found, finding.Detail = slices.Sorted(slices.Values(names)), s.value, detail
			findings = append(findings, finding)
		}
	}
	return findings
}

// attached reports whether a side only has more disks than a majority, or no majority to differ from.
func attached(v *vote, s side) bool {
	return v.path == "disks" && (!v.decided() || compare.OrderText(s.value, v.sides[0].value) > 0)
}

// hidden says which blind spots hide the trait, and counts the members who cast no ballot for that reason.
func (c *cohort) hidden(t trait, ballots []ballot) (reasons map[*blindSpots]string, blind int) {
	reasons, reach := map[*blindSpots]string{}, t.reach()
	for spots, members := range c.sharing {
		if reason := spots.hides(reach); reason != "" {
			reasons[spots], blind = reason, blind+members
		}
	}
	for _, b := range ballots {
		if reasons[b.blind] != "" {
			blind--
		}
	}
	return reasons, blind
}

func sidesOf(t trait, ballots []ballot) (sides []side) {
	if t.Has(facts.Roughly) {
		sides = roughSides(ballots)
	} else {
		byValue := map[string][]ballot{}
		for _, b := range ballots {
			byValue[b.seen.value] = append(byValue[b.seen.value], b)
		}
		for _, value := range slices.Sorted(maps.Keys(byValue)) {
			sides = append(sides, side{value, byValue[value]})
		}
	}
	slices.SortStableFunc(sides, func(a, b side) int { return len(b.ballots) - len(a.ballots) })
	return sides
}

// roughSides starts a new side at each size that is further above the side's smallest than reserved memory can explain.
func roughSides(ballots []ballot) (sides []side) {
	size := func(b ballot) uint64 {
		bytes, _ := strconv.ParseUint(b.seen.value, 10, 64) // What is no number counts as 0.
		return bytes
	}
	sorted := slices.SortedStableFunc(slices.Values(ballots), func(a, b ballot) int { return cmp.Compare(size(a), size(b)) })
	start := 0
	for i := range sorted {
		if next := i + 1; next == len(sorted) || !facts.RoughlyEqual(size(sorted[start]), size(sorted[next])) {
			median := fmt.Sprintf("%.1f GiB", float64(size(sorted[(start+i)/2]))/(1<<30))
			sides, start = append(sides, side{median, sorted[start:next]}), next
		}
	}
	return sides
}

// typical returns a ballot with the observation that most of the side have.
func (s side) typical() (typical ballot) {
	votes, most := map[*observation]int{}, 0
	for _, b := range s.ballots {
		if votes[b.seen]++; votes[b.seen] > most {
			typical, most = b, votes[b.seen]
		}
	}
	return typical
}
