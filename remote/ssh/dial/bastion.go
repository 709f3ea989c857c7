package dial

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/rivet-fleet/rivet-fleet/remote/fault"
)

// bastions holds the one connection to each bastion.
type bastions struct {
	mu     sync.Mutex
	logins map[bastionKey]*bastionLogin
}

type bastionKey struct {
	jumpKey
	// forSSH is set for hosts that ssh connects to. It can only go through a connection of its own kind.
	forSSH bool
}

type bastionLogin struct {
	done chan struct{}
	conn *conn
	err  error
	// retryAt is when a failure stops speaking for later hosts. It is zero for one that is final.
	retryAt time.Time
}

// bastion returns the hop's connection, and opens it if there is none or it has dropped.
func (d *Dialer) bastion(ctx context.Context, h *hop, forSSH bool) (*conn, error) {
	key := bastionKey{h.shared, forSSH}
	d.bastions.mu.Lock()
	l := d.bastions.logins[key]
	if l == nil || l.isSpent() {
		l = &bastionLogin{done: make(chan struct{})}
		d.bastions.logins[key] = l
		d.spawn(func() { d.openBastion(l, h, forSSH) })
	}
	d.bastions.mu.Unlock()
	select {
	case <-l.done:
		return l.conn, l.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// openBastion works for every host that waits, so it outlasts the one that came first.
func (d *Dialer) openBastion(l *bastionLogin, h *hop, forSSH bool) {
	defer close(l.done)
	over, started := d.options.Transport, time.Now()
	if forSSH {
		over = OpenSSH
	}
	if l.conn, l.err = d.connect(d.lifetime, h, over); l.err == nil {
		return
	}
	l.err = atBastion(h.Alias, l.err)
	if failure := fault.OrEnded(fault.Connect, l.err); failure.Transient || failure.Cause == fault.TimedOut+bastionMark {
		// The longer it took to fail, the longer the hosts that follow are spared the wait.
		l.retryAt = time.Now().Add(time.Since(started))
	}
}

func (l *bastionLogin) isSpent() bool {
	select {
	case <-l.done:
	default:
		return false
	}
	if l.err != nil {
		return !l.retryAt.IsZero() && time.Now().After(l.retryAt)
	}
	return l.conn.hasEnded()
}

// tunnel has a bastion connect to the hop.
func (c *conn) tunnel(ctx context.Context, h *hop) (io.ReadWriteCloser, error) {
	request := ssh.Marshal(struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}{h.HostName, uint32(h.Port), "127.0.0.1", 65535})
	channel, err := await(ctx, c.dialer, func() (ssh.Channel, error) { return c.openChannel("direct-tcpip", request, func() {}) })
	if err != nil {
		return nil, err
	}
	// Closing a channel only sends a message. The pipe lets a deadline end reads and writes at once, whatever the bastion does.
	near, far := net.Pipe()
	relay := func(to io.Writer, from io.Reader) {
		_, _ = io.CopyBuffer(to, from, make([]byte, relayBytes)) // Either side learns of a failure by the close.
		far.Close()
	}
	c.dialer.spawn(func() { relay(far, channel) })
	c.dialer.spawn(func() { relay(channel, far) })
	return stream{near, near, sync.OnceFunc(func() {
		near.Close()
		c.dialer.spawn(func() { channel.Close() })
	})}, nil
}

const relayBytes = 16 << 10
