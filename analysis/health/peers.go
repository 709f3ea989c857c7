package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unique"

	"github.com/rivet-fleet/rivet-fleet/analysis/peers"
	"github.com/rivet-fleet/rivet-fleet/snapshot/compare"
)

// measure is a reading that only the peers can judge. It holds nothing that is unique to a host, so healthy peers share one copy.
type measure struct {
	check *Check
	// key says which measures of a check are compared with each other.
	key   string
	about part
	reading
	// before is the reading of the earlier snapshot.
	before reading
	// built is what such hardware always has, and own what the host only suggests, such as a link's full width.
	built, own float64
	// unused lists the devices that are on the bus and were not counted, and needed those of them that have no other use.
	unused, needed string
	// excused marks a reading that has a harmless explanation.
	excused bool
	// anyGPU compares it across the models of GPU.
	anyGPU bool
}

// reading is a number of which more is better, or a text, or both.
type reading struct {
	number float64
	text   string
	// spread is the number of NUMA nodes that some devices are on, if each has as many.
	spread int
}

// norm is what the peers have.
type norm struct {
	votes map[reading]int
	// compared is false where a measure is the only one of its key.
	compared bool
	// most is the best reading that two thirds reach, and some the best that a quarter do.
	most, some reading
	// commonest is, of several that are as common, the best.
	commonest reading
	// above remembers the answers of from.
	above map[float64]norm
}

func normOf(votes map[reading]int) norm {
	n, total := norm{votes: votes, above: map[float64]norm{}}, 0
	for _, count := range votes {
		total += count
	}
	n.compared = total > 1
	better := 0
	for _, r := range slices.SortedFunc(maps.Keys(votes), func(a, b reading) int {
		return cmp.Or(cmp.Compare(b.number, a.number), cmp.Compare(votes[b], votes[a]), compare.OrderText(b.text, a.text))
	}) {
		// The commonest text of a number comes first, and stands for it.
		if better == 0 || 4*better < total && r.number < n.some.number {
			n.some = r
		}
		if better == 0 || 3*better < 2*total && r.number < n.most.number {
			n.most = r
		}
		if votes[r] > votes[n.commonest] || better == 0 {
			n.commonest = r
		}
		better += votes[r]
	}
	return n
}

// from returns the norm of those who have at least this number.
func (n norm) from(least float64) norm {
	if _, known := n.above[least]; !known {
		votes := maps.Clone(n.votes)
		maps.DeleteFunc(votes, func(r reading, _ int) bool { return r.number < least })
		n.above[least] = normOf(votes)
	}
	return n.above[least]
}

// shortfall is what a measure was expected to reach.
type shortfall struct {
	want reading
	// where completes a sentence such as "8 lanes, where peers have 16".
	where string
	// sure is set where two thirds of the peers, the host's own past or its make leave no other explanation.
	sure bool
}

// below returns the strongest evidence that the measure is too low, and false if there is none.
func (m measure) below(n norm) (shortfall, bool) {
	switch {
	case m.number < n.most.number:
		return shortfall{n.most, "peers have", true}, true
	case m.number < m.before.number:
		return shortfall{m.before, "it had", true}, true
	case m.number < m.built:
		return shortfall{reading{number: m.built}, "it should have", true}, true
	case m.number < n.some.number:
		return shortfall{n.some, "some peers have", false}, true
	case !n.compared && m.number < m.own:
		return shortfall{reading{number: m.own}, "it could have", false}, true
	default:
		return shortfall{}, false
	}
}

// askHowBuilt is the action where a host may never have had what it lacks.
const askHowBuilt = "see whether it was built so; if it was, set rivet_peers"

// listing is the reading of a set of PCI devices.
func (n *node) listing(addresses []string) reading {
	r := reading{number: float64(len(addresses)), text: strings.Join(slices.Sorted(slices.Values(addresses)), " ")}
	onNode := map[uint64]int{}
	for _, address := range addresses {
		if node := n.pci[address].NUMANode; node != nil {
			onNode[*node]++
		}
	}
	if counts := slices.Collect(maps.Values(onNode)); len(counts) > 0 && slices.Min(counts)*len(counts) == len(addresses) {
		r.spread = len(counts)
	}
	return r
}

// compareCount names the devices that are gone, unless the others have moved too. It reports whether any are.
func compareCount(v verdicts, m measure, usual norm, noun, partName string) bool {
	// One model of server is sold in several builds, and the smaller ones must not hide a loss in a larger one.
	usual = usual.from(m.number)
	short, isShort := m.below(usual)
	if !isShort || m.number == 0 && !short.sure {
		return false
	}
	lacks, present := short.want.number-m.number, strings.Fields(m.text)
	if m.before.number == short.want.number {
		short.want = m.before
	}
	if m.number >= max(m.before.number, m.built) {
		// Faults do not take the same several devices from several hosts.
		shared := lacks > 1 && usual.votes[m.reading] > 1
		// A card, a riser or a switch that fails takes devices from one NUMA node, and not half of those on each.
		halved := m.spread > 1 && m.spread == short.want.spread && m.number <= lacks
		if shared && halved {
			return false
		}
		short.sure = short.sure && m.number > 0 && !shared && !halved
	}
	var gone []part
	for address := range strings.FieldsSeq(cmp.Or(short.want.text, usual.some.text)) {
		if !slices.Contains(present, address) {
			gone = append(gone, part{partName + " " + address, address})
		}
	}
	if float64(len(gone)) != lacks {
		gone = []part{{}}
	}
	for _, about := range gone {
		f := v.add(criticalIf(short.sure), about, "%s, where %s %g", counted(uint64(m.number), noun), short.where, short.want.number)
		if !short.sure {
			f.Action = askHowBuilt
		}
	}
	return true
}

// compareSetting makes the comparison of a text, whose number is 1 if it is harmless whatever peers have.
func compareSetting(name string) func(verdicts, measure, norm) {
	return func(v verdicts, m measure, usual norm) {
		switch {
		case m.number > 0:
		case m.text != usual.commonest.text:
			v.warn(m.about, "%s is %s, where peers have %s", name, m.text, usual.commonest.text)
		case m.before.number > 0:
			v.warn(m.about, "%s is %s, where it had %s", name, m.text, m.before.text)
		}
	}
}

func compareWithPeers(records []*record) {
	for _, r := range records {
		if r.place.Name == "" {
			settle([]*record{r})
		}
	}
	for _, group := range peers.Groups(records, func(r *record) peers.Place { return r.place }) {
		if group.Sizes == nil {
			settle(group.Hosts)
		}
		for _, size := range group.Sizes {
			settle(size.Hosts)
		}
	}
}

// settle judges the measures of hosts that are peers.
func settle(hosts []*record) {
	type question struct {
		check         *Check
		gpuModel, key string
	}
	type answer struct {
		gpuModel string
		measure  unique.Handle[measure]
	}
	questionOf := func(a answer) question {
		m := a.measure.Value()
		if m.anyGPU {
			a.gpuModel = ""
		}
		return question{m.check, a.gpuModel, m.key}
	}
	answers, models := map[answer]int{}, map[string]int{}
	for _, r := range hosts {
		models[r.gpuModel]++
		for _, m := range r.measures {
			answers[answer{r.gpuModel, m}]++
		}
	}
	votes := map[question]map[reading]int{}
	for a, count := range answers {
		q := questionOf(a)
		if votes[q] == nil {
			votes[q] = map[reading]int{}
		}
		votes[q][a.measure.Value().reading] += count
	}
	norms := make(map[question]norm, len(votes))
	for q := range votes {
		norms[q] = normOf(votes[q])
	}
	for _, r := range hosts {
		r.hasPeers = models[r.gpuModel] > 1
		for _, handle := range r.measures {
			m := handle.Value()
			m.check.compare(verdicts{r, m.check}, m, norms[questionOf(answer{r.gpuModel, handle})])
		}
	}
}
