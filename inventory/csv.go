package inventory

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivet-fleet/rivet-fleet/inventory/source"
	"github.com/rivet-fleet/rivet-fleet/inventory/value"
)

// headerSearch is how many rows may come before the header.
const headerSearch = 20

// hostColumns are the headings of the column of names, the likeliest first.
func hostColumns() []string { return []string{"host", "hostname", "host_name", "name"} }

// otherHeadings tell the header of a lone column from its first host.
func otherHeadings() []string {
	return []string{"hosts", "hostnames", "names", "server", "servers", "machine", "machines", "node", "nodes", "fqdn", "address", "ip", "ip_address"}
}

// sheet reads the rows of a table that have text in them.
type sheet struct {
	*csv.Reader
	file string
}

func newSheet(file, text string, separator rune) sheet {
	s := sheet{csv.NewReader(strings.NewReader(text)), file}
	s.Comma, s.FieldsPerRecord, s.TrimLeadingSpace, s.ReuseRecord = separator, -1, separator != '\t', true
	return s
}

// next returns trimmed cells, without the empty ones at the end, or io.EOF.
func (s sheet) next() (cells []string, at Position, err error) {
	for len(cells) == 0 || strings.HasPrefix(cells[0], "#") && len(cells) == 1 {
		if cells, err = s.Read(); err != nil {
			if failure, ok := errors.AsType[*csv.ParseError](err); ok {
				err = Position{File: s.file, Line: failure.StartLine}.Errorf("%w", failure.Err).WithHint(`put the cell in quotes, and write each " in it twice`)
			}
			return nil, at, err
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
	}
	line, _ := s.FieldPos(0)
	return cells, Position{File: s.file, Line: line}, nil
}

// header is the row that names the columns.
type header struct {
	separator rune
	at        Position
	names     []string
	// host is the column of names, and named whether its heading says so.
	host  int
	named bool
}

func newHeader(cells []string, at Position, separator rune) header {
	h := header{separator: separator, at: at}
	for _, cell := range cells {
		h.names = append(h.names, strings.ToLower(strings.Join(strings.Fields(cell), "_")))
	}
	h.host = slices.IndexFunc(h.names, func(name string) bool { return name != "" })
	for _, name := range slices.Backward(hostColumns()) {
		if column := slices.Index(h.names, name); column >= 0 {
			h.host, h.named = column, true
		}
	}
	return h
}

func (h header) width() int { return len(h.names) - h.host }

// findHeader passes over titles: rows of one cell with spaces in it, and narrower rows above one that names the host column.
func findHeader(file, text string, separator rune) (found header) {
	rows := newSheet(file, text, separator)
	for range headerSearch {
		cells, at, err := rows.next()
		if err != nil {
			break
		}
		switch h := newHeader(cells, at, separator); {
		case h.named && len(h.names) > len(found.names):
			return h
		case found.names == nil && (h.width() > 1 || !isTitle(cells[h.host])):
			found = h
		}
	}
	return found
}

func isTitle(cell string) bool {
	return strings.ContainsFunc(cell, unicode.IsSpace) || strings.HasPrefix(cell, "sep=")
}

// readCSV reads a table of hosts as a spreadsheet saves it: with a header, and commas, semicolons or tabs.
func (b *builder) readCSV(file, text string) error {
	if err := value.CheckEntries(file, text); err != nil {
		return err
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if before, _, found := strings.Cut(text, string(utf8.RuneError)); found {
		return Position{File: file, Line: 1 + strings.Count(before, "\n")}.Errorf("this is not UTF-8 text").WithHint(`save the file as "CSV UTF-8"`)
	}
	var h header
	for _, separator := range ",;\t" {
		if other := findHeader(file, text, separator); h.names == nil || other.named && !h.named || other.named == h.named && len(other.names) > len(h.names) {
			h = other
		}
	}
	switch {
	case h.names == nil:
		return b.readINI(file, text) // No row can be a header, so this is empty, or hosts with NAME=VALUE after them.
	case !h.named && h.width() == 1 && !slices.Contains(otherHeadings(), h.names[h.host]):
		h.names[h.host], h.at.Line = "host", 0 // A list of hosts with no header.
	}
	if err := h.check(); err != nil {
		return err
	}
	for rows := newSheet(file, text, h.separator); ; {
		cells, at, err := rows.next()
		if err == nil && at.Line > h.at.Line {
			err = b.readRow(h, cells, &file, at.Line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return at.Wrap(err)
		}
	}
}

func (h header) check() error {
	if !h.named && strings.ContainsAny(h.names[h.host], "0123456789.") {
		return h.at.Errorf("the first row looks like a host, and must name the columns").WithHint("put a header above it, such as host,rack")
	}
	seen := map[string]bool{}
	for _, name := range h.names {
		if seen[name] {
			return h.at.Errorf("two columns are named %s", source.Excerpt(name))
		}
		seen[name] = name != ""
	}
	return nil
}

func (b *builder) readRow(h header, cells []string, file *string, line int) error {
	var name string
	var fields []value.Field
	for column, cell := range cells {
		switch {
		case cell == "":
		case column == h.host:
			name = cell
		case column >= len(h.names) || h.names[column] == "":
			return source.Errorf("column %d has a value and no heading", column+1).WithHint("name it in line %d", h.at.Line)
		case b.census == nil:
			fields = append(fields, value.Field{Name: h.names[column], Value: value.Text(cell).At(file, line)})
		}
	}
	if name == "" || strings.ContainsFunc(name, unicode.IsSpace) || strings.ContainsAny(name, ",;") || strings.EqualFold(name, h.names[h.host]) {
		return source.Errorf("the column %s must hold one host, and has %s", h.names[h.host], source.Excerpt(name)).
			WithHint("remove the rows that are not hosts")
	}
	return b.addHosts(mention{text: name, group: b.ungrouped, vars: b.newMap(fields), file: file, line: line})
}
