package fanout

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// DefaultMaxPruned is the share of the snapshots that one run may delete.
var DefaultMaxPruned = Tolerance{50, true}

// refusal says why departed hosts may not be pruned from a directory that had this many snapshots: the run looks like a mistake.
// No hint leads to the loss that was refused.
func (run Run) refusal(departed, snapshots, collected int) error {
	refuse := func(reason, advice string) error {
		return hint.With(errors.New("--prune deleted nothing: "+reason), advice)
	}
	switch {
	case len(run.EmptySources) > 0:
		return refuse(strings.Join(run.EmptySources, ", ")+" gave no host", "check that source with rivet-fleet hosts")
	case !run.MaxPruned.Allows(departed, snapshots):
		limit, _ := run.MaxPruned.MarshalText()
		return refuse(fmt.Sprintf("%d of %d snapshots would go, and --max-pruned is %s", departed, snapshots, limit),
			"to collect only some hosts, give the whole inventory and choose them with --limit")
	case collected == 0:
		return refuse("no host was collected", "check that this is the inventory of these snapshots")
	default:
		return nil
	}
}

// noteDeparted lists the hosts that have left the inventory, and deletes their snapshots if prune is set and nothing speaks against it.
func (r *Report) noteDeparted(out *store.Writer, run Run, prune bool, collected int) (err error) {
	departed, copies, staying := out.Departed()
	if r.Copies = copies; len(departed) == 0 {
		return nil
	}
	r.Refusal = run.refusal(len(departed), len(departed)+staying, collected)
	for _, host := range departed {
		if prune && r.Refusal == nil {
			pruneErr := out.Prune(host)
			if err = cmp.Or(err, pruneErr); pruneErr == nil {
				r.Pruned = append(r.Pruned, host)
				continue
			}
		}
		r.Departed = append(r.Departed, host)
	}
	r.PruneFailed = prune && r.Refusal != nil
	return err
}
