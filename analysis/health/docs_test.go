package health

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

//go:generate go test -run TestTheManualHasTheTables -update

var update = flag.Bool("update", false, "rewrite the tables in docs/health.md")

func TestTheManualHasTheTables(t *testing.T) {
	const page = "../../docs/health.md"
	var rows, xids strings.Builder
	for _, c := range checks() {
		signal := ""
		if len(c.Reads) > 0 {
			signal = "`" + strings.Join(c.Reads, "`, `") + "`"
		}
		fmt.Fprintf(&rows, "| `%s` | %s | %s | %s | %s |\n", c.Name, signal, c.Rule, c.Worst, c.Action)
	}
	for _, class := range xidClasses {
		fmt.Fprintf(&xids, "| %s | %s | %s |\n", strings.ReplaceAll(class.codes, " ", ", "), cmp.Or(class.meaning, "other faults that need a reset"), criticalIf(class.fatal))
	}
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	want := string(text)
	for heading, rows := range map[string]string{"| Check | Signal | Rule | Severity | Action |": rows.String(), "| Xid | Means | Severity |": xids.String()} {
		table := regexp.MustCompile(regexp.QuoteMeta(heading) + `\n(\|.*\n)*`)
		if !table.MatchString(want) {
			t.Fatalf("%s has no table %s", page, heading)
		}
		want = table.ReplaceAllLiteralString(want, heading+"\n"+strings.Repeat("|---", strings.Count(heading, "|")-1)+"|\n"+rows)
	}
	if *update {
		err = os.WriteFile(page, []byte(want), 0o644)
	} else if want != string(text) {
		t.Errorf("%s is out of date: run go generate ./analysis/health", page)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestChecksNameWhatExists(t *testing.T) {
	for _, check := range checks() {
		for _, path := range check.paths {
			if path[0].Key != check.group() {
				t.Errorf("%s reads %s, outside %s", check.Name, path, check.group())
			}
		}
		for _, cause := range slices.Concat(check.follows, check.followsOnHost) {
			if err := Named(cause); err != nil {
				t.Errorf("%s: %v", check.Name, err)
			}
		}
	}
}
