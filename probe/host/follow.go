package host

import (
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// maxLinks is the kernel's limit on the links in one path.
const maxLinks = 40

// Follow goes along a path from the root, one element at a time, and returns the path without links that it leads to.
// It calls step for each place that it comes to, which returns the target if that is a link to follow.
func Follow(rest string, step func(place string, last bool) (target string, err error)) (string, error) {
	reached, links := "/", 0
	for more := true; more; {
		var element string
		element, rest, more = strings.Cut(rest, "/")
		place := path.Join(reached, element)
		target, err := step(place, !more)
		switch {
		case err != nil:
			return "", err
		case target == "":
			reached = place
			continue
		case links == maxLinks:
			return "", syscall.ELOOP
		case path.IsAbs(target):
			reached = "/"
		}
		if more {
			target += "/" + rest
		}
		rest, more, links = target, true, links+1
	}
	return reached, nil
}

// Inspect is Lstat, with the target of a link.
func (h *Host) Inspect(path string) (info fs.FileInfo, target string, err error) {
	if info, err = h.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		target, err = h.Readlink(path)
	}
	return info, target, err
}
