package export

import (
	"bytes"
	"context"
	"hash/maphash"

	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

func mcollective(ctx context.Context, fleet *store.Fleet, options Options) (Result, error) {
	return options.eachHost(ctx, fleet, hostFiles{"mcollective", ".yaml", ourYAML}, func(host *store.Host, text *bytes.Buffer) string {
		text.Write(flatten(text.AvailableBuffer(), options.facts(host.Snapshot), options.Separator))
		return options.unknown(host.Snapshot)
	})
}

// flatMap is YAML with a key for each scalar, also for each element of a list, since Choria matches no list.
type flatMap struct {
	document
	separator string
	// name and path are those of the value in hand.
	name []byte
	path factpath.Path
	// taken has a hash of each key, which costs much less than the key.
	taken map[uint64]struct{}
	seed  maphash.Seed
}

func flatten(text []byte, roots []snapshot.Fact, separator string) []byte {
	const bytesForAFact = 24
	size := 0
	for _, root := range roots {
		size += len(root.Value.Raw)
	}
	flat := flatMap{document: document{text: append(text, yamlHeader...)}, separator: separator, taken: make(map[uint64]struct{}, size/bytesForAFact), seed: maphash.MakeSeed()}
	for _, root := range roots {
		flat.name, flat.path = append(flat.name[:0], rootName(root, separator)...), append(flat.path[:0], root.Path...)
		flat.add(root.Value)
	}
	if len(flat.taken) == 0 {
		flat.write("\n{}")
	}
	return append(flat.text, '\n')
}

func (f *flatMap) add(value snapshot.Value) {
	if nameEnd, depth := len(f.name), len(f.path); value.IsContainer() && depth <= snapshot.LongestPath {
		for step, child := range value.Entries() {
			f.name, f.path = append(append(f.name[:nameEnd], f.separator...), step.Key...), append(f.path[:depth], step)
			f.add(child)
		}
		return
	}
	name := string(f.name)
	// A key that holds the separator can spell the name of another fact.
	if !f.take(name) {
		for name = f.path.String(); !f.take(name); {
			name += "_"
		}
	}
	f.key(0, name)
	f.scalar(value)
}

func (f *flatMap) take(name string) (free bool) {
	before := len(f.taken)
	f.taken[maphash.String(f.seed, name)] = struct{}{}
	return len(f.taken) > before
}
