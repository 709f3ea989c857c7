package store

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rivet-fleet/rivet-fleet/internal/atomicfile"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// Saved is the outcome of Save.
type Saved struct {
	// Snapshot is the one now on disk.
	Snapshot *snapshot.Snapshot
	// Unchanged is set when a stable snapshot was already on disk, and was left alone.
	Unchanged bool
	// NewMachine is set when the snapshot that was replaced had another machine id.
	NewMachine bool
	// Success is the record of it, which lacks only the host and the attempt.
	Success Status
}

// Save replaces the snapshot of host, whole or not at all. If a file that never was a snapshot
// has its name, the error is an *atomicfile.ForeignFileError.
func (w *Writer) Save(host string, doc *snapshot.Document, collected time.Time) (saved Saved, err error) {
	w.saving <- struct{}{}
	defer func() { <-w.saving }()
	old, err := w.replaceable(host)
	if err != nil {
		return saved, err
	}
	if old != nil && doc.Stable && !inFuture(old.CollectedAtMS()) && string(doc.Bytes(old.CollectedAtMS())) == old.Text() {
		saved.Snapshot, saved.Unchanged = old, true
	} else {
		content := doc.Bytes(collected.UnixMilli())
		if saved.Snapshot, err = snapshot.Parse(content); err == nil {
			err = w.write(host, content)
		}
		if err != nil {
			return Saved{}, err
		}
	}
	id := machineID(saved.Snapshot)
	saved.NewMachine = old != nil && machineID(old) != "" && machineID(old) != id
	saved.Success = Status{SuccessMS: collected.UnixMilli(), SnapshotMS: saved.Snapshot.CollectedAtMS(), Checksum: saved.Snapshot.Checksum(), MachineID: id}
	if old != nil && !saved.NewMachine {
		saved.Success.FormerSerials = formerSerials(w.Found.statuses[host].FormerSerials, old, saved.Snapshot)
	}
	return saved, nil
}

// formerSerials keeps what the next snapshot would otherwise take away: a GPU that is lost cannot tell its serial, which its return needs.
func formerSerials(former map[string]string, old, next *snapshot.Snapshot) map[string]string {
	serials := map[string]string{}
	maps.Copy(serials, former)
	path := factpath.Of("gpus").With(factpath.Step{Kind: factpath.Wildcard}, factpath.Step{Key: "serial"})
	for _, serial := range old.LookupFunc(path, nil).Facts {
		serials[strings.Clone(serial.Path[1].Key)] = strings.Clone(serial.Value.Text())
	}
	// A GPU at a new address means that the bus was numbered anew, and an empty address then tells of no loss.
	moved := slices.ContainsFunc(next.LookupFunc(path[:2], nil).Facts, func(gpu snapshot.Fact) bool {
		return serials[gpu.Path[1].Key] == "" && !old.At("gpus", gpu.Path[1].Key).Exists()
	})
	maps.DeleteFunc(serials, func(address, _ string) bool {
		return next.At("gpus", address, "serial").Exists() || moved && !next.At("gpus", address).Exists()
	})
	if len(serials) == 0 {
		return nil
	}
	return serials
}

func machineID(snap *snapshot.Snapshot) string {
	return strings.Clone(snap.Target.Field("machine_id").Str)
}

func (w *Writer) write(host string, content []byte) error {
	file := atomicfile.File{Path: w.Path(host), Perm: 0o600, TempDir: w.journal.scratch()}
	if target, isLink := linkTarget(w.Path(host)); isLink {
		file.Path, file.TempDir = target, ""
	}
	// That is how a directory is given to a team, whose members could replace the file in any case.
	if shared := fs.ModeSetgid | 0o070; w.journal.mode&shared == shared {
		file.Perm, file.ExactPerm = 0o640, true
	}
	return file.Write(content)
}

// linkTarget returns the absolute path to which a symbolic link leads, or "" if that is nowhere.
func linkTarget(path string) (target string, isLink bool) {
	if _, err := os.Readlink(path); err != nil {
		return "", false
	}
	if !filepath.IsAbs(path) {
		here, _ := os.Getwd()
		path = here + "/" + path // Abs would resolve .. before the links in the working directory.
	}
	target, _ = filepath.EvalSymlinks(path)
	return target, true
}

func (w *Writer) countLinks() map[string]int {
	links := map[string]int{}
	for _, file := range w.Found.files {
		if target, isLink := linkTarget(filepath.Join(w.dir, file)); isLink {
			links[target]++
		}
	}
	return links
}

// replaceable returns the snapshot in the host's place, if there is a sound one, and refuses a file that never was one.
func (w *Writer) replaceable(host string) (*snapshot.Snapshot, error) {
	// A link within the directory, or two links to one place, would have two hosts share a file.
	target, isLink := linkTarget(w.Path(host))
	if isLink && (target == "" || SameFile(filepath.Dir(target), w.dir) || w.linksTo()[target] > 1) {
		return nil, w.foreign(host)
	}
	old, err := load(w.Found.source, w.files[host], readCopy)
	switch {
	case err == nil && (old.CollectedAtMS() != 0 || old.Facts.Exists() && old.Target.Exists()):
		return old, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, snapshot.ErrNewerFormat):
		return nil, err
	}
	info, statErr := os.Stat(w.Path(host))
	if statErr != nil || info.IsDir() {
		return nil, nil //nolint:nilerr // The write that follows names what is wrong.
	}
	start := readStart(w.Found.source, w.files[host], 4<<10)
	// Damage does not make other JSON of a snapshot: such a file was put there after the snapshot had gone.
	wasSnapshot := w.Found.statuses[host].SnapshotMS != 0 && !beginsAsJSONObject(start)
	// A link may lead to any file at all, so only its content counts.
	if info.Mode().IsRegular() && (!isLink && (info.Size() == 0 || wasSnapshot) || err != nil && beginsAsSnapshot(start)) {
		return nil, nil
	}
	return nil, w.foreign(host)
}

func (w *Writer) foreign(host string) error {
	return &atomicfile.ForeignFileError{Path: w.Path(host), Command: "collect"}
}

// GroupsInDamaged lists the groups on request that the text of a damaged snapshot still shows.
func (w *Writer) GroupsInDamaged(host string) []string {
	text := readStart(w.Found.source, w.files[host], 2*facts.MaxSnapshotBytes) // A merge conflict may hold two.
	return slices.DeleteFunc(slices.Clone(facts.OnRequest), func(group string) bool {
		return !strings.Contains(text, "\n    \""+group+`": `)
	})
}

// beginsAsSnapshot recognises what a crash, a cut copy or a merge conflict leaves of a snapshot.
func beginsAsSnapshot(start string) bool {
	const opening = `{"target":{"distribution"`
	text := strings.Trim(strings.Join(strings.Fields(start), ""), "\x00")
	return start != "" && (strings.HasPrefix(opening, text) || strings.HasPrefix(text, opening) ||
		strings.Contains(text, `"collected_at_ms":`))
}

func beginsAsJSONObject(start string) bool {
	return strings.HasPrefix(strings.Join(strings.Fields(strings.TrimPrefix(start, "\ufeff")), ""), `{"`)
}
