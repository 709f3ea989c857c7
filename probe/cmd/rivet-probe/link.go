//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os/signal"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

// shortRun is longer than most runs take. They end unwatched, which spares them four threads.
const shortRun = 500 * time.Millisecond

// link is the standard input and output, whose other end is the controller or the probe that ran sudo.
type link struct {
	sending sync.Mutex
	frames  *wire.Writer
	answers chan []byte
	hangUp  func()
	// watch must be called before anything is started that a signal or a lost connection would leave behind.
	watch func()
}

// newLink calls hangUp at a signal, or once the other end has gone. Without a terminal sshd sends no signal: the input just ends.
func newLink(marker string, hangUp func()) *link {
	l := &link{frames: wire.NewWriter(descriptor(unix.Stdout), marker), answers: make(chan []byte, 1), hangUp: hangUp}
	l.watch = sync.OnceFunc(func() {
		signalled, _ := signal.NotifyContext(context.Background(), unix.SIGHUP, unix.SIGINT, unix.SIGTERM)
		context.AfterFunc(signalled, hangUp)
		go l.receive()
	})
	time.AfterFunc(shortRun, l.watch)
	return l
}

func (l *link) receive() {
	defer l.hangUp()
	for {
		answer, err := wire.ReadAnswer(descriptor(unix.Stdin))
		if err != nil {
			return
		}
		l.answers <- answer
	}
}

func (l *link) send(frame wire.Frame) {
	l.sending.Lock()
	defer l.sending.Unlock()
	if l.frames.Write(frame) != nil {
		l.hangUp()
	}
}

func (l *link) sendRecord(record wire.Record) {
	frame, err := record.Frame()
	if err != nil {
		frame, _ = wire.Lost(record.Group, err.Error()).Frame()
	}
	l.send(frame)
}

func (l *link) ask(ctx context.Context, question wire.Question) ([]byte, error) {
	l.watch()
	l.send(wire.Frame{Kind: wire.Ask, Payload: []byte(question)})
	select {
	case answer := <-l.answers:
		return answer, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *link) pushedFiles(ctx context.Context) ([]wire.PushedFile, error) {
	answer, err := l.ask(ctx, wire.AskPushed)
	if err != nil {
		return nil, err
	}
	var files []wire.PushedFile
	err = json.Unmarshal(answer, &files)
	return files, err
}

// descriptor is a standard stream. Unlike an os.File it survives a broken pipe,
// and sudo's I/O logging, which makes the streams non-blocking at any moment.
type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	n, err := d.when(unix.POLLIN, unix.Read, p)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (d descriptor) Write(p []byte) (int, error) {
	for written := 0; written < len(p); {
		n, err := d.when(unix.POLLOUT, unix.Write, p[written:])
		if written += n; err != nil {
			return written, err
		}
	}
	return len(p), nil
}

func (d descriptor) when(ready int16, transfer func(int, []byte) (int, error), p []byte) (int, error) {
	for {
		n, err := transfer(int(d), p)
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return max(n, 0), err
		}
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(d), Events: ready}}, -1)
	}
}
