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

// cutKey returns the key on the line that text begins with, or "", and what follows its colon.
func cutKey(text string) (key, rest string) {
	text, isLine := strings.CutPrefix(text, "\n")
	text, isKey := strings.CutPrefix(strings.TrimLeft(text, " "), `"`)
	if end := strings.IndexByte(text, '"'); isLine && isKey && end > 0 && strings.HasPrefix(text[end:], `": `) {
		return text[:end], text[end+len(`": `):]
	}
	return "", ""
}
