// Package remote gets the probe onto one logged-in host, runs it and reads its
// answer. Start at Collect. The packages below it make the connection.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rivet-fleet/rivet-fleet/internal/await"
	"github.com/rivet-fleet/rivet-fleet/internal/secret"
	"github.com/rivet-fleet/rivet-fleet/probe/binaries"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
	"github.com/rivet-fleet/rivet-fleet/remote/transport"
)

// Job says what to collect and how the probe gets there.
type Job struct {
	Request wire.Request
	Probes  *binaries.Store
	// Sudo is nil to collect as the login user.
	Sudo *Sudo
	// ProbeDir is tried before the usual directories. It may start with "~/".
	ProbeDir string
	// NoCache leaves nothing on the host.
	NoCache bool
	Upload  Upload
}

// Sudo says how to become another user. Its zero value runs sudo for root, with no password.
type Sudo struct {
	Program  string
	User     string
	Password secret.Text
}

// Collect returns the target and one record for each group of the request.
// Its error is a *fault.Error. The caller closes conn, and so does the end of ctx.
func Collect(ctx context.Context, conn transport.Conn, job Job) ([]wire.Record, error) {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	places, err := placesFor(job.ProbeDir, job.NoCache)
	if err != nil {
		return nil, err
	}
	d := &delivery{visit: visit{conn: conn}, job: job, places: places}
	for {
		records, err := d.attempt(ctx)
		if !errors.Is(err, errAgain) {
			return records, d.explain(ctx, err)
		}
	}
}

// errAgain ends an attempt that has learnt what the next must do differently.
// Each such lesson uses something up, so there is a last attempt.
var errAgain = errors.New("another attempt is needed")

// delivery is the state of Collect between attempts, of which each has its own session.
type delivery struct {
	visit
	job Job

	// places are those that have not failed, and refusals say why the others did.
	places   []place
	refusals []string
	// replace is set once a cached probe has not started; stuck is its process, if it hangs.
	replace bool
	stuck   int
	// wrongFormats counts the architectures whose probe the kernel would not run.
	wrongFormats int
	busyRetries  int
	lacksGzip    bool
}

func (d *delivery) attempt(ctx context.Context) ([]wire.Record, error) {
	d.enter(ctx, fault.Session, "")
	launch := d.launch(ctx)
	s, err := d.open(ctx, launch.Marker, d.bootstrap(launch))
	if err != nil {
		return nil, err
	}
	defer s.Close()

	frame, err := s.frames.Next()
	if d.lacksGzip = frame.Kind == noGzip; d.lacksGzip {
		frame, err = s.frames.Next()
	}
	if err == nil && frame.Kind == missing {
		frame, err = d.install(ctx, s, launch, string(frame.Payload))
	}
	if err == nil && frame.Kind == found && !d.replace {
		frame, err = d.awaitCached(ctx, s, string(frame.Payload))
	}
	if err == nil && frame.Kind != wire.Begin {
		err = &wire.UnexpectedFrame{Frame: frame}
	}
	if err != nil {
		return nil, d.whyEnded(ctx, s, err)
	}
	records, err := s.frames.Receive(d.job.Request.Groups, func(question wire.Question) error {
		return d.answer(ctx, s, question, string(frame.Payload))
	})
	return records, d.whyEnded(ctx, s, err)
}

func (d *delivery) launch(ctx context.Context) wire.Launch {
	launch := wire.Launch{Marker: wire.NewMarker(), Request: d.job.Request, Pushed: len(d.job.Request.Pushed) > 0}
	launch.Request.Pushed = nil
	if deadline, ok := ctx.Deadline(); ok {
		// A little late, so that the controller is the one to call it a timeout.
		launch.Timeout = time.Until(deadline) + time.Second
	}
	if sudo := d.job.Sudo; sudo != nil {
		launch.Sudo = &wire.Sudo{Program: sudo.Program, User: sudo.User, HasPassword: !sudo.Password.IsZero()}
	}
	return launch
}

// startPatience is how long a cached probe may take to check itself. Damage can make it spin instead of crash.
const startPatience = 10 * time.Second

// awaitCached returns the first frame of the cached probe that the shell has found.
func (d *delivery) awaitCached(ctx context.Context, s *session, report string) (wire.Frame, error) {
	pid, path := cutNumber(report)
	d.enterProbe(ctx, "cached "+path)
	patience, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	frame, err := await.Call(patience, s.frames.Next)
	if err == nil && frame.Kind == wire.Begin || ctx.Err() != nil {
		return frame, err
	} else if errors.Is(err, context.DeadlineExceeded) {
		d.stuck = pid
	}
	d.enter(ctx, fault.Upload, "the cached probe does not start; replacing it")
	d.replace = true
	return wire.Frame{}, errAgain
}

func (d *delivery) enterProbe(ctx context.Context, note string) {
	if d.job.Sudo != nil {
		note += ", through sudo"
	}
	d.enter(ctx, fault.Probe, note)
}

// answer replies to the probe, which was built for arch.
func (d *delivery) answer(ctx context.Context, s *session, question wire.Question, arch string) error {
	var answer []byte
	switch {
	case question == wire.AskPushed:
		answer, _ = json.Marshal(d.job.Request.Pushed) // strings and bytes cannot fail
	case question == wire.AskPassword && d.conn.KeyChanged():
		return &fault.Error{
			Stage: fault.Sudo, Cause: "no password is sent to a host whose key has changed",
			Hint: "someone may be in between; if the host was reinstalled, remove its old key with ssh-keygen -R",
		}
	case question == wire.AskPassword && d.job.Sudo != nil:
		d.enter(ctx, fault.Sudo, "answering the password prompt")
		answer = []byte(d.job.Sudo.Password.Reveal())
	case question == wire.AskHelper && slices.Contains(binaries.NVML.Architectures(), arch):
		// Without the helper the host loses its GPU readings, and its snapshot says so.
		helper, err := d.job.Probes.Binary(ctx, binaries.NVML, arch)
		note := fmt.Sprintf("NVML helper, %d bytes", len(helper.Plain))
		if err != nil {
			note = err.Error()
		}
		d.enter(ctx, fault.Upload, note)
		answer = helper.Plain
	}
	// If the probe has gone, the next read says why.
	_ = wire.WriteAnswer(s.Stdin(), answer)
	if d.stage != fault.Probe {
		d.enter(ctx, fault.Probe, "")
	}
	return ctx.Err()
}
