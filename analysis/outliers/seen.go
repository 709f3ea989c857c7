package outliers

import (
	"iter"
	"strings"
	"sync"
)

// observations has one copy of each, numbered as they were first seen. Peers share most of theirs,
// and in the same order, so a host's are a few runs of numbers.
type observations struct {
	mu       sync.RWMutex
	numbers  map[observation]int32
	byNumber []*observation
}

// run is the numbers from first up to end.
type run struct{ first, end int32 }

// runsOf numbers the observations of one group. The new ones get their numbers at once, so that they make one run.
func (o *observations) runsOf(seen []observation) (runs []run) {
	numbers, fresh := make([]int32, len(seen)), []int(nil)
	o.mu.RLock()
	for i := range seen {
		var known bool
		if numbers[i], known = o.numbers[seen[i]]; !known {
			fresh = append(fresh, i)
		}
	}
	o.mu.RUnlock()
	if fresh != nil {
		o.mu.Lock()
		for _, i := range fresh {
			numbers[i] = o.add(seen[i])
		}
		o.mu.Unlock()
	}
	for _, number := range numbers {
		if runs == nil || runs[len(runs)-1].end != number {
			runs = append(runs, run{number, number})
		}
		runs[len(runs)-1].end++
	}
	return runs
}

func (o *observations) add(seen observation) int32 {
	if number, known := o.numbers[seen]; known {
		return number
	} else if o.numbers == nil {
		o.numbers = map[observation]int32{}
	}
	seen.path, seen.of, seen.value = strings.Clone(seen.path), strings.Clone(seen.of), strings.Clone(seen.value)
	o.numbers[seen], o.byNumber = int32(len(o.byNumber)), append(o.byNumber, &seen)
	return o.numbers[seen]
}

// seenList is a host's observations.
type seenList struct {
	of   *observations
	runs []run
}

// all is for when every host has been added.
func (l seenList) all() iter.Seq[*observation] {
	return func(yield func(*observation) bool) {
		for _, r := range l.runs {
			for _, seen := range l.of.byNumber[r.first:r.end] {
				if !yield(seen) {
					return
				}
			}
		}
	}
}
