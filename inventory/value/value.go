// Package value holds an inventory's variables: JSON-shaped values, typed as
// Ansible types them, that remember how and where they were written.
package value

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/internal/secret"
	"github.com/rivet-fleet/rivet-fleet/inventory/source"
)

// MaxDepth is how deeply lists and maps may nest.
const MaxDepth = 256

// Kind is the type of a Value.
type Kind uint8

// The kinds. Vault is text that is still encrypted, and Sealed a file of variables that cannot be decrypted.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
	Vault
	Sealed
)

func (k Kind) String() string {
	return [...]string{"empty", "a boolean", "a number", "text", "a list", "a map", "a vault value", "encrypted"}[k]
}

// Value is immutable, and cheap to copy and to share. The zero Value is null.
type Value struct {
	kind    Kind
	unsafe  bool
	line    int32
	file    *string
	literal string
	members *members
}

type members struct {
	items  []Value
	fields []Field
	// index is nil for a map that is quicker to search.
	index map[string]int
	// hidden is the text of a secret scalar, whose literal is fit to print.
	hidden secret.Text
}

const longestUnindexed = 12

// Field is one entry of a map. Its value has the line of its name.
type Field struct {
	Name  string
	Value Value
}

// Text returns a string.
func Text(text string) Value { return Value{kind: String, literal: text} }

// Verbatim returns a string that is never read as a template.
func Verbatim(text string) Value { return Value{kind: String, literal: text, unsafe: true} }

// SealedFile stands for the variables of a vault file that stays shut.
func SealedFile(path string) Value { return Value{kind: Sealed, file: &path} }

// Int returns a number.
func Int(n int) Value { return Numeral(strconv.Itoa(n)) }

// Numeral returns a number as it was written.
func Numeral(digits string) Value { return Value{kind: Number, literal: digits} }

// Boolean returns true or false.
func Boolean(b bool) Value { return Value{kind: Bool, literal: strconv.FormatBool(b)} }

// NewList returns a list that owns items.
func NewList(items []Value) Value { return Value{kind: List, members: &members{items: items}} }

// NewMap returns a map that owns fields. Of fields with one name the last
// wins, and stands in the place of the first.
func NewMap(fields []Field) Value {
	made, _ := NewCheckedMap(fields)
	return made
}

// Duplicate is a key that one map has twice. The later value is kept.
type Duplicate struct {
	Name       string
	Lost, Kept Value
}

// NewCheckedMap is NewMap that also tells which keys were given twice.
func NewCheckedMap(fields []Field) (_ Value, duplicates []Duplicate) {
	m := &members{fields: fields[:0]}
	if len(fields) > longestUnindexed {
		m.index = make(map[string]int, len(fields))
	}
	for _, field := range fields {
		if at := m.find(field.Name); at >= 0 {
			duplicates = append(duplicates, Duplicate{field.Name, m.fields[at].Value, field.Value})
			m.fields[at] = field
			continue
		}
		if m.index != nil {
			m.index[field.Name] = len(m.fields)
		}
		m.fields = append(m.fields, field)
	}
	return Value{kind: Map, members: m}, duplicates
}

func (m *members) find(name string) int {
	if m.index == nil {
		return slices.IndexFunc(m.fields, func(field Field) bool { return field.Name == name })
	}
	if at, ok := m.index[name]; ok {
		return at
	}
	return -1
}

// Kind returns the type of v.
func (v Value) Kind() Kind { return v.kind }

// Literal returns a scalar as it was written, without quotes: the number 6.10 gives "6.10".
// Secrets are masked in it.
func (v Value) Literal() string { return v.literal }

// IsTemplate reports whether v is a string with Jinja in it.
func (v Value) IsTemplate() bool {
	return v.kind == String && !v.unsafe &&
		(strings.Contains(v.literal, "{{") || strings.Contains(v.literal, "{%") || strings.Contains(v.literal, "{#"))
}

// Truth reads a scalar as Ansible reads a switch: yes, on, true, y, t and 1, or their opposites.
func (v Value) Truth() (truth, ok bool) {
	switch strings.ToLower(strings.TrimSpace(v.literal)) {
	case "yes", "on", "true", "y", "t", "1", "1.0":
		return true, true
	case "no", "off", "false", "n", "f", "0", "0.0":
		return false, true
	default:
		return false, false
	}
}

// Items returns the elements of a list, and nil for any other kind.
func (v Value) Items() []Value {
	if v.kind != List {
		return nil
	}
	return v.members.items
}

// Fields returns the entries of a map in their written order, and nil for any other kind.
func (v Value) Fields() []Field {
	if v.kind != Map {
		return nil
	}
	return v.members.fields
}

// Get returns one entry of a map.
func (v Value) Get(name string) (Value, bool) {
	if v.kind == Map {
		if at := v.members.find(name); at >= 0 {
			return v.members.fields[at].Value, true
		}
	}
	return Value{}, false
}

// Merge returns v over lower: two maps key by key at any depth, and otherwise v.
func (v Value) Merge(lower Value) Value {
	if v.kind != Map || lower.kind != Map {
		return v
	}
	fields := slices.Clone(lower.Fields())
	for _, field := range v.Fields() {
		below, _ := lower.Get(field.Name)
		fields = append(fields, Field{field.Name, field.Value.Merge(below)})
	}
	return NewMap(fields).InPlaceOf(v)
}

// Position returns where v was written.
func (v Value) Position() source.Position {
	if v.file == nil {
		return source.Position{}
	}
	return source.Position{File: *v.file, Line: int(v.line)}
}

// At returns v placed in a file, whose name all its values share.
func (v Value) At(file *string, line int) Value {
	v.file, v.line = file, int32(line)
	return v
}

// InPlaceOf returns v with the position of other.
func (v Value) InPlaceOf(other Value) Value { return v.At(other.file, int(other.line)) }

// Transform returns a list or map with change applied to each member, and any other kind as it is.
// The items of a list have no name. If nothing changes, nothing is copied.
func (v Value) Transform(change func(name string, member Value) (Value, error)) (Value, error) {
	changed := v
	own := func() *members {
		if changed.members == v.members {
			changed.members = &members{items: slices.Clone(v.members.items), fields: slices.Clone(v.members.fields), index: v.members.index}
		}
		return changed.members
	}
	for i, item := range v.Items() {
		if next, err := change("", item); err != nil {
			return Value{}, err
		} else if next != item {
			own().items[i] = next
		}
	}
	for i, field := range v.Fields() {
		if next, err := change(field.Name, field.Value); err != nil {
			return Value{}, err
		} else if next != field.Value {
			own().fields[i].Value = next
		}
	}
	return changed, nil
}
