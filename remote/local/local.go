// Package local is a connection to this machine, so that it gets its probe the same way as any other host.
package local

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/rivet-fleet/rivet-fleet/remote/transport"
)

// Conn returns a connection whose sessions run under this machine's /bin/sh,
// with the caller's environment and then env, whose items are "NAME=value".
func Conn(env ...string) transport.Conn {
	ended, end := context.WithCancel(context.Background())
	return &conn{env, ended, end}
}

type conn struct {
	env   []string
	ended context.Context
	end   context.CancelFunc
}

func (c *conn) Nearby() bool     { return true }
func (c *conn) KeyChanged() bool { return false }

func (c *conn) Start(_ context.Context, command transport.Command) (transport.Session, error) {
	if command.Line == "" {
		return nil, errors.New("a local connection has no subsystems")
	}
	if c.ended.Err() != nil {
		return nil, net.ErrClosed
	}
	shell := exec.Command("/bin/sh", "-c", command.Line)
	shell.Env = append(os.Environ(), c.env...)
	// As over SSH, Ctrl-C reaches the command only as the end of its input.
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, inErr := shell.StdinPipe()
	stdout, outErr := shell.StdoutPipe()
	stderr, errErr := shell.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr, shell.Start()); err != nil {
		return nil, err
	}
	s := &session{shell: shell, stdin: stdin, stdout: stdout, stderr: stderr}
	context.AfterFunc(c.ended, func() { s.Close() })
	return s, nil
}

func (c *conn) Close() error {
	c.end()
	return nil
}

type session struct {
	shell          *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr io.ReadCloser
	closing        sync.Once
}

func (s *session) Stdin() io.WriteCloser { return s.stdin }
func (s *session) Stdout() io.Reader     { return s.stdout }
func (s *session) Stderr() io.Reader     { return s.stderr }

// Close hangs up as sshd does, with no signal, which leaves the command free to tidy up.
func (s *session) Close() error {
	s.closing.Do(func() {
		s.stdin.Close()
		s.stdout.Close()
		s.stderr.Close()
		go func() { _ = s.shell.Wait() }()
	})
	return nil
}
