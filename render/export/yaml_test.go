package export

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"github.com/rivet-fleet/rivet-fleet/snapshot"
)

func TestYAMLReadsBackAsItWasWritten(t *testing.T) {
	awkward := []string{"", "no", "Null", "~", "<<", "6.10", "a: b", "- x", "\u0085\u2028\ufeff\x7f", strings.Repeat("k", 1100), strings.Repeat("\x01", 300)}
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom(awkward))
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MapOf(text, rapid.SliceOfN(rapid.MapOfN(text, rapid.SliceOfN(text, 0, 2), 0, 2), 0, 2)).Draw(t, "fact")
		source, _ := json.Marshal(want)
		var d document
		d.key(0, "fact")
		d.tree(0, snapshot.ParseValue(string(source)), snapshot.LongestPath)
		var got struct {
			Fact map[string][]map[string][]string
		}
		if err := yaml.Unmarshal(d.text, &got); err != nil || !reflect.DeepEqual(got.Fact, want) {
			t.Fatalf("%s\nreads as %q, error %v", d.text, got.Fact, err)
		}
	})
}
