package login

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/rivet-fleet/rivet-fleet/internal/await"
)

const passphraseQuestion = "Enter passphrase for key"

var errNoTerminal = errors.New("no terminal to ask on")

// ask puts a question to the user, when no other is waiting for an answer.
func (k *Keyring) ask(ctx context.Context, question string) (string, error) {
	if k.prompt == nil {
		return "", errNoTerminal
	}
	select {
	case k.promptTurn <- struct{}{}:
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	return await.Call(ctx, func() (string, error) {
		defer func() { <-k.promptTurn }()
		return k.prompt(printable(question))
	})
}

// askOnce is ask for an answer that holds for the whole run.
func (k *Keyring) askOnce(ctx context.Context, question string) (string, error) {
	return k.answers.Await(ctx, question, func() (string, error) { return k.ask(k.lifetime, question) })
}

// printable keeps a server's question from driving the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text[:min(len(text), 1000)])
}

// asksForCode tells a second factor from a password, for which servers ask in any language.
func asksForCode(question string) bool {
	words := strings.FieldsFunc(strings.ToLower(question), func(r rune) bool { return !unicode.IsLetter(r) && r != '-' && r != '@' && r != '.' })
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"code", "passcode", "token", "otp", "totp", "one-time", "yubikey", "pin", "factor"}, word)
	})
}
