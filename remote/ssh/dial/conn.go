package dial

import (
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/rivet-fleet/rivet-fleet/internal/backoff"
	"github.com/rivet-fleet/rivet-fleet/remote/ssh/hostkeys"
)

const (
	hostKeepAlive = 15 * time.Second
	// A dead bastion holds up every host behind it.
	bastionKeepAlive = 5 * time.Second
)

// conn is a logged-in connection: Go's own, or one that ssh carries.
type conn struct {
	dialer *Dialer
	ssh    ssh.Conn
	// socket is the control socket of the ssh that carries the connection, if one does.
	socket string
	// ended is done once the connection is.
	ended  context.Context
	hangUp func()
	trust  hostkeys.Trust

	// overTCP is the kernel's round trip to the address that was dialled, or zero. opening is how long the last session took to open.
	overTCP time.Duration
	opening atomic.Int64
	// sessions counts those that we have not closed, and channels those of any kind that the server has not.
	sessions, channels atomic.Int32
}

// serve refuses all that the server asks for, forwardings of the agent included, until the connection ends.
func (c *conn) serve(client ssh.Conn, channels <-chan ssh.NewChannel, requests <-chan *ssh.Request, hangUp func()) {
	ended, end := context.WithCancel(context.Background())
	c.ssh, c.ended, c.hangUp = client, ended, sync.OnceFunc(func() {
		end()
		hangUp()
	})
	forget := context.AfterFunc(c.dialer.lifetime, c.hangUp)
	c.dialer.spawn(func() {
		defer forget()
		defer c.hangUp()
		for channels != nil || requests != nil {
			select {
			case channel, ok := <-channels:
				if !ok {
					channels = nil
					continue
				}
				_ = channel.Reject(ssh.Prohibited, "")
			case request, ok := <-requests:
				if !ok {
					requests = nil
					continue
				}
				_ = request.Reply(false, nil)
			}
		}
	})
}

// openChannel calls onClose once the server has closed the channel, or the connection has ended.
func (c *conn) openChannel(kind string, request []byte, onClose func()) (ssh.Channel, error) {
	c.channels.Add(1)
	channel, requests, err := c.ssh.OpenChannel(kind, request)
	if err != nil {
		c.channels.Add(-1)
		return nil, err
	}
	forget := context.AfterFunc(c.ended, func() { channel.Close() })
	c.dialer.spawn(func() {
		ssh.DiscardRequests(requests)
		forget()
		c.channels.Add(-1)
		onClose()
	})
	return channel, nil
}

// Close ends every session without waiting for the host.
func (c *conn) Close() error {
	c.hangUp()
	return nil
}

// Nearby goes by the kernel's round trip, which no busy processor inflates. The address may be a local forwarding
// to a distant host, which shows as a slower answer than waiting behind the other connections explains.
func (c *conn) Nearby() bool {
	const near = 20 * time.Millisecond
	return c.overTCP > 0 && c.overTCP < near && time.Duration(c.opening.Load()/max(1, c.dialer.open.Load())) < near
}

func (c *conn) KeyChanged() bool { return c.trust == hostkeys.Changed }

func (c *conn) hasEnded() bool { return c.ended.Err() != nil }

func (h *hop) keepAlive() (interval time.Duration, count int) {
	interval = hostKeepAlive
	if h.isBastion() {
		interval = bastionKeepAlive
	}
	return cmp.Or(h.ServerAliveInterval, interval), max(1, h.ServerAliveCountMax)
}

// keepAlive asks a quiet server for a sign of life, and hangs up on one that gives none.
// Most connections end within the first interval, and so need no goroutine for it.
func (c *conn) keepAlive(w *wire, h *hop) {
	interval, count := h.keepAlive()
	seen := w.reads.Load()
	first := time.AfterFunc(interval, func() {
		defer c.dialer.hold()()
		for missed, alive := 0, !c.hasEnded(); alive; alive = backoff.Sleep(c.ended, interval) {
			if reads := w.reads.Load(); reads != seen {
				seen, missed = reads, 0
			} else if missed++; missed > count {
				c.hangUp()
			} else if missed == 1 {
				// Even a refusal is a sign of life, and the wire notes it.
				c.dialer.spawn(func() { _, _, _ = c.ssh.SendRequest("keepalive@openssh.com", true, nil) })
			}
		}
	})
	context.AfterFunc(c.ended, func() { first.Stop() })
}

// await gives a context to the opening of a channel. One that opens too late is closed.
func await[Channel io.Closer](ctx context.Context, d *Dialer, open func() (Channel, error)) (Channel, error) {
	type outcome struct {
		channel Channel
		err     error
	}
	opened := make(chan outcome)
	d.spawn(func() {
		channel, err := open()
		select {
		case opened <- outcome{channel, err}:
		case <-ctx.Done():
			if err == nil {
				channel.Close()
			}
		}
	})
	select {
	case o := <-opened:
		return o.channel, o.err
	case <-ctx.Done():
		var none Channel
		return none, context.Cause(ctx)
	}
}
