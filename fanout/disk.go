package fanout

import (
	"cmp"
	"errors"
	"io/fs"
	"syscall"

	"github.com/rivet-fleet/rivet-fleet/internal/atomicfile"
	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// diskError is a failure to write to the output directory.
func diskError(dir string, err error) error {
	advice := diskHint(err)
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, fs.ErrExist) {
		advice = "a file or a broken link is in the way: --out names a directory, which gets one file for each host"
	}
	return hint.With(errors.New("cannot write to "+dir+": "+diskReason(err)), advice)
}

func saveFault(path string, err error) *fault.Error {
	if _, foreign := errors.AsType[*atomicfile.ForeignFileError](err); foreign {
		return fault.From(err, fault.Save, "another file has the snapshot's name")
	}
	if errors.Is(err, snapshot.ErrNewerFormat) {
		return &fault.Error{Stage: fault.Save, Cause: "the stored snapshot is of a newer release", Detail: path + ": " + err.Error(), Err: err}
	}
	failure := &fault.Error{Stage: fault.Save, Cause: "snapshot not written", Detail: path + ": " + diskReason(err), Hint: diskHint(err), Err: err}
	switch {
	case errors.Is(err, syscall.ENAMETOOLONG):
		failure.Hint = "give the host a shorter name in the inventory, and put the long one in ansible_host"
	case errors.Is(err, fs.ErrExist):
		failure.Hint = "move away the directory that has the snapshot's name"
	}
	return failure
}

// diskReason leaves out the error's own path: that of a temporary file would mean nothing to the user.
func diskReason(err error) string { return cmp.Or(errors.Unwrap(err), err).Error() }

func diskHint(err error) string {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return "make room on that disk, or choose another with --out"
	case errors.Is(err, syscall.EMFILE):
		return "raise the open-file limit, with ulimit -n"
	case errors.Is(err, syscall.EXDEV):
		return "keep " + store.StateDir + " on the file system of the snapshots: copy a cache there, and do not mount or link it"
	default:
		return "check who may write to that directory and its " + store.StateDir + ", or choose another with --out"
	}
}
