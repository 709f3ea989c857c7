package snapshot

import (
	"sort"
	"strings"
)

// members is a valid object after its opening brace. Its keys ascend, as a run writes them, so none is repeated.
// A member runs from one bound to the next, with the comma or the closing brace that follows it.
type members struct {
	text   string
	bounds []int32
}

var noMembers = members{bounds: []int32{0}}

func (m members) count() int { return len(m.bounds) - 1 }

func (m members) key(i int) string {
	key, _ := cutKey(m.text[m.bounds[i]:])
	return key
}

// field is Value.Field, by binary search.
func (m members) field(key string) Value {
	i, found := sort.Find(m.count(), func(i int) int { return strings.Compare(key, m.key(i)) })
	if !found {
		return Value{}
	}
	_, value := cutKey(m.text[m.bounds[i] : m.bounds[i+1]-1])
	return ParseValue(strings.TrimSpace(value))
}

// seek returns the first index from i on whose key is not below this one, and whether it is the same.
// Mostly that is i, which head shows: the text of a member with this key, up to its value.
func (m members) seek(i int, key, head string) (_ int, found bool) {
	if strings.HasPrefix(m.text[m.bounds[i]:], head) {
		return i, true
	}
	for ; i < m.count(); i++ {
		if order := strings.Compare(m.key(i), key); order >= 0 {
			return i, order == 0
		}
	}
	return i, false
}

// sameAs returns the ends of the members, from an index on, that text begins with.
func (m members) sameAs(i int, text string) []int32 {
	ends := m.bounds[i+1:]
	if len(ends) == 0 || !strings.HasPrefix(text, m.text[m.bounds[i]:ends[0]]) {
		return nil
	}
	same := m.bounds[i] + commonPrefix(text, m.text[m.bounds[i]:])
	for count, end := range ends {
		if end > same {
			return ends[:count]
		}
	}
	return ends
}

func commonPrefix(a, b string) int32 {
	size, most := 0, min(len(a), len(b))
	for size+128 <= most && a[size:size+128] == b[size:size+128] {
		size += 128
	}
	for size+8 <= most && a[size:size+8] == b[size:size+8] {
		size += 8
	}
	for size < most && a[size] == b[size] {
		size++
	}
	return int32(size)
}

// cutKey returns the key on the line that text begins with, or "", and what follows its colon.
func cutKey(text string) (key, rest string) {
	if !strings.HasPrefix(text, "\n") {
		return "", ""
	}
	text, isKey := strings.CutPrefix(text[skipIndent(text, 0):], `"`)
	if end := strings.IndexByte(text, '"'); isKey && end > 0 && strings.HasPrefix(text[end:], `": `) {
		return text[:end], text[end+len(`": `):]
	}
	return "", ""
}

func skipIndent(text string, at int) int {
	for at < len(text) && (text[at] == ' ' || text[at] == '\n') {
		at++
	}
	return at
}
