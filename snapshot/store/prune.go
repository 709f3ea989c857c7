package store

import (
	"encoding/json"
	"os"
	"path/filepath"
	"unicode"
)

// A snapshot does not hold its inventory name, so only a status tells a host that has left from a copy that somebody made.

// Departed lists, sorted, the snapshots that are not in the inventory: those that have a status, and the others.
// It counts those that are in the inventory.
func (w *Writer) Departed() (departed, copies []string, staying int) {
	for _, host := range w.Found.Names {
		switch _, known := w.statuses[host]; {
		case w.files[host] != "":
			staying++
		case !w.Found.Stored(host):
		case known:
			departed = append(departed, host)
		default:
			copies = append(copies, host)
		}
	}
	return departed, copies, staying
}

// Prune deletes the snapshot of a host that has departed.
func (w *Writer) Prune(host string) error {
	return unlessGone(os.Remove(filepath.Join(w.dir, w.Found.File(host))))
}

// adopt gives a blank status to the snapshots that came from elsewhere: to those of known hosts, and to all
// in a directory that no run has collected into, as a fresh clone is.
func (w *Writer) adopt(isHost func(name string) bool) {
	fresh := true
	for _, status := range w.statuses {
		fresh = fresh && status.SuccessMS == 0
	}
	for _, host := range w.Found.Names {
		if _, known := w.statuses[host]; !known && (isHost(host) || fresh && !w.isNamedAsCopy(host)) {
			w.statuses[host] = Status{Host: host}
			_ = json.NewEncoder(w.journal.file).Encode(w.statuses[host]) // Close writes it again, and reports a failure.
		}
	}
}

// isNamedAsCopy recognises a.backup and "a (2)" beside a, if they are of one machine.
func (w *Writer) isNamedAsCopy(name string) bool {
	for at, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || !w.Found.Has(name[:at]) {
			continue
		}
		original, other := w.Found.Read(name[:at]), w.Found.Read(name)
		if original.Err != nil || other.Err != nil || machineID(original.Snapshot) == machineID(other.Snapshot) {
			return true
		}
	}
	return false
}
