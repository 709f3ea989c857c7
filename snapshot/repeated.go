package snapshot

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

// recentGroups holds the last valid text of each built-in group. Hosts share most of their packages,
// sysctl and so on to the byte, and comparing text is far quicker than validating it.
type recentGroups struct {
	bySystem map[groupOfSystem]*recentGroup
	rest     []byte
	value    bytes.Buffer
	decoder  jsontext.Decoder
}

// recentGroup has its own copy of the text, since that of a snapshot may be borrowed.
type recentGroup struct {
	members
	buffer []byte
}

func (g *recentGroup) set(valid members) {
	g.buffer = append(g.buffer[:0], valid.text...)
	g.members = members{viewOf(g.buffer), valid.bounds}
}

// groupOfSystem keeps hosts of different distributions and architectures apart, since they have little in common.
type groupOfSystem struct {
	declared *facts.Node
	// system is the start of the target, up to the machine id.
	system string
}

// mostRecentGroups is room for about twenty systems.
const mostRecentGroups = 512

// cut is a group that was found valid, and is left out of what the library validates.
type cut struct {
	members
	// at is where emptied stands in its place.
	at int
}

// emptied keeps the line end after the brace. That cannot be part of a string,
// so one valid object takes the place of another, and the text stays as valid or invalid as it was.
const emptied = "\n}"

// shorten returns what is still to be validated of data, which text spells too.
func (r *recentGroups) shorten(data []byte, text string) ([]byte, []cut) {
	r.rest = r.rest[:0]
	cuts, copied := make([]cut, 0, usualGroups), 0
	system, _, _ := strings.Cut(text[:min(len(text), 256)], `"machine_id"`)
	var group *facts.Node
	for at := 0; ; {
		brace := strings.IndexByte(text[at:], '{')
		if brace < 0 {
			r.rest = append(r.rest, text[copied:]...)
			return r.rest, cuts
		}
		line := text[at+max(0, strings.LastIndexByte(text[at:at+brace], '\n')) : at+brace]
		at += brace + 1
		var declared *facts.Node
		if name, _ := cutKey(line); strings.HasPrefix(line, groupLine) {
			group = facts.Describe().Child(name)
			declared = group
		} else if holdsMaps(group) {
			declared = group.Entry
		}
		if declared == nil || holdsMaps(declared) {
			continue
		}
		known := r.of(groupOfSystem{declared, system})
		size, valid := r.validate(known, data[at:], text[at:])
		if valid {
			r.rest = append(r.rest, text[copied:at]...)
			cuts = append(cuts, cut{members{text[at : at+size], known.bounds}, len(r.rest)})
			r.rest, copied = append(r.rest, emptied...), at+size
		} else {
			known.set(noMembers) // Or a file could have a large group searched again and again.
		}
		at += size
	}
}

// groupLine is how the line of a group begins in a snapshot that a run wrote.
const groupLine = "\n    \""

// holdsMaps reports whether the many members of a group lie one level down, as those of package_details do.
func holdsMaps(group *facts.Node) bool {
	return group != nil && group.Entry != nil && group.Entry.Kind == facts.Map
}

func (r *recentGroups) of(key groupOfSystem) *recentGroup {
	known := r.bySystem[key]
	if known == nil {
		if len(r.bySystem)%mostRecentGroups == 0 {
			r.bySystem = map[groupOfSystem]*recentGroup{}
		}
		known, key.system = &recentGroup{members: noMembers}, strings.Clone(key.system)
		r.bySystem[key] = known
	}
	return known
}

// validate goes through a group to its end, and has the library check the members that known lacks.
// It returns how far it came. A valid group takes the place of known.
func (r *recentGroups) validate(known *recentGroup, data []byte, text string) (size int, valid bool) {
	if known.text != "" && strings.HasPrefix(text, known.text) {
		return len(known.text), true
	}
	bounds := make([]int32, 1, len(known.bounds)+8)
	next, previous := 0, ""
	for ; size == 0 || text[size-1] == ','; size = int(bounds[len(bounds)-1]) {
		key, value := cutKey(text[size:])
		if key <= previous {
			return size, false
		}
		start := len(text) - len(value)
		var isKnown bool
		next, isKnown = known.seek(next, key, text[size:start])
		if same := known.sameAs(next, text[size:]); len(same) > 0 {
			shift := int32(size) - known.bounds[next]
			bounds = append(bounds, same...)
			for i := len(bounds) - len(same); i < len(bounds); i++ {
				bounds[i] += shift
			}
			next += len(same)
			previous = known.key(next - 1)
			continue
		}
		length, valid := r.checkValue(data[start:], value)
		if !valid || !isKnown && strings.ContainsFunc(key, hasOtherSpellings) {
			return start + length, false
		} else if isKnown {
			next++
		}
		bounds, previous = append(bounds, int32(start+length)), key
	}
	known.set(members{text[:size], bounds})
	return size, true
}

// checkValue checks the value that text begins with, and the comma or brace after it. It returns how far it came.
func (r *recentGroups) checkValue(data []byte, text string) (size int, valid bool) {
	if size = plainValue(text); size == 0 {
		r.value = *bytes.NewBuffer(data)
		r.decoder.Reset(&r.value, jsontext.AllowInvalidUTF8(true))
		if _, err := r.decoder.ReadValue(); err != nil {
			return len(text), false
		}
		size = int(r.decoder.InputOffset())
	}
	size = skipIndent(text, size)
	if size == len(text) || text[size] != ',' && text[size] != '}' {
		return len(text), false
	}
	return size + 1, true
}

// plainValue returns the size of the string or the flat list that text begins with, or 0.
// These have no keys that could be repeated, and resetting a decoder would take longer than checking them.
func plainValue(text string) (size int) {
	if strings.HasPrefix(text, `"`) {
		size = strings.IndexByte(text[1:], '"') + len(`""`)
	} else if strings.HasPrefix(text, "[") {
		size = strings.IndexByte(text, ']') + len("]")
	}
	if strings.IndexByte(text[:size], '{') >= 0 || !gjson.Valid(text[:size]) {
		return 0
	}
	return size
}

// hasOtherSpellings reports whether keys with this character may be equal though their bytes differ, or be invalid.
func hasOtherSpellings(r rune) bool { return r < ' ' || r == '\\' || r == utf8.RuneError }
