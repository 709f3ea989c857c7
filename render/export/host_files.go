package export

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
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

// buffers spares each host the growing of its text.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// departed returns what the manifest lists beside the names that are current, if the run has every host of the fleet.
func (o Options) departed(written *manifest.Manifest, current []string) []string {
	if !o.Prune {
		return nil
	}
	current = slices.Sorted(slices.Values(current))
	return slices.DeleteFunc(written.Files(), func(name string) bool {
		_, found := slices.BinarySearch(current, name)
		return found
	})
}

// eachHost saves what encode writes. A host for which it writes nothing loses its old file, which a reader would take for current.
func (o Options) eachHost(ctx context.Context, fleet *store.Fleet, kind hostFiles, encode func(*store.Host, *bytes.Buffer) (unknown string)) (Result, error) {
	fileOf := func(host string) string {
		return strings.TrimSuffix(cmp.Or(fleet.File(host), store.FileName(host)), ".json") + kind.suffix
	}
	var files []string
	for _, host := range fleet.Names {
		files = append(files, fileOf(host))
		if err := o.prepare(kind.ours, filepath.Join(o.Dir, fileOf(host))); err != nil {
			return Result{}, err
		}
	}
	result, written := Result{Path: o.Dir}, manifest.New(o.Dir, kind.target, o.Sources...)
	var err error
	remove := func(file string) {
		if path := filepath.Join(o.Dir, file); o.prepare(kind.ours, path) == nil {
			if failed := os.Remove(path); failed == nil {
				host, _ := store.HostName(strings.TrimSuffix(file, kind.suffix) + ".json")
				result.Removed = append(result.Removed, host)
			} else if !errors.Is(failed, fs.ErrNotExist) {
				err = failed
				return
			}
		}
		written.Set(file, false)
	}
	for _, file := range o.departed(written, files) {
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
