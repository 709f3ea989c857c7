package snapshot

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

var (
	errTooLarge    = errors.New("too large")
	errTooDeep     = fmt.Errorf("nests more than %d deep", facts.MaxDepth)
	errRepeatedKey = errors.New("has an object with a repeated key")
)

// omit says what an encoder leaves out.
type omit struct{ transient, volatile bool }

// encoder rewrites valid JSON in the form that snapshots have: indented, with sorted
// keys, and with every string and number spelled as it came.
type encoder struct {
	omit omit
	text []byte
	// keys leads to the value in hand.
	keys []string
	// open has the members of each object that is being written, the innermost last.
	open []member
	// thinned holds the paths of the maps that lost transient entries, and omitted those of the entries.
	thinned, omitted map[string]bool
}

func newEncoder(leaveOut omit, size int) *encoder {
	return &encoder{
		omit: leaveOut, text: make([]byte, 0, min(size, facts.MaxSnapshotBytes)),
		thinned: map[string]bool{}, omitted: map[string]bool{},
	}
}

// member is an entry of an object, or an element of a list with no key.
type member struct {
	key, quotedKey, value string
	node                  *facts.Node
}

// entry writes one member at a depth of indentation. It writes nothing, and
// reports false, when all that the member held was left out.
func (e *encoder) entry(m member, depth int, first bool) (bool, error) {
	start := len(e.text)
	if !first {
		e.text = append(e.text, ',')
	}
	e.newline(depth)
	if m.quotedKey != "" {
		e.text = append(append(e.text, m.quotedKey...), ": "...)
	}
	kept, err := e.value(m, depth)
	if !kept {
		e.text = e.text[:start]
	}
	return kept, err
}

func (e *encoder) value(m member, depth int) (kept bool, err error) {
	if len(e.text) > facts.MaxSnapshotBytes {
		return false, errTooLarge
	}
	opener := m.value[0]
	if opener != '{' && opener != '[' {
		e.text = append(e.text, m.value...)
		return true, nil
	}
	// One level more than a fact may have, for a group such as ansible_local that holds facts.
	if len(e.keys) > facts.MaxDepth {
		return false, errTooDeep
	}
	e.keys = append(e.keys, m.key)
	defer func() { e.keys = e.keys[:len(e.keys)-1] }()
	outer := len(e.open)
	defer func() { e.open = e.open[:outer] }()
	members, wasEmpty, err := e.members(m)
	if err != nil {
		return false, err
	}
	e.text = append(e.text, opener)
	for _, child := range members {
		wrote, err := e.entry(child, depth+1, !kept)
		if err != nil {
			return false, err
		}
		kept = kept || wrote
	}
	if kept {
		e.newline(depth)
	}
	e.text = append(e.text, m.value[len(m.value)-1])
	return kept || wasEmpty, nil
}

// members adds to e.open, and returns, what is to be written of an object or a list, in order.
func (e *encoder) members(parent member) (members []member, wasEmpty bool, err error) {
	// Each member takes a line of at least this many bytes.
	const shortestLine = 8
	isObject := parent.value[0] == '{'
	outer, wasEmpty := len(e.open), true
	// One closure serves all children: one for each would be most of what a snapshot allocates.
	var child member
	field := func(name string) string {
		if name == facts.WholeEntry {
			return gjson.Parse(child.value).Str
		}
		return gjson.Get(child.value, name).Str
	}
	gjson.Parse(parent.value).ForEach(func(key, value gjson.Result) bool {
		wasEmpty = false
		child = member{value: value.Raw}
		child.node = parent.node.ChildWith(key.Str, field)
		if isObject {
			child.key, child.quotedKey = key.Str, key.Raw
		}
		if !e.leavesOut(parent.node, child, field) {
			e.open = append(e.open, child)
			members = e.open[outer:]
		}
		return len(members)*shortestLine <= facts.MaxSnapshotBytes
	})
	if len(members)*shortestLine > facts.MaxSnapshotBytes {
		return nil, false, errTooLarge
	}
	if isObject {
		err = sortMembers(members)
	}
	return members, wasEmpty, err
}

func sortMembers(members []member) error {
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.key, b.key) })
	for i := 1; i < len(members); i++ {
		if members[i].key == members[i-1].key {
			return errRepeatedKey
		}
	}
	return nil
}

func (e *encoder) leavesOut(parent *facts.Node, m member, field func(string) string) bool {
	if e.omit.volatile && m.node.IsVolatile() {
		return true
	}
	if !e.omit.transient || !parent.Transient(m.key, field) {
		return false
	}
	path := facts.Path(e.keys...)
	e.thinned[path], e.omitted[facts.Join(path, m.key)] = true, true
	return true
}

func (e *encoder) newline(depth int) {
	e.text = append(e.text, '\n')
	for range depth {
		e.text = append(e.text, "  "...)
	}
}
