package sql

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/fixtures/synthetic"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

func versionedFleet(t *testing.T) *store.Fleet {
	host := func(family, kernel, openssl, bios, ip string) string {
		return fmt.Sprintf(`"os": {"family": %q, "kernel": {"release": %q}}, "packages": {"openssl": [%q], "zlib": ["3.0.11"]}, "app": %[2]q,
			"dmi": {"bios": {"release_date": %[4]q}}, "networking": {"ip": %[5]q}, `, family, kernel, openssl, bios, ip) + provenance("")
	}
	return fleetOf(t, map[string]string{
		"a": host("debian", "6.1.0-9-amd64", "3.0.9-1", "12/31/2022", "10.2.0.9"),
		"b": host("debian", "6.1.0-18-amd64", "3.0.11-1~deb12u2", "01/01/2023", "10.2.0.10"),
		"c": host("debian", "6.10.0-1-amd64", "3.0.11~rc1-1", "02/03/2021", "10.10.0.1"),
		"d": host("redhat", "5.14.0-503.el9.x86_64", "1:3.0.7-27.el9", "2024-05-06", "9.0.0.1"),
		"e": host("alpine", "6.9.12-0-lts", "3.0.11_rc1-r0", "06/07/2023", "10.3.0.1"),
		"f": host("debian", "6.12.3", "3.0.11", "06/07/2023", "10.3.0.1"),
	})
}

func TestComparisonsAgreeWithFind(t *testing.T) {
	fleet := versionedFleet(t)
	for _, c := range []struct{ path, from, literals string }{
		{"os.kernel.release", "hosts WHERE os_kernel_release", "6.10 6.1.0-10 6.1.0-18 6.1.0-18-amd64 5.14.0-70"},
		{"packages.openssl", "packages WHERE name || '' = 'openssl' AND version", "3.0.11 3.0.10 1:3.0.8 3.0.11-1 3.0.9-1"},
		{"dmi.bios.release_date", "hosts WHERE dmi_bios_release_date", "2023-01-01 now-1d"},
		{"networking.ip", "hosts WHERE networking_ip", "10.2.0.10"},
	} {
		for literal := range strings.FieldsSeq(c.literals) {
			for _, operator := range []string{"<", "<=", "=", "!=", ">"} {
				where, err := filter.ParseFact(c.path + operator + literal)
				if err != nil {
					t.Fatal(err)
				}
				found, _, err := query.Select(t.Context(), fleet, where, nil, func(host *store.Host) (string, string) { return host.Name, "" })
				queryText := fmt.Sprintf("SELECT host FROM %s %s '%s'", c.from, operator, literal)
				if rows, _ := ask(t, fleet, queryText); err != nil || rows != strings.Join(found, " ") {
					t.Errorf("%s gives %q, and find %q, %v", queryText, rows, found, err)
				}
			}
		}
	}
}

func TestValuesKeepTheirOrder(t *testing.T) {
	fleet := versionedFleet(t)
	for queryText, want := range map[string]string{
		"SELECT host FROM hosts WHERE '6.10' > os_kernel_release":                                                                                                 "a b d e",
		"SELECT host FROM hosts WHERE os_kernel_release BETWEEN '6.2' AND '6.10'":                                                                                 "c e",
		"SELECT host FROM hosts WHERE os_kernel_release IN ('6.10', '6.12.3')":                                                                                    "f",
		"SELECT host FROM hosts WHERE '6.10' = os_kernel_release":                                                                                                 "",
		"SELECT host FROM hosts WHERE os_kernel_release = '6.10' COLLATE kernel":                                                                                  "c",
		"SELECT host FROM hosts ORDER BY os_kernel_release":                                                                                                       "d a b e c f",
		"SELECT host FROM hosts ORDER BY dmi_bios_release_date, host":                                                                                             "c a b e f d",
		"SELECT host FROM hosts WHERE networking_ip = '10.2.0.0/16' ORDER BY networking_ip":                                                                       "a b",
		"SELECT max(os_kernel_release), 'max(os_kernel_release)' FROM hosts":                                                                                      "6.12.3|max(os_kernel_release)",
		"SELECT host FROM hosts GROUP BY 1 HAVING max(hosts.os_kernel_release) >= '6.10'":                                                                         "c f",
		"SELECT host FROM hosts WHERE ifnull(os_kernel_release, '0') >= '6.10'":                                                                                   "c f",
		"WITH k AS (SELECT host, os_kernel_release r FROM hosts) SELECT host FROM k WHERE r > 6.9":                                                                "c e f",
		"SELECT host FROM hosts WHERE custom ->> 'app' COLLATE version >= '6.10'":                                                                                 "c f",
		"SELECT host FROM hosts WHERE os_kernel_release COLLATE BINARY > '6.2'":                                                                                   "e",
		"SELECT host FROM packages p LEFT JOIN modules m USING (host) WHERE p.name = 'openssl' AND m.version IS NULL GROUP BY 1 HAVING max(p.version) < '3.0.10'": "a d",
		"SELECT count(DISTINCT version) FROM packages":                                                                                                            "6",
		"SELECT host FROM packages WHERE name = 'openssl' AND version < '3.0.11'":                                                                                 "a c d e",
	} {
		if rows, _ := ask(t, fleet, queryText); rows != want {
			t.Errorf("%s gives %q, want %q", queryText, rows, want)
		}
	}
}

func syntheticFleet(t testing.TB, hosts synthetic.Fleet) *store.Fleet {
	dir := t.TempDir()
	if err := hosts.Write(dir); err != nil {
		t.Fatal(err)
	}
	fleet, err := store.OpenFleet(dir)
	if err != nil {
		t.Fatal(err)
	}
	return fleet
}

func TestGroupByAgreesWithCount(t *testing.T) {
	hosts := synthetic.Mixed(70) // More than one batch.
	hosts.Software = true
	fleet := syntheticFleet(t, hosts)
	for pathText, source := range map[string]string{
		"os.kernel.release":           "os_kernel_release AS v FROM hosts",
		"dmi.product.serial_number":   "dmi_product_serial_number AS v FROM hosts",
		"gpus.*.driver_version":       "driver_version AS v FROM gpus",
		"mounts.*.used_percent":       "used_percent AS v FROM mounts",
		"networking.interfaces.*.mtu": "mtu AS v FROM interfaces",
		"packages.openssl":            "version AS v FROM packages WHERE name = 'openssl'",
		"services":                    "name AS v FROM services",
	} {
		path, _ := filter.ParsePath(pathText)
		tallies, coverage, err := query.Count(t.Context(), fleet, filter.All(), path, false)
		var want []string
		for _, tally := range tallies {
			if tally.Status == query.Present {
				want = append(want, fmt.Sprint(tally.Value.Text(), "|", tally.Count))
			}
		}
		rows, result := ask(t, fleet, "SELECT v, count(DISTINCT host) FROM (SELECT host, "+source+") WHERE v NOT NULL GROUP BY v")
		got := strings.Fields(rows)
		slices.Sort(got)
		slices.Sort(want)
		if err != nil || len(want) == 0 || !slices.Equal(got, want) || fmt.Sprint(result.Unknown) != fmt.Sprint(coverage.Unknown) {
			t.Errorf("%s: got %q and %v, want %q and %v, %v", pathText, got, result.Unknown, want, coverage.Unknown, err)
		}
	}
}

func TestANewFactIsANewColumn(t *testing.T) {
	root := *facts.Describe()
	dmi := *root.Child("dmi")
	fan := &facts.Node{Kind: facts.Object, Fields: []*facts.Node{{Name: "firmware", Kind: facts.String, ValueKind: facts.Version}}}
	dmi.Fields = append(slices.Clip(dmi.Fields), &facts.Node{Name: "slots", Kind: facts.Integer}, &facts.Node{Name: "fans", Kind: facts.Map, Entry: fan})
	root.Fields = []*facts.Node{&dmi}
	fleet := fleetOf(t, map[string]string{"a": `"dmi": {"slots": 4, "fans": {"left": {"firmware": "1.9"}, "right": {"firmware": "1.10"}}}`})
	result, err := collect(t.Context(), fleet, filter.All(), declare(&root), "SELECT dmi_slots, name FROM hosts JOIN dmi_fans USING (host) WHERE firmware > '1.9'")
	if want := [][]Value{{{"4", numberValue}, text("right")}}; err != nil || !slices.EqualFunc(result.Rows, want, slices.Equal) {
		t.Errorf("got %v, %v", result.Rows, err)
	}
}

func BenchmarkGroupBy(b *testing.B) {
	fleet := syntheticFleet(b, synthetic.Mixed(500))
	for b.Loop() {
		ask(b, fleet, "SELECT os_kernel_release, count(*) FROM hosts GROUP BY 1")
	}
}
