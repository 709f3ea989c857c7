package census

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/rivet-fleet/rivet-fleet/inventory/value"
)

// The YAML library cannot stream, and takes seconds over a million hosts. So the text is cut by its indentation
// into entries, such as a host with its variables, and the library reads one entry of each shape: a shape is
// an entry with its words numbered. An entry that the library cannot read by itself ends the census.

const (
	// maxEntryBytes bounds the memory that the library takes for one entry, and keptBytes that of the shapes which are remembered.
	maxEntryBytes = 2 << 20
	keptBytes     = 256 << 10
	// maxShapes bounds the time, for a text in which no two entries are alike.
	maxShapes = 20_000
)

// A word has none of YAML's punctuation. An alias and a merge key pass for words, since their anchor is in another entry.
var startsWord, continuesWord = func() (starts, continues [256]bool) {
	for c := range 256 {
		starts[c] = c > ' ' && !strings.ContainsRune("-:,[]{}#&!|>'\"`@%", rune(c))
		continues[c] = starts[c] || strings.ContainsRune("-@%", rune(c))
	}
	return starts, continues
}()

// numbered reads a shape, whose scalars are null only where nothing is written.
var numbered = value.Dialect{MaxDepth: value.MaxDepth, Scalar: func(node *yaml.Node) (value.Value, error) {
	if node.Value == "" && node.Style == 0 {
		return value.Value{}, nil
	}
	return value.Text(node.Value), nil
}}

type yamlWalker struct {
	text  string
	visit Visit

	shapes                 map[string]value.Value
	shapeBytes, shapesRead int
	// These are of the entry in hand. Its shape has a 0 for each word.
	offset int
	shape  []byte
	words  []string
}

func yamlHosts(text string, top role, visit Visit) {
	w := &yamlWalker{text: text, visit: visit, shapes: map[string]value.Value{}}
	w.block(w.lineFrom(0), -1, top)
}

// line is one that is neither blank nor a comment. Past the last, depth is -1.
type line struct{ start, end, depth int }

func (w *yamlWalker) lineFrom(start int) line {
	for text := range strings.Lines(w.text[start:]) {
		content := strings.TrimLeft(text, " ")
		if trimmed := strings.TrimSpace(content); trimmed != "" && trimmed[0] != '#' && text[0] != '%' {
			depth := 2 * (len(text) - len(content))
			// The items of a list, and a closing bracket, belong to a key that is indented as far.
			if trimmed == "-" || strings.HasPrefix(trimmed, "- ") {
				depth++
			} else if trimmed[0] == ']' || trimmed[0] == '}' {
				depth += 2
			}
			return line{start, start + len(text), depth}
		}
		start += len(text)
	}
	return line{start, start, -1}
}

// block walks the entries from first on that are deeper than outer. It returns the line after them, and whether to go on.
func (w *yamlWalker) block(first line, outer int, r role) (_ line, ok bool) {
	for ok = true; ok && first.depth > outer; {
		next := w.lineFrom(first.end)
		if next.depth > first.depth && r != hosts {
			// Groups are too unlike to be read whole.
			if head := w.read(first.start, first.end).Fields(); len(head) == 1 && head[0].Value.Kind() == value.Null {
				if inner := r.ofKey(w.spell(head[0].Name)); inner != other {
					first, ok = w.block(next, first.depth, inner)
					continue
				}
			}
		}
		for next.depth > first.depth {
			next = w.lineFrom(next.end)
		}
		if !strings.HasPrefix(w.text[first.start:], "---") {
			entry := w.read(first.start, next.start)
			ok = (entry.Kind() == value.Map || entry.Kind() == value.List) && w.walk(entry, r)
		}
		first = next
	}
	return first, ok
}

// read returns what the library makes of an entry's shape, or null.
func (w *yamlWalker) read(start, end int) value.Value {
	if end-start > maxEntryBytes {
		return value.Value{}
	}
	w.offset = start
	w.split(w.text[start:end])
	entry, known := w.shapes[string(w.shape)]
	if !known && w.shapesRead < maxShapes {
		var text []byte
		for i, between := range strings.Split(string(w.shape), "0") {
			if i > 0 {
				text = strconv.AppendInt(text, int64(i), 10)
			}
			text = append(text, between...)
		}
		document, _ := numbered.Parse("", string(text)) // The full reading reports it.
		entry, w.shapesRead = document.Root, w.shapesRead+1
		if w.shapeBytes += len(text); w.shapeBytes > keptBytes {
			clear(w.shapes)
			w.shapeBytes = 0
		}
		w.shapes[string(w.shape)] = entry
	}
	return entry
}

func (w *yamlWalker) split(entry string) {
	shape, words := w.shape[:0], w.words[:0]
	for at := 0; at < len(entry); {
		start := at
		if at++; !startsWord[entry[start]] {
			shape = append(shape, entry[start])
			continue
		}
		for at < len(entry) && continuesWord[entry[at]] {
			at++
		}
		word := entry[start:at]
		shape, words = append(shape, '0'), append(words, word)
		// A backslash may keep the quote after it from ending a text.
		if at < len(entry) && entry[at] == '"' && (len(word)-len(strings.TrimRight(word, `\`)))%2 == 1 {
			shape = append(shape, '\\')
		}
	}
	w.shape, w.words = shape, words
}

// spell puts the words back in a scalar. It returns "" for what may be an alias, an escape or a complex key.
func (w *yamlWalker) spell(scalar string) (text string) {
	for scalar != "" {
		rest := strings.TrimLeft(scalar, "0123456789")
		if n, err := strconv.Atoi(scalar[:len(scalar)-len(rest)]); err == nil && n <= len(w.words) {
			text, scalar = text+w.words[n-1], rest
		} else {
			text, scalar = text+scalar[:1], scalar[1:]
		}
	}
	if strings.ContainsAny(text, `*\? `) {
		return ""
	}
	return text
}

// walk reports whether to go on.
func (w *yamlWalker) walk(v value.Value, r role) bool {
	if r == other {
		return true
	}
	for _, item := range v.Items() {
		if !w.walk(item, r.ofItems()) {
			return false
		}
	}
	for _, field := range v.Fields() {
		key := w.spell(field.Name)
		if r == hosts && !w.visit(w.offset, key) || !w.walk(field.Value, r.ofKey(key)) {
			return false
		}
	}
	return r != hosts || v.Kind() != value.String || w.visit(w.offset, w.spell(v.Literal()))
}
