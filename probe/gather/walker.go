package gather

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"syscall"

	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

var (
	errAutomount    = errors.New("behind an automount")
	errNetworkMount = errors.New("on a network file system")
	errNotRegular   = errors.New("not a regular file")
	errKernelFile   = errors.New("made up by the kernel as it is read")
)

// A walker follows paths that people chose, one element at a time, and stops where the kernel would
// trigger an automount. It opens only regular files. It is not for concurrent use.
type walker struct {
	host   *host.Host
	mounts map[string]topMount
	// network lets it enter a file system that has a server. Whoever sets it must keep a deadline.
	network bool
	seen    map[string]inspection
}

// An inspection has a target if the place is a link.
type inspection struct {
	info   fs.FileInfo
	target string
}

// A destination is where a path leads. Its own path has no links.
type destination struct {
	path string
	info fs.FileInfo
}

func (s *shared) newWalker() *walker {
	mounts := s.mountPoints.get(func() map[string]topMount {
		table, _ := s.mountTable() // a host known by its files has none, and nothing to trigger
		return topMounts(table)
	})
	return &walker{host: s.host, mounts: mounts, seen: map[string]inspection{}}
}

func (w *walker) resolve(name string) (destination, error) {
	reached, err := host.Follow(name, w.step)
	return destination{reached, w.seen[reached].info}, err
}

func (w *walker) step(name string, _ bool) (string, error) {
	if seen, known := w.seen[name]; known {
		return seen.target, nil
	}
	switch mount, found := w.mounts[name]; {
	case !found || mount.buried || name == "/":
	case mount.filesystem == "autofs" || mount.expires:
		return "", errAutomount
	case !w.network && hasSpace(mount.filesystem) && hasServer(mount.mountRecord):
		return "", errNetworkMount
	}
	info, target, err := w.host.Inspect(name)
	if err == nil {
		w.seen[name] = inspection{info, target}
	}
	return target, err
}

func (w *walker) list(dir string) ([]string, error) {
	at, err := w.resolve(dir)
	if err != nil {
		return nil, err
	}
	return w.host.List(at.path)
}

// copy writes a file of at most limit bytes to out. Opening a device can act on it, and reading /proc/kmsg empties it.
func (w *walker) copy(out io.Writer, file destination, limit int64) error {
	switch {
	case !file.info.Mode().IsRegular():
		return errNotRegular
	case w.isKernelFile(file.path):
		return errKernelFile
	case file.info.Size() > limit:
		return syscall.EFBIG
	}
	opened, err := w.host.Open(file.path)
	if err != nil {
		return err
	}
	defer opened.Close()
	n, err := io.CopyBuffer(out, io.LimitReader(opened, limit+1), make([]byte, min(file.info.Size()+512, 128<<10)))
	if n > limit {
		return syscall.EFBIG
	}
	return err
}

func (w *walker) isKernelFile(name string) bool {
	for ; name != "/"; name = path.Dir(name) {
		if mount, found := w.mounts[name]; found && !mount.buried {
			return !hasSpace(mount.filesystem)
		}
	}
	return false
}

// text returns a file of settings, keys or certificates.
func (w *walker) text(name string) (string, error) {
	const maxTextBytes = 4 << 20
	var content strings.Builder
	file, err := w.resolve(name)
	if err == nil {
		err = w.copy(&content, file, maxTextBytes)
	}
	if err != nil {
		return "", err
	}
	return content.String(), nil
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, `*?[`) }

// maxMatches bounds what one glob may match, at each of its levels.
const maxMatches = 1000

// glob expands a pattern as a shell does. Names may not exist. Beside an error it returns those that it could find.
func (w *walker) glob(pattern string) (names []string, failure error) {
	names = []string{"/"}
	for element := range strings.SplitSeq(strings.ReplaceAll(pattern, "[!", "[^"), "/") {
		var matches []string
		for _, dir := range names {
			if !isGlob(element) {
				matches = append(matches, path.Join(dir, element))
				continue
			}
			entries, err := w.list(dir)
			failure = cmp.Or(host.UnlessMissing(err), failure)
			for _, entry := range entries {
				if matched, _ := path.Match(element, entry); matched && (entry[0] != '.' || element[0] == '.') {
					matches = append(matches, path.Join(dir, entry))
				}
			}
			if len(matches) > maxMatches {
				matches, failure = matches[:maxMatches], errors.New(pastLimit(maxMatches, "matches"))
				break
			}
		}
		names = matches
	}
	return names, failure
}
