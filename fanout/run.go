// Package fanout is one run over a fleet: which hosts are due, each through
// remote, each result into snapshot, and an outcome for each. Start at Visitor.Collect.
package fanout

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
	"github.com/rivet-fleet/rivet-fleet/snapshot/gitstore"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// Run says which hosts to collect, and where their snapshots go.
type Run struct {
	// Inventory is every host, and Selected those that --limit left.
	Inventory, Selected []*inventory.Host
	// EmptySources are those of the inventory that gave no host.
	EmptySources []string
	Shard        Shard
	// RetryFailed keeps only the hosts whose last attempt failed, or that have no snapshot.
	RetryFailed bool
	// MaxAge, if set, passes over hosts with a younger snapshot that has all that this run would collect.
	MaxAge time.Duration

	// Selection chooses the groups, in place of those in the Visitor's Job.
	Selection Selection
	Out       string
	Stable    bool
	Prune     bool
	MaxPruned Tolerance
}

// Report is what a run found out beyond the outcomes of its hosts.
type Report struct {
	// NotDue counts the hosts that RetryFailed or MaxAge passed over.
	NotDue int
	// Departed lists hosts that have a snapshot and are not in the inventory; Pruned those whose snapshot was deleted.
	Departed, Pruned []string
	// Copies lists the snapshots that are in no inventory, and that no run stored under their name.
	Copies []string
	// Refusal is why the departed hosts are not to be pruned. PruneFailed is set if this run was to prune them.
	Refusal     error
	PruneFailed bool
	// Clones lists each set of hosts that have one machine id.
	Clones [][]string
	// Upkeep is what went wrong in keeping the directory, apart from saving snapshots.
	Upkeep error
}

// Collect writes a snapshot of each host that is due. After an error no host has been contacted.
func (v *Visitor) Collect(ctx context.Context, run Run, listener Listener) (Report, error) {
	hosts, skipped, err := share(run.Selected, run.Shard)
	if err != nil {
		return Report{}, err
	}
	names := inventory.Names(run.Inventory)
	out, err := store.OpenWriter(run.Out, names)
	if err != nil {
		return Report{}, diskError(run.Out, err)
	}
	out.Found.MaxAge = cmp.Or(max(run.MaxAge, 0), store.NoMaxAge)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // It ends git.
	plan := &planner{Run: run, visitor: v, out: out, skipped: store.JoinNames(run.Selection.skipped()), held: map[string]holdings{}}
	plan.committed = sync.OnceValues(func() (*store.Fleet, error) {
		return gitstore.OpenFleet(ctx, run.Out, gitstore.Moment{Revision: "HEAD"})
	})
	inShard := len(hosts)
	if hosts, err = plan.choose(hosts); err != nil {
		_ = out.Close() // Nothing was recorded.
		return Report{}, err
	}

	begin(listener, hosts, skipped)
	var recordErr error
	collected := 0
	for outcome := range v.visitAll(ctx, hosts, plan.collect) {
		if outcome.Status != Interrupted {
			recordErr = cmp.Or(recordErr, out.Record(outcome.status()))
		}
		if outcome.File != "" {
			collected++
		}
		listener.Finish(outcome)
	}
	report := Report{NotDue: inShard - len(hosts), Clones: clones(out, names)}
	// An empty shard leaves it to the others.
	pruneErr := report.noteDeparted(out, run, run.Prune && ctx.Err() == nil && inShard > 0, collected)
	if err := cmp.Or(pruneErr, out.Close(), recordErr); err != nil {
		report.Upkeep = diskError(run.Out, err)
	}
	return report, nil
}

func begin(listener Listener, hosts []destination, skipped []Outcome) {
	names := make([]string, 0, len(skipped)+len(hosts))
	for _, outcome := range skipped {
		names = append(names, outcome.Host)
	}
	for _, host := range hosts {
		names = append(names, host.name)
	}
	listener.Begin(names)
	for _, outcome := range skipped {
		listener.Finish(outcome)
	}
}

func (p *planner) collect(ctx context.Context, host destination) (Outcome, error) {
	held, known := p.held[host.name]
	if !known {
		held = p.holdings(p.out.Found.Read(host.name))
	}
	o, err := p.order(host, held)
	if err != nil {
		return Outcome{}, err
	}
	doc, stderr, err := p.visitor.gather(ctx, o)
	outcome := Outcome{Status: Collected, File: p.out.Path(host.name), Stderr: stderr}
	if err != nil {
		return outcome, err
	}
	fault.Enter(ctx, fault.Save, outcome.File)
	saved, err := p.out.Save(host.name, doc, time.Now())
	if err != nil {
		return outcome, saveFault(outcome.File, err)
	} else if saved.Unchanged {
		outcome.Status = Unchanged
	}
	saved.Success.Asked = o.asked()
	saved.Success.Skipped, saved.Success.Pushed = p.skipped, store.JoinNames(saved.Snapshot.Pushed())
	outcome.success, outcome.NewMachine = saved.Success, saved.NewMachine
	outcome.noteGaps(saved.Snapshot, saved.Success.Sudo)
	return outcome, nil
}

func (o Outcome) status() store.Status {
	status := o.success
	status.Host, status.AttemptMS, status.DurationMS = o.Host, time.Now().UnixMilli(), o.Elapsed.Milliseconds()
	if o.Fault != nil {
		status.Error, status.Cause = o.Fault.Error(), o.cause()
	}
	return status
}

func clones(out *store.Writer, hosts []string) [][]string {
	byID := map[string][]string{}
	for _, host := range hosts {
		if id := out.Status(host).MachineID; id != "" {
			byID[id] = append(byID[id], host)
		}
	}
	var sets [][]string
	for _, set := range byID {
		if len(set) > 1 {
			sets = append(sets, set)
		}
	}
	slices.SortFunc(sets, slices.Compare)
	return sets
}
