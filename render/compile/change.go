package compile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/rivet-fleet/rivet-fleet/internal/secret"
)

// change is one file that is not as it should be.
type change struct {
	dir  *directory
	name string
	old  stored
	// content and mode are what it should be, unless it should go.
	content string
	mode    fs.FileMode
	remove  bool
	// foreign is set when the file that is there is not ours to replace.
	foreign bool
	// bookkeeping is no part of the output, so a check ignores it.
	bookkeeping bool
	// secret is whether the old content or the new may hold a secret, and secretName whether the name may.
	secret, secretName bool
}

// path names the file, or only its tree where the name may hold a secret.
func (c change) path() string {
	if tree, _, _ := strings.Cut(c.name, "/"); c.secretName {
		return c.dir.path(path.Join(tree, secret.Mask))
	}
	return c.dir.path(c.name)
}

// explain puts the file's path before the cause of an error, in place of any other name.
func (c change) explain(err error) error {
	if err == nil {
		return nil
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Errorf("%s: %w", c.path(), err)
}

func (c *change) readOld() (err error) {
	c.old, err = c.dir.read(c.name)
	return c.explain(err)
}

func (c change) apply() error {
	if c.remove {
		return c.explain(c.dir.remove(c.name))
	}
	return c.explain(c.dir.write(c.name, c.content, c.mode))
}

func (c change) labels() (before, after string) {
	before, after = c.path(), c.path()
	if !c.old.exists {
		before = os.DevNull
	}
	if c.remove {
		after = os.DevNull
	}
	return before, after
}

func (c change) diff() string {
	before, after := c.labels()
	return cmp.Or(udiff.Unified(before, after, c.old.content, c.content), c.summary("an empty file"))
}

// summary stands in for a diff.
func (c change) summary(remark string) string {
	before, after := c.labels()
	return "--- " + before + "\n+++ " + after + "\n(" + remark + ")\n"
}

// catalogChanges plans a host's catalog; with none, the removal of the one that it had.
func catalogChanges(out *directory, host, file string, catalog *Catalog) ([]change, error) {
	c := change{dir: out, name: file, mode: 0o600, remove: catalog == nil}
	if err := c.readOld(); err != nil || c.remove && !isCatalogOf(host, c.old.content) {
		return nil, err
	}
	if catalog != nil {
		if c.content = string(catalog.JSON); c.content == c.old.content {
			return nil, nil
		}
		c.foreign, c.bookkeeping = c.old.exists && !isCatalog(c.old.content), lacksOnlyLabels(c.old.content, c.content)
		c.secret = catalog.Secret || c.old.exists && !isPublic(c.old.content)
	}
	return []change{c}, nil
}

// treeChanges plans a host's rendered tree: removals first, as a file may give way to a directory.
// The record lists a file before it is written and until it is gone, and calls the tree public only
// once no secret is left in it, so an interrupted run leaves it true.
func treeChanges(render *directory, tree, snapshots string, catalog *Catalog) ([]change, error) {
	recorded := change{dir: render, name: path.Join(recordsDir, tree), mode: 0o600, bookkeeping: true}
	if err := recorded.readOld(); err != nil {
		return nil, err
	}
	old, wanted := parseRecord(recorded.old.content), record{snapshots: snapshots, public: !catalog.Secret}
	ours := map[string]bool{}
	for _, name := range old.files {
		ours[name] = true
	}
	// A record that has lost its mode came through git, which keeps only whether a file is executable.
	checkedOut := recorded.old.regular && recorded.old.mode != recorded.mode && !catalog.Secret
	var changes, writes []change
	for _, file := range catalog.Files {
		wanted.files = append(wanted.files, file.Path)
		// The owner must be able to read it again.
		c := change{dir: render, name: path.Join(tree, file.Path), content: file.Content, mode: file.Mode | 0o400, secretName: file.SecretPath}
		if err := c.readOld(); err != nil {
			return nil, err
		}
		if same := c.old.regular && c.old.content == file.Content; !same || c.old.mode != c.mode {
			c.foreign = render.behindLink(c.name) || c.old.exists && !same && !c.old.mode.IsDir() && (!ours[file.Path] || !c.old.regular)
			c.secret = catalog.Secret || c.old.exists && !old.public
			c.bookkeeping = same && checkedOut && (c.old.mode^c.mode)&0o100 == 0
			writes = append(writes, c)
		}
		delete(ours, file.Path)
	}
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		c := change{dir: render, name: path.Join(tree, name), remove: true, secretName: !old.public}
		if err := c.readOld(); err != nil {
			return nil, err
		}
		if c.old.regular && !render.behindLink(c.name) {
			changes = append(changes, c)
		}
	}
	save := func(r record) {
		if text := r.String(); text != recorded.old.content {
			recorded.content, recorded.old.content, recorded.remove = text, text, text == ""
			changes = append(changes, recorded)
		}
	}
	meanwhile := wanted
	meanwhile.public = wanted.public && (old.public || len(old.files) == 0)
	save(meanwhile)
	changes = append(changes, writes...)
	if checkedOut {
		recorded.old.content = "" // With every mode restored, the record gets its own back, and later checks are exact.
	}
	save(wanted)
	return changes, nil
}
