package store

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rivet-fleet/rivet-fleet/internal/atomicfile"
)

// StateDir is the hidden directory, beside the snapshots, that changes on every run.
const StateDir = ".rivet-fleet"

const journalPattern = "status-*.jsonl"

// journal is one run's record of attempts, a Status a line. Each run has a file of its own,
// so runs and shards can share a directory or be copied together, and a killed run loses nothing.
// A run holds a lock on its file; one that can be locked belongs to a run that has ended.
type journal struct {
	dir, name string
	file      *os.File
	// mode is that of the snapshot directory, which all in StateDir follows so that users can share it.
	mode fs.FileMode
}

func newJournalName() string {
	return strings.Replace(journalPattern, "*", strings.ToLower(rand.Text()[:12]), 1)
}

func openJournal(snapshots string) (*journal, error) {
	info, err := os.Stat(snapshots)
	if err != nil {
		return nil, err
	}
	j := &journal{dir: filepath.Join(snapshots, StateDir), name: newJournalName(), mode: info.Mode() & (fs.ModePerm | fs.ModeSetgid)}
	if err := j.mkdir(j.dir); err != nil {
		return nil, err
	}
	if j.file, err = os.OpenFile(j.path(), os.O_CREATE|os.O_EXCL|os.O_WRONLY|os.O_APPEND, j.filePerm()); err != nil {
		return nil, err
	}
	_ = j.file.Chmod(j.filePerm()) // Some file systems have no permissions.
	// Waits only for a run that found the new file empty and is folding it away; finish writes it anew.
	_ = syscall.Flock(int(j.file.Fd()), syscall.LOCK_EX)
	if err = j.mkdir(j.scratch()); err == nil && readStart(directory{path: j.dir}, ".gitignore", 1<<10) != gitignore {
		err = j.stateFile(filepath.Join(j.dir, ".gitignore")).Write([]byte(gitignore))
	}
	if err != nil {
		j.file.Close()
		return nil, err
	}
	return j, nil
}

func (j *journal) path() string { return filepath.Join(j.dir, j.name) }

// scratch is where this run's files are written before they are renamed into place.
func (j *journal) scratch() string {
	return filepath.Join(j.dir, "tmp"+strings.TrimSuffix(strings.TrimPrefix(j.name, "status"), ".jsonl"))
}

func (j *journal) filePerm() fs.FileMode { return j.mode & 0o666 }

func (j *journal) stateFile(path string) atomicfile.File {
	return atomicfile.File{Path: path, Perm: j.filePerm(), ExactPerm: true, TempDir: j.scratch()}
}

// mkdir makes a directory if it is missing, and gives it the mode if this user may.
func (j *journal) mkdir(path string) error {
	err := os.MkdirAll(path, j.mode)
	if err == nil {
		_ = os.Chmod(path, j.mode|0o700)
	}
	return err
}

// finish folds this journal and those of ended runs into one, which holds statuses. It removes what those runs left half written.
func (j *journal) finish(statuses map[string]Status, opened time.Time, keep func(host string) bool) error {
	defer j.file.Close()
	defer os.RemoveAll(j.scratch())
	names, err := regularFiles(directory{path: j.dir}, ".", journalPattern)
	ended := []journal{*j}
	for _, name := range names {
		if other := (journal{dir: j.dir, name: name}); name != j.name && other.claim() {
			defer other.file.Close()
			ended, err = append(ended, other), cmp.Or(err, mergeJournal(statuses, other.file, opened))
		}
	}
	maps.DeleteFunc(statuses, func(host string, _ Status) bool { return !keep(host) })
	// A new name, since a run that is folding this journal away may already have read it.
	folded := j.stateFile(filepath.Join(j.dir, newJournalName()))
	if err := cmp.Or(err, folded.Stream(func(w io.Writer) error {
		for _, host := range slices.Sorted(maps.Keys(statuses)) {
			_ = json.NewEncoder(w).Encode(statuses[host]) // Stream reports it.
		}
		return nil
	})); err != nil {
		return err
	}
	for _, other := range ended {
		err = cmp.Or(err, os.RemoveAll(other.scratch()), os.RemoveAll(other.path()))
	}
	return err
}

// claim opens and locks the journal of a run that has ended.
func (j *journal) claim() bool {
	var err error
	if j.file, err = openRegular(j.path(), os.O_RDWR); err != nil {
		return false
	}
	// A file system without locks cannot tell a live run from an ended one; take it as ended.
	if errors.Is(syscall.Flock(int(j.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		j.file.Close()
		return false
	}
	return true
}

// readStatuses returns what the runs into a snapshot directory recorded, by host.
func readStatuses(source fs.FS, opened time.Time) (map[string]Status, error) {
	statuses, read := map[string]Status{}, map[string]bool{}
	// These go first, so that a journal's fuller record of the same attempt wins.
	names, err := regularFiles(source, FailingDir, "*")
	// A run that ends meanwhile moves its records to a new file, so list until nothing is new.
	for first := true; err == nil && (first || len(names) > 0); first = false {
		for _, name := range names {
			if err := readJournal(statuses, source, name, opened); err != nil {
				return nil, err
			}
			read[name] = true
		}
		names, err = regularFiles(source, StateDir, journalPattern)
		names = slices.DeleteFunc(names, func(name string) bool { return read[name] })
	}
	return statuses, err
}

// regularFiles returns the paths of those in dir, which may be missing, whose names match pattern.
func regularFiles(source fs.FS, dir, pattern string) (names []string, _ error) {
	entries, err := fs.ReadDir(source, dir)
	for _, entry := range entries {
		if matches, _ := path.Match(pattern, entry.Name()); matches && entry.Type().IsRegular() {
			names = append(names, path.Join(dir, entry.Name()))
		}
	}
	return names, unlessGone(err)
}

func readJournal(statuses map[string]Status, source fs.FS, name string, opened time.Time) error {
	file, err := source.Open(name)
	if err != nil {
		return unlessGone(err)
	}
	defer file.Close()
	return mergeJournal(statuses, file, opened)
}

func mergeJournal(statuses map[string]Status, file io.Reader, opened time.Time) error {
	lines := bufio.NewReader(file)
	for {
		line, err := lines.ReadBytes('\n')
		var status Status
		// A killed run or a full disk can leave half a line.
		if json.Unmarshal(line, &status) == nil && status.Host != "" {
			statuses[status.Host] = statuses[status.Host].merge(status.credible(opened))
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}
