package export

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/internal/atomicfile"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/compare"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// member is one host of the inventory.
type member struct {
	name, unknown string
	written       bool
	groups        []group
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
	// This pass finds what the whole fleet must be seen for, such as a mistyped path, before anything is written.
	names, coverage, err := query.Select(ctx, fleet, options.Where, slices.Concat(options.Only, options.GroupBy), func(host *store.Host) (string, string) {
		// An IPv6 address has several colons.
		if strings.ContainsAny(host.Name, "[{") || strings.Count(host.Name, ":") == 1 {
			return "", "not exported, since Ansible would read the name as a range, a port or a template"
		}
		return host.Name, ""
	})
	if err != nil {
		return Result{}, err
	}
	chosen := *fleet
	chosen.Names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	result := Result{Path: path, Coverage: coverage}
	err = atomicfile.File{Path: path, Perm: 0o644}.Stream(func(w io.Writer) error {
		_, _ = io.WriteString(w, yamlHeader+"\nall:\n  hosts:") // Stream reports it.
		members, err := options.writeHosts(ctx, w, &chosen, groupBy)
		for _, m := range members {
			if result.Unknown.Add(m.name, m.unknown); m.written {
				result.Hosts++
			}
		}
		var end document
		end.endMapping(result.Hosts)
		_, _ = w.Write(append(end.text, childrenEntry(nameGroups(members))...))
		return err
	})
	return result, err
}

// writeHosts reads the snapshots again, so that no entry has to wait in memory or on disk for the hosts before it.
// A collection may have replaced one since it was chosen, so the filter, the groups and the facts all go by this reading.
func (o Options) writeHosts(ctx context.Context, w io.Writer, fleet *store.Fleet, groupBy []factpath.Path) ([]member, error) {
	turn, next := 0, sync.NewCond(new(sync.Mutex))
	members, _, err := store.Scan(ctx, fleet, func(host *store.Host) member {
		text := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(text)
		text.Reset()
		m, verdict := member{name: host.Name}, o.Where.Eval(host)
		if m.written = host.Unknown() == "" && verdict.Truth == compare.Yes; m.written {
			m.groups, m.unknown = groupsOf(host, groupBy)
			m.unknown = cmp.Or(m.unknown, o.unknown(host.Snapshot))
			text.Write(hostEntry(text.AvailableBuffer(), host.Name, o.facts(host.Snapshot)))
		} else if verdict.Truth != compare.No {
			m.unknown = cmp.Or(host.Unknown(), verdict.Reason)
		}
		next.L.Lock()
		defer next.L.Unlock()
		for fleet.Names[turn] != host.Name {
			next.Wait()
		}
		turn++
		next.Broadcast()
		_, _ = w.Write(text.Bytes()) // Stream reports it.
		return m
	})
	return members, err
}

// hostEntry puts all facts in one variable, so that none can set ansible_host or a playbook's variable.
func hostEntry(text []byte, name string, roots []snapshot.Fact) []byte {
	entry := document{text: text}
	entry.key(2, name)
	entry.key(3, "rivet_facts")
	entry.inert = true
	for _, root := range roots {
		entry.key(4, rootName(root, "."))
		entry.tree(4, root.Value, snapshot.LongestPath-len(root.Path))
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
