package host

import (
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rivet-fleet/rivet-fleet/probe/child"
)

// Live is the machine that this program runs on.
func Live(options Options) *Host {
	h := &Host{
		Files:   liveFiles{},
		Options: options,
		User:    &User{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())},
		Run:     child.Run,
		Dial:    new(net.Dialer).DialContext,
	}
	h.HypervisorSignature = hypervisorSignature
	var names unix.Utsname
	if unix.Uname(&names) == nil {
		h.Uname = Uname{
			Name:     unix.ByteSliceToString(names.Sysname[:]),
			Release:  unix.ByteSliceToString(names.Release[:]),
			Version:  unix.ByteSliceToString(names.Version[:]),
			Machine:  unix.ByteSliceToString(names.Machine[:]),
			Hostname: unix.ByteSliceToString(names.Nodename[:]),
		}
	}
	h.addKernelCalls()
	return h
}

// liveFiles reads through bare descriptors. An os.File costs twice the system calls,
// and waits for ever on a sysfs attribute whose driver answers EAGAIN.
type liveFiles struct {
	// near is an open directory, or has no path.
	near descriptor
}

func (f liveFiles) open(path string, flags int) (descriptor, error) {
	if rest, below := strings.CutPrefix(path, f.near.path); below && f.near.path != "" && rest != "" {
		return openAt(f.near.fd, rest, flags)
	}
	return openAt(unix.AT_FDCWD, path, flags)
}

func (f liveFiles) Open(path string) (io.ReadCloser, error) { return f.open(path, 0) }
func (liveFiles) Readlink(path string) (string, error)      { return os.Readlink(path) }
func (liveFiles) Stat(path string) (fs.FileInfo, error)     { return os.Stat(path) }
func (liveFiles) Lstat(path string) (fs.FileInfo, error)    { return os.Lstat(path) }

func (f liveFiles) List(path string) ([]string, error) {
	dir, err := f.open(path, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer dir.Close()

	var names []string
	var entries [4096]byte
	for {
		n, err := uninterrupted(func() (int, error) { return unix.ReadDirent(dir.fd, entries[:]) })
		if err != nil {
			return nil, &fs.PathError{Op: "read", Path: path, Err: err}
		}
		if n == 0 {
			slices.Sort(names)
			return names, nil
		}
		_, _, names = unix.ParseDirent(entries[:n], -1, names)
	}
}

type descriptor struct {
	fd   int
	path string
}

func openAt(dir int, path string, flags int) (descriptor, error) {
	flags |= unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY
	fd, err := uninterrupted(func() (int, error) { return unix.Openat(dir, path, flags, 0) })
	if err != nil {
		return descriptor{fd: -1}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return descriptor{fd, path}, nil
}

func (d descriptor) Read(p []byte) (int, error) {
	n, err := uninterrupted(func() (int, error) { return unix.Read(d.fd, p) })
	switch {
	case err != nil:
		return 0, &fs.PathError{Op: "read", Path: d.path, Err: err}
	case n == 0 && len(p) > 0:
		return 0, io.EOF
	}
	return n, nil
}

func (d descriptor) Close() error { return unix.Close(d.fd) }

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
