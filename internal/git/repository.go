// Package git runs the git program: it finds a repository, reads its objects as a stream, and commits chosen files.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rivet-fleet/rivet-fleet/internal/tail"
)

// Errors of Find.
var (
	ErrNotInstalled = errors.New("git is not installed, or not on the PATH")
	ErrNoRepository = errors.New("in no git repository")
)

// Repository is a work tree and its history. Paths in it start at Root.
type Repository struct {
	Root string
	// Shallow is whether it is a clone that lacks the older commits.
	Shallow bool

	// Recent is FirstParents for HEAD.
	Recent func() ([]Commit, error)

	gitDir  string
	objects func() *batch
}

// Find returns the repository that a directory lies in, and its path there, which is empty for the root.
// The directory need not exist any more. The programs that read objects run until ctx ends.
// If recent is not 0, Recent will list that many commits.
func Find(ctx context.Context, dir string, recent int) (_ *Repository, prefix string, _ error) {
	existing, rest := filepath.Clean(dir), ""
	for ; existing != filepath.Dir(existing); existing = filepath.Dir(existing) {
		if _, err := os.Stat(existing); !errors.Is(err, os.ErrNotExist) {
			break
		}
		rest = path.Join(filepath.Base(existing), rest)
	}
	r := &Repository{Root: existing}
	// These start before Root is known.
	early := &Repository{Root: existing}
	r.objects = sync.OnceValue(func() *batch {
		return startBatch(func() *exec.Cmd { return early.command(ctx, "cat-file", "--batch") })
	})
	r.Recent = sync.OnceValues(func() ([]Commit, error) { return early.FirstParents(ctx, "HEAD", recent) })
	// A small question is mostly the start of these programs, so they start together.
	if recent > 0 {
		go func() { _, _ = r.Recent() }()
	}
	go r.objects()
	said, err := r.run(ctx, "", "rev-parse", "--show-toplevel", "--absolute-git-dir", "--is-shallow-repository", "--show-prefix")
	lines := strings.Split(said+rest, "\n")
	switch {
	case err != nil && strings.Contains(err.Error(), "not a git repository (or any"):
		return nil, "", fmt.Errorf("%s is %w", dir, ErrNoRepository)
	case err != nil:
		return nil, "", err
	case len(lines) != 5:
		return nil, "", fmt.Errorf("the path of %s has a line break, and git cannot be asked about it", dir)
	}
	r.Root, r.gitDir, r.Shallow = lines[0], lines[1], lines[2] == "true"
	return r, strings.TrimSuffix(lines[3]+rest, "/"), nil
}

// Init makes a directory a repository.
func Init(ctx context.Context, dir string) error {
	_, err := (&Repository{Root: dir}).run(ctx, "", "init", "--quiet")
	return err
}

// misleading are the variables that would lead git to another repository or index, as in a hook, or change what a path means.
var misleading = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
}

func (r *Repository) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", r.Root}, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(misleading, name)
	})
	// Some messages are read, so they must be in English.
	cmd.Env = append(cmd.Env, "LANGUAGE=en")
	if !slices.Contains(args, "commit") {
		// A partial clone would fetch what it lacks, one file at a time, and a list would come line by line.
		cmd.Env = append(cmd.Env, "GIT_ALLOW_PROTOCOL=", "GIT_FLUSH=0")
	}
	cmd.Stderr = new(tail.Buffer)
	// Killed outright, git would leave its locks behind.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

func (r *Repository) run(ctx context.Context, input string, args ...string) (string, error) {
	var said bytes.Buffer
	cmd := r.command(ctx, args...)
	cmd.Stdin, cmd.Stdout = strings.NewReader(input), &said
	// ErrWaitDelay is a success, after which something that a hook started still runs.
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", cmp.Or(context.Cause(ctx), failure(cmd, err))
	}
	return said.String(), nil
}

// failure gives the reason in git's own words, if it has any.
func failure(cmd *exec.Cmd, err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return ErrNotInstalled
	}
	said := cmd.Stderr.(*tail.Buffer).LastLines(6)
	if strings.Contains(said, "from promisor remote") {
		return errMissing
	}
	return fmt.Errorf("git: %s", cmp.Or(strings.TrimPrefix(said, "fatal: "), err.Error()))
}

// Commit is a commit, without its content.
type Commit struct {
	ID string
	// Root is the id of its tree.
	Root string
	// Time is the earlier of its two dates, which a rebase leaves alone.
	Time    time.Time
	Parents []string
}

// Short returns the ID as people write it.
func (c Commit) Short() string { return c.ID[:min(len(c.ID), 10)] }

// FirstParents lists up to most commits: the one with this id, its first parent, and so on.
func (r *Repository) FirstParents(ctx context.Context, id string, most int) (commits []Commit, _ error) {
	said, err := r.run(ctx, id+"\n", "rev-list", "--first-parent", "--encoding=UTF-8", "--max-count="+strconv.Itoa(most), "--format=%H,%T,%at,%ct,%P", "--stdin")
	for line := range strings.Lines(said) {
		if fields := strings.Split(line, ","); len(fields) == 5 {
			authored, _ := strconv.ParseInt(fields[2], 10, 64)
			committed, _ := strconv.ParseInt(fields[3], 10, 64)
			commits = append(commits, Commit{fields[0], fields[1], time.Unix(min(authored, committed), 0).UTC(), strings.Fields(fields[4])})
		}
	}
	if err == nil && commits == nil {
		err = fmt.Errorf("%s is not a commit", id)
	}
	return commits, err
}

// Files lists the paths of all files in a commit.
func (r *Repository) Files(ctx context.Context, commit Commit) ([]string, error) {
	return r.paths(ctx, "ls-tree", "-r", "-z", "--name-only", commit.ID)
}

func (r *Repository) paths(ctx context.Context, args ...string) ([]string, error) {
	said, err := r.run(ctx, "", args...)
	return strings.FieldsFunc(said, func(r rune) bool { return r == 0 }), err
}
