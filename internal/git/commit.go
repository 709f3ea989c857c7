package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// commitLimit bounds hooks and signing, which may wait for somebody who is not there.
const commitLimit = 5 * time.Minute

// Change is a file that is not as HEAD has it.
type Change struct {
	Path               string
	Untracked, Ignored bool
	// Hidden is a file that git does not look at, and that may or may not have changed.
	Hidden bool
}

// Changes lists the files in dir that match a glob and have been added, changed or deleted.
func (r *Repository) Changes(ctx context.Context, dir string, globs ...string) (changes []Change, _ error) {
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(dir)
	list := func(args ...string) (paths []string) {
		args = append(args, "-z", "--")
		for _, glob := range globs {
			args = append(args, ":(glob)"+path.Join(literal, glob))
		}
		if err == nil {
			paths, err = r.paths(ctx, args...)
		}
		return paths
	}
	tracked := []string{"-c", "diff.autoRefreshIndex=true", "diff", "--name-only", "--no-renames", "HEAD"}
	if head[0] == "" {
		tracked = []string{"ls-files", "--cached"}
	}
	differing := list(tracked...)
	for _, file := range differing {
		changes = append(changes, Change{Path: file})
	}
	ignored := list("ls-files", "--others", "--ignored", "--exclude-standard")
	for _, file := range list("ls-files", "--others") {
		if _, removed := slices.BinarySearch(differing, file); removed {
			return nil, fmt.Errorf("the removal of %s is staged; commit that, or undo it with git restore --staged", file)
		}
		_, isIgnored := slices.BinarySearch(ignored, file)
		changes = append(changes, Change{Path: file, Untracked: true, Ignored: isIgnored})
	}
	for _, line := range list("ls-files", "-v") {
		// The tag is S for skip-worktree, and in lower case for assume-unchanged.
		if tag, file, _ := strings.Cut(line, " "); tag == "S" || tag != strings.ToUpper(tag) {
			changes = append(changes, Change{Path: file, Hidden: true})
		}
	}
	return changes, err
}

// Commit commits these files as they are on disk, ignored or not, with the user's hooks, signing and identity, or else as author.
// What else is staged stays so, and a failure leaves the index as it was.
func (r *Repository) Commit(ctx context.Context, changes []Change, message, author string) (_ Commit, err error) {
	if err := r.checkIdle(); err != nil {
		return Commit{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, commitLimit, fmt.Errorf("git, a hook or the signing took more than %.0f minutes", commitLimit.Minutes()))
	defer cancel()
	all, untracked := pathspecs(changes), pathspecs(slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !c.Untracked }))
	onPaths := func(ctx context.Context, paths string, args ...string) (err error) {
		if paths != "" {
			_, err = r.run(ctx, paths, append(args, "--pathspec-from-file=-", "--pathspec-file-nul")...)
		}
		return err
	}
	var identity []string
	for _, role := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		if _, err := r.run(ctx, "", "-c", "user.useConfigOnly=true", "var", role); err != nil {
			identity = []string{"-c", "user.name=" + author, "-c", "user.email=" + author + "@localhost"}
		}
	}
	// Any commit deletes the message that merge --squash or cherry-pick --no-commit has prepared for the user's own.
	for _, name := range []string{"SQUASH_MSG", "MERGE_MSG"} {
		file := filepath.Join(r.gitDir, name)
		if prepared, readErr := os.ReadFile(file); readErr == nil {
			defer func() { err = errors.Join(err, os.WriteFile(file, prepared, 0o666)) }()
		}
	}
	if err := onPaths(ctx, untracked, "add", "--force", "--intent-to-add"); err != nil {
		return Commit{}, err
	}
	if err := onPaths(ctx, all, append(identity, "commit", "--quiet", "--only", "--message="+message)...); err != nil {
		_ = onPaths(context.WithoutCancel(ctx), untracked, "reset", "--quiet") // The first failure is the one to tell.
		return Commit{}, err
	}
	made, err := r.FirstParents(ctx, "HEAD", 1)
	if err != nil {
		return Commit{}, err
	}
	return made[0], nil
}

func pathspecs(changes []Change) string {
	var text strings.Builder
	for _, change := range changes {
		text.WriteString(":(literal)" + change.Path + "\x00")
	}
	return text.String()
}

// checkIdle refuses to put a commit into the middle of the user's work.
func (r *Repository) checkIdle() error {
	for _, work := range []struct{ file, name string }{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick or revert"}, {"BISECT_LOG", "bisection"},
	} {
		if _, err := os.Stat(filepath.Join(r.gitDir, work.file)); err == nil {
			return fmt.Errorf("a %s is in progress in %s", work.name, r.Root)
		}
	}
	return nil
}

// Detached reports whether HEAD is on no branch.
func (r *Repository) Detached(ctx context.Context) bool {
	_, err := r.run(ctx, "", "symbolic-ref", "--quiet", "HEAD")
	return err != nil
}
