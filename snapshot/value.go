package snapshot

import (
	"cmp"
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/rivet-fleet/rivet-fleet/internal/jsonout"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// Value is a JSON value as a snapshot spells it, so numbers keep their digits: read Raw, not Num.
// The zero Value is no value at all. A Value keeps its whole snapshot in memory until it is cloned.
type Value struct{ gjson.Result }

// ParseValue returns the Value of valid JSON.
func ParseValue(valid string) Value { return Value{gjson.Parse(valid)} }

// StringValue returns the Value of a string.
func StringValue(text string) Value { return ParseValue(string(jsonout.AppendString(nil, text))) }

// Clone returns an equal value that shares no memory with the snapshot.
func (v Value) Clone() Value { return ParseValue(strings.Clone(v.Compact())) }

// IsContainer reports whether v is an object or a list.
func (v Value) IsContainer() bool { return v.Type == gjson.JSON }

// IsEmpty reports whether v is an object or a list with nothing in it.
func (v Value) IsEmpty() bool {
	return v.IsContainer() && len(strings.TrimSpace(v.Raw[1:])) == 1
}

// IsString reports whether v is a JSON string.
func (v Value) IsString() bool { return v.Type == gjson.String }

// IsNumber reports whether v is a JSON number.
func (v Value) IsNumber() bool { return v.Type == gjson.Number }

// Compact returns v as JSON on one line, and "" for no value.
func (v Value) Compact() string {
	if v.IsContainer() {
		return gjson.Get(v.Raw, "@ugly").Raw
	}
	return v.Raw
}

// Text returns the content of a string, and any other value as compact JSON.
func (v Value) Text() string {
	if v.IsString() {
		return v.Str
	}
	return v.Compact()
}

// Display is Text for people. A string keeps its quotes if it would not be seen whole, or could pass for a remark such as (absent).
func (v Value) Display() string {
	if v.IsString() && (v.Str == "" || v.Str[0] == '(' || strings.TrimSpace(v.Str) != v.Str) {
		return v.Raw
	}
	return v.Text()
}

// String is Text.
func (v Value) String() string { return v.Text() }

// MarshalJSON writes null for no value.
func (v Value) MarshalJSON() ([]byte, error) { return []byte(cmp.Or(v.Raw, "null")), nil }

// IsZero lets omitzero tell no value from null.
func (v Value) IsZero() bool { return !v.Exists() }

// Entries yields the entries of an object or the elements of a list, in the file's order.
func (v Value) Entries() iter.Seq2[factpath.Step, Value] {
	return func(yield func(factpath.Step, Value) bool) { v.each(yield) }
}

func (v Value) each(yield func(factpath.Step, Value) bool) {
	if !v.IsContainer() {
		return
	}
	list := v.IsArray()
	v.ForEach(func(key, value gjson.Result) bool {
		if list {
			return yield(factpath.Element(int(key.Num)), Value{value})
		}
		return yield(factpath.Step{Key: key.Str}, Value{value})
	})
}

// Keys yields the keys of an object, as strings.
func (v Value) Keys() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.IsObject() {
			v.ForEach(func(key, _ gjson.Result) bool { return yield(Value{key}) })
		}
	}
}

// Field returns the entry with this literal key or index, or no value.
func (v Value) Field(key string) Value {
	if v.IsObject() && key != "" {
		return Value{v.Get(gjson.Escape(key))}
	}
	for step, value := range v.Entries() {
		if step.Key == key {
			return value
		}
	}
	return Value{}
}

// field returns the text under a key that is a plain word.
func (v Value) field(key string) string {
	if key == facts.WholeEntry {
		return v.Text()
	}
	return Value{v.Get(key)}.Text()
}
