//go:build linux

// Rivet-probe reads the facts of the host that it runs on. The controller uploads
// and starts it; package wire describes its argument and its output.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rivet-fleet/rivet-fleet/probe/child"
	"github.com/rivet-fleet/rivet-fleet/probe/gather"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/nvml"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

// windDown is how long cancelled work gets to stop its children. It may be stuck writing to a dead connection.
const windDown = 3 * time.Second

// timerSlack is how late the kernel may end a sleep of this process, and of its children.
const timerSlack = 400 * time.Microsecond

func main() {
	if err := run(os.Args); err != nil {
		fmt.Fprintln(os.Stderr, "rivet-probe:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("only rivet-fleet starts this program")
	}
	launch, err := wire.ParseLaunch(args[1])
	if err != nil {
		return fmt.Errorf("only rivet-fleet starts this program: %w", err)
	}
	// The bootstrap sets this for the probe, not for the programs that the probe runs.
	os.Unsetenv("GOMAXPROCS")
	if launch.Elevated {
		restoreLanguage(launch.Language)
		runtime.GOMAXPROCS(1) // sudo has dropped the variable
	}
	// Go's monitor thread wakes every 70 µs while a program is young, which is a tenth of a run's CPU time.
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(timerSlack), 0)
	// No umask may lock the probe out of its own files.
	syscall.Umask(syscall.Umask(0) &^ 0o700)

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if launch.Timeout > 0 {
		time.AfterFunc(launch.Timeout, cancel)
	}
	controller := newLink(launch.Marker, cancel)
	if launch.Install != "" {
		controller.watch()
	}
	home, err := settle(args[0], launch)
	if err != nil {
		return err
	}
	controller.send(wire.Frame{Kind: wire.Begin, Payload: []byte(runtime.GOARCH)})

	// Sudo's exit is awaited only after the last frame: a dead mount can delay it for good.
	var leaving sync.WaitGroup
	defer leaving.Wait()
	err = await(ctx, func() error { return serve(ctx, controller, home, launch, &leaving) })
	home.tidy()
	if err == nil {
		controller.send(wire.Frame{Kind: wire.End})
	} else if failure, ok := errors.AsType[*wire.Failure](err); ok {
		controller.send(failure.Frame(wire.Fail))
	} else if failure, ok := errors.AsType[*wire.SudoFailure](err); ok {
		controller.send(failure.Frame(wire.SudoFail))
	}
	return err
}

// await returns the result of work, which it abandons soon after ctx has ended.
func await(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(windDown):
		return ctx.Err()
	}
}

// serve sends the records, as this user or through sudo.
func serve(ctx context.Context, controller *link, home *home, launch wire.Launch, leaving *sync.WaitGroup) error {
	h := host.Live(host.Options{NVMLHelper: launch.Helper})
	h.Run = func(ctx context.Context, c child.Command) ([]byte, error) {
		controller.watch()
		return child.Run(ctx, c)
	}
	if !launch.Elevated && slices.Contains(launch.Request.Groups, "gpus") && nvml.DriverPresent(h) {
		h.NVMLHelper = home.helper(ctx, controller)
	}
	if needsSudo(launch.Sudo) {
		return elevate(ctx, controller, home, launch, h.NVMLHelper, leaving)
	}

	if launch.Pushed {
		var err error
		if launch.Request.Pushed, err = controller.pushedFiles(ctx); err != nil {
			return err
		}
		// Without one, the first executable that needs it fails the host.
		h.ScratchDir, _ = home.scratchDir()
	}
	return gather.Run(ctx, h, launch.Request, controller.sendRecord)
}
