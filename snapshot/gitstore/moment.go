package gitstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/rivet-fleet/rivet-fleet/internal/git"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// Moment is a point in the past: a revision as git spells it, or else a time. The zero Moment is the present.
type Moment struct {
	Revision string
	Time     time.Time
}

// IsZero reports whether the moment is the present.
func (m Moment) IsZero() bool { return m.Revision == "" && m.Time.IsZero() }

// commitsSince guesses how many commits to list for a time: about as many as there were nights. It is 0 for a revision.
func (m Moment) commitsSince() int {
	if m.Revision != "" {
		return 0
	}
	return min(manyCommits, fewCommits+max(0, int(time.Since(m.Time).Hours()/24)))
}

// Why there is no fleet at a moment.
var (
	ErrNeverCommitted = errors.New("git has no commit of")
	ErrNoRevision     = errors.New("is no revision, date or age")
	ErrShallow        = errors.New("the clone is shallow")
)

// commit returns the id of the commit that a user's revision stands for.
func (d *Directory) commit(ctx context.Context, revision string) (string, error) {
	// In two steps, since a revision such as :/text would take the suffix for its own.
	ids, err := d.Resolve(ctx, revision)
	if err == nil && ids[0] != "" {
		ids, err = d.Resolve(ctx, ids[0]+"^{commit}")
	}
	switch {
	case err != nil:
		return "", err
	case ids[0] != "":
		return ids[0], nil
	case revision == "HEAD":
		return "", fmt.Errorf("%w %s", ErrNeverCommitted, d.name)
	case d.Shallow:
		return "", fmt.Errorf("%q %w here: %w", revision, ErrNoRevision, ErrShallow)
	default:
		return "", fmt.Errorf("%q %w", revision, ErrNoRevision)
	}
}

// located is a moment, with the version that held then.
type located struct {
	Version
	At time.Time
	// lastRun is the latest time at which git shows that the directory was still being collected into.
	lastRun time.Time
}

// locate finds the version that held at a moment.
func (d *Directory) locate(ctx context.Context, moment Moment) (located, error) {
	if moment.Revision != "" {
		return d.locateRevision(ctx, moment.Revision)
	}
	var err error
	past := located{At: moment.Time}
	for past.Version, err = range d.versions(ctx, "HEAD", d.prefix, moment.commitsSince(), past.At) {
		if past.lastRun = cmp.Or(past.lastRun, past.Time); err != nil || !past.Time.After(past.At) {
			return past, err
		}
	}
	switch first := past.Time.Format(time.RFC3339); {
	case past.ID == "":
		return past, fmt.Errorf("%w %s", ErrNeverCommitted, d.name)
	case d.Shallow:
		return past, fmt.Errorf("%w, and has no commit of %s before %s", ErrShallow, d.name, first)
	default:
		return past, fmt.Errorf("%s is before the first commit of %s, which is %s of %s", past.At.UTC().Format(time.RFC3339), d.name, past.Short(), first)
	}
}

func (d *Directory) locateRevision(ctx context.Context, revision string) (past located, _ error) {
	id, err := d.commit(ctx, revision)
	if err != nil {
		return past, err
	}
	line, err := d.line(ctx, id, d.prefix, 2, time.Time{})
	if err != nil {
		return past, err
	}
	past = located{Version: line[0], At: line[0].Time}
	if past.Tree != "" && (len(line) == 1 || line[1].Tree != past.Tree) {
		past.lastRun = past.At
		return past, nil
	}
	// The commit is not that of a run, or the directory lay elsewhere. Other commits tell.
	head, _ := d.commit(ctx, "HEAD") // A branch with no commit has nothing to tell.
	for _, from := range []string{head, id} {
		for version, err := range d.versions(ctx, from, past.prefix, fewCommits, time.Time{}) {
			if err == nil && past.Tree == "" && version.prefix != past.prefix {
				line, err = d.line(ctx, id, version.prefix, 1, time.Time{})
			}
			if err != nil {
				return past, err
			}
			if past.Version = line[0]; version.Time.After(past.lastRun) {
				past.lastRun = version.Time
			}
			if past.Tree != "" {
				break
			}
		}
	}
	return past, nil
}

// OpenFleet is store.OpenFleet for a moment. Ages count from then, and the fleet can be read until ctx ends.
func OpenFleet(ctx context.Context, name string, moment Moment) (*store.Fleet, error) {
	if moment.IsZero() {
		return store.OpenFleet(name)
	}
	d, err := open(ctx, name, moment.commitsSince())
	if err != nil {
		return nil, err
	}
	past, err := d.locate(ctx, moment)
	if err != nil {
		return nil, err
	}
	return d.fleet(past)
}

func (d *Directory) fleet(past located) (*store.Fleet, error) {
	absent := fmt.Errorf("commit %s of %s has no %s", past.Short(), past.Time.Format(time.RFC3339), cmp.Or(d.file, "snapshots in "+d.name))
	if past.Tree == "" {
		return nil, absent
	}
	entries, err := d.Entries(past.Tree)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s in commit %s: %w", d.name, past.Short(), err)
	}
	source, name := d.FS(entries), past.Short()+":"+past.prefix
	fleet, err := store.OpenFS(source, name)
	if d.file != "" {
		if _, err := fs.Stat(source, d.file); errors.Is(err, fs.ErrNotExist) {
			return nil, absent
		}
		fleet, err = store.OpenFile(source, name, d.file)
	}
	if err != nil {
		return nil, err
	} else if len(fleet.Names)+len(fleet.NeverCollected()) == 0 {
		return nil, absent
	}
	fleet.Commit = past.Short() + " of " + past.Time.Format(time.RFC3339)
	fleet.Backdate(past.At, past.lastRun, d.name)
	return fleet, nil
}

// Span lists the versions, oldest first, from the one that held at since to the one that held at until.
// With no since, or one before the first commit, it starts at the first.
func (d *Directory) Span(ctx context.Context, since, until Moment) (versions []Version, complete bool, err error) {
	var start located
	end := located{Version: Version{Commit: git.Commit{ID: "HEAD"}, prefix: d.prefix}}
	if !until.IsZero() {
		end, err = d.locate(ctx, until)
	}
	if err == nil && since.Revision != "" {
		start, err = d.startAt(ctx, since.Revision)
	}
	if err != nil {
		return nil, false, err
	}
	for version, err := range d.versions(ctx, end.ID, end.prefix, manyCommits, time.Time{}) {
		if err != nil {
			return nil, false, err
		}
		versions = append(versions, version)
		if complete = version.ID == start.ID || !since.Time.IsZero() && !version.Time.After(since.Time); complete {
			break
		}
	}
	switch {
	case versions == nil:
		err = fmt.Errorf("%w %s", ErrNeverCommitted, d.name)
	case !complete && start.ID != "":
		err = fmt.Errorf("%s is not in the history that leads to %s", since.Revision, end.Short())
	}
	slices.Reverse(versions)
	return versions, complete || !d.Shallow, err
}

// startAt returns the last commit up to a revision that changed the directory, if any did.
func (d *Directory) startAt(ctx context.Context, revision string) (located, error) {
	past, err := d.locateRevision(ctx, revision)
	if err == nil {
		for version, err := range d.versions(ctx, past.ID, past.prefix, fewCommits, time.Time{}) {
			return located{Version: version}, err
		}
	}
	return located{}, err
}
