// Package login proves who the user is: with keys from files and agents, certificates, passwords and answers to questions.
package login

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rivet-fleet/rivet-fleet/internal/once"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
)

// Keyring holds a run's credentials. It reads each file once and asks for each secret once.
// It is safe for concurrent use.
type Keyring struct {
	// lifetime bounds the work that hosts share.
	lifetime context.Context
	given    *keyFile

	files      once.Map[string, *keyFile]
	publics    once.Map[string, ssh.PublicKey]
	unlocked   once.Map[*keyFile, ssh.Signer]
	agents     once.Map[string, []ssh.PublicKey]
	agentTurns chan struct{}
	tickets    once.Map[struct{}, bool]

	prompt     func(question string) (string, error)
	promptTurn chan struct{}
	answers    once.Map[string, string]

	// worked maps a user to the key that last let them in.
	worked sync.Map
}

// keyFile is a private key, or as much of one as can be had without its passphrase.
type keyFile struct {
	name   string
	public ssh.PublicKey
	signer ssh.Signer
	// locked is the text of an encrypted key.
	locked []byte
	// foreign is set for a private key that only ssh can use.
	foreign bool
}

// New returns a keyring that lasts until ctx ends. privateKey and prompt may be nil.
func New(ctx context.Context, privateKey []byte, prompt func(question string) (string, error)) (*Keyring, error) {
	k := &Keyring{lifetime: ctx, prompt: prompt, promptTurn: make(chan struct{}, 1), agentTurns: make(chan struct{}, maxAgentCalls)}
	if len(privateKey) > 0 {
		var err error
		if k.given, err = parseKey("the given private key", privateKey); err != nil {
			return nil, fmt.Errorf("cannot use the given private key: %w", err)
		}
	}
	return k, nil
}

// Wait returns when shared work has stopped, once the keyring's context has ended.
func (k *Keyring) Wait() {
	k.agents.Wait()
	k.tickets.Wait()
}

// CheckFile says why a file that the user named is no use as an identity.
func (k *Keyring) CheckFile(path string) error {
	_, err := k.file(path)
	return err
}

func parseKey(name string, text []byte) (*keyFile, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, err
	}
	key := &keyFile{name: name}
	key.signer, err = ssh.ParsePrivateKey(text)
	if missing, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		key.locked, key.public = text, missing.PublicKey
		return key, nil
	}
	if err != nil {
		key.foreign = strings.Contains(string(text), "PRIVATE KEY-----")
		return key, err
	}
	key.public = key.signer.PublicKey()
	return key, nil
}

// file reads an IdentityFile. That may be a mere public key, which picks one of the agent's.
func (k *Keyring) file(path string) (*keyFile, error) {
	return k.files.Get(path, func() (*keyFile, error) {
		key := &keyFile{name: path}
		text, err := os.ReadFile(path)
		if err == nil {
			if key, err = parseKey(path, text); key == nil {
				return nil, err
			} else if err != nil {
				key.public, _, _, _, _ = ssh.ParseAuthorizedKey(text)
				err = fmt.Errorf("%s is not a private key", path)
			}
		}
		if key.public == nil {
			key.public = k.public(path + ".pub")
		}
		if key.public == nil && key.locked != nil {
			if certificate, ok := k.public(path + "-cert.pub").(*ssh.Certificate); ok {
				key.public = certificate.Key
			}
		}
		if key.public == nil && key.locked == nil && !key.foreign {
			return nil, err
		}
		return key, nil
	})
}

// public reads a public key or a certificate. It is nil where there is none.
func (k *Keyring) public(path string) ssh.PublicKey {
	key, _ := k.publics.Get(path, func() (ssh.PublicKey, error) {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		key, _, _, _, err := ssh.ParseAuthorizedKey(text)
		return key, err
	})
	return key
}

// errForeignKey says that a key turned out, once unlocked, to be of a kind that only ssh can use.
var errForeignKey = errors.New("unsupported kind of key")

// unlock returns a key's signer, asking for the passphrase if this is the first host to need it.
func (k *Keyring) unlock(ctx context.Context, key *keyFile) (ssh.Signer, error) {
	if key.signer != nil {
		return key.signer, nil
	}
	return k.unlocked.Await(ctx, key, func() (ssh.Signer, error) {
		passphrase, err := k.askOnce(k.lifetime, key.question())
		if err != nil {
			return nil, lockedKey(causeLocked, key, err)
		}
		signer, err := ssh.ParsePrivateKeyWithPassphrase(key.locked, []byte(passphrase))
		switch {
		case errors.Is(err, x509.IncorrectPasswordError) || passphrase == "":
			return nil, lockedKey("wrong passphrase", key, err)
		case err != nil:
			return nil, errForeignKey
		}
		return signer, nil
	})
}

// question is worded as by ssh, so that one answer serves both transports.
func (key *keyFile) question() string { return fmt.Sprintf(passphraseQuestion+" '%.100s': ", key.name) }

const causeLocked = "key needs a passphrase"

func lockedKey(cause string, key *keyFile, err error) *fault.Error {
	return &fault.Error{
		Stage: fault.Login, Cause: cause, Detail: key.name, Err: err,
		Hint: "add the key to ssh-agent with ssh-add, or run on a terminal and type its passphrase",
	}
}
