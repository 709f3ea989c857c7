package dial

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/rivet-fleet/rivet-fleet/internal/once"
)

// maxTempDirBytes leaves room for our names and ssh's suffix in a socket's path, which may have about 100.
const maxTempDirBytes = 55

// askpass passes ssh's question to us on the stderr that it inherits, and our answer back from its stdin.
// So no secret is in a file, an argument or the environment.
const askpass = `#!/bin/sh
[ -z "$SSH_ASKPASS_PROMPT" ] || exit 1
printf '\n%%s%%s\n' '%s' "$(printf %%s "$1" | tr '\r\n' '  ')" >&2
IFS= read -r answer && printf '%%s\n' "$answer"
`

// workspace is the private directory that working with ssh takes. It is made when first needed.
type workspace struct {
	made sync.Once
	dir  string
	err  error
	// questionMark starts askpass's lines. A server's banner cannot know it.
	questionMark string
	names        atomic.Int64
	agents       once.Map[string, string]
}

func (w *workspace) prepare() error {
	w.made.Do(func() {
		w.questionMark = rand.Text()
		for _, parent := range []string{os.TempDir(), os.Getenv("XDG_RUNTIME_DIR"), "/tmp", os.Getenv("HOME")} {
			// Failing all else, one that is noexec serves the logins that ask nothing.
			if parent != "" && len(parent) <= maxTempDirBytes && w.moveTo(parent) {
				return
			}
		}
	})
	if w.dir == "" {
		return w.err
	}
	return nil
}

// moveTo makes the directory under parent if it can, and reports whether askpass can be run there.
func (w *workspace) moveTo(parent string) bool {
	dir, err := os.MkdirTemp(parent, "rivet-")
	if err != nil {
		w.err = err
		return false
	}
	script := filepath.Join(dir, "askpass")
	w.err = writeProgram(script, fmt.Appendf(nil, askpass, w.questionMark))
	runs := w.err == nil && unix.Access(script, unix.X_OK) == nil
	if runs || w.err == nil && w.dir == "" {
		dir, w.dir = w.dir, dir
	}
	_ = os.RemoveAll(dir) // whichever is not used
	return runs
}

// writeProgram keeps children from being forked meanwhile: one that held the file open would make it unrunnable.
func writeProgram(path string, text []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, text, 0o700)
}

func (w *workspace) newPath() string {
	return filepath.Join(w.dir, strconv.FormatInt(w.names.Add(1), 10))
}

func (w *workspace) askpassEnvironment() []string {
	return []string{
		"SSH_ASKPASS=" + filepath.Join(w.dir, "askpass"), "SSH_ASKPASS_REQUIRE=force",
		"DISPLAY=" + cmp.Or(os.Getenv("DISPLAY"), "none"), // Before OpenSSH 8.4, this is what turns askpass on.
	}
}

func (w *workspace) remove() error { return os.RemoveAll(w.dir) }

// lendKey returns the socket of an agent that has the given key and those of upstream. The public key lies beside it.
func (d *Dialer) lendKey(upstream string, public ssh.PublicKey) (string, error) {
	return d.workspace.agents.Get(upstream, func() (string, error) {
		socket := d.workspace.newPath()
		if err := os.WriteFile(socket+".pub", ssh.MarshalAuthorizedKey(public), 0o600); err != nil {
			return "", err
		}
		listener, err := net.Listen("unix", socket)
		if err != nil {
			return "", err
		}
		context.AfterFunc(d.lifetime, func() { listener.Close() })
		d.spawn(func() {
			for {
				client, err := listener.Accept()
				if err != nil {
					return
				}
				d.spawn(func() {
					defer client.Close()
					defer context.AfterFunc(d.lifetime, func() { client.Close() })()
					d.keyring.ServeAgent(d.lifetime, client, upstream)
				})
			}
		})
		return socket, nil
	})
}
