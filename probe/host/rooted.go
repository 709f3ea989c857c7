package host

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
)

// Rooted is the machine that is mounted or captured at dir. It offers files only.
func Rooted(dir string) (*Host, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return FromFS(root.FS()), nil
}

// FromFS is the machine whose root directory is tree.
// Symbolic links, absolute ones too, lead where they would on that machine, and so never out of tree.
func FromFS(tree fs.FS) *Host {
	h := &Host{Files: &confined{tree: tree}}
	h.Uname = Uname{
		Name:     h.First("/proc/sys/kernel/ostype"),
		Release:  h.First("/proc/sys/kernel/osrelease"),
		Version:  h.First("/proc/sys/kernel/version"),
		Machine:  h.First("/proc/sys/kernel/arch"),
		Hostname: firstLine(h.First("/proc/sys/kernel/hostname", "/etc/hostname")),
	}
	return h
}

// firstLine skips the comments that /etc/hostname may have.
func firstLine(text string) string {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return line
		}
	}
	return ""
}

// confined follows links itself, since os.Root refuses the absolute ones that machines are full of.
type confined struct {
	tree fs.FS
	// directories holds the paths that are known to be directories and not links.
	directories sync.Map
}

func (c *confined) Open(path string) (io.ReadCloser, error) {
	return within(c, "open", path, true, func(tree fs.FS, name string) (io.ReadCloser, error) {
		// A device node in the tree would open a device of this machine.
		if info, err := fs.Lstat(tree, name); err == nil && !info.Mode().IsRegular() {
			return nil, errors.New("not a regular file")
		}
		return tree.Open(name)
	})
}

func (c *confined) List(path string) ([]string, error) {
	return within(c, "open", path, true, func(tree fs.FS, name string) ([]string, error) {
		if info, err := fs.Lstat(tree, name); err == nil && !info.IsDir() {
			return nil, syscall.ENOTDIR
		}
		entries, err := fs.ReadDir(tree, name)
		names := make([]string, len(entries))
		for i, entry := range entries {
			names[i] = entry.Name()
		}
		return names, err
	})
}

func (c *confined) Readlink(path string) (string, error) {
	return within(c, "readlink", path, false, fs.ReadLink)
}

func (c *confined) Stat(path string) (fs.FileInfo, error) {
	return within(c, "stat", path, true, fs.Lstat)
}

func (c *confined) Lstat(path string) (fs.FileInfo, error) {
	return within(c, "lstat", path, false, fs.Lstat)
}

// within applies do to what path leads to, and words any error in the machine's own terms.
func within[T any](c *confined, op, path string, follow bool, do func(fs.FS, string) (T, error)) (result T, err error) {
	name, err := c.resolve(path, follow)
	if err == nil {
		result, err = do(c.tree, name)
	}
	if err == nil {
		return result, nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return result, &fs.PathError{Op: op, Path: path, Err: err}
}

// resolve returns the name in the tree that has no links, but for its last element unless follow is set.
func (c *confined) resolve(path string, follow bool) (string, error) {
	name := func(place string) string { return cmp.Or(place[1:], ".") }
	reached, err := Follow(path, func(place string, last bool) (string, error) {
		if _, known := c.directories.Load(place); known || last && !follow {
			return "", nil
		}
		switch info, err := fs.Lstat(c.tree, name(place)); {
		case err != nil:
			return "", err
		case info.Mode()&fs.ModeSymlink != 0:
			return fs.ReadLink(c.tree, name(place))
		case info.IsDir():
			c.directories.Store(place, true)
		}
		return "", nil
	})
	if err != nil {
		return "", err
	}
	return name(reached), nil
}
