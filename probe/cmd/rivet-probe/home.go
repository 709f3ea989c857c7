//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

// abandonedAfter is when a temporary file can only be from a run that was killed outright.
const abandonedAfter = 24 * time.Hour

// home is the directory that holds the probe, and what this run must remove when it ends.
type home struct {
	dir string
	// program is the probe's path, and name what it is called once installed.
	program, name string
	marker        string
	// private is false where an administrator has installed the probe, and for the user that sudo has become.
	private bool

	mu        sync.Mutex
	temporary []string
}

// settle checks that the program is whole, and gives one that was just uploaded its name.
// It goes by the path that the shell used, since /proc may be missing.
func settle(program string, launch wire.Launch) (*home, error) {
	program, err := filepath.Abs(program)
	if err != nil {
		return nil, err
	}
	h := &home{dir: filepath.Dir(program), program: program, name: filepath.Base(program), marker: launch.Marker}
	if launch.Elevated {
		return h, nil
	}
	if !whole(program) {
		return nil, errors.New(program + " is damaged")
	}
	h.private = h.dir != wire.PreinstalledDir
	switch {
	case launch.Install == "" && h.private && (othersCanWrite(h.dir) || othersCanWrite(program)):
		// The controller then starts afresh, as it does after damage.
		return nil, errors.New(program + " is open to other users")
	case launch.Install == "":
	case launch.Once:
		h.name = launch.Install
		h.removeLater(h.dir)
	default:
		h.name, h.program = launch.Install, filepath.Join(h.dir, launch.Install)
		if err := os.Rename(program, h.program); err != nil {
			return nil, err
		}
		h.prune()
	}
	return h, nil
}

// whole checks a program's seal. It maps the file, which costs less than copying it.
func whole(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	program, err := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Munmap(program) }()
	return wire.Sealed(program)
}

func othersCanWrite(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o022 != 0
}

// prune removes the programs of other versions. Those of this version for other
// architectures stay, since hosts may share a home.
func (h *home) prune() {
	version := h.name[strings.LastIndex(h.name, "-")+1:]
	entries, _ := os.ReadDir(h.dir)
	for _, entry := range entries {
		name := entry.Name()
		info, err := entry.Info()
		if matches(name, wire.ProbePattern, wire.HelperPattern) && !strings.HasSuffix(name, version) ||
			matches(name, "*."+wire.MarkerPattern) && err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(h.dir, name))
		}
	}
}

func matches(name string, patterns ...string) bool {
	for _, pattern := range patterns {
		if ok, _ := filepath.Match(pattern, name); ok {
			return true
		}
	}
	return false
}

// scratchDir makes a directory for this run alone. Another user's stays out of the
// login user's home if it can, so that not even a kill leaves a file of root's there.
func (h *home) scratchDir() (string, error) {
	if !h.private {
		if dir, err := h.outsideDir("scratch", 0o700); err == nil {
			return dir, nil
		}
	}
	return h.makeDir(filepath.Join(h.dir, "scratch."+h.marker), 0o700)
}

// outsideDir makes a directory for this run in one that every user can reach and run programs from.
func (h *home) outsideDir(purpose string, mode os.FileMode) (string, error) {
	parents := []string{"/var/tmp", "/tmp", "/dev/shm", "/run"}
	// The controller sweeps by this name after a kill.
	name := "rivet-fleet-" + os.Getenv("USER") + "-" + purpose + "." + h.marker
	for _, parent := range parents {
		var mount unix.Statfs_t
		if unix.Statfs(parent, &mount) != nil || mount.Flags&unix.ST_NOEXEC != 0 || mount.Blocks > 0 && mount.Bavail == 0 {
			continue
		}
		if dir, err := h.makeDir(filepath.Join(parent, name), mode); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("none of %s can be written and executed from", strings.Join(parents, ", "))
}

func (h *home) makeDir(path string, mode os.FileMode) (string, error) {
	if err := os.Mkdir(path, mode); err != nil {
		return "", err
	}
	h.removeLater(path)
	return path, os.Chmod(path, mode) // whatever the umask
}

func (h *home) removeLater(path string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.temporary = append(h.temporary, path)
}

func (h *home) tidy() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, path := range h.temporary {
		_ = os.RemoveAll(path)
	}
}

// writeProgram creates an executable file, whatever the umask.
func writeProgram(path string, content []byte, mode os.FileMode) error {
	if err := os.WriteFile(path, content, mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}
