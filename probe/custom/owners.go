package custom

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

// maxLinks is the kernel's limit on the links in one path.
const maxLinks = 40

// checkOwners refuses a program that anyone but root or the login user could have changed or replaced.
// It checks each directory and link on the way to it, as the kernel follows them.
func checkOwners(h *host.Host, program string) error {
	rest, err := filepath.Abs(program)
	if err != nil {
		return unreadable(err)
	}
	for dir, links := "/", 0; rest != ""; {
		var element string
		if element, rest, _ = strings.Cut(rest, "/"); rest == "" {
			// Others could add a program of their own to this one, sticky or not.
			if _, err := checkOwner(h, dir, fs.ModeSymlink); err != nil {
				return err
			}
		}
		next := path.Join(dir, element)
		info, err := checkOwner(h, next, fs.ModeSymlink|fs.ModeSticky)
		if err != nil {
			return err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			dir = next
			continue
		}
		target, err := h.Readlink(next)
		if links++; err != nil || links > maxLinks {
			return unreadable(cmp.Or[error](err, syscall.ELOOP))
		}
		if rest = strings.TrimRight(target+"/"+rest, "/"); path.IsAbs(target) {
			dir = "/"
		}
	}
	return nil
}

// checkOwner lets others have write permission on a link or directory that has one of the harmless mode bits.
func checkOwner(h *host.Host, name string, harmless fs.FileMode) (fs.FileInfo, error) {
	info, err := h.Lstat(name)
	if err != nil {
		return nil, unreadable(err)
	}
	status, known := info.Sys().(*syscall.Stat_t)
	switch {
	case !known:
	case status.Uid != 0 && strconv.FormatUint(uint64(status.Uid), 10) != os.Getenv("SUDO_UID"):
		return nil, trouble{
			fmt.Sprintf("refused to run as root: %s is owned by uid %d, who is neither root nor the login user", name, status.Uid),
			"chown root that path",
		}
	case info.Mode()&0o022 != 0 && (info.Mode()&harmless == 0 || info.Mode().IsRegular()):
		return nil, trouble{
			fmt.Sprintf("refused to run as root: %s is writable by its group or by others (mode %04o)", name, info.Mode().Perm()),
			"chmod go-w that path",
		}
	}
	return info, nil
}
