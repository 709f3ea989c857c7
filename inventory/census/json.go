package census

import (
	"strings"

	"github.com/goccy/go-json/jsontext"
)

// unsafeKey is that of the object in which ansible-inventory wraps some texts.
const unsafeKey = "__ansible_unsafe"

type jsonWalker struct {
	*jsontext.Decoder
	visit Visit
}

func jsonHosts(text string, top role, visit Visit) {
	jsonWalker{jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true)), visit}.walk(top)
}

// walk reads one value, and reports whether to go on.
func (w jsonWalker) walk(r role) bool {
	if r == other {
		return w.SkipValue() == nil
	}
	token, err := w.ReadToken()
	ok := err == nil
	switch token.Kind() {
	case '"':
		return r != hosts || w.visit(int(w.InputOffset()), token.String())
	case '[':
		for ok && w.PeekKind() != ']' {
			ok = w.walk(r.ofItems())
		}
	case '{':
		for ok && w.PeekKind() != '}' {
			ok = w.member(r)
		}
	default:
		return ok
	}
	_, err = w.ReadToken()
	return ok && err == nil
}

func (w jsonWalker) member(r role) bool {
	token, err := w.ReadToken()
	if err != nil {
		return false
	}
	key := token.String()
	if key == unsafeKey && r == hosts && w.PeekKind() == '"' {
		return w.walk(r)
	}
	return (r != hosts || w.visit(int(w.InputOffset()), key)) && w.walk(r.ofKey(key))
}
