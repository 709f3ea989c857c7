package host

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Files is a machine's file system. Paths are absolute and the machine's own, in errors too.
type Files interface {
	// Open never waits for the other end of a FIFO.
	Open(path string) (io.ReadCloser, error)
	// List returns the sorted names in a directory.
	List(path string) ([]string, error)
	Readlink(path string) (string, error)
	Stat(path string) (fs.FileInfo, error)
	Lstat(path string) (fs.FileInfo, error)
}

// maxFileBytes is ten times the mount table of a very busy container host.
const maxFileBytes = 64 << 20

// scratch has room for most files. A smaller read costs a /proc file one system call for each few lines,
// and a new buffer for each file would cost a page fault, which is more than the read.
var scratch = sync.Pool{New: func() any { return new([16 << 10]byte) }}

// ReadFile returns a whole file. One past a generous limit is an error, never cut short.
func (h *Host) ReadFile(path string) ([]byte, error) {
	file, err := h.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	start, _ := scratch.Get().(*[16 << 10]byte)
	defer scratch.Put(start)
	n, err := io.ReadFull(file, start[:])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return bytes.Clone(start[:n]), nil
	} else if err != nil {
		return nil, err
	}
	size := int64(n)
	if info, err := h.Stat(path); err == nil {
		size = min(max(size, info.Size()), maxFileBytes)
	}
	content := bytes.NewBuffer(append(make([]byte, 0, size+bytes.MinRead), start[:]...))
	if _, err := content.ReadFrom(io.LimitReader(file, int64(maxFileBytes+1-n))); err != nil {
		return nil, err
	}
	if content.Len() > maxFileBytes {
		return nil, &fs.PathError{Op: "read", Path: path, Err: syscall.EFBIG}
	}
	return content.Bytes(), nil
}

// Text is ReadFile for a string.
func (h *Host) Text(path string) (string, error) {
	content, err := h.ReadFile(path)
	return string(content), err
}

// In returns the same machine, faster for the files below dir, which ends in a slash,
// and a function to call after the last is opened. It spares the kernel the walk to dir.
func (h *Host) In(dir string) (_ *Host, done func()) {
	if _, live := h.Files.(liveFiles); live {
		if opened, err := openAt(unix.AT_FDCWD, dir, unix.O_DIRECTORY); err == nil {
			within := *h
			within.Files = liveFiles{opened}
			return &within, func() { opened.Close() }
		}
	}
	return h, func() {}
}

// Value returns a sysfs attribute, or another file that holds one short value, without its padding.
func (h *Host) Value(path string) (string, error) {
	file, err := h.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()

	// sysfs gives a whole value at once, so a short read needs no second one to find the end.
	content := make([]byte, 128)
	n, err := file.Read(content)
	if content = content[:n]; n == cap(content) {
		var rest []byte
		rest, err = io.ReadAll(io.LimitReader(file, maxFileBytes))
		content = append(content, rest...)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	return string(bytes.Trim(content, " \t\r\n\x00")), nil
}

// First returns the first value that one of paths has. It is for signs, whose lack says nothing.
func (h *Host) First(paths ...string) string {
	for _, path := range paths {
		if value, _ := h.Value(path); value != "" {
			return value
		}
	}
	return ""
}

// Exists reports whether path can be seen to exist.
func (h *Host) Exists(path string) bool {
	_, err := h.Stat(path)
	return err == nil
}

// Find returns the first of paths that Exists. Programs are sought in fixed places, so that no answer depends on a user's PATH.
func (h *Host) Find(paths ...string) string {
	if i := slices.IndexFunc(paths, h.Exists); i >= 0 {
		return paths[i]
	}
	return ""
}

// DMIFiles are the places of one DMI value. A capture may lack the link in /sys/class.
func DMIFiles(name string) []string {
	return []string{"/sys/class/dmi/id/" + name, "/sys/devices/virtual/dmi/id/" + name}
}

// DMI is the First of DMIFiles.
func (h *Host) DMI(name string) string { return h.First(DMIFiles(name)...) }

// UnlessMissing is nil for an error that is Missing.
func UnlessMissing(err error) error {
	if Missing(err) {
		return nil
	}
	return err
}

// Missing reports whether err says that a file is not there, as opposed to there and unreadable.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
