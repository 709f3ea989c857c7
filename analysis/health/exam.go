package health

import (
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// exam is one host while its snapshot is in hand.
type exam struct {
	verdicts
	*node
	host *store.Host
	// before is the earlier snapshot. It is empty if there is none.
	before *node
	// elapsed is the time since then, and zero if the counters of the two cannot be subtracted.
	elapsed time.Duration
	// reversed is whether the snapshot that should be the earlier one is the later.
	reversed bool
	// blind is whether the check in hand lacks some of its facts.
	blind bool
}

func examine(host *store.Host, since *store.Fleet, ignores func(*Check) bool) *record {
	r := &record{host: host.Name, labels: map[string]label{}}
	e := exam{verdicts: verdicts{record: r}, host: host, node: new(node), before: new(node)}
	if host.Unknown() == "" {
		e.node = readNode(host.Snapshot)
		e.recall(since)
		for address, serial := range host.FormerSerials {
			r.labels[address] = label{serial: serial}
		}
		e.before.addLabels(r.labels)
		e.addLabels(r.labels)
		r.gpuModel, r.hasPast = e.gpuModel(), e.elapsed > 0
	}
	for _, check := range checks() {
		e.verdicts, e.blind = verdicts{r, check}, false
		switch {
		case ignores(check):
		case check.group() == "":
			check.judge(&e)
		case host.Unknown() == "" && e.prepare():
			r.judged = true
			check.judge(&e)
		}
	}
	r.measures = slices.Clone(r.measures)
	return r
}

// recall reads the earlier snapshot, if it is one of the same machine.
func (e *exam) recall(since *store.Fleet) {
	if since == nil {
		return
	}
	earlier := since.Read(e.host.Name)
	machine := func(h *store.Host) string { return h.Snapshot.Target.Field("machine_id").Str }
	if earlier.Snapshot == nil || machine(earlier) != machine(e.host) {
		return
	}
	if e.reversed = earlier.Snapshot.CollectedAtMS() > e.host.Snapshot.CollectedAtMS(); e.reversed {
		return
	}
	e.record.stablePast = earlier.Snapshot.Stable() && !e.host.Snapshot.Stable()
	e.before = readNode(earlier.Snapshot)
	rebooted := e.uptime.BootID != "" && e.before.uptime.BootID != "" && !e.sameBoot()
	if !rebooted && !earlier.LastSeen.IsZero() {
		// An unchanged stable snapshot can have the date of the earlier one.
		e.elapsed = max(time.Millisecond, e.host.LastSeen.Sub(earlier.LastSeen))
	}
}

// sameBoot goes by the uptime where the earlier snapshot names no boot, as a stable one does not.
func (e *exam) sameBoot() bool {
	if e.before.uptime.BootID == "" {
		return float64(orZero(e.uptime.Seconds)) > e.elapsed.Seconds()
	}
	return e.uptime.BootID == e.before.uptime.BootID
}

// rise is how far a counter has grown. One that fell was reset.
func (e *exam) rise(now, before *uint64) uint64 {
	if e.elapsed == 0 || now == nil || before == nil || *now < *before {
		return 0
	}
	return *now - *before
}

// per is a rise for each period. A shorter time counts as a whole period, so that one error in a second is no flood.
func (e *exam) per(period time.Duration, rise uint64) float64 {
	return float64(rise) * float64(period) / float64(max(period, e.elapsed))
}

// measure leaves a reading for the peers to judge.
func (e *exam) measure(m measure) {
	m.check = e.check
	e.record.measures = append(e.record.measures, unique.Make(m))
}

// prepare records what keeps the check from a full verdict, and reports whether there is anything to judge.
func (e *exam) prepare() bool {
	snap, group := e.host.Snapshot, e.check.group()
	applies := e.check.applies == nil || e.check.applies(e.node)
	switch declared := facts.Describe().Child(group); {
	case !snap.IsGroup(group), !snap.Collected(group) && (declared.OnRequest || declared.Since <= snap.Revision()):
		if !slices.Contains(e.record.skipped, group) {
			e.record.skipped = append(e.record.skipped, group)
		}
		return false
	case slices.Contains(e.malformed, group):
		e.unknown(group+" is not as the schema declares it", "collect again")
		return false
	case applies && e.check.since > snap.Revision():
		e.unknown("the snapshot is older than these facts", "collect again")
		return false
	}
	for _, gap := range snap.Gaps() {
		if (applies || len(gap.Path) == 1) && slices.ContainsFunc(e.check.paths, gap.Path.Overlaps) && !e.excuses(gap) {
			e.blind = true
			e.unknown("not read: "+gap.Reason, hintFor(gap, e.host))
			break
		}
	}
	return applies
}

func hintFor(gap snapshot.Gap, host *store.Host) string {
	if gap.NeedsRoot() && !host.Asked.Sudo {
		return "collect with --sudo"
	}
	return "see " + facts.ProvenanceName + ".gaps in the snapshot, and collect again"
}

// excuses reports whether a gap hides nothing that is to be judged, or is itself the effect of a finding.
func (e *exam) excuses(gap snapshot.Gap) bool {
	if gap.Reason == facts.TransientLeftOut {
		return true
	}
	if len(gap.Path) < 3 {
		return false
	}
	entry := gap.Path[1]
	switch gap.Path[0].Key {
	case "gpus":
		_, judged := e.gpus[entry.Key]
		return !judged && entry.Kind != factpath.Wildcard || strings.HasPrefix(gap.Reason, "NVML") && e.anyGPU(hasMismatch)
	case "mounts":
		mount, listed := e.mounts[entry.Key]
		return listed && (mount.Fault != "" || !isWatched(entry.Key, mount) || strings.HasPrefix(gap.Reason, "hidden by"))
	case "pci":
		// A device that sleeps has no link.
		return strings.Contains(gap.Reason, "suspended")
	case "networking":
		return len(gap.Path) > 3 && facts.IsTransientInterface(gap.Path[2].Key)
	default:
		return false
	}
}

// needsVolatile says that the check is incomplete on a stable snapshot, and reports whether this is one.
func (e *exam) needsVolatile() bool {
	stable := e.host.Snapshot.Stable()
	if stable && !e.blind {
		e.blind = true
		e.unknown("left out by --stable", "collect without --stable")
	}
	return stable
}

func judgeCollection(e *exam) {
	switch reason := e.host.NotCurrent(); {
	case e.host.Failure != "":
		f := e.add(Unknown, part{}, "the last attempt failed: %s", e.host.Failure)
		// The stage and the cause come before what differs from host to host.
		fields := strings.SplitN(e.host.Failure, ": ", 3)
		f.pattern = strings.Join(fields[:min(2, len(fields))], ": ")
	case reason != "":
		e.unknown(reason, "collect again")
	case e.reversed:
		e.unknown("the snapshot of --since is the later one", "swap --since and --dir")
	case !e.record.judged && e.record.skipped != nil:
		e.unknown("the snapshot has none of the groups that the checks read", "collect without --only and --skip")
	}
}
