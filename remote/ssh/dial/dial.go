package dial

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rivet-fleet/rivet-fleet/internal/backoff"
	"github.com/rivet-fleet/rivet-fleet/internal/once"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
	"github.com/rivet-fleet/rivet-fleet/remote/ssh/hostkeys"
	"github.com/rivet-fleet/rivet-fleet/remote/ssh/login"
	"github.com/rivet-fleet/rivet-fleet/remote/ssh/sshconfig"
	"github.com/rivet-fleet/rivet-fleet/remote/transport"
)

const (
	// A server that hangs up before login with no sign of being busy gets unexplainedRetries.
	unexplainedRetries = 3
	firstBackoff       = 50 * time.Millisecond
	longestBackoff     = time.Second
)

var errClosed = fmt.Errorf("the dialer is closed: %w", context.Canceled)

// Dialer opens the connections of one run. It is safe for concurrent use.
type Dialer struct {
	options  Options
	config   *sshconfig.Resolver
	hostKeys hostkeys.Store
	keyring  *login.Keyring

	jumps      once.Map[jumpKey, *sshconfig.Settings]
	bastions   bastions
	gates      gates
	workspace  workspace
	unverified atomic.Int64
	// open counts the connections to hosts.
	open atomic.Int64

	// lifetime ends with Close, which then waits for tasks.
	lifetime context.Context
	end      context.CancelCauseFunc
	tasks
}

// New checks the options and the files that they name. It connects to nothing.
func New(options Options) (*Dialer, error) {
	d := &Dialer{options: options, bastions: bastions{logins: map[bastionKey]*bastionLogin{}}, gates: gates{open: map[string]*gate{}}}
	d.lifetime, d.end = context.WithCancelCause(context.Background())
	d.hostKeys.MustRecord = options.AcceptNewHostKeys
	err := options.Transport.validate()
	if err != nil {
		return nil, err
	}
	if d.config, err = sshconfig.New(options.SSHConfig); err != nil {
		return nil, err
	}
	if d.keyring, err = login.New(d.lifetime, []byte(options.PrivateKey.Reveal()), options.Prompt); err != nil {
		return nil, err
	}
	for _, file := range options.Identities {
		if err := d.keyring.CheckFile(d.config.ExpandTilde(file)); err != nil {
			return nil, fmt.Errorf("identity: %w", err)
		}
	}
	if options.Transport == OpenSSH {
		if _, err := d.config.SSH(); err != nil {
			return nil, fmt.Errorf("the openssh transport needs the OpenSSH client: %w", err)
		}
	}
	return d, nil
}

// Dial connects and logs in. Its error is a *fault.Error.
func (d *Dialer) Dial(ctx context.Context, t Target) (transport.Conn, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(d.lifetime, func() { cancel(errClosed) })()
	defer d.hold()()

	h, err := d.plan(ctx, t)
	if err != nil {
		return nil, fault.OrEnded(fault.Configure, err)
	}
	c, err := d.connect(ctx, h, d.options.Transport)
	if err != nil {
		return nil, fault.OrEnded(fault.Connect, err)
	}
	d.open.Add(1)
	context.AfterFunc(c.ended, func() { d.open.Add(-1) })
	return c, nil
}

// connect chooses what carries a hop.
func (d *Dialer) connect(ctx context.Context, h *hop, over Transport) (*conn, error) {
	if over != Go {
		if c := d.borrowMaster(ctx, h); c != nil {
			return c, nil
		}
	}
	switch {
	case h.Program != "" && over == Go:
		return nil, needsOpenSSH("ssh_executable")
	case over == OpenSSH || h.Program != "" || h.OnlyOpenSSH != "" && d.canHandOver():
		return d.persist(ctx, h, OpenSSH)
	case h.OnlyOpenSSH != "":
		return nil, needsOpenSSH(h.OnlyOpenSSH)
	}
	c, err := d.persist(ctx, h, Go)
	if errors.Is(err, login.ErrNeedsOpenSSH) && d.canHandOver() {
		return d.persist(ctx, h, OpenSSH)
	}
	return c, err
}

func (d *Dialer) canHandOver() bool {
	if d.options.Transport == Go {
		return false
	}
	_, err := d.config.SSH()
	return err == nil
}

// persist makes attempts until one gets as far as a verdict. Only those that end before any credential is offered are repeated.
func (d *Dialer) persist(ctx context.Context, h *hop, over Transport) (*conn, error) {
	gate := d.gates.join(h.endpoint())
	defer d.gates.quit(gate)
	var waited time.Duration
	for try := 0; ; try++ {
		c, err := d.try(ctx, h, over, gate)
		if errors.Is(err, hostkeys.ErrWrongType) {
			continue
		}
		dropped, ok := errors.AsType[*drop](err)
		if !ok || waited >= h.timeout || !dropped.busy && (try >= unexplainedRetries || dropped.mayBeRejection && !gate.hasAnswered()) {
			return c, err
		}
		pause := backoff.Delay(try, firstBackoff, longestBackoff)
		if waited += pause; !backoff.Sleep(ctx, pause) {
			return nil, err
		}
	}
}

func (d *Dialer) try(ctx context.Context, h *hop, over Transport, gate *gate) (*conn, error) {
	var via *conn
	var err error
	if h.via != nil {
		fault.Enter(ctx, fault.Connect, "bastion "+h.via.Alias)
		if via, err = d.bastion(ctx, h.via, over == OpenSSH); err != nil {
			return nil, err
		}
	}
	turn, err := gate.enter(ctx)
	if err != nil {
		return nil, err
	}
	a := d.newAttempt(ctx, h, via, turn)
	defer a.finish()
	open := a.handshake
	if over == OpenSSH {
		open = a.startMaster
	}
	c, err := open()
	if dropped, ok := errors.AsType[*drop](err); ok {
		dropped.busy = turn.dropped() || dropped.busy
	} else if err == nil {
		turn.succeeded()
		if c.trust = a.trust; a.trust != hostkeys.Known {
			d.unverified.Add(1)
		}
	}
	return c, err
}

// Unverified counts the connections, bastions' too, that were let through without a known host key.
func (d *Dialer) Unverified() int { return int(d.unverified.Load()) }

// Close ends every connection and process that the dialer started, and removes its temporary files.
func (d *Dialer) Close() error {
	d.end(errClosed)
	d.wait()
	d.jumps.Wait()
	d.keyring.Wait()
	return errors.Join(d.workspace.remove(), d.config.Close())
}
