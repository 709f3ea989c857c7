// Package gather collects facts from a host. Each group has a file with its collector,
// which is named after the group's field in facts.Groups. The groups run side by side, and one that blocks or panics costs only itself.
package gather

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/reason"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

// A collector returns the value of its group: nil or an empty one if the host has none.
// A *wire.Failure fails the host, but for a group that was added later. Any other error is a gap on the whole group.
type collector struct {
	group   string
	collect func(ctx context.Context, s *survey) (json.RawMessage, error)
}

func group[Value any](name string, collect func(context.Context, *survey) (Value, error)) collector {
	return collector{name, func(ctx context.Context, s *survey) (json.RawMessage, error) {
		value, err := collect(ctx, s)
		// The encoder would first study the whole type, such as a GPU's on a host with none.
		if v := reflect.ValueOf(value); err != nil || v.Kind() == reflect.Map && v.Len() == 0 {
			return nil, err
		}
		return wire.Encode(value)
	}}
}

// A collector is abandoned after readLimit, unless it asks survey.allow for another.
const (
	// readLimit is far longer than reading kernel files takes, even on a host that is struggling.
	readLimit = 10 * time.Second
	// childLimit leaves room for a child process to use all of its own time.
	childLimit = readLimit + 10*time.Second
	// noLimit is for a collector that keeps its own deadlines.
	noLimit = time.Duration(math.MaxInt64)
	// cleanUpTime is how long cancelled collectors get to kill their children and remove their files.
	cleanUpTime = 2 * time.Second
)

// Run emits the target, then one record for each requested group as it finishes.
// emit is called from Run's own goroutine. A *wire.Failure means that the host can have no snapshot.
func Run(ctx context.Context, h *host.Host, request wire.Request, emit func(wire.Record)) error {
	var budget wire.Budget
	return run(ctx, newShared(h, request), collectors(), func(record wire.Record) { emit(budget.Fit(record)) })
}

func run(ctx context.Context, common *shared, table []collector, emit func(wire.Record)) error {
	// The target goes first, so that nothing runs on a host that cannot be identified.
	target := group(facts.TargetName, collectTarget)
	if err := runAll(ctx, common, []collector{target}, emit); err != nil {
		return err
	}
	requested := slices.DeleteFunc(table, func(c collector) bool { return !slices.Contains(common.request.Groups, c.group) })
	return runAll(ctx, common, requested, emit)
}

type outcome struct {
	record  wire.Record
	failure *wire.Failure
}

func runAll(ctx context.Context, common *shared, table []collector, emit func(wire.Record)) error {
	ctx, cancel := context.WithCancel(ctx)
	outcomes, pending := make(chan outcome, len(table)), len(table)
	defer func() {
		cancel()
		await(outcomes, pending)
	}()

	sideBySide(table, len(table), func(c collector) { c.run(ctx, common, outcomes) })
	for pending > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case result := <-outcomes:
			pending--
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case result.failure != nil:
				return result.failure
			}
			emit(result.record)
		}
	}
	return nil
}

// sideBySide starts do for each of items in their order, on at most limit goroutines. A goroutine that
// is never kept waiting does them all, which saves growing a stack for each.
func sideBySide[T any](items []T, limit int, do func(T)) {
	var taken atomic.Int64
	var work func(spare int)
	work = func(spare int) {
		if spare > 0 && int(taken.Load()) < len(items)-1 {
			go work(spare - 1)
		}
		for i := int(taken.Add(1)); i <= len(items); i = int(taken.Add(1)) {
			do(items[i-1])
		}
	}
	go work(limit - 1)
}

func await(outcomes <-chan outcome, pending int) {
	for patience := time.After(cleanUpTime); pending > 0; pending-- {
		select {
		case <-outcomes:
		case <-patience:
			return
		}
	}
}

// run sends exactly one outcome. A system call cannot be interrupted, so at the
// limit a timer answers in the collector's place and the collector is left behind.
func (c collector) run(ctx context.Context, common *shared, outcomes chan<- outcome) {
	s := common.newSurvey(c.group)
	s.limit = time.AfterFunc(readLimit, func() { outcomes <- c.lost(errTimedOut) })
	if result := c.attempt(ctx, s); s.limit.Stop() {
		outcomes <- result
	}
}

var errTimedOut = errors.New("timed out")

func (c collector) attempt(ctx context.Context, s *survey) (result outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			result = c.lost(fmt.Errorf("collector crashed: %v", cause))
		}
	}()
	value, err := c.collect(ctx, s)
	if err != nil {
		return c.lost(err)
	}
	return outcome{record: s.record(value)}
}

// lost is the outcome of a collector that has no value to give.
func (c collector) lost(err error) outcome {
	if failure, ok := errors.AsType[*wire.Failure](err); ok && !facts.AddedLater(c.group) {
		return outcome{failure: failure}
	}
	if c.group == facts.TargetName {
		return outcome{failure: &wire.Failure{
			Cause:  "unreadable identity",
			Detail: "reading /etc/os-release and /etc/machine-id: " + reason.Of(err),
			Hint:   "check that the host's root file system answers",
		}}
	}
	return outcome{record: wire.Lost(c.group, reason.Of(err))}
}
