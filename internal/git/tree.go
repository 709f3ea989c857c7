package git

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// Entry is a file or a directory in a tree.
type Entry struct {
	Name, ID string
	// Type is 0 for a regular file.
	Type fs.FileMode
}

var errNotTree = errors.New("not a directory")

// Entries lists the tree with this id.
func (r *Repository) Entries(id string) ([]Entry, error) {
	found, err := r.read(id)
	if err != nil {
		return nil, err
	} else if found.kind != "tree" {
		return nil, errNotTree
	}
	return parseTree(found.content.String(), len(id)/2)
}

// parseTree reads entries of the form MODE, space, NAME, NUL, and the bytes of an id.
func parseTree(text string, idSize int) (entries []Entry, _ error) {
	types := map[string]fs.FileMode{"40000": fs.ModeDir, "160000": fs.ModeDir, "120000": fs.ModeSymlink}
	for text != "" {
		head, rest, _ := strings.Cut(text, "\x00")
		mode, name, ok := strings.Cut(head, " ")
		if !ok || len(rest) < idSize {
			return nil, errors.New("a tree in git is damaged")
		}
		entries = append(entries, Entry{name, hex.EncodeToString([]byte(rest[:idSize])), types[mode]})
		text = rest[idSize:]
	}
	return entries, nil
}

// FS returns a directory that holds these entries. It opens only regular files, from any goroutine.
func (r *Repository) FS(entries []Entry) fs.ReadDirFS {
	return r.newTree(entries)
}

func (r *Repository) newTree(entries []Entry) *tree {
	entries = slices.SortedFunc(slices.Values(entries), func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return &tree{repository: r, entries: entries, asked: make([]bool, len(entries))}
}

type tree struct {
	repository *Repository
	entries    []Entry
	mutex      sync.Mutex
	// reads counts the files that were opened, and asked marks those that git was asked for and nobody has opened since.
	reads int
	asked []bool
	// subs has the *tree of each directory that has been read, by path.
	subs sync.Map
}

// find returns the directory that holds a path, and its index there.
func (t *tree) find(name string) (*tree, int, error) {
	dir, err := t.sub(path.Dir(name))
	if err != nil {
		return nil, 0, err
	}
	at, found := slices.BinarySearchFunc(dir.entries, path.Base(name), func(e Entry, name string) int { return strings.Compare(e.Name, name) })
	if !found {
		return nil, 0, fs.ErrNotExist
	}
	return dir, at, nil
}

func (t *tree) sub(dir string) (*tree, error) {
	if dir == "." {
		return t, nil
	} else if known, ok := t.subs.Load(dir); ok {
		return known.(*tree), nil
	}
	parent, at, err := t.find(dir)
	if err != nil {
		return nil, err
	} else if !parent.entries[at].Type.IsDir() {
		return nil, fs.ErrNotExist
	}
	entries, err := t.repository.Entries(parent.entries[at].ID)
	sub := t.repository.newTree(entries)
	if err == nil {
		t.subs.Store(dir, sub)
	}
	return sub, err
}

func (t *tree) ReadDir(name string) ([]fs.DirEntry, error) {
	dir, err := t.sub(name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	listed := make([]fs.DirEntry, 0, len(dir.entries))
	for _, entry := range dir.entries {
		listed = append(listed, fs.FileInfoToDirEntry(&file{entry: entry}))
	}
	return listed, nil
}

func (t *tree) Open(name string) (fs.File, error) {
	var found object
	dir, at, err := t.find(name)
	switch {
	case err != nil:
	case dir.entries[at].Type != 0:
		err = errors.New("not a regular file")
	default:
		found, err = t.repository.read(dir.entries[at].ID, dir.wantedAfter(at)...)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return &file{found.content, dir.entries[at], int64(found.content.Len())}, nil
}

// wantedAfter returns the ids to ask for ahead of a reader that goes through the files by name. Several may, each at its own place.
func (t *tree) wantedAfter(at int) (ids []string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.asked[at] = false
	// A question about one host reads no other.
	if t.reads++; t.reads <= 4 || t.asked[min(at+readAhead/2, len(t.asked)-1)] {
		return nil
	}
	for i := at + 1; i < min(len(t.entries), at+readAhead); i++ {
		if !t.asked[i] {
			ids, t.asked[i] = append(ids, t.entries[i].ID), true
		}
	}
	return ids
}

// file is its own fs.FileInfo. It has a size only once it is opened.
type file struct {
	content *bytes.Buffer
	entry   Entry
	size    int64
}

func (f *file) Read(p []byte) (int, error) {
	if f.content == nil {
		return 0, fs.ErrClosed
	}
	return f.content.Read(p)
}

func (f *file) Close() error {
	if f.content != nil {
		buffers.Put(f.content)
	}
	f.content = nil
	return nil
}

func (f *file) Size() int64                { return f.size }
func (f *file) Stat() (fs.FileInfo, error) { return f, nil }
func (f *file) Name() string               { return f.entry.Name }
func (f *file) Mode() fs.FileMode          { return f.entry.Type }
func (f *file) IsDir() bool                { return f.entry.Type.IsDir() }
func (f *file) ModTime() time.Time         { return time.Time{} }
func (f *file) Sys() any                   { return nil }
