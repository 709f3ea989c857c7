package snapshot

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// Gap is something that exists on the host and was not read.
type Gap struct {
	Path   factpath.Path `json:"path"`
	Reason string        `json:"reason"`
}

// What would read a gap that is no failure.
const (
	hintSudo     = "collect with --sudo"
	hintRefused  = "refused even to root"
	hintLive     = "collect from the running machine"
	hintAwake    = "collect while the device is in use"
	hintOtherWay = "not readable on such a host: see " + facts.ProvenanceName + ".gaps"
)

// outOfReach has the reasons, in the words of every release, for which a kind of run can never read a fact.
// Any other reason is a failure, so that a new one cannot pass for an all-clear.
var outOfReach = []struct {
	reason *regexp.Regexp
	hint   string
}{
	{regexp.MustCompile(`denied|not permitted|needs root|only root|--sudo|processes of other users`), hintSudo},
	{regexp.MustCompile(`from files alone|mounted or captured machine|cannot be run here`), hintLive},
	{regexp.MustCompile(`device is suspended`), hintAwake},
	{regexp.MustCompile(`behind an automount|on a network file system|not a regular file|made up by the kernel|` +
		`service manager is not running|no name in this release|copy of a zone|sshd is not installed|would look up the name|not asked$|` +
		`not supported|not implemented|^/dev/kmsg: no such|^` + facts.TransientLeftOut), hintOtherWay},
}

func (g Gap) hint() string {
	// A broken fact's reason quotes whatever the program printed.
	if strings.HasPrefix(g.Reason, facts.BrokenFact) {
		return ""
	}
	// A file's name says nothing of why it was not read.
	reason := g.Reason
	if end := strings.LastIndex(reason, ": "); end > 0 && reason[0] == '/' && reason[:end] != "/dev/kmsg" {
		reason = reason[end:]
	}
	for _, kind := range outOfReach {
		if kind.reason.MatchString(reason) {
			return kind.hint
		}
	}
	return ""
}

// NeedsRoot reports whether root would fill the gap.
func (g Gap) NeedsRoot() bool { return g.hint() == hintSudo }

// AnyEntry is the gap's path with * in place of the keys that differ from host to host.
func (g Gap) AnyEntry() factpath.Path {
	path, node := slices.Clone(g.Path), facts.Describe()
	for i, step := range path {
		if node != nil && node.Entry != nil {
			path[i] = factpath.Step{Kind: factpath.Wildcard}
		}
		node = node.Child(step.Key)
	}
	return path
}

// Failed reports whether one of the snapshot's gaps is a reading that failed, or a group on request of which nothing was read.
// Any other gap is out of reach for the kind of run that wrote the snapshot.
func (s *Snapshot) Failed(gap Gap) bool {
	name := gap.Path[0].Key
	if len(gap.Path) == 1 && gap.Reason != facts.TransientLeftOut && slices.Contains(facts.OnRequest, name) && s.IsGroup(name) {
		if group := s.group(name); !group.Exists() || group.IsEmpty() {
			return true
		}
	}
	return gap.hint() == ""
}

// InTransient reports whether a gap is about transient entries, or lies in one.
func (s *Snapshot) InTransient(gap Gap) bool {
	for depth := 2; depth <= len(gap.Path) && !gap.Path[:depth].HasWildcard(); depth++ {
		if Declaration(gap.Path[:depth-1]).HasTransients() {
			if entry := s.Lookup(gap.Path[:depth]); entry.Present() && entry.Facts[0].Transient {
				return true
			}
		}
	}
	return gap.Reason == facts.TransientLeftOut
}

// MergeGaps gives one gap for those that have one reason within one entry of a group, at the path that they share.
func MergeGaps(gaps []Gap) (merged []Gap) {
	first := map[[2]string]int{}
	for _, gap := range gaps {
		key := [2]string{gap.Path[:min(2, len(gap.Path))].String(), gap.Reason}
		at, seen := first[key]
		if !seen {
			first[key], merged = len(merged), append(merged, gap)
			continue
		}
		shared := merged[at].Path
		for len(shared) > len(gap.Path) || !slices.Equal(shared, gap.Path[:len(shared)]) {
			shared = shared[:len(shared)-1]
		}
		merged[at].Path = shared
	}
	return merged
}

// OutOfReach gathers the gaps of many hosts that are no failures. It is safe for concurrent use.
type OutOfReach struct {
	mu    sync.Mutex
	paths map[string]map[string]bool
}

// Add takes a gap of snap that has not Failed.
func (o *OutOfReach) Add(snap *Snapshot, gap Gap) {
	hint, path := gap.hint(), gap.AnyEntry().String()
	if hint == hintSudo && snap.At("identity", "privileged").Bool() {
		hint = hintRefused
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.paths == nil {
		o.paths = map[string]map[string]bool{}
	}
	if o.paths[hint] == nil {
		o.paths[hint] = map[string]bool{}
	}
	o.paths[hint][strings.Clone(path)] = true
}

// ByHint returns the sorted paths under what would read them.
func (o *OutOfReach) ByHint() map[string][]string {
	byHint := map[string][]string{}
	for hint, paths := range o.paths {
		byHint[hint] = slices.Sorted(maps.Keys(paths))
	}
	return byHint
}
