package output

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

var columns = []Column[string]{
	{Title: "VALUE", Cell: func(text string) string { return text }},
	{Title: "END", Cell: func(string) string { return "end" }},
}

func written(t rapid.TB, format Format, rows ...string) string {
	var out strings.Builder
	if err := Table(&out, format, columns, rows); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTable(t *testing.T) {
	rows := []string{"café", "=1+1", "-5", "a|<b>", "\x1b[2J"}
	for format, want := range map[Format]string{
		Text:     "VALUE    END\ncafé     end\n=1+1     end\n-5       end\na|<b>    end\n\\x1b[2J  end\n",
		CSV:      "VALUE,END\ncafé,end\n'=1+1,end\n-5,end\na|<b>,end\n\\x1b[2J,end\n",
		Markdown: "| VALUE | END |\n|---|---|\n| café | end |\n| =1+1 | end |\n| -5 | end |\n| `a\\|<b>` | end |\n| `\\x1b[2J` | end |\n",
		JSON:     "[\n  \"café\",\n  \"=1+1\",\n  \"-5\",\n  \"a|<b>\",\n  \"\\u001b[2J\"\n]\n",
	} {
		if got := written(t, format, rows...); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", format, got, want)
		}
	}
	if got := written(t, JSON); got != "[]\n" {
		t.Errorf("no rows as JSON: %q", got)
	}
}

func TestJSONRowsAreWrittenAsOneArray(t *testing.T) {
	rows := []map[string][]int{{"a": {1, 2}, "b": {}}, {}, nil}
	var got strings.Builder
	want, err := json.MarshalIndent(rows, "", "  ")
	if err := errors.Join(err, Table(&got, JSON, nil, rows)); err != nil || got.String() != string(want)+"\n" {
		t.Errorf("got\n%s\nwant\n%s%v", &got, want, err)
	}
}

func TestAnyTextStaysInItsCell(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"\x1b", "\u009b", "\u202e", "\n", "\r", "\t", " ", "\xff", "=", "+", "@", "|", "`", `\`, `"`, ",", "<b>", "a", "é"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "pieces"), "")
		for _, format := range Formats {
			out := written(t, format, text)
			steers := func(r rune) bool { return r != '\n' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
			if !utf8.ValidString(out) || strings.ContainsFunc(out, steers) || strings.Count(out, "\n") > 3 {
				t.Fatalf("%s: %q", format, out)
			}
		}
		var decoded []string
		if err := json.Unmarshal([]byte(written(t, JSON, text)), &decoded); err != nil || decoded[0] != string([]rune(text)) {
			t.Fatalf("JSON gives back %q: %v", decoded, err)
		}
		records, err := csv.NewReader(strings.NewReader(written(t, CSV, text))).ReadAll()
		if err != nil || strings.IndexAny(strings.TrimSpace(records[1][0]), "=+@") == 0 {
			t.Fatalf("CSV gives back %q: %v", records, err)
		}
		row := strings.Split(written(t, Markdown, text), "\n")[2]
		if strings.Count(row, "|")-strings.Count(row, `\|`) != 3 {
			t.Fatalf("Markdown row %q has not two cells", row)
		}
	})
}

type countingWriter int

func (w *countingWriter) Write(p []byte) (int, error) {
	*w += countingWriter(len(p))
	return len(p), nil
}

func TestRowsAreWrittenWhileMoreAreToCome(t *testing.T) {
	columns, row := []Column[string]{{Title: "value", Cell: func(s string) string { return s }}}, strings.Repeat("x", 64<<10)
	for _, format := range Formats {
		var out countingWriter
		failure := errors.New("the last row failed")
		err := Stream(&out, format, columns, func(yield func(string, error) bool) {
			for given := 0; given < blockBytes+2*len(row); given += len(row) {
				yield(row, nil)
			}
			yield("", failure)
		})
		if !errors.Is(err, failure) || out < blockBytes {
			t.Errorf("%s: %d bytes, and %v", format, out, err)
		}
	}
}

func TestCSVHasOnlyWholeRecordsAndNoEmptyLine(t *testing.T) {
	failure := errors.New("overflow")
	var out strings.Builder
	err := Stream(&out, CSV, columns, func(yield func(string, error) bool) {
		for range writeBytes {
			yield("123456", nil)
		}
		yield("", failure)
	})
	if !errors.Is(err, failure) || !strings.HasSuffix(out.String(), "\n123456,end\n") {
		t.Errorf("the output ends in %q: %v", out.String()[max(0, out.Len()-20):], err)
	}
	out.Reset()
	if err := Table(&out, CSV, columns[:1], []string{"", "a"}); err != nil || out.String() != "VALUE\n\"\"\na\n" {
		t.Errorf("one empty cell: %q, %v", &out, err)
	}
}
