package diff_test

import (
	"encoding/json"
	"strconv"
	"testing"

	"github.com/rivet-fleet/rivet-fleet/fixtures/synthetic"
)

func TestATCPBufferLimitChangesOnlyWhenSomebodySetsIt(t *testing.T) {
	for _, c := range []struct {
		before, after string
		want          int
	}{
		{"3602624", "3602592", 0}, // a reboot with 512 MiB
		{"31457312", "31458048", 0},
		{"6291456", "16777216", 1},
		{"6291456", "10000000", 1},
		{"6291456", "8738000", 1},
		{"3602624", "16777216", 1},
		{"16777216", "3602624", 1},
	} {
		for _, stable := range []bool{false, true} {
			fleet := func(largest string) synthetic.Fleet {
				return synthetic.Fleet{Database: 1, All: true, Stable: stable, Plant: func(h *host) {
					h.Facts.Sysctl["net.ipv4.tcp_rmem"] = json.RawMessage(strconv.Quote("4096 131072 " + largest))
				}}
			}
			if got := rows(t, write(t, fleet(c.before)), write(t, fleet(c.after).NextDay())); len(got) != c.want {
				t.Errorf("%s to %s, stable %v: got %v, want %d rows", c.before, c.after, stable, got, c.want)
			}
		}
	}
}
