package output

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"unicode"
	"unicode/utf8"

	"github.com/rivet-fleet/rivet-fleet/internal/jsonout"
)

// WriteJSONLine writes value on one line.
func WriteJSONLine[T any](w io.Writer, value T) error {
	encoded, err := jsonout.Compact(value)
	return cmp.Or(err, WriteEncodedJSON(w, append(encoded, '\n')))
}

// writeArray writes rows indented, and holds the text of only one at a time.
func writeArray[Row any](w io.Writer, rows iter.Seq2[Row, error]) error {
	before, end := "[\n  ", "[]\n"
	for row, err := range rows {
		if err != nil {
			return err
		}
		encoded, err := jsonout.Indented(&row, 1)
		if err := cmp.Or(err, WriteEncodedJSON(w, append([]byte(before), encoded...))); err != nil {
			return err
		}
		before, end = ",\n  ", "\n]\n"
	}
	_, err := io.WriteString(w, end)
	return err
}

// WriteEncodedJSON writes valid JSON, escaping the control characters that JSON
// allows in a string and a terminal would obey.
func WriteEncodedJSON(w io.Writer, encoded []byte) error {
	for {
		at := bytes.IndexFunc(encoded, steersTerminal)
		if at < 0 {
			_, err := w.Write(encoded)
			return err
		}
		r, size := utf8.DecodeRune(encoded[at:])
		if _, err := fmt.Fprintf(w, `%s\u%04x`, encoded[:at], r); err != nil {
			return err
		}
		encoded = encoded[at+size:]
	}
}

func steersTerminal(r rune) bool {
	return r >= 0x7f && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}
