package custom

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

// checkOwners refuses a program that anyone but root or the login user could have changed or replaced.
// It checks each directory and link on the way to it.
func checkOwners(h *host.Host, program string) error {
	program, err := filepath.Abs(program)
	if err == nil {
		_, err = host.Follow(program, func(place string, last bool) (string, error) {
			// Others could add a program of their own to the last directory, sticky or not.
			if last {
				if _, err := checkOwner(h, path.Dir(place), 0); err != nil {
					return "", err
				}
			}
			return checkOwner(h, place, fs.ModeSticky)
		})
	}
	if _, refused := errors.AsType[trouble](err); err != nil && !refused {
		return unreadable(err)
	}
	return err
}

// checkOwner returns the target of a link. Others may write to a directory that has the harmless mode bit.
func checkOwner(h *host.Host, name string, harmless fs.FileMode) (string, error) {
	info, target, err := h.Inspect(name)
	if err != nil {
		return "", err
	}
	switch status, known := info.Sys().(*syscall.Stat_t); {
	case !known:
	case status.Uid != 0 && strconv.FormatUint(uint64(status.Uid), 10) != os.Getenv("SUDO_UID"):
		return "", trouble{
			fmt.Sprintf("refused to run as root: %s is owned by uid %d, who is neither root nor the login user", name, status.Uid),
			"chown root that path",
		}
	case target == "" && info.Mode()&0o022 != 0 && (info.Mode()&harmless == 0 || !info.IsDir()):
		return "", trouble{
			fmt.Sprintf("refused to run as root: %s is writable by its group or by others (mode %04o)", name, info.Mode().Perm()),
			"chmod go-w that path",
		}
	}
	return target, nil
}
