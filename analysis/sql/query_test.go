package sql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// fleetOf takes the members of "facts" for each host.
func fleetOf(t testing.TB, hosts map[string]string) *store.Fleet {
	files := fstest.MapFS{}
	for name, members := range hosts {
		files[name+".json"] = &fstest.MapFile{Data: fmt.Appendf(nil, `{"target": {"distribution": "linux"}, "collected_at_ms": %d, "facts": {%s}}`, time.Now().UnixMilli(), members)}
	}
	fleet, err := store.OpenFS(files, "snapshots")
	if err != nil {
		t.Fatal(err)
	}
	return fleet
}

// provenance says that the default groups, custom facts and packages were collected.
func provenance(more string) string {
	return fmt.Sprintf(`"rivet_fleet": {"format": 1, "revision": 2, "collected": ["custom", "packages", "%s"]%s}`, strings.Join(facts.BuiltIn, `", "`), more)
}

// collected is a Result with all of its rows.
type collected struct {
	Result
	Rows [][]Value
}

func collect(ctx context.Context, fleet *store.Fleet, where filter.Filter, tables []*Table, queryText string) (*collected, error) {
	all := new(collected)
	return all, Query(ctx, fleet, where, tables, queryText, func(result Result) error {
		all.Result = result
		for row, err := range result.Rows {
			if err != nil {
				return err
			}
			all.Rows = append(all.Rows, slices.Clone(row))
		}
		return nil
	})
}

// ask returns the rows with a space between them and | between their cells.
func ask(t testing.TB, fleet *store.Fleet, queryText string) (string, *collected) {
	t.Helper()
	result, err := collect(t.Context(), fleet, filter.All(), Schema(nil, ""), queryText)
	if err != nil {
		t.Fatalf("%s: %v", queryText, err)
	}
	var rows []string
	for _, row := range result.Rows {
		var cells []string
		for _, value := range row {
			cells = append(cells, value.Text)
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return strings.Join(rows, " "), result
}

func TestHostsAreNamedWhereWhatIsReadIsUnknown(t *testing.T) {
	const common = `"os": {"id": "debian"}, "mounts": {"/": {"size_bytes": 1, "used_percent": 5}}, `
	fleet := fleetOf(t, map[string]string{
		"whole":  common + `"packages": {"vim": ["9"]}, "raid": {"md0": {"level": "raid1"}}, ` + provenance(""),
		"old":    `"os": {"id": "debian"}, "mounts": {"/": {"size_bytes": 1}}, "raid": {"md9": {"level": "mine"}}`,
		"stable": `"mounts": {"/": {"size_bytes": 1}}, ` + provenance(`, "stable": true`),
		"gaps": `"mounts": {"/": {"size_bytes": 1, "used_percent": 5}, "/nfs": {}}, ` +
			provenance(`, "gaps": {"dmi.product.uuid": "denied", "mounts[/nfs].size_bytes": "hung", "disks": "failed", "role": "exit 1"}`),
	})
	for _, c := range []struct{ query, rows, unknown string }{
		{"SELECT count(os_id) FROM hosts", "2", ""},
		{"SELECT count(dmi_product_uuid) FROM hosts", "0", "gaps"},
		{"SELECT count(os_timezone) FROM hosts", "0", "old"},
		{"SELECT count(uptime_days) FROM hosts", "0", "stable"},
		{"SELECT count(*) FROM disks", "0", "gaps"},
		{"SELECT count(*) FROM mounts", "5", ""},
		{"SELECT sum(size_bytes) FROM mounts", "4", "gaps"},
		{"SELECT sum(size_bytes) FROM mounts WHERE name = '/'", "4", ""},
		{"SELECT sum(used_percent) FROM mounts", "10", "old stable"},
		{"SELECT host FROM packages WHERE name = 'vim'", "whole", "old"},
		{"SELECT name FROM raid", "md0", "old"},
		{"SELECT custom ->> '$.raid.md9.level' FROM hosts WHERE custom != '{}'", "mine", "gaps"},
		{"SELECT count(*) FROM gaps", "4", ""},
	} {
		rows, result := ask(t, fleet, c.query)
		unknown := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(result.Unknown))...)))
		if rows != c.rows || strings.Join(unknown, " ") != c.unknown {
			t.Errorf("%s gives %q with %v unknown, want %q with %q", c.query, rows, result.Unknown, c.rows, c.unknown)
		}
	}
}

func TestAHostWithNoSoundSnapshotHasOnlyItsName(t *testing.T) {
	fleet := fleetOf(t, map[string]string{"damaged": `"`, "stale": `"os": {"id": "debian"}, "disks": {"sda": {}}`})
	fleet.Names, fleet.MaxAge, fleet.Now = append(fleet.Names, "missing"), time.Hour, time.Now().Add(2*time.Hour)
	if rows, result := ask(t, fleet, "SELECT host, os_id, name FROM hosts LEFT JOIN disks USING (host)"); rows != "damaged|| stale|| missing||" || len(result.Unknown) != 3 {
		t.Errorf("got %q, with %v unknown", rows, result.Unknown)
	}
	where, _ := filter.ParseWith("os.id=debian")
	if result, err := collect(t.Context(), fleet, where, Schema(nil, ""), "SELECT host FROM hosts"); err != nil || len(result.Rows) != 0 || len(result.Unknown) != 3 {
		t.Errorf("with a filter: %v, with %v unknown, %v", result.Rows, result.Unknown, err)
	}
}

func TestAllThatAQueryNeedsIsLoaded(t *testing.T) {
	fleet := fleetOf(t, map[string]string{
		"a": `"cloud": {"provider": "aws"}, "disks": {"sda": {"model": "m"}}, "gpus": {"0": {"model": "m"}, "1": {"model": "n"}}, "packages": {"vim": ["1", "2"], "git": ["3"], "py3.1": ["4"], "x*": []}, ` + provenance(""),
		"b": `"packages": {"git": ["5"]}, "rdma": {"mlx": {"ports": {"1": {"state": "up"}, "2": {}}}}, ` + provenance(""),
	})
	for queryText, want := range map[string]string{
		"SELECT count(*) FROM hosts JOIN disks USING (host)":                                                   "1",
		"SELECT count(*) FROM disks JOIN gpus USING (model)":                                                   "1",
		"SELECT count(*) FROM hosts JOIN (SELECT 'aws' AS cloud_provider) USING (cloud_provider)":              "1",
		"SELECT count(*) FROM hosts NATURAL JOIN (SELECT 'aws' AS cloud_provider)":                             "1",
		"SELECT version FROM packages WHERE name = 'vim'":                                                      "1 2",
		"SELECT version FROM packages WHERE name = 'py3.1'":                                                    "4",
		"SELECT name, version IS NULL FROM packages WHERE name = 'x*'":                                         "x*|1",
		"SELECT count(*) FROM packages WHERE name = 'VIM' COLLATE NOCASE":                                      "2",
		"SELECT count(*) FROM packages WHERE name = 'vim' OR host = 'b'":                                       "3",
		"SELECT count(*) FROM packages WHERE name IN ('vim', 'git')":                                           "4",
		"SELECT count(*), (SELECT count(*) FROM packages) FROM packages WHERE name = 'vim'":                    "2|6",
		"SELECT count(*) FROM packages v JOIN packages g USING (host) WHERE v.name = 'vim' AND g.name = 'git'": "2",
		"SELECT count(*) FROM packages p LEFT JOIN hosts ON name = 'vim' AND hosts.host = p.host":              "6",
		"SELECT count(*) FROM hosts FULL JOIN packages p ON name = 'vim' AND hosts.host = p.host":              "7",
		"SELECT count(*) FROM packages WHERE name = 'vim' AND 0":                                               "0",
		"SELECT host, rdma, state FROM RDMA_PORTS WHERE name = '1'":                                            "b|mlx|up",
	} {
		if rows, _ := ask(t, fleet, queryText); rows != want {
			t.Errorf("%s gives %q, want %q", queryText, rows, want)
		}
	}
}

func TestPackageDetailsHaveARowForEachInstance(t *testing.T) {
	collected := strings.Replace(provenance(""), `"packages"`, `"packages", "package_details"`, 1)
	fleet := fleetOf(t, map[string]string{
		"a": `"packages": {"libc6": ["2.36-9"], "py3.1": ["3.1-1+b1"]}, "package_details": {"dpkg": {"libc6": "amd64 glibc, i386 glibc", "py3.1": "all py 3.1-1"}}, ` + collected,
		"b": `"packages": {"kernel": ["5.9-1", "5.14-1"]}, "package_details": {"rpm": {"kernel": "x86_64=5.9-1 k.src.rpm, x86_64=5.14-1 k.src.rpm"}}, ` + collected,
		"c": `"packages": {"vim": ["9"]}, ` + provenance(""),
	})
	for queryText, want := range map[string]string{
		"SELECT * FROM package_details WHERE host = 'a'":                                          "a|libc6|2.36-9|amd64|dpkg|glibc| a|libc6|2.36-9|i386|dpkg|glibc| a|py3.1|3.1-1+b1|all|dpkg|py|3.1-1",
		"SELECT version, source FROM package_details WHERE name = 'py3.1'":                        "3.1-1+b1|py",
		"SELECT version FROM package_details WHERE manager = 'rpm' AND version < '5.10'":          "5.9-1",
		"SELECT count(*) FROM packages JOIN package_details USING (host, name, version)":          "5",
		"SELECT name FROM package_details WHERE source_version IS NULL AND architecture = 'i386'": "libc6",
	} {
		rows, result := ask(t, fleet, queryText)
		if unknown := slices.Concat(slices.Collect(maps.Values(result.Unknown))...); rows != want || !slices.Equal(unknown, []string{"c"}) {
			t.Errorf("%s gives %q with %v unknown, want %q", queryText, rows, result.Unknown, want)
		}
	}
}

func TestNothingElseIsLoaded(t *testing.T) {
	s, err := compile(t.Context(), Schema(nil, ""), "SELECT cloud_provider, version FROM hosts JOIN packages USING (host) WHERE name = 'vim'", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	defer s.conn.Close()
	var loaded []string
	for _, p := range s.parts() {
		loaded = append(loaded, fmt.Sprint(p.Name, " ", len(p.Columns), " ", p.wanted))
	}
	if want := []string{"hosts 2 []", "packages 3 [packages.vim]"}; !slices.Equal(loaded, want) {
		t.Errorf("loads %q, want %q", loaded, want)
	}
}

func TestMistakesSayWhatToWrite(t *testing.T) {
	fleet, file := fleetOf(t, map[string]string{"a": ""}), filepath.Join(t.TempDir(), "other.db")
	for queryText, want := range map[string]string{
		`SELECT os_idd FROM hosts`:                                  "no such column: os_idd; did you mean os_id?",
		`SELECT "os_idd" FROM hosts`:                                "did you mean os_id?",
		`SELECT h.os_idd FROM hosts h`:                              "did you mean os_id?",
		`SELECT os.kernel.release FROM hosts`:                       "did you mean os_kernel_release?",
		`SELECT memory_total FROM hosts`:                            "did you mean memory_system_total_bytes?",
		`SELECT memory.system.total.bytes FROM hosts`:               "_ where the fact's path has a dot",
		`SELECT 1 FROM hosts WHERE os_id = "debian"`:                "single quotes: 'debian'",
		`SELECT used_percent FROM hosts`:                            "used_percent is a column of mounts",
		`SELECT index FROM gpus`:                                    `double quotes: "index"`,
		`SELECT * FROM gpu`:                                         "no such table: gpu; did you mean gpus?",
		`SELECT * FROM networking.interfaces`:                       "has no dots",
		`SELECT * FROM groups`:                                      "--inventory",
		`SELECT vars_rack FROM hosts`:                               "--inventory",
		`SELECT 1 FROM hosts WHERE os_kernel_release < 6.10`:        "single quotes: '6.10'",
		`SELECT 1 FROM disks WHERE size_bytes > '1TB'`:              "holds numbers",
		`SELECT 1 FROM hosts WHERE os_reboot_required = 'true'`:     "holds numbers",
		`SELECT 1 FROM hosts WHERE host = $HOST`:                    "parameter $HOST",
		`SELECT 1 FROM certificates WHERE not_after < '31.01.2030'`: "not_after is a date",
		`SELECT 1 FROM hosts WHERE os_version >= 'bookworm'`:        "os_version is a version",
		`SELECT 1 FROM hosts WHERE os_id = ‘debian’`:                "straight quotes",
		`SELECT 1; SELECT 2`:                                        "more than one statement",
		` -- nothing`:                                               "empty",
		`SELECT zeroblob(1e8) || 'x'`:                               "larger than 32 MiB",
		`DELETE FROM hosts`:                                         "can only read",
		`UPDATE hosts SET host = 1 RETURNING host`:                  "can only read",
		`CREATE TEMP TABLE t AS SELECT 1`:                           "can only read",
		`PRAGMA journal_mode`:                                       "can only read",
		`BEGIN`:                                                     "can only read",
		`ATTACH '` + file + `' AS other`:                            "can only read",
		`VACUUM INTO '` + file + `'`:                                "can only read",
		`SELECT readfile('` + file + `')`:                           "no such function",
		`SELECT load_extension('` + file + `')`:                     "no such function",
	} {
		_, err := collect(t.Context(), fleet, filter.All(), Schema(nil, ""), queryText)
		if mistake, ok := errors.AsType[*Mistake](err); !ok || !strings.Contains(mistake.Message+"; "+mistake.Hint, want) {
			t.Errorf("%s: got %#v, want %q", queryText, err, want)
		}
	}
	if _, err := os.Stat(file); err == nil {
		t.Error("a query made a file")
	}
}

func TestARunawayQueryEnds(t *testing.T) {
	const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
	fleet := fleetOf(t, map[string]string{"a": ""})
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := collect(ctx, fleet, filter.All(), Schema(nil, ""), endless+"SELECT count(*) FROM n"); err == nil || ctx.Err() == nil {
		t.Errorf("it ended with %v", err)
	}
	enough, size := errors.New("enough"), 0
	err := Query(t.Context(), fleet, filter.All(), Schema(nil, ""), endless+"SELECT zeroblob(8e6) FROM n", func(result Result) error {
		for row, err := range result.Rows {
			if err != nil {
				return err
			} else if size += len(row[0].Text); size > 300<<20 {
				break
			}
		}
		return enough
	})
	if !errors.Is(err, enough) {
		t.Errorf("endless rows ended after %d bytes with %v", size, err)
	}
	greedy := "SELECT " + strings.Repeat("zeroblob(3e7) || random(), ", 10) + "1"
	if _, err := collect(t.Context(), fleet, filter.All(), Schema(nil, ""), greedy); err == nil || !strings.Contains(err.Error(), "more memory") {
		t.Errorf("a greedy query ended with %v", err)
	}
}

// FuzzQuery holds that no text crashes what looks at it before it runs.
func FuzzQuery(f *testing.F) {
	f.Add(`SELECT max(h."os_version"), 'it''s' FROM hosts h WHERE os_version < 6.10 /* x */ -- y`)
	f.Add(`SELECT "a.b". FROM gpu`)
	tables, columns := Schema(nil, ""), map[string]Column{"os_version": {Order: facts.Version}}
	f.Fuzz(func(t *testing.T, queryText string) {
		_, _ = Reads(t.Context(), tables, queryText)
		_ = vetComparisons(queryText, columns)
		_ = markLiterals(queryText, columns, newCollations(time.Time{}))
		bare := strings.NewReplacer(" COLLATE version", "", " COLLATE BINARY", "").Replace
		if kept := asFilters(queryText, columns); bare(kept) != bare(queryText) {
			t.Errorf("%q became %q", queryText, kept)
		}
	})
}
