package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"time"

	"golang.org/x/term"

	"github.com/rivet-fleet/rivet-fleet/internal/await"
	"github.com/rivet-fleet/rivet-fleet/internal/inert"
)

// prompter returns a way to ask the user for a secret, or nil when nobody is there to answer.
// A question that stands for longer than patience is the last: a terminal need not have anybody at it.
func (c *console) prompter(ctx context.Context, patience time.Duration) func(question string) (string, error) {
	// The messages may be going to a log, or the inventory coming from a pipe.
	if !term.IsTerminal(int(c.stderr.Fd())) && !term.IsTerminal(int(c.stdin.Fd())) {
		return nil
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	return func(question string) (string, error) {
		c.screen.Lock()
		defer c.screen.Unlock()
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		defer time.AfterFunc(patience, func() { giveUp(fmt.Errorf("nothing was typed within %v", patience)) }).Stop()
		c.clearLine()
		return readSecret(ctx, inert.Plain(question))
	}
}

// readSecret turns echo back on even when it is interrupted.
func readSecret(ctx context.Context, question string) (string, error) {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	descriptor := int(terminal.Fd())
	state, err := term.GetState(descriptor)
	if err != nil {
		terminal.Close()
		return "", err
	}
	fmt.Fprint(terminal, question)
	text, err := await.Call(ctx, func() ([]byte, error) {
		defer runtime.KeepAlive(terminal)
		return term.ReadPassword(descriptor)
	})
	fmt.Fprintln(terminal)
	if ctx.Err() != nil {
		// A read cannot be interrupted, so its descriptor stays open and out of other hands.
		_ = term.Restore(descriptor, state)
		return "", context.Cause(ctx)
	}
	terminal.Close()
	return string(text), err
}
