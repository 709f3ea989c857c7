package snapshot_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// packageLines returns the members of a group as a run writes them.
func packageLines(count int) (lines []string) {
	for i := range count {
		lines = append(lines, fmt.Sprintf("\n      \"lib%03d\": [\"1.0\"]", i))
	}
	return lines
}

func object(lines []string) string { return "{" + strings.Join(lines, ",") + "\n    }" }

const soundSnapshot = "{\"target\": {}, \"facts\": {\n    \"package_details\": {\n      \"dpkg\": @},\n    \"packages\": @}}"

// describe is all that a caller can tell of a snapshot that was read.
func describe(snap *snapshot.Snapshot, err error) string {
	if err != nil {
		return err.Error()
	}
	text := snap.Text() + snap.Facts.Raw
	for _, root := range snap.Roots() {
		text += fmt.Sprintln(root.Path, root.Value.Raw)
		for _, key := range []string{"a", "lib000", "lib003", "lib004", "lib007", "lib099", "z"} {
			text += fmt.Sprintln(key, snap.At(root.Path[0].Key, key).Raw, snap.Lookup(factpath.Of(root.Path[0].Key, key)).Unknown)
		}
	}
	return text
}

func TestWhatWasReadBeforeMakesNoDifference(t *testing.T) {
	keys := rapid.SampledFrom([]string{"a", "lib003", "lib004", `lib\u003003`, "lib003\xff", "lib003\xfe", "lib003\t", "", "z", `z\`})
	values := rapid.SampledFrom([]string{`["1.0"]`, `["2"]`, `12 `, `12x`, `[`, `{"a": 1, "a": 2}`, "{\n      \"lib004\": 1}", `1}`, `1,`, ` null`, ``,
		`"`, `"a\"`, `"a\"b"`, `"\x"`, "\"\t\"", `["]"]`, `[1,]`, `[[1]]`, `[{"a": 1, "a": 2}]`, `["\ud800"]`, `[01]`})
	rapid.Check(t, func(t *rapid.T) {
		var reader snapshot.Reader
		for range 5 {
			lines := packageLines(8)
			for range rapid.IntRange(0, 2).Draw(t, "edits") {
				at := rapid.IntRange(0, len(lines)-1).Draw(t, "at")
				lines = slices.Delete(lines, at, at+rapid.IntRange(0, 1).Draw(t, "deleted"))
				if rapid.Bool().Draw(t, "inserts") {
					lines = slices.Insert(lines, at, "\n      \""+keys.Draw(t, "key")+`": `+values.Draw(t, "value"))
				}
			}
			text := strings.ReplaceAll(soundSnapshot, "@", object(lines))
			if got, want := describe(reader.Borrow(strings.NewReader(text))), describe(snapshot.Parse([]byte(text))); got != want {
				t.Fatalf("got %s\nwant %s", got, want)
			}
		}
	})
}

// FuzzWhatWasReadBeforeMakesNoDifference puts a group that the reader knows wherever the text has an @.
func FuzzWhatWasReadBeforeMakesNoDifference(f *testing.F) {
	group := object(packageLines(8))
	const key = "\n    \"packages\": "
	for _, text := range []string{
		soundSnapshot, soundSnapshot + "@", `@`, `{"target": @, "facts": {"a": [@, @], "b": 1}}`,
		`{"target": {}, "facts": {` + key + `@`, `{"target": {}, "facts": {"a": "` + key + `@"}}`, `{"target": {}, "facts": {"a": "\@"}}`,
		`{"target": {}, "facts": {"a": {` + key + `@}, "packages": {"a": 1}}}`, `{"facts": {}, "target": {` + key + `@}}`,
		`{"target": {}, "facts": {` + key + `@,` + key + `@}}`, `{"target": {}, "facts": {` + key + `@` + "\n" + `"b": 1}}`,
		strings.Replace(soundSnapshot, "@", strings.Replace(group, "lib005", "lib004", 1), 1),
		strings.ReplaceAll(soundSnapshot, "@", strings.Replace(group, `"1.0"]`, `"1.3",`, 1)),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var reader snapshot.Reader
		if _, err := reader.Read(strings.NewReader(strings.ReplaceAll(soundSnapshot, "@", group))); err != nil {
			t.Fatal(err)
		}
		text = strings.ReplaceAll(text, "@", group)
		want := describe(snapshot.Parse([]byte(text)))
		for range 2 {
			if got := describe(reader.Read(strings.NewReader(text))); got != want {
				t.Fatalf("got %s\nwant %s", got, want)
			}
		}
	})
}
