package outliers

import (
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/analysis/peers"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// unread is a host that could not be compared in a group of facts.
type unread struct{ host, group, reason string }

// judge compares one group of peers.
func (f *Finder) judge(group peers.Group[*member], result *Result) {
	unknown, odd := map[unread]bool{}, map[unread]bool{}
	virtual := group.Sizes != nil
	for i, voters := range append([]peers.Group[*member]{group}, group.Sizes...) {
		if len(voters.Hosts) == 1 {
			result.OwnSize = append(result.OwnSize, voters.Hosts[0].name)
		}
		e := newElection(voters.Name, voters.Hosts, virtual, f.ignores)
		for t := range e.ballots {
			if virtual && t.Has(facts.Hardware) != (i > 0) {
				continue
			}
			for _, v := range e.votes(t) {
				for _, u := range v.unknown {
					unknown[u] = true
				}
				for _, finding := range e.findings(v) {
					result.Findings = append(result.Findings, finding)
					for _, host := range finding.Hosts {
						odd[unread{host: host, group: t.group()}] = true
					}
				}
			}
		}
	}
	for _, m := range group.Hosts {
		f.addUnread(unknown, m)
	}
	addUntoldFailures(unknown, group.Hosts)
	for u := range unknown {
		// A gap is no news in a group of facts where the host has a finding: a GPU with no driver has no readings.
		if !odd[unread{host: u.host, group: u.group}] {
			result.Unknown.Add(u.host, u.reason)
		}
	}
	result.Compared += len(group.Hosts)
}

// addUnread adds what no vote shows: that a host voted for only some of its devices, or on nothing.
func (f *Finder) addUnread(unknown map[unread]bool, m *member) {
	if len(m.seen.runs) == 0 {
		unknown[unread{host: m.name, reason: "the snapshot has none of the facts that peers are compared in"}] = true
	}
	// Peers that all lost a GPU agree on their number.
	if m.lostGPU && len(m.partial) == 0 && !f.ignores(factpath.Of("gpus")) {
		unknown[unread{m.name, "gpus", "NVML says that a GPU is lost"}] = true
	}
	for _, t := range m.partial {
		if !f.ignores(t.reach()) {
			unknown[unread{m.name, t.group(), m.blind.hides(t.reach())}] = true
		}
	}
}

// addUntoldFailures adds the readings that failed and cost no vote, as when they failed on all peers.
func addUntoldFailures(unknown map[unread]bool, members []*member) {
	known := map[unread]bool{}
	for u := range unknown {
		_, u.reason, _ = strings.Cut(u.reason, " not read: ")
		known[u] = true
	}
	for _, m := range members {
		for _, gap := range m.blind.failed {
			if group := gap.Path[0].Key; !known[unread{m.name, group, gap.Reason}] {
				unknown[unread{m.name, group, notRead(gap)}] = true
			}
		}
	}
}

func (f *Finder) ignores(path factpath.Path) bool {
	return slices.ContainsFunc(f.Ignore, snapshot.Fact{Path: path}.Under)
}
