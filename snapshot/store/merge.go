package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

// Merged is what Merge did.
type Merged struct {
	// Taken lists the hosts whose snapshot was copied, and Kept those that had a newer one already.
	Taken, Kept []string
	// Refused has a source's damaged snapshots, and those that could not be written or would lose facts, with the reason in Err.
	Refused []Freshness
}

// Merge brings other snapshot directories into dir. Each host keeps the snapshot that was
// last known to hold, and the record of its last attempt. It deletes no snapshot.
func Merge(ctx context.Context, dir string, sources []*Fleet) (merged Merged, _ error) {
	var hosts []string
	for _, source := range sources {
		hosts = slices.AppendSeq(append(hosts, source.Names...), maps.Keys(source.statuses))
	}
	hosts = slices.Compact(slices.Sorted(slices.Values(hosts)))
	w, err := newWriter(dir, hosts)
	if err != nil {
		return merged, err
	}
	w.adopt(func(name string) bool {
		return slices.ContainsFunc(sources, func(source *Fleet) bool { return source.statuses[name].Host != "" })
	})
	for _, name := range hosts {
		if err = cmp.Or(ctx.Err(), w.mergeHost(name, sources, &merged)); err != nil {
			break
		}
	}
	return merged, cmp.Or(err, w.Close())
}

func (w *Writer) mergeHost(name string, sources []*Fleet, merged *Merged) error {
	ours, status := w.Found.Read(name), w.statuses[name]
	var theirs *Host
	for _, source := range sources {
		if other, known := source.statuses[name]; known {
			status = status.merge(other)
		}
		if host := source.Read(name); host.Damaged() {
			merged.Refused = append(merged.Refused, host.Freshness)
		} else if host.Err == nil && (theirs == nil || host.LastSeen.After(theirs.LastSeen)) {
			theirs = host
		}
	}
	switch {
	case theirs == nil || ours.Err == nil && ours.Snapshot.Text() == theirs.Snapshot.Text():
	case ours.Err == nil && !theirs.LastSeen.After(ours.LastSeen):
		merged.Kept = append(merged.Kept, name)
	default:
		_, err := w.replaceable(name)
		if theirs.Err = cmp.Or(err, checkNothingLost(ours, theirs)); theirs.Err == nil {
			theirs.Err = w.write(name, []byte(theirs.Snapshot.Text()))
		}
		if theirs.Err != nil {
			merged.Refused = append(merged.Refused, theirs.Freshness)
			return nil //nolint:nilerr // One host's trouble stops no other.
		}
		status.Host, merged.Taken = name, append(merged.Taken, name)
	}
	if reflect.DeepEqual(status, w.statuses[name]) {
		return nil
	}
	return w.note(status)
}

// checkNothingLost refuses a newer snapshot that lacks what the older has only because its run, in another directory, never saw the older.
func checkNothingLost(older, newer *Host) error {
	if older.Snapshot == nil {
		return nil
	}
	accounted := slices.Concat(newer.Snapshot.Groups(), newer.Asked.Skipped.List())
	held := older.Snapshot.Groups()
	if newer.Asked.PushedChecksum == 0 && !slices.Contains(newer.Asked.Skipped.List(), facts.CustomName) {
		held = append(held, older.Snapshot.Pushed()...)
		accounted = slices.Concat(accounted, newer.Snapshot.Pushed(), newer.Snapshot.ReadOutside("")) // Any fact of the host's own may take the name.
	}
	if lost := slices.DeleteFunc(held, func(name string) bool { return slices.Contains(accounted, name) }); len(lost) > 0 {
		return hint.With(fmt.Errorf("it would drop %s from %s", strings.Join(lost, ", "), older.File),
			"collect it with the same --with and --push-facts, or name the groups that are to go in --skip")
	}
	return nil
}
