package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openWriter(t *testing.T, dir string, hosts ...string) *Writer {
	t.Helper()
	w, err := OpenWriter(dir, hosts)
	noError(t, err)
	return w
}

// saveAll is a whole run in which every host answers.
func saveAll(t *testing.T, dir string, hosts ...string) {
	t.Helper()
	w := openWriter(t, dir, hosts...)
	for _, host := range hosts {
		_, err := w.Save(host, assembled(t, false), time.UnixMilli(1))
		noError(t, errors.Join(err, w.Record(Status{Host: host, AttemptMS: 1, SuccessMS: 1, SnapshotMS: 1})))
	}
	noError(t, w.Close())
}

func entryNames(t *testing.T, dir string) []string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	noError(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestFileNamesAreVisibleFlatAndReversible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		host := rapid.OneOf(rapid.StringN(1, 20, -1), rapid.StringMatching(`[./%A-Fa2\x00]{1,6}`)).Draw(t, "host")
		file := encodeName(host, rapid.Bool().Draw(t, "capitals"))
		if back, ok := HostName(file); !ok || back != host || strings.ContainsAny(file, "/\x00") {
			t.Fatalf("%q became %q, and then %q", host, file, back)
		}
	})
}

func TestNamesThatDifferByCaseGetDifferentFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	saveAll(t, dir, "Web", "DB")
	saveAll(t, dir, "Web", "web", "DB", "../up")
	want := []string{"%2E.%2Fup.json", "%57eb.json", StateDir, "DB.json", "web.json"}
	if diff := cmp.Diff(want, entryNames(t, dir)); diff != "" {
		t.Error(diff)
	}
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the new directory has mode %v (%v)", info.Mode(), err)
	}
}

func TestOtherPeoplesFilesKeepTheirNames(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"Notes.json", "Web.json"} {
		noError(t, os.WriteFile(filepath.Join(dir, name), []byte("{}"), 0o600))
	}
	saveAll(t, dir, "NOTES", "WEB")
	want := []string{"%4E%4F%54%45%53.json", "%57%45%42.json", StateDir, "Notes.json", "Web.json"}
	if diff := cmp.Diff(want, entryNames(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestOfTwoSpellingsTheLaterSnapshotCounts(t *testing.T) {
	for later, earlier := range map[string]string{"Web.json": "%57eb.json", "%57eb.json": "Web.json"} {
		dir := t.TempDir()
		noError(t, os.WriteFile(filepath.Join(dir, earlier), assembled(t, false).Bytes(1), 0o600))
		noError(t, os.WriteFile(filepath.Join(dir, later), assembled(t, false).Bytes(2), 0o600))
		if files, err := List(dir); err != nil || files["Web"] != later {
			t.Errorf("readers get %v (%v), want %s", files, err, later)
		}
		noError(t, openWriter(t, dir, "Web").Close())
		if left := entryNames(t, dir); len(left) != 2 || !slices.Contains(left, later) {
			t.Errorf("a run leaves %v, want only %s", left, later)
		}
	}
}

func TestTheLongestFileNameIsWritten(t *testing.T) {
	dir, host := t.TempDir(), strings.Repeat("x", 255-len(extension))
	saveAll(t, dir, host)
	if got := content(t, filepath.Join(dir, FileName(host))); !bytes.Equal(got, assembled(t, false).Bytes(1)) {
		t.Errorf("the file holds %q", got)
	}
}

func TestAnUnchangedStableSnapshotIsLeftAlone(t *testing.T) {
	w := openWriter(t, t.TempDir(), "a")
	defer w.Close()
	save := func(rack string, ms int64) (Saved, []byte) {
		saved, err := w.Save("a", assembled(t, true, record("custom", `{"rack":`+rack+`}`)), time.UnixMilli(ms))
		noError(t, err)
		return saved, content(t, w.Path("a"))
	}
	_, first := save("1", 100)
	if saved, second := save("1", 200); !saved.Unchanged || saved.Success.SnapshotMS != 100 || !bytes.Equal(first, second) {
		t.Errorf("the same facts gave %+v and\n%s", saved, second)
	}
	if saved, third := save("2", 300); saved.Unchanged || !bytes.Contains(third, []byte(`"collected_at_ms": 300`)) {
		t.Errorf("changed facts gave %+v and\n%s", saved, third)
	}
}

func TestOnlySnapshotsOfUnlistedHostsHaveDeparted(t *testing.T) {
	dir := t.TempDir()
	saveAll(t, dir, "stays", "left")
	for name, content := range map[string]string{
		"package.json": `{"name":"x"}`, "catalog.json": `{"target":{"distribution":"debian"}}`, "cut.json": `{"target`,
	} {
		noError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	w := openWriter(t, dir, "stays")
	if departed, copies, staying := w.Departed(); staying != 1 || copies != nil || !slices.Equal(departed, []string{"left"}) {
		t.Fatalf("departed: %v", departed)
	}
	noError(t, errors.Join(w.Prune("left"), w.Close()))
	statuses, err := readStatuses(os.DirFS(dir), time.Now())
	if _, kept := statuses["left"]; err != nil || kept || len(entryNames(t, dir)) != 5 {
		t.Errorf("after pruning: %v, %v, %v", entryNames(t, dir), statuses, err)
	}
}

func TestRunsShareADirectoryAndAKilledOneLosesNothing(t *testing.T) {
	dir := t.TempDir()
	saveAll(t, dir, "a", "b")
	killed, live := openWriter(t, dir, "a", "b"), openWriter(t, dir, "a", "b")
	noError(t, killed.Record(Status{Host: "a", AttemptMS: 5, Error: "down"}))
	_, err := killed.journal.file.WriteString(`{"host":"b","last_att`)
	noError(t, errors.Join(err, killed.journal.file.Close()))

	noError(t, openWriter(t, dir, "a", "b").Close())
	_, err = live.Save("b", assembled(t, false), time.UnixMilli(9))
	noError(t, errors.Join(err, live.Record(Status{Host: "b", AttemptMS: 9, SuccessMS: 9, SnapshotMS: 9}), live.Close()))

	got, err := readStatuses(os.DirFS(dir), time.Now())
	noError(t, err)
	want := map[string]Status{
		"a": {Host: "a", AttemptMS: 5, Error: "down", SuccessMS: 1, SnapshotMS: 1},
		"b": {Host: "b", AttemptMS: 9, SuccessMS: 9, SnapshotMS: 9},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if state := entryNames(t, filepath.Join(dir, StateDir)); len(state) != 3 {
		t.Errorf("want .gitignore, the failing hosts and one journal, got %v", state)
	}
}

func TestASuccessVouchesOnlyForItsOwnSnapshot(t *testing.T) {
	own, other := assembled(t, true), assembled(t, true, record("custom", `{"rack":1}`))
	snap, err := snapshot.Parse(own.Bytes(100))
	noError(t, err)
	status := fmt.Appendf(nil, `{"host":"a","last_attempt_ms":900,"last_success_ms":900,"snapshot_ms":100,"checksum":%d}`, snap.Checksum())
	for name, test := range map[string]struct {
		file     []byte
		seen     int64
		outdated bool
	}{
		"its own":                {own.Bytes(100), 900, false},
		"the same facts earlier": {own.Bytes(50), 50, false},
		"edited":                 {other.Bytes(100), 100, false},
		"other facts before":     {other.Bytes(50), 50, true},
		"other facts between":    {other.Bytes(500), 500, true},
		"other facts after":      {other.Bytes(950), 950, false},
	} {
		fleet, err := OpenFS(fstest.MapFS{"a.json": {Data: test.file}, StateDir + "/status-a.jsonl": {Data: status}}, "")
		noError(t, err)
		if got := fleet.Read("a"); got.LastSeen.UnixMilli() != test.seen || (got.Outdated != "") != test.outdated {
			t.Errorf("%s: %+v", name, got.Freshness)
		}
	}
}

func record(group, value string) wire.Record {
	return wire.Record{Group: group, Value: json.RawMessage(value)}
}

func assembled(t *testing.T, stable bool, records ...wire.Record) *snapshot.Document {
	t.Helper()
	target := record(facts.TargetName, `{"distribution":"debian","machine_id":"ab","capabilities":[]}`)
	doc, err := snapshot.Assemble(append(records, target), []string{facts.CustomName}, stable)
	noError(t, err)
	return doc
}

func content(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	noError(t, err)
	return text
}

func TestAFleetIsReadFromAnySourceOfFiles(t *testing.T) {
	fleet, err := OpenFS(fstest.MapFS{
		"up.json":   {Data: assembled(t, false).Bytes(100)},
		"down.json": {Data: assembled(t, false).Bytes(100)},
		"cut.json":  {Data: []byte(`{"target`)},
		StateDir + "/status-a.jsonl": {Data: []byte(`{"host":"down","last_attempt_ms":200,"error":"refused"}
{"host":"new","last_attempt_ms":200,"error":"refused"}`)},
	}, "HEAD:snapshots")
	noError(t, err)
	fleet.Now = time.UnixMilli(300)
	up, down, cut := fleet.Read("up"), fleet.Read("down"), fleet.Read("cut")
	if up.NotCurrent() != "" || up.Age != 200*time.Millisecond || down.Failure != "refused" || !cut.Damaged() || cut.File != "HEAD:snapshots/cut.json" {
		t.Errorf("got %+v, %+v and %+v", up.Freshness, down.Freshness, cut.Freshness)
	}
	if never := fleet.NeverCollected(); len(fleet.Names) != 3 || !slices.Equal(never, []string{"new"}) {
		t.Errorf("the hosts are %v, and %v were never collected", fleet.Names, never)
	}
}
