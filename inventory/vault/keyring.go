package vault

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/internal/once"
	"github.com/rivet-fleet/rivet-fleet/internal/secret"
	"github.com/rivet-fleet/rivet-fleet/inventory/source"
)

// Prompt is the Source of a password that is asked for.
const Prompt = "prompt"

// Identity is a password and the ID of the vaults that it is meant for.
type Identity struct {
	// ID may be empty.
	ID string
	// Source is a file that holds the password, a script that prints it, or Prompt.
	Source string
}

// ParseIdentity reads [ID@]SOURCE.
func ParseIdentity(text string) Identity {
	if id, from, ok := strings.Cut(text, "@"); ok {
		return Identity{id, from}
	}
	return Identity{Source: text}
}

// Keyring opens vaults. It is safe for concurrent use.
type Keyring struct {
	keys []key
	// opened has each vault's text: a group's secret is decrypted once, not once a host.
	opened once.Map[string, secret.Text]
}

type key struct {
	id       string
	password func() (secret.Text, error)
}

// NewKeyring returns a keyring that reads each password when it is first tried. ask is nil if nobody can be asked.
func NewKeyring(ctx context.Context, identities []Identity, ask func(question string) (string, error)) *Keyring {
	k := new(Keyring)
	for _, identity := range identities {
		k.keys = append(k.keys, key{identity.ID, sync.OnceValues(func() (secret.Text, error) {
			text, err := identity.read(ctx, ask)
			if text = strings.TrimSpace(text); err == nil && text == "" {
				err = source.Position{File: identity.Source}.Errorf("it is empty")
			}
			if err != nil {
				return secret.Text{}, source.Errorf("cannot read the vault password: %w", err).WithHint("%s", hint.Of(err))
			}
			return secret.New(text), nil
		})})
	}
	return k
}

func (i Identity) read(ctx context.Context, ask func(string) (string, error)) (string, error) {
	if i.Source == Prompt {
		if ask == nil {
			return "", source.Errorf("there is no terminal to ask at").WithHint(PasswordHint)
		}
		return ask("Vault password (" + cmp.Or(i.ID, "default") + "): ")
	}
	switch isProgram, err := source.IsProgram(i.Source); {
	case err != nil:
		return "", err
	case !isProgram:
		return source.ReadFile(i.Source)
	case i.ID != "" && strings.HasSuffix(strings.TrimSuffix(i.Source, filepath.Ext(i.Source)), "-client"):
		return source.Run(ctx, i.Source, "--vault-id", i.ID) // By its name, such a script keeps several passwords.
	default:
		return source.Run(ctx, i.Source)
	}
}

// Open returns the plain text of a vault.
func (k *Keyring) Open(text string) (secret.Text, error) {
	return k.opened.Get(text, func() (secret.Text, error) { return k.open(text) })
}

// open tries every password, as Ansible does, since an ID is only a hint. Those of the vault's own ID go first.
func (k *Keyring) open(text string) (secret.Text, error) {
	if len(k.keys) == 0 {
		return secret.Text{}, source.Errorf("%w", ErrNoPassword).WithHint(PasswordHint)
	}
	labelled := slices.DeleteFunc(slices.Clone(k.keys), func(k key) bool { return k.id != ID(text) })
	others := slices.DeleteFunc(slices.Clone(k.keys), func(k key) bool { return k.id == ID(text) })
	var unread error
	for _, key := range slices.Concat(labelled, others) {
		password, err := key.password()
		if err != nil {
			unread = cmp.Or(unread, err)
		} else if plain, err := decrypt(text, password); !errors.Is(err, ErrWrongPassword) {
			return secret.New(plain), err
		}
	}
	return secret.Text{}, cmp.Or[error](unread, source.Errorf("%w", ErrWrongPassword).WithHint("check the file given to --vault-password-file or --vault-id"))
}
