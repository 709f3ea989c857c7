package export

import (
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// collecting replaces each snapshot once it has been opened.
type collecting struct {
	before, after fstest.MapFS
	opened        sync.Map
}

func (c *collecting) Open(name string) (fs.File, error) {
	if _, again := c.opened.LoadOrStore(name, true); again && name != "." {
		return c.after.Open(name)
	}
	return c.before.Open(name)
}

func TestAnsibleInventoryDuringACollection(t *testing.T) {
	running := func(id string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(`{"target": {"distribution": "linux"}, "facts": {"os": {"id": "` + id + `"}}}`)}
	}
	fleet, err := store.OpenFS(&collecting{
		before: fstest.MapFS{"reinstalled.json": running("debian"), "excluded.json": running("debian"), "pruned.json": running("debian")},
		after:  fstest.MapFS{"reinstalled.json": running("ubuntu"), "excluded.json": running("rocky")},
	}, "snapshots")
	if err != nil {
		t.Fatal(err)
	}
	where, _ := filter.ParseAll([]string{"os.id!=rocky"}, nil, nil)
	result, err := ansible(t.Context(), fleet, Options{Dir: t.TempDir(), Where: where})
	if err != nil || result.Hosts != 1 || len(result.Unknown) != 1 {
		t.Fatalf("%d hosts, unknown: %v, error: %v; want one host written and one unknown", result.Hosts, result.Unknown, err)
	}
	text, _ := os.ReadFile(result.Path)
	for word, want := range map[string]bool{"reinstalled": true, "os_id_ubuntu": true, "debian": false, "excluded": false, "pruned": false} {
		if strings.Contains(string(text), word) != want {
			t.Errorf("has %s: want %t in\n%s", word, want, text)
		}
	}
}
