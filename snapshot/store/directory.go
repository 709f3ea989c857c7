package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

var errNotRegular = errors.New("not a regular file")

// directory is a snapshot directory on disk. It opens only regular files, since a pipe or a device may never end.
type directory struct {
	path string
	// named is a file that the user named, which may be anything.
	named string
}

func (d directory) Open(name string) (fs.File, error) {
	if name == d.named {
		return os.Open(filepath.Join(d.path, name))
	}
	return openRegular(filepath.Join(d.path, name), os.O_RDONLY)
}

func (d directory) ReadDir(name string) ([]fs.DirEntry, error) {
	return os.ReadDir(filepath.Join(d.path, name))
}

func openRegular(path string, flags int) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errNotRegular}
	}
	return os.OpenFile(path, flags|syscall.O_NONBLOCK, 0)
}

// readStart returns the first bytes of a file, or what can be read of them.
func readStart(source fs.FS, name string, size int64) string {
	file, err := source.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, size))
	return string(start)
}
