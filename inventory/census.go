package inventory

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/inventory/census"
	"github.com/rivet-fleet/rivet-fleet/inventory/hostname"
	"github.com/rivet-fleet/rivet-fleet/inventory/source"
)

var errTooManyHosts = fmt.Errorf("more than the limit of %d hosts", MaxHosts)

func tooManyHosts() error {
	return source.Errorf("%w", errTooManyHosts).WithHint("split the inventory, and run once for each part")
}

// checkSize refuses inputs that name too many hosts, in a fraction of the time and memory that building them takes.
func checkSize(inputs []input) error {
	if !mayHaveTooManyHosts(inputs) {
		return nil
	}
	counter := newBuilder()
	counter.census = census.NewSet(MaxHosts)
	for _, in := range inputs {
		if err := counter.count(in); errors.Is(err, errTooManyHosts) { // The full reading reports any other error.
			return err
		}
	}
	return nil
}

func (b *builder) count(in input) (err error) {
	if in.format != yamlFormat && in.format != scriptFormat {
		return b.read(in)
	}
	census.Hosts(in.text, in.format == scriptFormat, func(offset int, host string) bool {
		if err = b.expand(mention{text: host, file: &in.file}); err != nil {
			err = Position{File: in.file, Line: 1 + strings.Count(in.text[:offset], "\n")}.Wrap(err)
		}
		return err == nil
	})
	return err
}

// mayHaveTooManyHosts is false for inputs with too few lines, commas and ranges.
func mayHaveTooManyHosts(inputs []input) bool {
	most := 0
	for _, in := range inputs {
		if most += strings.Count(in.text, "\n") + strings.Count(in.text, ","); most < MaxHosts {
			most += roughlyInRanges(in.text)
		}
	}
	return most >= MaxHosts
}

// roughlyInRanges guesses how many names the ranges in text stand for. A wrong guess costs only time.
func roughlyInRanges(text string) (names int) {
	const longestWord = 1 << 10
	for line := range strings.Lines(text) {
		if !strings.Contains(line, "[") {
			continue
		}
		for word := range strings.FieldsSeq(line) {
			if len(word) > longestWord || !strings.Contains(word, "[") {
				continue
			}
			if spread, err := hostname.ParseRange(strings.Trim(word, `"':,`)); err == nil {
				names = min(names+min(spread.Count(), MaxHosts), MaxHosts)
			}
		}
	}
	return names
}
