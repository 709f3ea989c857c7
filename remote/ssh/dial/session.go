package dial

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/rivet-fleet/rivet-fleet/internal/backoff"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
	"github.com/rivet-fleet/rivet-fleet/remote/transport"
)

const (
	// sshd frees a session a moment after it has closed, so under MaxSessions 1 the next may be refused at first.
	firstSessionPause = 5 * time.Millisecond
	lastSessionPause  = 320 * time.Millisecond
)

// Start opens a session. Its error is a *fault.Error.
func (c *conn) Start(ctx context.Context, command transport.Command) (transport.Session, error) {
	for pause := firstSessionPause; ; pause *= 2 {
		s, err := await(ctx, c.dialer, func() (*session, error) { return c.openSession(command) })
		refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
		switch {
		case err == nil:
			return s, nil
		case ctx.Err() != nil:
			return nil, fault.OrEnded(fault.Session, context.Cause(ctx))
		case !refused:
			return nil, err
		case pause > lastSessionPause || c.sessions.Load() > 0 || !backoff.Sleep(ctx, pause):
			return nil, &fault.Error{
				Stage: fault.Session, Cause: "session refused", Detail: excerpt(refusal.Message), Err: err,
				Hint: "check MaxSessions in the host's sshd_config, and that the account may run commands",
			}
		}
	}
}

func (c *conn) openSession(command transport.Command) (*session, error) {
	began := time.Now()
	uncount := sync.OnceFunc(func() { c.sessions.Add(-1) })
	channel, err := c.openChannel("session", nil, uncount)
	if err != nil {
		return nil, fault.ConnectionLost(fault.Session, err)
	}
	c.opening.Store(int64(time.Since(began)))
	c.sessions.Add(1)
	s := &session{Channel: channel, conn: c, uncount: uncount}
	kind, text := "exec", command.Line
	if command.Subsystem != "" {
		kind, text = "subsystem", command.Subsystem
	}
	ok, err := channel.SendRequest(kind, true, ssh.Marshal(struct{ Text string }{text}))
	if err == nil && ok {
		return s, nil
	}
	s.Close()
	if err != nil {
		return nil, fault.ConnectionLost(fault.Session, err)
	}
	return nil, &fault.Error{Stage: fault.Session, Cause: kind + " refused", Hint: "check that the account may run commands on the host"}
}

type session struct {
	ssh.Channel
	conn    *conn
	uncount func()
}

func (s *session) Stdin() io.WriteCloser { return stdin{s.Channel} }
func (s *session) Stdout() io.Reader     { return s.Channel }
func (s *session) Stderr() io.Reader     { return s.Channel.Stderr() }

func (s *session) Close() error {
	s.uncount()
	// The message waits its turn behind whatever a stalled host has yet to read.
	s.conn.dialer.spawn(func() { s.Channel.Close() })
	return nil
}

type stdin struct{ ssh.Channel }

func (s stdin) Close() error { return s.CloseWrite() }
