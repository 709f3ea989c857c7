package inventory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/internal/secret"
	"github.com/rivet-fleet/rivet-fleet/inventory/value"
)

// settings reads the variables that steer rivet-fleet, and keeps the first error. Of the names
// that each method takes, the last that the host has wins, at whatever level it is set.
type settings struct {
	host *Host
	err  error
	// secrets has the secret words of the values that were handed out.
	secrets secret.Words
}

func (s *settings) fail(err error) { s.err = cmp.Or(s.err, err) }

// resolve returns null for a variable that is not set, or that fails.
func (s *settings) resolve(name string) value.Value {
	v, found := s.host.written(name)
	if !found {
		return v
	}
	v, err := s.host.resolve(name, v)
	s.fail(err)
	return v
}

// reveal notes the secret words of a value that is handed out.
func (s *settings) reveal(v value.Value) value.Value {
	if v.IsSecret() {
		s.secrets = s.secrets.With(v.Secret(), v.Literal())
	}
	return v.Reveal()
}

// scalar returns null for what is not set.
func (s *settings) scalar(names ...string) (string, value.Value) {
	for _, name := range slices.Backward(names) {
		switch v := s.resolve(name); {
		case v.Kind() == value.List || v.Kind() == value.Map:
			s.fail(v.Position().Errorf("%s is %s, and must be a single value", name, v.Kind()))
		case v.Kind() != value.Null:
			return name, s.reveal(v)
		}
	}
	return "", value.Value{}
}

func (s *settings) text(names ...string) string {
	_, v := s.scalar(names...)
	return v.Literal()
}

// password leaves no words in s.secrets: masking them in a message would tell what they are.
func (s *settings) password(names ...string) secret.Text {
	own := &settings{host: s.host}
	defer func() { s.fail(own.err) }()
	return secret.New(own.text(names...))
}

// names reads a list, or one text with commas between its items, as a flag takes them.
func (s *settings) names(name string) (names []string) {
	v := s.reveal(s.resolve(name))
	items := []value.Value{v}
	if v.Kind() == value.List {
		items = v.Items()
	}
	for _, item := range items {
		if item.Kind() == value.List || item.Kind() == value.Map {
			s.fail(v.Position().Errorf("%s must be a list of names", name))
		} else if item.Kind() != value.Null {
			names = append(names, strings.Fields(strings.ReplaceAll(item.Literal(), ",", " "))...)
		}
	}
	return names
}

func (s *settings) number(highest int, names ...string) int {
	name, v := s.scalar(names...)
	n, ok := v.Int()
	if v.Literal() != "" && (!ok || n < 1 || n > highest) {
		s.fail(v.Position().Errorf("%s must be a whole number from 1 to %d", name, highest))
	}
	return n
}

func (s *settings) truth(otherwise bool, names ...string) bool {
	name, v := s.scalar(names...)
	if v.Literal() == "" {
		return otherwise
	}
	truth, ok := v.Truth()
	if !ok {
		s.fail(v.Position().Errorf("%s must be true or false", name))
	}
	return truth
}

func (s *settings) words(otherwise []string, name string) []string {
	found, v := s.scalar(name)
	if found == "" {
		return otherwise
	}
	words, err := value.Words(v.Literal(), false)
	if err != nil {
		s.fail(v.Position().Errorf("%s: %w", name, err))
	}
	return words
}
