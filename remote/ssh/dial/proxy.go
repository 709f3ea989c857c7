package dial

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/rivet-fleet/rivet-fleet/internal/tail"
	"github.com/rivet-fleet/rivet-fleet/remote/subprocess"
)

// proxyGrace is how long a ProxyCommand has to end by itself once its pipes are closed.
const proxyGrace = time.Second

// proxy is a running ProxyCommand.
type proxy struct {
	stream
	stderr tail.Buffer
	exited <-chan struct{}
}

func (d *Dialer) startProxy(h *hop) (*proxy, error) {
	line, err := h.Command()
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(d.lifetime)
	p := &proxy{}
	cmd := subprocess.Command(ctx, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", "exec "+line)
	cmd.Stderr = &p.stderr
	pipes, exited, err := d.startPiped(cmd, &cmd.Stdout)
	if err != nil {
		kill()
		return nil, cannotStart(err)
	}
	p.exited, p.stream = exited, stream{pipes, pipes, func() {
		pipes.Close()
		time.AfterFunc(proxyGrace, kill)
	}}
	return p, nil
}

// lastWords is what a command that has been closed had to say.
func (p *proxy) lastWords() string {
	<-p.exited
	return p.stderr.LastLines(2)
}

// startPiped starts a program with pipes to its stdin and from one of its outputs, and reaps it.
func (d *Dialer) startPiped(cmd *exec.Cmd, output *io.Writer) (pipes stream, exited <-chan struct{}, err error) {
	childIn, in, inErr := os.Pipe()
	out, childOut, outErr := os.Pipe()
	defer childIn.Close()
	defer childOut.Close()
	pipes = stream{out, in, func() {
		in.Close()
		out.Close()
	}}
	cmd.Stdin, *output = childIn, childOut
	if err = errors.Join(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		pipes.Close()
		return stream{}, nil, err
	}
	done := make(chan struct{})
	d.spawn(func() {
		defer close(done)
		_ = cmd.Wait()   // What it printed explains a failure better than its status.
		_ = cmd.Cancel() // It may have left descendants.
	})
	return pipes, done, nil
}
