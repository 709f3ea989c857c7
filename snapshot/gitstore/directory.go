// Package gitstore is a directory of snapshots as git has it: its versions, the fleet at a past moment, and the commit of a run.
// Start at Open.
package gitstore

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/rivet-fleet/rivet-fleet/internal/git"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// Directory is a directory of snapshots in a repository.
type Directory struct {
	*git.Repository
	// Followed, if it is set, is a host whose file is looked up along with each version, for SnapshotsOfFollowed.
	Followed string
	// name is the directory as the user gave it, and prefix its path in the repository today.
	name, prefix string
	// file is set if the user named one snapshot.
	file string
	// recent is how many commits from HEAD are listed from the start.
	recent int
}

// Open finds the repository of a directory, or of one snapshot. It can be read until ctx ends.
func Open(ctx context.Context, name string) (*Directory, error) { return open(ctx, name, 0) }

// OpenHistory is Open for a caller that will ask for the Span up to the present.
func OpenHistory(ctx context.Context, name string) (*Directory, error) {
	return open(ctx, name, manyCommits)
}

func open(ctx context.Context, name string, recent int) (_ *Directory, err error) {
	d := &Directory{name: name, recent: recent}
	_, isSnapshot := store.HostName(filepath.Base(name))
	if info, err := os.Stat(name); err == nil && !info.IsDir() || err != nil && isSnapshot {
		d.name, d.file = filepath.Dir(name), filepath.Base(name)
	}
	d.Repository, d.prefix, err = git.Find(ctx, d.name, recent)
	return d, err
}

// Version is the directory as a commit left it.
type Version struct {
	git.Commit
	// Tree is the id of its content, and empty if the commit deleted it.
	Tree string
	// prefix is where it lay.
	prefix string
	// file is that of the followed host, if it has one.
	file git.Entry
}

// versions yields, newest first, the commits that changed the directory, from the one with this id back, and through every move.
// The walk begins with a look at so many commits: few if the first versions will do.
// Of those after skipAfter, unless it is zero, only the first can be relied on.
func (d *Directory) versions(ctx context.Context, from, prefix string, look int, skipAfter time.Time) iter.Seq2[Version, error] {
	return func(yield func(Version, error) bool) {
		for ; from != ""; look = manyCommits {
			line, err := d.line(ctx, from, prefix, look, skipAfter)
			from = ""
			for ; err == nil && from == "" && len(line) > 0; line = line[1:] {
				var changed bool
				var next Version
				if changed, next, err = d.examine(ctx, line); err == nil && changed && !yield(line[0], nil) {
					return
				}
				from, prefix = next.ID, next.prefix
			}
			if err != nil {
				yield(Version{}, err)
				return
			}
		}
	}
}

// examine reports whether the first commit of a line changed the directory, and where to go on if the rest of the line will not do.
func (d *Directory) examine(ctx context.Context, line []Version) (changed bool, next Version, err error) {
	version := line[0]
	switch {
	case len(version.Parents) == 0:
		return version.Tree != "", next, nil
	case len(line) == 1:
		return false, version, nil
	case version.Tree == line[1].Tree:
		return false, next, nil
	}
	// A merge that took the directory whole from one side did not change it: the history is on that side.
	for _, parent := range version.Parents[1:] {
		if trees, err := d.Resolve(ctx, parent+":"+version.prefix); err != nil || trees[0] == version.Tree {
			return false, Version{Commit: git.Commit{ID: parent}, prefix: version.prefix}, err
		}
	}
	if line[1].Tree == "" {
		if moved, err := d.movedFrom(ctx, version, line[1]); err != nil || moved.Tree != "" {
			return version.Tree != moved.Tree, moved, err
		}
	}
	return true, next, nil
}

// How many commits are listed at a time.
const fewCommits, manyCommits = 8, 1024

// line returns what lies at prefix in a commit and its first parents, changed or not.
// It leaves out a straight run of commits after skipAfter, if those before the run show a change and the directory is there after it.
func (d *Directory) line(ctx context.Context, from, prefix string, most int, skipAfter time.Time) ([]Version, error) {
	list := func() ([]git.Commit, error) { return d.FirstParents(ctx, from, most) }
	if from == "HEAD" && d.recent > 0 {
		list = d.Recent
	}
	commits, err := list()
	if err != nil {
		_, noCommit := d.commit(ctx, from) // It tells a branch with no commit.
		return nil, cmp.Or(noCommit, err)
	}
	const kept = 3
	end := slices.IndexFunc(commits, func(c git.Commit) bool { return len(c.Parents) != 1 || !c.Time.After(skipAfter) })
	if !skipAfter.IsZero() && end > fewCommits {
		line, err := d.trees(ctx, slices.Concat(commits[:kept], commits[end-1:min(len(commits), end+kept)]), prefix)
		if err != nil || line[0].Tree != line[kept-1].Tree && !slices.ContainsFunc(line, func(v Version) bool { return v.Tree == "" }) {
			return line, err
		}
	}
	return d.trees(ctx, commits, prefix)
}

func (d *Directory) trees(ctx context.Context, commits []git.Commit, prefix string) ([]Version, error) {
	var files, names []string
	if d.Followed != "" {
		files = store.FileNames(d.Followed)
	}
	for _, name := range append([]string{""}, files...) {
		for _, commit := range commits {
			names = append(names, commit.Root+":"+path.Join(prefix, name))
		}
	}
	ids, err := d.Resolve(ctx, names...)
	if err != nil {
		return nil, err
	}
	line := make([]Version, len(commits))
	for i, commit := range commits {
		line[i] = Version{Commit: commit, Tree: ids[i], prefix: prefix}
		for n, name := range files {
			if id := ids[(n+1)*len(commits)+i]; id != "" {
				line[i].file = git.Entry{Name: name, ID: id}
			}
		}
	}
	return line, nil
}

// movedFrom finds where the parent of a directory's first version had it: the place that held most of its hosts, and has since lost them.
func (d *Directory) movedFrom(ctx context.Context, first, parent Version) (Version, error) {
	files, err := d.Files(ctx, parent.Commit)
	if err != nil {
		return parent, err
	}
	kept, err := d.Files(ctx, first.Commit)
	if err != nil {
		return parent, err
	}
	has := func(file string) bool { _, found := slices.BinarySearch(kept, file); return found }
	// A move may reach git in two commits, of which a run makes only the first.
	onDisk := func(file string) bool { _, err := os.Lstat(filepath.Join(d.Root, file)); return err == nil }
	held, moved, best := map[string]int{}, map[string]int{}, ""
	for _, file := range files {
		dir, base := path.Split(file)
		if _, isSnapshot := store.HostName(base); !isSnapshot {
			continue
		}
		if held[dir]++; has(path.Join(first.prefix, base)) && (!has(file) || !onDisk(file)) {
			if moved[dir]++; moved[dir] > moved[best] {
				best = dir
			}
		}
	}
	if moved[best] == 0 || 2*moved[best] < held[best] {
		return parent, nil
	}
	line, err := d.trees(ctx, []git.Commit{parent.Commit}, best[:max(0, len(best)-1)])
	if err == nil {
		parent = line[0]
	}
	return parent, err
}

// Snapshots returns the file of each host in a version.
func (d *Directory) Snapshots(version Version) (map[string]git.Entry, error) {
	if version.Tree == "" {
		return map[string]git.Entry{}, nil
	}
	entries, err := d.Entries(version.Tree)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s in commit %s: %w", d.name, version.Short(), err)
	}
	files := make(map[string]git.Entry, len(entries))
	for _, entry := range entries {
		if host, ok := store.HostName(entry.Name); ok && !entry.Type.IsDir() {
			files[host] = entry
		}
	}
	return files, nil
}

// SnapshotsOfFollowed returns the file of the followed host in each version, with no ID where it has none. It lists hardly any directory.
func (d *Directory) SnapshotsOfFollowed(versions []Version) ([]git.Entry, error) {
	files := make([]git.Entry, len(versions))
	for i, version := range versions {
		files[i] = version.file
	}
	// Git also finds no file whose content this clone lacks, so where a host seems to come or to be gone, the directory decides.
	for i, version := range slices.Backward(versions) {
		if files[i].ID == "" && (i == len(files)-1 || files[i+1].ID != "") {
			listed, err := d.Snapshots(version)
			if files[i] = listed[d.Followed]; err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}
