package export

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/internal/atomicfile"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// member is one host of the inventory.
type member struct {
	name   string
	groups []group
}

func ansible(ctx context.Context, fleet *store.Fleet, options Options) (Result, error) {
	path := filepath.Join(options.Dir, "inventory.yaml")
	if err := options.prepare(ourYAML, path); err != nil {
		return Result{}, err
	}
	groupBy := options.GroupBy
	if groupBy == nil {
		groupBy, _ = factpath.ParseList(DefaultGroupBy)
	}
	members, coverage, err := query.Select(ctx, fleet, options.Where, slices.Concat(options.Only, options.GroupBy), func(host *store.Host) (member, string) {
		// An IPv6 address has several colons.
		if strings.ContainsAny(host.Name, "[{") || strings.Count(host.Name, ":") == 1 {
			return member{}, "not exported, since Ansible would read the name as a range, a port or a template"
		}
		groups, unknownGroup := groupsOf(host, groupBy)
		return member{host.Name, groups}, cmp.Or(unknownGroup, options.unknown(host.Snapshot))
	})
	if err != nil {
		return Result{}, err
	}
	members = slices.DeleteFunc(members, func(m member) bool { return m.name == "" })
	chosen := *fleet
	chosen.Names = nil
	for _, m := range members {
		chosen.Names = append(chosen.Names, m.name)
	}
	return Result{Hosts: len(members), Path: path, Coverage: coverage}, atomicfile.File{Path: path, Perm: 0o644}.Stream(func(w io.Writer) error {
		start := document{text: []byte(yamlHeader + "\nall:\n  hosts:")}
		start.endMapping(len(members))
		_, _ = w.Write(start.text) // Stream reports it.
		err := options.writeHosts(ctx, w, &chosen)
		_, _ = w.Write(childrenEntry(nameGroups(members)))
		return err
	})
}

// writeHosts reads the snapshots again, so that no entry has to wait in memory or on disk for the hosts before it.
func (o Options) writeHosts(ctx context.Context, w io.Writer, fleet *store.Fleet) error {
	turn, next := 0, sync.NewCond(new(sync.Mutex))
	failures, _, err := store.Scan(ctx, fleet, func(host *store.Host) error {
		text := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(text)
		if text.Reset(); host.Err == nil {
			text.Write(hostEntry(text.AvailableBuffer(), host.Name, o.facts(host.Snapshot)))
		}
		next.L.Lock()
		defer next.L.Unlock()
		for fleet.Names[turn] != host.Name {
			next.Wait()
		}
		turn++
		next.Broadcast()
		if host.Err != nil {
			return fmt.Errorf("the snapshot of %s changed during the export: %w", host.Name, host.Err)
		}
		_, err := w.Write(text.Bytes())
		return err
	})
	return cmp.Or(err, cmp.Or(failures...))
}

// hostEntry puts all facts in one variable, so that none can set ansible_host or a playbook's variable.
func hostEntry(text []byte, name string, roots []snapshot.Fact) []byte {
	entry := document{text: text}
	entry.key(2, name)
	entry.key(3, "rivet_facts")
	entry.inert = true
	for _, root := range roots {
		entry.key(4, rootName(root, "."))
		entry.tree(4, root.Value, deepest-len(root.Path))
	}
	entry.endMapping(len(roots))
	return entry.text
}

func childrenEntry(groups map[string][]string) []byte {
	var children document
	children.key(1, "children")
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		children.key(2, name)
		children.key(3, "hosts")
		for _, host := range groups[name] {
			children.key(4, host)
			children.endMapping(0)
		}
	}
	children.endMapping(len(groups))
	return append(children.text, '\n')
}
