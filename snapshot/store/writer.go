package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// concurrentSaves lets the disk commit files in groups without a blocked thread for every host.
const concurrentSaves = 16

// Writer is one run's hold on a snapshot directory. Save may be called from
// several goroutines; the other methods from one.
type Writer struct {
	// Found is the directory as it was when the run began.
	Found *Fleet

	dir string
	// files names the file of every host in the inventory.
	files    map[string]string
	statuses map[string]Status
	journal  *journal
	saving   chan struct{}
	// linksTo counts the snapshots that are symbolic links, by the file that they lead to.
	linksTo func() map[string]int
}

// OpenWriter prepares dir for the hosts of a whole inventory, whichever of them this run collects.
func OpenWriter(dir string, hosts []string) (*Writer, error) {
	w, err := newWriter(dir, hosts)
	if err == nil {
		w.adopt(func(name string) bool { return w.files[name] != "" })
	}
	return w, err
}

func newWriter(dir string, hosts []string) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	source := directory{path: dir}
	files, superseded, err := list(source)
	for _, file := range superseded {
		if stampOf(source, file) != 0 {
			err = cmp.Or(err, unlessGone(os.Remove(filepath.Join(dir, file))))
		}
	}
	found, statusErr := newFleet(&Fleet{source: source, dir: dir, files: files})
	if err := cmp.Or(err, statusErr); err != nil {
		return nil, err
	}
	w := &Writer{Found: found, dir: dir, statuses: maps.Clone(found.statuses), saving: make(chan struct{}, concurrentSaves)}
	w.linksTo = sync.OnceValue(w.countLinks)
	if err := w.assignFiles(hosts); err != nil {
		return nil, err
	}
	w.journal, err = openJournal(dir)
	return w, err
}

// unlessGone overlooks that another run has moved or deleted a file first.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// assignFiles keeps hosts whose names differ only by case apart, on disks that ignore case too.
func (w *Writer) assignFiles(hosts []string) error {
	w.files = make(map[string]string, len(hosts))
	spellings := make(map[string]int, len(hosts))
	for _, host := range hosts {
		w.files[host] = FileName(host)
		spellings[strings.ToLower(host)]++
	}
	for host := range w.Found.files {
		if _, listed := w.files[host]; !listed {
			spellings[strings.ToLower(host)]++
		}
	}
	for host, file := range w.Found.files {
		apart := encodeName(host, true)
		if spellings[strings.ToLower(host)] == 1 || file == apart {
			continue
		}
		if w.files[host] == "" && stampOf(w.Found.source, file) == 0 {
			continue // Somebody else's file keeps its name.
		}
		if err := unlessGone(os.Rename(filepath.Join(w.dir, file), filepath.Join(w.dir, apart))); err != nil {
			return err
		}
		w.Found.files[host] = apart
	}
	for _, host := range hosts {
		if file, ok := w.Found.files[host]; ok {
			w.files[host] = file
		} else if spellings[strings.ToLower(host)] > 1 {
			w.files[host] = encodeName(host, true)
		}
	}
	return nil
}

// Path returns where the snapshot of a host in the inventory belongs.
func (w *Writer) Path(host string) string { return filepath.Join(w.dir, w.files[host]) }

// Status returns what is known of the attempts at host.
func (w *Writer) Status(host string) Status { return w.statuses[host] }

// Record notes an attempt that has just ended. It does so at once, so that it outlives a killed run.
func (w *Writer) Record(attempt Status) error {
	// It is the last, whatever the clocks of earlier runs said.
	earlier := w.statuses[attempt.Host]
	attempt.AttemptMS = max(attempt.AttemptMS, earlier.AttemptMS+1)
	if attempt.Error == "" {
		attempt.SuccessMS = max(attempt.SuccessMS, earlier.SuccessMS+1)
	}
	return w.note(earlier.merge(attempt))
}

func (w *Writer) note(status Status) error {
	w.statuses[status.Host] = status
	return cmp.Or(json.NewEncoder(w.journal.file).Encode(status), w.markFailing(status))
}

// Close folds the record of attempts into one file, and makes the run's renames durable.
func (w *Writer) Close() error {
	// Another run may have added hosts of another inventory meanwhile.
	present, err := List(w.dir)
	keep := func(host string) bool { return w.files[host] != "" || present[host] != "" || present == nil }
	err = cmp.Or(err, w.unmarkDeparted(keep), w.journal.finish(w.statuses, w.Found.Now, keep))
	if dir, openErr := os.Open(w.dir); openErr == nil {
		_ = dir.Sync() // Some file systems cannot sync a directory.
		dir.Close()
	}
	return err
}
