package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unique"

	"github.com/rivet-fleet/rivet-fleet/analysis/peers"
)

// Severity says how soon somebody must act.
type Severity string

// The severities.
const (
	// Critical means that the host should take no more work.
	Critical Severity = "critical"
	Warning  Severity = "warning"
	// Unknown marks a check that could not be judged. Its action says how to get the facts.
	Unknown Severity = "unknown"
)

// Severities has the worst first.
var Severities = []Severity{Critical, Warning, Unknown}

func (s Severity) rank() int { return slices.Index(Severities, s) }

// Finding is one thing that is wrong with one host, or one check that could not be judged there.
type Finding struct {
	Host     string   `json:"host"`
	Check    string   `json:"check"`
	Severity Severity `json:"severity"`
	// Part and Serial have commas between the parts, where several have the same fault.
	Part   string `json:"part"`
	Serial string `json:"serial"`
	Found  string `json:"found"`
	Action string `json:"action"`

	check *Check
	parts []part
	// pattern is Found without its readings. Findings that share it are of one kind.
	pattern string
	// follows names the checks whose finding on the same device explains this one, and followsOnHost those on any.
	follows, followsOnHost []string
}

// Matters reports whether the finding is as severe as least or, if it is unknown, could turn out so.
func (f Finding) Matters(least Severity) bool {
	if f.Severity == Unknown {
		return f.check.Worst != Warning || least != Critical
	}
	return f.Severity.rank() <= least.rank()
}

// part is what a finding is about. The zero part is the whole host.
type part struct {
	name string
	// device is the PCI address, by which the findings of one card meet.
	device string
}

func gpuPart(address string) part { return part{"GPU " + address, address} }

// label is what is printed on a part, or what the fabric knows it by.
type label struct {
	serial string
	module *uint32
}

// record is what is kept of a host.
type record struct {
	host     string
	place    peers.Place
	findings []*Finding
	measures []unique.Handle[measure]
	// gpuModel divides the peers further.
	gpuModel string
	// labels goes by PCI address, and for a memory module by its name.
	labels map[string]label
	// skipped lists the groups that were not collected.
	skipped                               []string
	judged, hasPeers, hasPast, stablePast bool
}

// verdicts is where one check writes what it finds on one host.
type verdicts struct {
	record *record
	check  *Check
}

func (v verdicts) add(severity Severity, about part, format string, readings ...any) *Finding {
	f := &Finding{
		Host: v.record.host, Check: v.check.Name, Severity: severity, Found: fmt.Sprintf(format, readings...), Action: v.check.Action,
		check: v.check, parts: []part{about}, pattern: format, follows: v.check.follows, followsOnHost: v.check.followsOnHost,
	}
	v.record.findings = append(v.record.findings, f)
	return f
}

func (v verdicts) critical(about part, format string, readings ...any) *Finding {
	return v.add(Critical, about, format, readings...)
}

func (v verdicts) warn(about part, format string, readings ...any) *Finding {
	return v.add(Warning, about, format, readings...)
}

func (v verdicts) unknown(reason, hint string) {
	f := v.add(Unknown, part{}, "%s", reason)
	f.Action, f.pattern = hint, f.Found
}

func criticalIf(condition bool) Severity {
	if condition {
		return Critical
	}
	return Warning
}

// causes returns the findings that no other explains, with one for all the parts that have the same fault.
func (r *record) causes() (kept []Finding) {
	// A cause stands above its effects in the table, and a warning never hides what is critical.
	slices.SortStableFunc(r.findings, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(a.Severity.rank(), b.Severity.rank()), cmp.Compare(a.check.row, b.check.row))
	})
	onDevice, onHost, same := map[[2]string]bool{}, map[string]bool{}, map[[4]string]int{}
	for _, f := range r.findings {
		about := f.parts[0]
		if f.Severity != Unknown {
			explained := slices.ContainsFunc(f.followsOnHost, func(cause string) bool { return onHost[cause] }) ||
				slices.ContainsFunc(f.follows, func(cause string) bool { return onDevice[[2]string{cause, cmp.Or(about.device, about.name)}] })
			if onDevice[[2]string{f.Check, cmp.Or(about.device, about.name)}] = true; explained {
				continue
			}
			onHost[f.Check] = true
		}
		// Devices of one kind fail together. Mounts, arrays and services each have a cause of their own.
		key := [4]string{f.Check, string(f.Severity), f.Found, f.subject()}
		if at, found := same[key]; !found {
			same[key], kept = len(kept), append(kept, *f)
		} else if !slices.Contains(kept[at].parts, about) {
			kept[at].parts = append(kept[at].parts, about)
		}
	}
	for i := range kept {
		kept[i].Part, kept[i].Serial = r.describe(kept[i].parts)
	}
	return kept
}

// subject is the name of the part, unless it is a device.
func (f *Finding) subject() string {
	if f.parts[0].device != "" {
		return ""
	}
	return f.parts[0].name
}

func (r *record) describe(parts []part) (names, serials string) {
	var named, numbered []string
	for _, p := range parts {
		label := r.labels[cmp.Or(p.device, p.name)]
		if label.module != nil {
			p.name += fmt.Sprintf(" (module %d)", *label.module)
		}
		if named = append(named, p.name); label.serial != "" && !slices.Contains(numbered, label.serial) {
			numbered = append(numbered, label.serial)
		}
	}
	return strings.Join(named, ", "), strings.Join(numbered, ", ")
}
