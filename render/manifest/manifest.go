// Package manifest remembers which fleet each file of an output directory was written for.
// A run can then remove the files of hosts that have left its fleet, and none of another fleet that shares the directory.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/internal/atomicfile"
	"github.com/rivet-fleet/rivet-fleet/internal/jsonout"
)

// beforeInventory stands between the paths in the name of a fleet.
const beforeInventory = " -i "

// Owner is the fleet that a file was written for, as one run sees it.
type Owner int

const (
	// Unknown is a fleet that is not recorded, or whose snapshots are not where they were. Nothing keeps its files current.
	Unknown Owner = iota
	// OtherFleet has other snapshots.
	OtherFleet
	// SameSnapshots is a fleet that another inventory chooses from this run's snapshots.
	SameSnapshots
	// ThisFleet is that of the run.
	ThisFleet
)

// Manifest is one fleet's view of a directory. Its methods may be called concurrently.
type Manifest struct {
	dir, path, snapshots, fleet string
	// unnamed is set if an inventory came through a pipe or as a list of hosts, and so may be another fleet's in the next run.
	unnamed bool

	mutex sync.Mutex
	// claimed is true for a file that this run has written, and false for one that it has given up.
	claimed map[string]bool
}

// New names a fleet by the paths of its snapshot directory and its inventories. Each kind of output has its own manifest.
func New(dir, kind, snapshots string, inventories ...string) *Manifest {
	m := &Manifest{dir: dir, path: filepath.Join(dir, "."+kind+"-manifest"), snapshots: Relative(dir, snapshots), claimed: map[string]bool{}}
	m.fleet = m.snapshots
	for _, inventory := range inventories {
		info, err := os.Stat(inventory)
		m.unnamed = m.unnamed || err != nil || !info.IsDir() && !info.Mode().IsRegular()
		m.fleet += beforeInventory + Relative(dir, inventory)
	}
	return m
}

// OwnerOf says whose a file in dir is, from the Relative paths of the snapshots that it was written from and of the run's.
func OwnerOf(dir, recorded, own string) Owner {
	if recorded == own {
		return ThisFleet
	}
	dir, _ = filepath.Abs(dir)
	if _, err := os.Stat(filepath.Join(dir, recorded)); recorded == "" || errors.Is(err, fs.ErrNotExist) {
		return Unknown
	}
	return OtherFleet
}

// Relative gives the same answer from any working directory, and in any checkout.
func Relative(from, to string) string {
	from, _ = filepath.Abs(from)
	to, _ = filepath.Abs(to)
	path, _ := filepath.Rel(from, to) // It fails only without a working directory.
	return path
}

// read returns the fleet of each file. A damaged manifest lists nothing, so nothing is removed by it.
func (m *Manifest) read() (fleets map[string]string, text []byte) {
	if info, err := os.Lstat(m.path); err == nil && info.Mode().IsRegular() {
		text, _ = os.ReadFile(m.path)
	}
	if json.Unmarshal(text, &fleets) != nil || fleets == nil {
		fleets = map[string]string{}
	}
	return fleets, text
}

// Owners gives the owner of each file. One that is not listed has the zero value, Unknown.
func (m *Manifest) Owners() map[string]Owner {
	fleets, _ := m.read()
	owners := make(map[string]Owner, len(fleets))
	for file, fleet := range fleets {
		if file == filepath.Base(file) && filepath.IsLocal(file) {
			owners[file] = m.owner(fleet)
		}
	}
	return owners
}

func (m *Manifest) owner(fleet string) Owner {
	snapshots, _, _ := strings.Cut(fleet, beforeInventory)
	switch {
	case fleet == m.fleet && !m.unnamed:
		return ThisFleet
	case snapshots == m.snapshots:
		return SameSnapshots
	default:
		return OwnerOf(m.dir, snapshots, m.snapshots)
	}
}

// Set records whether the directory has a file of this name for the fleet.
func (m *Manifest) Set(file string, written bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.claimed[file] = written
}

// Save reads the manifest afresh, since another fleet's run may have changed it.
func (m *Manifest) Save() error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	fleets, old := m.read()
	for file, written := range m.claimed {
		if written {
			fleets[file] = m.fleet
		} else if m.owner(fleets[file]) != OtherFleet {
			delete(fleets, file)
		}
	}
	if len(fleets) == 0 {
		if err := os.Remove(m.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	text, err := jsonout.Indented(fleets, 0)
	if text = append(text, '\n'); err != nil || bytes.Equal(text, old) {
		return err
	}
	return atomicfile.File{Path: m.path, Perm: 0o644, NoSync: true}.Write(text)
}
