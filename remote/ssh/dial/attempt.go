package dial

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rivet-fleet/rivet-fleet/remote/fault"
	"github.com/rivet-fleet/rivet-fleet/remote/ssh/hostkeys"
	"github.com/rivet-fleet/rivet-fleet/remote/ssh/login"
)

var errTimedOut = errors.New("connect timeout")

// attempt is one connection to a hop, from the first packet to the login.
type attempt struct {
	dialer *Dialer
	hop    *hop
	via    *conn
	turn   *turn

	// ctx ends with errTimedOut when the clock runs out.
	ctx    context.Context
	cancel context.CancelCauseFunc
	clock  *time.Timer

	stage fault.Stage
	trust hostkeys.Trust
	login *login.Attempt
}

func (d *Dialer) newAttempt(ctx context.Context, h *hop, via *conn, turn *turn) *attempt {
	a := &attempt{dialer: d, hop: h, via: via, turn: turn}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	a.clock = time.AfterFunc(h.timeout, func() { a.cancel(errTimedOut) })
	request := login.Request{Settings: h.Settings, Password: h.password, Pause: a.pause, CanHandOver: d.canHandOver}
	if h.isBastion() {
		request.Interactive = true
		for _, file := range d.options.Identities {
			request.SpareKeys = append(request.SpareKeys, d.config.ExpandTilde(file))
		}
	}
	a.login = d.keyring.Begin(a.ctx, request)
	return a
}

func (a *attempt) finish() {
	a.clock.Stop()
	a.cancel(nil)
	a.turn.leave()
}

func (a *attempt) enter(stage fault.Stage, note string) {
	if a.stage = stage; stage == fault.Login {
		// The login has a timeout of its own: ssh sets it none, and some servers are slow to look a user up.
		a.clock.Reset(a.hop.timeout)
	}
	fault.Enter(a.ctx, stage, note)
}

// pause stops the clock while the user or the agent is awaited.
func (a *attempt) pause() (resume func()) {
	a.clock.Stop()
	a.turn.progress(true)
	return func() {
		a.clock.Reset(a.hop.timeout)
		a.turn.progress(false)
	}
}

// interrupted is the failure of an attempt whose context has ended.
func (a *attempt) interrupted() *fault.Error {
	cause := context.Cause(a.ctx)
	if !errors.Is(cause, errTimedOut) {
		return fault.OrEnded(a.stage, cause)
	}
	// It is not transient, or each silent host would cost the run a timeout for every retry.
	return &fault.Error{
		Stage: a.stage, Cause: fault.TimedOut, Detail: fmt.Sprintf("%s, after %v", a.where(), a.hop.timeout), Err: context.DeadlineExceeded,
		Hint: "check that the host is up and that no firewall drops its port, or raise --connect-timeout",
	}
}

// where names the hop's address and the way to it.
func (a *attempt) where() string {
	switch {
	case a.hop.via != nil:
		return a.hop.address() + " through " + a.hop.via.Alias
	case a.hop.ProxyCommand != "":
		return a.hop.address() + " through ProxyCommand"
	}
	return a.hop.address()
}
