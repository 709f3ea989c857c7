// Package fault names the stages of a visit to a host and the ways they fail.
package fault

import (
	"context"
	"errors"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/internal/secret"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

// Stage is one step of a visit to a host.
type Stage string

// The stages, in the order they happen.
const (
	Configure Stage = "config"
	Connect   Stage = "connect"
	Handshake Stage = "handshake"
	HostKey   Stage = "host key"
	Login     Stage = "login"
	Session   Stage = "session"
	Upload    Stage = "upload"
	Sudo      Stage = "sudo"
	Probe     Stage = "probe"
	Save      Stage = "save"
)

// Error is the failure of one host.
type Error struct {
	Stage Stage
	// Cause is a short phrase that hosts with the same trouble share, such as "connection refused".
	Cause string
	// Detail is what is particular to this host: an address, a hop, a fingerprint.
	// It may hold the host's own text, so it is escaped where it is shown.
	Detail string
	// Hint says what to do.
	Hint string
	// Transient is set when another attempt is harmless and may succeed.
	Transient bool
	// Err is the underlying error, if any. Its text is not shown.
	Err error
}

func (e *Error) Error() string {
	return strings.TrimSuffix(string(e.Stage)+": "+e.Cause+": "+e.Detail, ": ")
}

func (e *Error) Unwrap() error { return e.Err }

// ErrorHint says what to do about the failure.
func (e *Error) ErrorHint() string { return e.Hint }

// Redacted returns a copy of e whose texts have none of the secrets.
func (e *Error) Redacted(secrets secret.Words) *Error {
	safe := *e
	safe.Detail, safe.Hint = secrets.Redact(e.Detail), secrets.Redact(e.Hint)
	return &safe
}

// From returns the Error that err is or holds, or else makes one. cause is for an error that names none.
func From(err error, stage Stage, cause string) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	made := &Error{Stage: stage, Cause: cause, Detail: err.Error(), Hint: hint.Of(err), Err: err}
	if failure, ok := errors.AsType[*wire.Failure](err); ok {
		made.Cause, made.Detail = failure.Cause, failure.Detail
	}
	return made
}

// ConnectionLost is the failure of a connection that ended after the login.
func ConnectionLost(stage Stage, err error) *Error {
	return &Error{
		Stage: stage, Cause: "connection lost", Transient: true, Err: err,
		Hint: "check the network and the host's sshd log, or allow more --retries",
	}
}

type observerKey struct{}

// Observe returns a context in which Enter calls observer, possibly from several goroutines.
func Observe(ctx context.Context, observer func(stage Stage, note string)) context.Context {
	return context.WithValue(ctx, observerKey{}, observer)
}

// Enter reports that a stage begins. The note, which holds no secret, is for a user who is debugging.
func Enter(ctx context.Context, stage Stage, note string) {
	if observer, ok := ctx.Value(observerKey{}).(func(Stage, string)); ok {
		observer(stage, note)
	}
}

// TimedOut is the Cause of a failure for lack of time.
const TimedOut = "timed out"

// OrEnded returns the Error that err is or holds. It takes any other err for the cause of a context that has ended.
func OrEnded(stage Stage, err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if errors.Is(err, context.Canceled) {
		return &Error{Stage: stage, Cause: "interrupted", Err: err}
	}
	return &Error{Stage: stage, Cause: TimedOut, Err: err, Hint: "see with -v where the time goes, or raise --timeout"}
}
