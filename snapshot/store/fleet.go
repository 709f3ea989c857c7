package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// Fleet is a directory of snapshots, or a single snapshot file, opened for reading.
type Fleet struct {
	// Names lists the hosts that Scan visits: at first, sorted, those that have a file.
	Names []string
	// MaxAge makes the facts of a host that was last seen longer ago unknown. If it is zero,
	// facts of any age answer questions, but those that are Old do not show what a host is now.
	MaxAge time.Duration
	// Now is when ages are measured.
	Now time.Time
	// Single is whether the fleet was opened from one file.
	Single bool
	// Commit names the commit that the fleet was read from, and its time, if it was read from git.
	Commit string
	// Declared, if there is an inventory, returns the groups or the vars of a host, whichever a path starts with.
	Declared func(host string, path factpath.Path) (snapshot.Value, error)

	source fs.FS
	// dir is what messages call the source.
	dir      string
	files    map[string]string
	statuses map[string]Status
	past     *past
	borrowed bool
}

// OpenFleet lists the snapshots at path, and reads none yet.
func OpenFleet(path string) (*Fleet, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if info.IsDir() {
		return OpenFS(directory{path: path}, path)
	}
	dir, file := filepath.Split(path)
	return OpenFile(directory{dir, file}, dir, file)
}

// OpenFile is OpenFS for one snapshot.
func OpenFile(source fs.FS, dir, file string) (*Fleet, error) {
	name, _ := HostName(file)
	return newFleet(&Fleet{Single: true, source: source, dir: dir, files: map[string]string{cmp.Or(name, file): file}})
}

// OpenFS is OpenFleet for any tree that is laid out as a snapshot directory, such as a revision in git.
// Its files are opened from many goroutines, and messages name them as if they lay in dir.
func OpenFS(source fs.FS, dir string) (*Fleet, error) {
	files, _, err := list(source)
	if err != nil {
		return nil, err
	}
	return newFleet(&Fleet{source: source, dir: dir, files: files})
}

func newFleet(f *Fleet) (_ *Fleet, err error) {
	f.Names, f.Now = slices.Sorted(maps.Keys(f.files)), time.Now()
	f.statuses, err = readStatuses(f.source, f.Now)
	return f, err
}

// Whole returns the fleet of the same moment with every host in its directory, however this one was narrowed.
func (f *Fleet) Whole() (_ *Fleet, err error) {
	whole := *f
	whole.files, _, err = list(f.source)
	whole.Names, whole.Single, whole.Declared = slices.Sorted(maps.Keys(whole.files)), false, nil
	return &whole, err
}

// Bare returns the same snapshots with no record of attempts.
func (f *Fleet) Bare() *Fleet {
	bare := *f
	bare.statuses = nil
	return &bare
}

// Borrowed returns the same fleet, for a Scan whose results hold only clones. A snapshot is overwritten once visit returns.
func (f *Fleet) Borrowed() *Fleet {
	borrowed := *f
	borrowed.borrowed = true
	return &borrowed
}

// Stored reports whether the host's file is a sound snapshot that a run wrote.
func (f *Fleet) Stored(name string) bool { return f.Has(name) && stampOf(f.source, f.files[name]) != 0 }

// Has reports whether the host has a snapshot file, sound or not.
func (f *Fleet) Has(name string) bool { return f.files[name] != "" }

// File returns the name of the host's snapshot file, or "".
func (f *Fleet) File(name string) string { return f.files[name] }

// NeverCollected lists the hosts that have no snapshot because every attempt failed.
func (f *Fleet) NeverCollected() []string {
	var names []string
	for name, status := range f.statuses {
		if status.Error != "" && !f.Has(name) && !f.Single {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Read loads one host. What went wrong is in its Freshness.
func (f *Fleet) Read(name string) *Host { return f.read(name, readCopy) }

func (f *Fleet) read(name string, read readFunc) *Host {
	status := f.statuses[name]
	host := &Host{Freshness: Freshness{Name: name, Failure: status.Error, Err: ErrNoSnapshot}, declared: f.Declared}
	if status.Error != "" {
		host.FailedAt = time.UnixMilli(status.AttemptMS)
	}
	if !f.Has(name) {
		return host
	}
	host.File = filepath.Join(f.dir, f.files[name])
	if host.Snapshot, host.Err = load(f.source, f.files[name], read); host.Err != nil {
		host.Asked = status.Asked
		return host
	}
	host.Snapshot.Now = f.Now
	if host.date(status, f.Now); f.past != nil {
		f.past.date(host, f.Now)
	}
	host.Stale = f.MaxAge > 0 && (host.LastSeen.IsZero() || host.Age > f.MaxAge)
	host.Overdue = host.Stale || host.Outdated != "" || f.MaxAge == 0 && host.Old()
	return host
}

var readers = sync.Pool{New: func() any { return new(snapshot.Reader) }}

type readFunc func(io.Reader) (*snapshot.Snapshot, error)

func readCopy(file io.Reader) (*snapshot.Snapshot, error) {
	reader := readers.Get().(*snapshot.Reader)
	defer readers.Put(reader)
	return reader.Read(file)
}

// load is the one reader of snapshot files.
func load(source fs.FS, name string, read readFunc) (snap *snapshot.Snapshot, err error) {
	file, err := source.Open(name)
	if err == nil {
		defer file.Close()
		snap, err = read(file)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot %s it: %w", failed.Op, failed.Err)
	}
	return snap, err
}

// Scan reads the fleet on every processor and calls visit, concurrently, for each host, also one
// whose snapshot is missing or damaged. Results and freshness are in the order of fleet.Names.
// Memory stays bounded if results hold only clones of the values and strings that visit was shown.
func Scan[Result any](ctx context.Context, fleet *Fleet, visit func(*Host) Result) ([]Result, []Freshness, error) {
	results, freshness := make([]Result, len(fleet.Names)), make([]Freshness, len(fleet.Names))
	var next atomic.Int64
	var workers errgroup.Group
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() error {
			read := readCopy
			if fleet.borrowed {
				read = new(snapshot.Reader).Borrow
			}
			for ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(results) {
					break
				}
				host := fleet.read(fleet.Names[i], read)
				results[i], freshness[i] = visit(host), host.Freshness
			}
			return ctx.Err()
		})
	}
	return results, freshness, workers.Wait()
}
