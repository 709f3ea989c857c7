package export

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/snapshot"
)

// yamlHeader marks a file as one that a later export may replace.
const yamlHeader = "# Written by rivet-fleet export, which replaces this file."

func ourYAML(start string) bool { return strings.HasPrefix(start, yamlHeader) }

// longestKey is how long YAML lets a key be, unless a question mark introduces it.
const longestKey = 1000

// document is block YAML that every version reads alike. Each line starts with its break.
// The YAML library, which builds a node and an event for each value, makes an export take four times as long.
type document struct {
	text []byte
	// inert tags what Ansible could take for a template.
	inert bool
}

// line starts a line at this depth.
func (d *document) line(depth int) {
	d.text = append(d.text, '\n')
	for range depth {
		d.text = append(d.text, "  "...)
	}
}

func (d *document) write(text string) { d.text = append(d.text, text...) }

// key starts a line with a key and its colon.
func (d *document) key(depth int, name string) {
	d.line(depth)
	start := len(d.text)
	if isPlainKey(name) {
		d.write(name)
	} else {
		d.quoted(name)
	}
	if len(d.text)-start > longestKey {
		d.text = slices.Insert(d.text, start, '?', ' ')
		d.line(depth)
	}
	d.write(":")
}

// isPlainKey reports whether every version of YAML reads name as a string without quotes.
func isPlainKey(name string) bool {
	isLetter := func(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
	for i := range len(name) {
		if c := name[i]; !isLetter(c) && (c < '-' || c > '9') && c != '_' { // Between those are the dot, the slash and the digits.
			return false
		}
	}
	isKeyword := func(word string) bool { return len(word) == len(name) && strings.EqualFold(word, name) }
	return name != "" && isLetter(name[0]) && (len(name) > len("false") || !slices.ContainsFunc(keywords, isKeyword))
}

var keywords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

// quoted keeps YAML 1.1, which Ruby and Ansible read, from taking no, 6.10 or 12:30 for something else.
// Every escape that Go writes for valid UTF-8 means the same in YAML.
func (d *document) quoted(text string) {
	ordinary := true
	for i := 0; i < len(text) && ordinary; i++ {
		c := text[i]
		ordinary = '$' <= c && c <= 'z' && c != '\\' || c == ' ' || c == '~'
	}
	if ordinary {
		d.text = append(append(append(d.text, '"'), text...), '"')
		return
	}
	// A first line of #jinja2: lets a template choose other delimiters than braces.
	if d.inert && (strings.ContainsAny(text, "{}") || strings.Contains(text, "#jinja2")) {
		d.write("!unsafe ")
	}
	d.text = strconv.AppendQuote(d.text, strings.ToValidUTF8(text, "\uFFFD"))
}

// scalar follows a key or a dash. It keeps the type of a JSON scalar, and the digits of a number.
// Anything else becomes its JSON text.
func (d *document) scalar(value snapshot.Value) {
	d.write(" ")
	if value.IsString() || value.IsContainer() {
		d.quoted(value.Text())
		return
	}
	text := value.Raw
	// YAML 1.1 reads 1e5 as a string; it wants 1.0e+5.
	if at := strings.IndexAny(text, "eE"); value.IsNumber() && at >= 0 {
		mantissa, exponent := text[:at], text[at+1:]
		if !strings.Contains(mantissa, ".") {
			mantissa += ".0"
		}
		if !strings.ContainsAny(exponent, "+-") {
			exponent = "+" + exponent
		}
		text = mantissa + "e" + exponent
	}
	d.write(text)
}

// tree follows a key or a dash at this depth. It opens at most so many levels of the value.
func (d *document) tree(depth int, value snapshot.Value, levels int) {
	switch {
	case !value.IsContainer() || levels < 0:
		d.scalar(value)
	case value.IsEmpty():
		d.write(" " + value.Compact())
	default:
		list := value.IsArray()
		for step, child := range value.Entries() {
			if list {
				d.line(depth + 1)
				d.write("-")
			} else {
				d.key(depth+1, step.Key)
			}
			d.tree(depth+1, child, levels-1)
		}
	}
}

// endMapping makes an empty mapping, and not null, of one without entries.
func (d *document) endMapping(entries int) {
	if entries == 0 {
		d.write(" {}")
	}
}
