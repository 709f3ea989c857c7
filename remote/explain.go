package remote

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/rivet-fleet/rivet-fleet/probe/binaries"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
)

// whyEnded looks into a session whose output has stopped early, and passes any other err on.
// A probe that was killed could not tidy up, so a second session does; and if
// none can be opened, it was the connection that ended.
func (d *delivery) whyEnded(ctx context.Context, s *session, err error) error {
	unexpected, _ := errors.AsType[*wire.UnexpectedFrame](err)
	if unexpected != nil && unexpected.Kind == ended {
		err = io.EOF
	}
	if !errors.Is(err, io.EOF) || isFault(err) || ctx.Err() != nil {
		return err
	}
	explained := s.explainEnd(d.stage, err)
	if s.flooded.Load() {
		return explained
	}
	s.Close()
	places, _ := placesFor(d.job.ProbeDir, true)
	marker := wire.NewMarker()
	sweeper, err := d.open(ctx, marker, sweep(marker, places, s.marker, false))
	if err != nil {
		return fault.ConnectionLost(d.stage, err)
	}
	defer sweeper.Close()
	if d.stage != fault.Session {
		_, _ = readSweep(sweeper)
	}
	return explained
}

// explainEnd quotes the last words of a script that has ended early, and passes any other err on.
func (s *session) explainEnd(stage fault.Stage, err error) error {
	if !errors.Is(err, io.EOF) {
		return err
	}
	said := s.lastWords()
	switch {
	case s.flooded.Load():
		return wire.ErrTooLong
	case stage == fault.Session:
		return &fault.Error{
			Stage: stage, Cause: "the login runs no shell command", Detail: said, Err: err,
			Hint: "the host must be Linux, and `ssh HOST /bin/sh -c true` must work: look for a forced command, a nologin shell or an expired password",
		}
	case stage == fault.Upload:
		return &fault.Error{Stage: stage, Cause: "the shell ended during the upload", Detail: said, Err: err}
	}
	return &fault.Error{
		Stage: stage, Cause: "the probe ended early", Detail: said, Err: err,
		Hint: "look in the host's log for what killed it, such as a memory limit or a security agent",
	}
}

func isFault(err error) bool {
	_, ok := errors.AsType[*fault.Error](err)
	return ok
}

// explain turns any error into a *fault.Error.
func (v *visit) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return fault.OrEnded(v.stage, ctx.Err())
	}
	if isFault(err) {
		return err
	}
	if f, ok := errors.AsType[*wire.Failure](err); ok {
		return fault.From(f, fault.Probe, "")
	}
	if f, ok := errors.AsType[*wire.SudoFailure](err); ok {
		return fault.From(&f.Failure, fault.Sudo, "")
	}
	if build, ok := errors.AsType[*binaries.BuildError](err); ok {
		return &fault.Error{Stage: fault.Upload, Cause: "no probe for " + build.Arch, Detail: build.Error(), Hint: build.ErrorHint(), Err: err}
	}
	if errors.Is(err, wire.ErrTooLong) {
		return &fault.Error{
			Stage: v.stage, Cause: "too much output", Err: err,
			Detail: fmt.Sprintf("the limits are %d MiB of facts in %d entries, and %d MiB of other text", wire.MaxStreamBytes>>20, wire.MaxEntries, wire.MaxChatterBytes>>20),
			Hint:   "quieten the login scripts, or leave a large group out with --skip",
		}
	}
	if errors.Is(err, wire.ErrMalformed) {
		return &fault.Error{
			Stage: v.stage, Cause: "the host's answer is not the probe's", Detail: err.Error(), Err: err,
			Hint: "something on the host rewrites the session's output; do not trust it until you know what",
		}
	}
	return fault.ConnectionLost(v.stage, err)
}
