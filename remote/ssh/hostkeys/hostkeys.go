// Package hostkeys decides whether a server is the host it should be, from known_hosts files and by OpenSSH's rules.
package hostkeys

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"github.com/rivet-fleet/rivet-fleet/internal/once"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
	"github.com/rivet-fleet/rivet-fleet/remote/ssh/sshconfig"
)

// ErrWrongType says that the host is known by another type of key than the one it was asked for.
// A new connection, with a new call of Algorithms, asks for the right one.
var ErrWrongType = errors.New("asked for the wrong type of host key")

const (
	// freeHashes is what a run spends on finding hashed names before it starts to guess key types.
	freeHashes = 50_000
	// maxWrongGuesses ends the guessing in a fleet too mixed for it.
	maxWrongGuesses = 8
)

// Store reads each file once. The zero value is ready, and safe for concurrent use.
type Store struct {
	// MustRecord fails a host whose new key cannot be saved. Without it the host is let through, as by ssh.
	MustRecord bool

	files                once.Map[string, *file]
	hashes, wrongGuesses atomic.Int64
	recording            sync.Mutex
}

// Host checks the keys of one host, one connection at a time.
type Host struct {
	store    *Store
	settings *sshconfig.Settings
	files    []*file
	// names are what the host may be filed under. The first is its own, and the second lacks the port.
	names []string
	// searched is set once every hashed line has been tried.
	searched bool
}

// Name is what known_hosts calls a host.
func Name(settings *sshconfig.Settings) string {
	if settings.HostKeyAlias == "" && settings.Port != 22 {
		return fmt.Sprintf("[%s]:%d", settings.HostName, settings.Port)
	}
	return cmp.Or(settings.HostKeyAlias, settings.HostName)
}

// Host prepares the check of a host. Its error is a *fault.Error.
func (s *Store) Host(settings *sshconfig.Settings) (*Host, error) {
	h := &Host{store: s, settings: settings, names: slices.Compact([]string{Name(settings), cmp.Or(settings.HostKeyAlias, settings.HostName)})}
	for i, path := range slices.Concat(settings.UserKnownHosts, settings.GlobalKnownHosts) {
		f, err := s.files.Get(path, func() (*file, error) { return readFile(path) })
		// The system's file is not this user's to repair, and a user who checks nothing needs none.
		if errors.Is(err, fs.ErrPermission) && (i >= len(settings.UserKnownHosts) || settings.Strictness == sshconfig.AcceptAny) {
			f, err = &file{path: path}, nil
		}
		if err != nil {
			return nil, &fault.Error{
				Stage: fault.HostKey, Cause: "cannot read known_hosts", Detail: err.Error(), Err: err,
				Hint: "check the file's permissions, or name another with --known-hosts",
			}
		}
		h.files = append(h.files, f)
	}
	return h, nil
}

// Algorithms orders the permitted host key algorithms so that the server shows a key that can be checked.
func (h *Host) Algorithms() []string {
	hashed := 0
	for _, f := range h.files {
		hashed += len(f.hashed.hosts)
		for _, name := range h.names {
			f.search(name, f.hashed.authorities, false)
		}
	}
	if h.store.hashes.Add(int64(hashed)) <= freeHashes || h.store.wrongGuesses.Load() >= maxWrongGuesses {
		h.searchAll()
	}
	own, portless := h.entries(h.names[0]), h.entries(h.portless())
	certified := slices.ContainsFunc(slices.Concat(own, portless), func(e *entry) bool { return e.authority })
	rank := func(algorithm string) int {
		keyType, isCertificate := keyTypeOf(algorithm)
		switch {
		case isCertificate && certified:
			return 0
		case hasType(own, keyType):
			return 1
		case hasType(portless, keyType):
			return 2
		case !h.searched && h.isCommon(keyType, hashed):
			return 3
		}
		return 4
	}
	algorithms := slices.Clone(h.settings.Algorithms.HostKeys)
	slices.SortStableFunc(algorithms, func(a, b string) int { return rank(a) - rank(b) })
	return algorithms
}

// isCommon reports a type that a fair share of the hashed lines have. A host is often known by three.
func (h *Host) isCommon(keyType string, hashed int) bool {
	count := 0
	for _, f := range h.files {
		count += f.hashed.countByType[keyType]
	}
	return count > hashed/4
}

func (h *Host) searchAll() {
	if h.searched {
		return
	}
	h.searched = true
	for _, f := range h.files {
		for _, name := range h.names {
			f.search(name, f.hashed.hosts, false)
		}
	}
}

func (h *Host) portless() string { return h.names[len(h.names)-1] }

func (h *Host) allEntries() []*entry {
	return append(h.entries(h.names[0]), h.entries(h.portless())...)
}

func (h *Host) entries(name string) []*entry {
	var entries []*entry
	for _, f := range h.files {
		entries = append(entries, f.find(name)...)
	}
	return entries
}

func hasType(entries []*entry, keyType string) bool {
	return slices.ContainsFunc(entries, func(e *entry) bool { return !e.authority && e.keyType == keyType })
}

func keyTypeOf(algorithm string) (keyType string, isCertificate bool) {
	keyType, isCertificate = strings.CutSuffix(algorithm, "-cert-v01@openssh.com")
	if strings.HasPrefix(keyType, "rsa-sha2-") {
		keyType = ssh.KeyAlgoRSA
	}
	return keyType, isCertificate
}
