package export

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/internal/atomicfile"
	"github.com/rivet-fleet/rivet-fleet/render/manifest"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// hostFiles describes a target that has a file for each host, named as the host's snapshot is.
type hostFiles struct {
	target, suffix string
	ours           func(start string) bool
}

// hostOf returns "" for a name that is no host's file.
func (k hostFiles) hostOf(file string) (host string) {
	if stem, found := strings.CutSuffix(file, k.suffix); found {
		host, _ = store.HostName(stem + ".json")
	}
	return host
}

// buffers spares each host the growing of its text.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// departed returns the files of the hosts that have left, if the run has every host of the fleet.
func (o Options) departed(owners map[string]manifest.Owner, fleet *store.Fleet, hostOf func(file string) string) (files []string) {
	for _, file := range slices.Sorted(maps.Keys(owners)) {
		if host := hostOf(file); o.lacks(fleet, host) && (owners[file] == manifest.ThisFleet || owners[file] == manifest.SameSnapshots && !fleet.Has(host)) {
			files = append(files, file)
		}
	}
	return files
}

// lacks reports whether the host is known to be outside the fleet.
func (o Options) lacks(fleet *store.Fleet, host string) bool {
	_, found := slices.BinarySearch(fleet.Names, host)
	return o.Prune && !found && host != ""
}

// orphans returns the hosts whose files no run will update or remove.
func (o Options) orphans(owners map[string]manifest.Owner, fleet *store.Fleet, kind hostFiles) (hosts []string) {
	entries, _ := os.ReadDir(o.Dir) // A directory that cannot be listed has nothing that looks current.
	for _, entry := range entries {
		file := entry.Name()
		if host := kind.hostOf(file); owners[file] == manifest.Unknown && o.lacks(fleet, host) && o.prepare(kind.ours, filepath.Join(o.Dir, file)) == nil {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// eachHost saves what encode writes. A host for which it writes nothing loses its old file, which a reader would take for current.
func (o Options) eachHost(ctx context.Context, fleet *store.Fleet, kind hostFiles, encode func(*store.Host, *bytes.Buffer) (unknown string)) (Result, error) {
	fileOf := func(host string) string {
		return strings.TrimSuffix(cmp.Or(fleet.File(host), store.FileName(host)), ".json") + kind.suffix
	}
	for _, host := range fleet.Names {
		if err := o.prepare(kind.ours, filepath.Join(o.Dir, fileOf(host))); err != nil {
			return Result{}, err
		}
	}
	written := manifest.New(o.Dir, kind.target, o.Snapshots, o.Inventories...)
	owners := written.Owners()
	result := Result{Path: o.Dir, Orphans: o.orphans(owners, fleet, kind)}
	var err error
	remove := func(file string) {
		if path := filepath.Join(o.Dir, file); o.prepare(kind.ours, path) == nil {
			if failed := os.Remove(path); failed == nil {
				result.Removed = append(result.Removed, kind.hostOf(file))
			} else if !errors.Is(failed, fs.ErrNotExist) {
				err = failed
				return
			}
		}
		written.Set(file, false)
	}
	for _, file := range o.departed(owners, fleet, kind.hostOf) {
		remove(file)
	}
	type outcome struct {
		file    string
		leftOut bool
		err     error
	}
	outcomes, coverage, failed := query.Select(ctx, fleet, o.Where, o.Only, func(host *store.Host) (outcome, string) {
		text := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(text)
		text.Reset()
		file, unknown := fileOf(host.Name), encode(host, text)
		if text.Len() == 0 {
			return outcome{file, true, nil}, unknown
		}
		// Waiting for the disk would take longer than all the rest, and the file can be made again.
		return outcome{file, false, atomicfile.File{Path: filepath.Join(o.Dir, file), Perm: 0o644, NoSync: true}.Write(text.Bytes())}, unknown
	})
	for _, host := range outcomes {
		if err = cmp.Or(err, host.err); host.leftOut {
			remove(host.file)
		} else if host.err == nil {
			result.Hosts++
			written.Set(host.file, true)
		}
	}
	// Select does not visit a host of which nothing is known, but names it unless the filter rules it out.
	reported := map[string]bool{}
	for _, hosts := range coverage.Unknown {
		for _, host := range hosts {
			reported[host] = true
		}
	}
	for _, host := range coverage.Freshness {
		if reported[host.Name] && host.Unknown() != "" {
			remove(fileOf(host.Name))
		}
	}
	result.Coverage = coverage
	return result, cmp.Or(failed, err, written.Save())
}
