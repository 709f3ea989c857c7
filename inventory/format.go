package inventory

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/inventory/value"
)

// input is the text of a file, a script's --list, or hosts with commas between them.
type input struct {
	file, text string
	format     format
}

type format int

const (
	iniFormat format = iota
	// yamlFormat includes JSON.
	yamlFormat
	csvFormat
	listFormat
	scriptFormat
)

func formatOf(file, text string) format {
	switch {
	case extension(file) == ".csv" || extension(file) == ".tsv":
		return csvFormat
	case isYAML(file, text):
		return yamlFormat
	default:
		return iniFormat
	}
}

// read takes any input but a script's, which may lead to more calls of it.
func (b *builder) read(in input) error {
	switch in.format {
	case iniFormat:
		return b.readINI(in.file, in.text)
	case csvFormat:
		return b.readCSV(in.file, in.text)
	case listFormat:
		return b.readList(in.file, in.text)
	default:
		document, err := value.Parse(in.file, in.text)
		if err != nil {
			return err
		}
		return (&treeReader{builder: b, file: new(in.file)}).read(document)
	}
}

// yamlExtensions are in the order that Ansible tries them.
func yamlExtensions() []string { return []string{".yml", ".yaml", ".json"} }

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// significantLines yields each line that is not blank or a comment, trimmed, with its number.
func significantLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for number, rest := 1, text; rest != ""; number++ {
			end := strings.IndexAny(rest, "\r\n")
			if end < 0 {
				end = len(rest)
			}
			line := strings.TrimSpace(rest[:end])
			rest = strings.TrimPrefix(strings.TrimPrefix(rest[end:], "\r"), "\n")
			if line != "" && line[0] != '#' && line[0] != ';' && !yield(number, line) {
				return
			}
		}
	}
}

// isYAML tells YAML and JSON from INI. Ansible tries one parser after another; choosing
// first means that an error is reported in the terms of the format that was meant.
func isYAML(path, text string) bool {
	named := slices.Contains(yamlExtensions(), extension(path))
	for _, line := range significantLines(text) {
		if name, _, ok := sectionHeader(line); ok {
			return name[0] == '"' || named && strings.Contains(name, ",")
		}
		if looksLikeYAML(line) || named && line[0] == '[' {
			return true
		}
		if !named {
			break
		}
	}
	return false
}

func looksLikeYAML(line string) bool {
	if line == "[" || line == "[]" || slices.ContainsFunc([]string{"---", "%YAML", "- ", "{", `["`, `[{`},
		func(start string) bool { return strings.HasPrefix(line, start) }) {
		return true
	}
	key, _, found := strings.Cut(strings.ReplaceAll(line, "\t", " ")+" ", ": ")
	return found && !strings.ContainsAny(key, "=#") && !strings.HasSuffix(key, ":")
}
