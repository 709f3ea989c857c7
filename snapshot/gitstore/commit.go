package gitstore

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/rivet-fleet/rivet-fleet/internal/git"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// ErrIgnored is a snapshot that the repository's rules keep out of git.
var ErrIgnored = errors.New("git is told to ignore")

// Pending is what a directory holds and git does not yet.
type Pending struct {
	// Before and After name only the hosts whose snapshot differs.
	Before, After *store.Fleet
	// Failing and Recovered list the hosts that have started or stopped failing.
	Failing, Recovered []string
	Files              []git.Change
}

// Pending finds the snapshots and the marks of failing hosts that differ from HEAD. Any other file in the directory is the user's.
func (d *Directory) Pending(ctx context.Context) (p Pending, err error) {
	changes, err := d.Changes(ctx, d.prefix, "*.json", store.FailingDir+"/*")
	if err != nil {
		return p, err
	}
	var entries []git.Entry
	trees, err := d.Resolve(ctx, "HEAD:"+d.prefix)
	if err == nil && trees[0] != "" {
		entries, err = d.Entries(trees[0])
	}
	if err == nil {
		p.Before, err = store.OpenFS(d.FS(entries), d.name)
	}
	if err == nil {
		p.After, err = store.OpenFleet(d.name)
	}
	if err != nil {
		return p, err
	}
	hosts := map[string]bool{}
	for _, change := range changes {
		dir, file := path.Split(change.Path)
		host, named := store.HostName(file)
		switch {
		case path.Clean(dir) != path.Clean(d.prefix):
			host, _ = store.HostName(file + ".json")
			if now := p.After.Read(host); now.Failure != "" {
				p.Failing = append(p.Failing, host)
			} else if now.Err == nil {
				p.Recovered = append(p.Recovered, host)
			}
		case !named || !p.After.Stored(host) && (p.After.Has(host) || !p.Before.Stored(host)):
			continue
		case change.Ignored:
			return p, fmt.Errorf("%w %s", ErrIgnored, change.Path)
		default:
			hosts[host] = true
		}
		if change.Hidden {
			return p, fmt.Errorf("git does not look for changes in %s, which is marked assume-unchanged or skip-worktree", change.Path)
		}
		p.Files = append(p.Files, change)
	}
	for _, fleet := range []*store.Fleet{p.Before, p.After} {
		fleet.Names = slices.DeleteFunc(fleet.Names, func(name string) bool { return !hosts[name] })
	}
	return p, nil
}
