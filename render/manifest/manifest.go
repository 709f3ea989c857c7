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
	"slices"
	"strings"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/internal/atomicfile"
	"github.com/rivet-fleet/rivet-fleet/internal/jsonout"
)

// Manifest is one fleet's view of a directory. Its methods may be called concurrently.
type Manifest struct {
	path, fleet string

	mutex sync.Mutex
	// claimed is true for a file that this run has written, and false for one that it has given up.
	claimed map[string]bool
}

// New names a fleet by the paths of its sources, such as the directory of its snapshots. Each kind of output has its own manifest.
func New(dir, kind string, sources ...string) *Manifest {
	var names []string
	for _, source := range sources {
		names = append(names, Relative(dir, source))
	}
	return &Manifest{path: filepath.Join(dir, "."+kind+"-manifest"), fleet: strings.Join(names, " "), claimed: map[string]bool{}}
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

// Files lists what earlier runs wrote for this fleet.
func (m *Manifest) Files() (files []string) {
	fleets, _ := m.read()
	for file, fleet := range fleets {
		if fleet == m.fleet && file == filepath.Base(file) && filepath.IsLocal(file) {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return files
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
		} else if fleets[file] == m.fleet {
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
	return atomicfile.File{Path: m.path, Perm: 0o600, NoSync: true}.Write(text)
}
