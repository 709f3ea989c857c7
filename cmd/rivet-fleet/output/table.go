// Package output writes rows as text, JSON, CSV or Markdown, and keeps text
// from a host or a user inert in each.
package output

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/rivet-fleet/rivet-fleet/internal/inert"
)

// Format is a way to write rows.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	CSV      Format = "csv"
	Markdown Format = "markdown"
)

// Formats lists what Table can write.
var Formats = []Format{Text, JSON, CSV, Markdown}

// Column is one column of the formats that are tables.
type Column[Row any] struct {
	Title string
	// Cell returns raw text; Table escapes it.
	Cell func(Row) string
}

const (
	// widestPadding keeps one long cell from pushing every row off the screen.
	widestPadding = 60
	// blockBytes is how much text is held to measure its columns. They can widen after a block, and never narrow.
	blockBytes = 8 << 20
	// writeBytes is how much is gathered for one write.
	writeBytes = 64 << 10
)

// Table writes rows. JSON is the array of the rows themselves; the other formats use columns.
// Text and Markdown write nothing when there are no rows.
func Table[Row any](w io.Writer, format Format, columns []Column[Row], rows []Row) error {
	return Stream(w, format, columns, func(yield func(Row, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	})
}

// Stream is Table for rows that need not fit in memory. An error among them leaves the output unfinished.
func Stream[Row any](w io.Writer, format Format, columns []Column[Row], rows iter.Seq2[Row, error]) error {
	out := bufio.NewWriterSize(w, writeBytes)
	var err error
	switch format {
	case JSON:
		err = writeArray(out, rows)
	case CSV:
		return writeCSV(w, columns, rows)
	case Markdown:
		err = eachLine(columns, rows, MarkdownText, (&markdownTable{out: out}).add)
	default:
		table := alignedTable{out: out, widths: make([]int, len(columns))}
		if err = eachLine(columns, rows, inert.Plain, table.add); table.lines > 1 && err == nil {
			err = table.flush()
		}
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

// writeCSV writes only whole records, since one that is cut short reads as a record with another value.
func writeCSV[Row any](w io.Writer, columns []Column[Row], rows iter.Seq2[Row, error]) error {
	var block bytes.Buffer
	records := csv.NewWriter(&block)
	err := eachLine(columns, rows, inert.Cell, func(line []string) (err error) {
		if len(line) == 1 && line[0] == "" {
			block.WriteString(`""`) // Readers skip an empty line.
		}
		if err = records.WriteAll([][]string{line}); err == nil && block.Len() >= writeBytes {
			_, err = block.WriteTo(w)
		}
		return err
	})
	if err == nil {
		_, err = block.WriteTo(w)
	}
	return err
}

// eachLine hands write the titles and then each row, in a slice that it reuses.
func eachLine[Row any](columns []Column[Row], rows iter.Seq2[Row, error], escape func(string) string, write func([]string) error) error {
	line := make([]string, len(columns))
	for i, column := range columns {
		line[i] = escape(column.Title)
	}
	if err := write(line); err != nil {
		return err
	}
	for row, err := range rows {
		if err != nil {
			return err
		}
		for i, column := range columns {
			line[i] = escape(column.Cell(row))
		}
		if err := write(line); err != nil {
			return err
		}
	}
	return nil
}

type markdownTable struct {
	out *bufio.Writer
	// heading waits for the first row.
	heading string
	started bool
}

func (t *markdownTable) add(line []string) (err error) {
	text := "| " + strings.Join(line, " | ") + " |\n"
	if !t.started {
		t.started, t.heading = true, text+strings.Repeat("|---", len(line))+"|\n"
		return nil
	}
	_, err = t.out.WriteString(t.heading + text)
	t.heading = ""
	return err
}

type alignedTable struct {
	out    *bufio.Writer
	widths []int
	lines  int
	// block has a newline after each cell, since an escaped cell holds none.
	block []byte
}

func (t *alignedTable) add(line []string) error {
	for i, cell := range line {
		t.widths[i] = max(t.widths[i], min(utf8.RuneCountInString(cell), widestPadding))
		t.block = append(append(t.block, cell...), '\n')
	}
	if t.lines++; len(t.block) < blockBytes {
		return nil
	}
	return t.flush()
}

func (t *alignedTable) flush() error {
	spaces, column := strings.Repeat(" ", 2+widestPadding), 0
	var line []byte
	for cell := range bytes.Lines(t.block) {
		cell = cell[:len(cell)-1]
		line = append(append(line, cell...), spaces[:2+max(0, t.widths[column]-utf8.RuneCount(cell))]...)
		if column++; column == len(t.widths) {
			_, _ = t.out.Write(append(bytes.TrimRight(line, " "), '\n')) // The writer keeps its error.
			line, column = line[:0], 0
		}
	}
	t.block = t.block[:0]
	return t.out.Flush()
}
