//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

// Sudo's refusals are told apart by their words, so it is run untranslated. For messages this
// variable beats every locale, and it changes nothing else.
const languageVariable, untranslated = "LANGUAGE", "C"

// restoreLanguage gives custom facts what sudo would have passed on from the login.
func restoreLanguage(language string) {
	if os.Getenv(languageVariable) != untranslated {
		return
	}
	os.Unsetenv(languageVariable)
	if language != "" {
		os.Setenv(languageVariable, language)
	}
}

func becomesRoot(sudo *wire.Sudo) bool {
	return sudo.User == "" || sudo.User == "root" || sudo.User == "#0"
}

// needsSudo spares a root login, whose host often has no sudo.
func needsSudo(sudo *wire.Sudo) bool {
	return sudo != nil && (os.Geteuid() != 0 || !becomesRoot(sudo))
}

// elevate runs a second probe through sudo and passes its frames on. This one stays
// as the login user, to answer the prompt and to own all that is written in the home.
func elevate(ctx context.Context, controller *link, home *home, launch wire.Launch, helper string, leaving *sync.WaitGroup) error {
	sudo, program := launch.Sudo, home.program
	if home.private && (!becomesRoot(sudo) || closedToRoot(home.dir)) {
		controller.watch()
		if err := home.share(&program, &helper); err != nil {
			return sudoFailure("the other user cannot reach the probe", err.Error(), "have the probe installed in "+wire.PreinstalledDir)
		}
	}
	inner := wire.Launch{
		Marker: launch.Marker, Request: launch.Request, Pushed: launch.Pushed, Timeout: launch.Timeout,
		Elevated: true, Helper: helper, Language: os.Getenv(languageVariable),
	}
	prompt := "password-for-" + launch.Marker + ":"
	process, err := startSudo(append(sudoCommand(sudo, prompt), program, inner.Argument()))
	if err != nil {
		return sudoFailure("sudo cannot be run", err.Error(), "install sudo, name it in ansible_become_exe, or collect without --sudo")
	}
	defer leaving.Go(process.close)
	defer context.AfterFunc(ctx, func() { process.stdin.Close() })()

	frames := wire.NewReader(process.stdout, launch.Marker, io.Discard)
	if err := process.negotiate(ctx, controller, frames, prompt); err != nil {
		return err
	}
	return relay(ctx, controller, frames, process.stdin)
}

func sudoCommand(sudo *wire.Sudo, prompt string) []string {
	command := strings.Fields(cmp.Or(strings.TrimSpace(sudo.Program), "sudo"))
	if sudo.HasPassword {
		command = append(command, "-S", "-p", prompt)
	} else {
		command = append(command, "-n")
	}
	return append(command, "-u", cmp.Or(sudo.User, "root"), "--")
}

// closedToRoot recognises the file systems that commonly give root no more rights than a stranger.
func closedToRoot(dir string) bool {
	var mount unix.Statfs_t
	return unix.Statfs(dir, &mount) == nil && (mount.Type == unix.NFS_SUPER_MAGIC || mount.Type == unix.FUSE_SUPER_MAGIC)
}

// share replaces each path that is not empty with that of a copy which other users can run.
func (h *home) share(paths ...*string) error {
	dir, err := h.outsideDir("shared", 0o711)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if *path == "" {
			continue
		}
		program, err := os.ReadFile(*path)
		if err != nil {
			return err
		}
		*path = filepath.Join(dir, filepath.Base(*path))
		if err := writeProgram(*path, program, 0o755); err != nil {
			return err
		}
	}
	return nil
}

// relay passes frames up and answers down, until the frame that ends the stream.
func relay(ctx context.Context, controller *link, frames *wire.Reader, answers io.Writer) error {
	for {
		frame, err := frames.Next()
		switch {
		case err != nil:
			return errors.New("the probe that sudo started has ended early: " + err.Error())
		case frame.Kind == wire.End:
			return nil
		case frame.Kind == wire.Fail:
			return frame.Failure()
		case frame.Kind != wire.Ask:
			controller.send(frame)
			continue
		}
		answer, err := controller.ask(ctx, wire.Question(frame.Payload))
		if err != nil {
			return err
		}
		_ = wire.WriteAnswer(answers, answer) // if the probe has gone, the next read says so
	}
}

// sudoProcess is a running sudo.
type sudoProcess struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout io.Reader
	// console carries whatever sudo says to the user.
	console *os.File
}

// startSudo gives sudo a terminal of its own, which satisfies requiretty without a second session or a text-only link.
func startSudo(command []string) (*sudoProcess, error) {
	console, far, isTerminal, err := openConsole()
	if err != nil {
		return nil, err
	}
	defer far.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr, cmd.Env = far, append(os.Environ(), languageVariable+"="+untranslated)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: isTerminal, Ctty: unix.Stderr}
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		console.Close()
		return nil, err
	}
	return &sudoProcess{stdin: stdin, stdout: stdout, console: console, cmd: cmd}, nil
}

// close ends sudo by the only means that a lesser user has: its input, and once
// it has had time to close its log and its PAM session, its terminal.
func (p *sudoProcess) close() {
	p.stdin.Close()
	exited := make(chan struct{})
	go func() {
		_ = p.cmd.Wait()
		close(exited)
	}()
	select {
	case <-exited:
	case <-time.After(windDown):
	}
	p.console.Close()
}
