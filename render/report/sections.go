package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/rivet-fleet/rivet-fleet/analysis/check"
	"github.com/rivet-fleet/rivet-fleet/analysis/diff"
	"github.com/rivet-fleet/rivet-fleet/analysis/health"
	"github.com/rivet-fleet/rivet-fleet/analysis/outliers"
	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// section is a view of findings. The index has all but the findings, which the page unpacks when it needs them.
type section struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	About   string `json:"about"`
	Summary string `json:"summary"`
	// Columns name the Path and the two Values of a finding.
	Columns [3]string `json:"columns"`
	// Count is how many findings call for attention. Their Hosts get Mark in the table.
	Count int      `json:"count"`
	Hosts []string `json:"hosts"`
	Mark  string   `json:"mark"`
	// Incomplete is set if a Count of 0 would be no all-clear.
	Incomplete bool `json:"incomplete,omitempty"`
	// Omissions say what was left out for the whole fleet.
	Omissions []string `json:"omissions,omitempty"`

	findings []finding
}

type finding struct {
	// ID is the same for the same finding in any report, whichever hosts have it.
	ID     string    `json:"id"`
	Label  string    `json:"label"`
	Tone   tone      `json:"tone"`
	Path   string    `json:"path"`
	Values [2]string `json:"values"`
	Note   string    `json:"note,omitempty"`
	Hosts  []string  `json:"hosts"`
	Folded string    `json:"folded,omitempty"`
}

// tone is the colour of a finding's label.
type tone string

const (
	bad  tone = "bad"
	warn tone = "warn"
	info tone = "info"
	// Findings in these tones call for no attention.
	good  tone = "good"
	quiet tone = "quiet"
)

// add takes what tells the finding from others with its label, path and values.
func (s *section) add(f finding, distinction string) {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", []string{f.Label, f.Path, f.Values[0], f.Values[1], distinction}))
	f.ID = fmt.Sprintf("%s-%x", s.ID, digest[:6])
	if len(f.Hosts) > 1 {
		f.Folded = inventory.Fold(f.Hosts)
	}
	if f.Tone != good && f.Tone != quiet {
		s.Count++
		// Neither side of a split is at fault.
		if f.Label != string(outliers.Split) {
			s.Hosts = append(s.Hosts, f.Hosts...)
		}
	}
	s.findings = append(s.findings, f)
}

// markedHosts ends the adding, and says how many hosts have the mark.
func (s *section) markedHosts() string {
	slices.Sort(s.Hosts)
	s.Hosts = slices.Compact(s.Hosts)
	return hostCount(len(s.Hosts))
}

// skip adds a row for the hosts, if there are any, that were left out for a reason.
func (s *section) skip(label, reason string, hosts []string) {
	if len(hosts) > 0 {
		s.add(finding{Label: label, Tone: quiet, Note: reason, Hosts: hosts}, reason)
	}
}

func (s *section) omitOutOfReach(byHint map[string][]string) {
	for _, hint := range slices.Sorted(maps.Keys(byHint)) {
		s.Omissions = append(s.Omissions, fmt.Sprintf("Not compared (%s): %s", hint, strings.Join(byHint[hint], ", ")))
	}
}

// sumUpUnknown ends the summary with the number of hosts that have an unknown result.
func (s *section) sumUpUnknown() {
	hosts := map[string]bool{}
	for _, f := range s.findings {
		if f.Label == "unknown" {
			for _, host := range f.Hosts {
				hosts[host] = true
			}
		}
	}
	if len(hosts) > 0 {
		s.Incomplete = true
		s.Summary += fmt.Sprintf(" Unknown in whole or in part: %s.", hostCount(len(hosts)))
	}
}

func healthSection(result health.Result, hasPast bool) section {
	s := section{
		ID: "health", Title: "Health", Mark: "unhealthy", Columns: [3]string{"Part", "Found", "Action"},
		About: "Faults of hardware and system. A host with a critical one should take no more work.",
	}
	tones := map[health.Severity]tone{health.Critical: bad, health.Warning: warn, health.Unknown: quiet}
	for _, row := range health.Rows(result.Findings) {
		checks := strings.Join(row.Checks, ", ")
		s.add(finding{Label: string(row.Severity), Tone: tones[row.Severity], Path: row.Part, Values: [2]string{row.Found, row.Action}, Note: checks, Hosts: row.Hosts}, checks)
	}
	for _, skipped := range result.NotRun {
		s.add(finding{Label: "not run", Tone: quiet, Values: [2]string{skipped.Group + " was not collected"}, Note: strings.Join(skipped.Checks, ", "), Hosts: skipped.Hosts}, "")
	}
	s.skip("not run", "comparisons, for lack of a peer", result.Alone)
	s.skip("not run", "checks of corrected PCIe and NVLink errors, which the older, stable snapshots lack", result.StablePast)
	if hasPast {
		s.skip("not run", "checks of rising error counters, for lack of an earlier snapshot of the same boot", result.NoPast)
	} else {
		s.Omissions = append(s.Omissions, "Not run: checks of rising error counters, which need a report with --since")
	}
	s.Summary = fmt.Sprintf("%d of %s judged; findings on %s.", result.Judged, hostCount(len(result.Hosts)), s.markedHosts())
	s.Incomplete = result.Judged == 0
	s.sumUpUnknown()
	return s
}

func outlierSection(result outliers.Result) section {
	s := section{
		ID: "outliers", Title: "Outliers", Mark: "outlier", Columns: [3]string{"Fact", "Found", "Usual"},
		About: "Hosts that differ from the clear majority of their peers: hosts of the same model, unless the inventory names others.",
	}
	splits := map[[2]string]bool{}
	for _, f := range result.Findings {
		shade, peers := info, fmt.Sprintf("no clear majority among %d peers · %s", f.Compared, f.Peers)
		if f.Kind == outliers.Outlier {
			shade, peers = warn, fmt.Sprintf("usual on %d of %d peers · %s", f.Majority, f.Compared, f.Peers)
		} else {
			splits[[2]string{f.What(), f.Peers}] = true
		}
		s.add(finding{Label: string(f.Kind), Tone: shade, Path: f.What(), Values: [2]string{f.Found, f.Usual}, Note: remarks(f.Detail, peers), Hosts: f.Hosts}, remarks(f.Detail, f.Peers))
	}
	for _, reason := range slices.Sorted(maps.Keys(result.Unknown)) {
		s.skip("unknown", reason, result.Unknown[reason])
	}
	s.skip("not compared", "no peer", slices.Concat(result.Alone, result.Ungrouped))
	s.skip("not compared", "hardware and sysctl, for lack of a peer with the same CPUs and memory", result.OwnSize)
	s.omitOutOfReach(result.OutOfReach)
	s.Summary = fmt.Sprintf("%s compared with peers; outliers on %s; %s with no clear majority.",
		hostCount(result.Compared), s.markedHosts(), english.Plural(len(splits), "fact", ""))
	s.Incomplete = result.Compared == 0 || len(result.Alone)+len(result.Ungrouped) > 0
	s.sumUpUnknown()
	return s
}

func driftSection(rows []check.Row) section {
	s := section{
		ID: "drift", Title: "Drift", Mark: "drift", Columns: [3]string{"Fact", "Expected", "Found"},
		About:   "What the inventory declares in rivet_expect, held against what was measured.",
		Summary: "The inventory expects nothing of these hosts.",
	}
	tones := map[check.Status]tone{check.Drift: bad, check.Unverified: warn, check.Warning: warn, check.Unknown: quiet, check.OK: good}
	for _, group := range check.Grouped(rows) {
		label := string(group.Status)
		if group.Status == check.OK {
			label = "OK"
		}
		s.add(finding{
			Label: label, Tone: tones[group.Status], Path: group.Path, Values: withSizes(group.Path, group.Expected, group.FoundText()),
			Note: remarks(group.Reason, group.Source, "declared at "+group.Declared), Hosts: group.Hosts,
		}, group.Reason)
	}
	if marked := s.markedHosts(); len(rows) > 0 {
		s.Summary = fmt.Sprintf("%s of %s expectations met; drift or unverified facts on %s.",
			humanize.Comma(int64(check.Tally(rows)[check.OK])), humanize.Comma(int64(len(rows))), marked)
	}
	s.Incomplete = len(rows) == 0
	s.sumUpUnknown()
	return s
}

func changeSection(result *diff.Result) section {
	s := section{
		ID: "changes", Title: "Changes", Mark: "changed", Columns: [3]string{"Fact", "Before", "After"},
		About: "What differs from the older snapshots, apart from facts that change on an unchanged host.",
	}
	tones := map[diff.Kind]tone{diff.Unknown: quiet, diff.HostRemoved: warn, diff.Removed: warn, diff.Replaced: warn}
	reach := func(row diff.Row) int {
		if row.Kind == diff.Unknown {
			return 0
		}
		return len(row.Hosts)
	}
	slices.SortStableFunc(result.Rows, func(a, b diff.Row) int { return reach(b) - reach(a) })
	// A stale snapshot tells nothing of the time since it was taken.
	uncompared := map[string]bool{}
	for _, host := range result.New {
		if host.Overdue {
			uncompared[host.Name] = true
		}
	}
	oneSided := map[string]bool{}
	for _, row := range result.Rows {
		before, after := row.Texts()
		s.add(finding{Label: string(row.Kind), Tone: cmp.Or(tones[row.Kind], info), Path: row.Path.String(), Values: [2]string{before, after}, Note: row.Reason, Hosts: row.Hosts}, row.Reason)
		for _, host := range row.Hosts {
			switch {
			case row.Kind == diff.Unknown && len(row.Path) == 0:
				uncompared[host] = true
			case row.Kind == diff.HostAdded || row.Kind == diff.HostRemoved:
				oneSided[host] = true
				delete(uncompared, host)
			}
		}
	}
	s.skip("not compared", "facts that only one of the two releases that wrote the snapshots knows", result.Upgraded)
	s.omitOutOfReach(result.OutOfReach)
	s.Incomplete = len(uncompared) > 0 || len(result.Unknown()) > 0
	s.Summary = fmt.Sprintf("From %s to %s. %d of %s compared; changes on %s.",
		lastSeen(result.Old), lastSeen(result.New), len(result.New)-len(uncompared)-len(oneSided), hostCount(len(result.New)), s.markedHosts())
	if len(uncompared) > 0 {
		s.Summary += fmt.Sprintf(" Failed, stale or unreadable: %s.", hostCount(len(uncompared)))
	}
	return s
}

// lastSeen dates one side of a comparison by its youngest snapshot.
func lastSeen(hosts []store.Freshness) string {
	var latest time.Time
	for _, host := range hosts {
		if host.LastSeen.After(latest) {
			latest = host.LastSeen
		}
	}
	if latest.IsZero() {
		return "an unknown date"
	}
	return latest.UTC().Format("2006-01-02 15:04 UTC")
}

// withSizes spells the bytes in what was expected and found of a size, unless two close sizes would then read the same.
func withSizes(path, expected, found string) [2]string {
	texts := [2]string{expected, found}
	steps, err := factpath.Parse(path)
	if declared := snapshot.Declaration(steps); err != nil || declared == nil || declared.ValueKind != facts.Size {
		return texts
	}
	spelled := map[string]uint64{}
	for i, text := range texts {
		words := strings.Split(text, " ")
		for j, word := range words {
			digits := strings.TrimSuffix(word, ",")
			if bytes, err := strconv.ParseUint(digits, 10, 64); err == nil && bytes >= humanize.KiByte {
				size := humanize.IBytesN(bytes, 4)
				if other, taken := spelled[size]; taken && other != bytes {
					return [2]string{expected, found}
				}
				spelled[size], words[j] = bytes, size+word[len(digits):]
			}
		}
		texts[i] = strings.Join(words, " ")
	}
	return texts
}

func remarks(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

func hostCount(n int) string { return english.Plural(n, "host", "") }
