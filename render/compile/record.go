package compile

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// recordsDir, in a render directory, has a record for each host.
const recordsDir = ".rivet-fleet-rendered"

// record lists the files that compile put in a host's tree, one a line. Only those are ever replaced or removed.
// Its other lines start with a slash, as no file's name does.
type record struct {
	files []string
	// snapshots leads from the render directory to that of the host's snapshot. Fleets that share the first differ in the second.
	snapshots string
	// public is whether no secret is in the files or their names.
	public bool
}

const snapshotsLine, publicLine = "/snapshots ", "/no secrets"

func parseRecord(text string) (r record) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if quoted, ok := strings.CutPrefix(line, snapshotsLine); ok {
			r.snapshots, _ = strconv.Unquote(quoted) // A damaged line names no directory.
		} else if fs.ValidPath(line) {
			r.files = append(r.files, line)
		}
		r.public = r.public || line == publicLine
	}
	return r
}

// String is empty for a tree without files.
func (r record) String() string {
	if len(r.files) == 0 {
		return ""
	}
	lines := append(slices.Clip(r.files), snapshotsLine+strconv.Quote(r.snapshots))
	if r.public {
		lines = append(lines, publicLine)
	}
	return strings.Join(lines, "\n") + "\n"
}
