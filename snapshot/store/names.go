package store

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const extension = ".json"

// FileName returns the name of a host's snapshot file. Hosts whose names differ
// only by case are stored under other spellings, so readers use List.
func FileName(host string) string { return encodeName(host, false) }

// FileNames returns each spelling under which a run may have stored a host.
func FileNames(host string) []string {
	return slices.Compact([]string{FileName(host), encodeName(host, true)})
}

// encodeName percent-encodes what a file name cannot hold, and capitals too if asked.
func encodeName(host string, capitals bool) string {
	var name strings.Builder
	for at := 0; at < len(host); {
		r, size := utf8.DecodeRuneInString(host[at:])
		unsafe := r == '/' || r == '%' || r == '.' && at == 0 || r == utf8.RuneError || unicode.IsControl(r)
		if unsafe || capitals && unicode.ToLower(r) != r {
			for _, b := range []byte(host[at : at+size]) {
				fmt.Fprintf(&name, "%%%02X", b)
			}
		} else {
			name.WriteRune(r)
		}
		at += size
	}
	return name.String() + extension
}

// HostName returns the host that a file in a snapshot directory is named for.
func HostName(file string) (host string, ok bool) {
	stem, ok := strings.CutSuffix(file, extension)
	if !ok || stem == "" || stem[0] == '.' {
		return "", false
	}
	if decoded, err := url.PathUnescape(stem); err == nil {
		return decoded, true
	}
	return stem, true
}

// List maps each host that has a file in dir to that file's name.
func List(dir string) (map[string]string, error) {
	files, _, err := list(directory{path: dir})
	return files, err
}

// list also returns the older files of hosts that have more than one. Copying directories
// together can leave those, since a name's spelling depends on which other hosts there were.
func list(source fs.FS) (files map[string]string, superseded []string, err error) {
	entries, err := fs.ReadDir(source, ".")
	if err != nil {
		return nil, nil, err
	}
	files = make(map[string]string, len(entries))
	for _, entry := range entries {
		file := entry.Name()
		host, ok := HostName(file)
		if !ok || entry.IsDir() {
			continue
		}
		if other, twice := files[host]; twice {
			if stampOf(source, other) >= stampOf(source, file) {
				file, other = other, file
			}
			superseded = append(superseded, other)
		}
		files[host] = file
	}
	return files, superseded, nil
}

// stampOf returns the collected_at_ms of a snapshot that a run wrote, and 0 for any other file.
func stampOf(source fs.FS, file string) int64 {
	if snap, err := load(source, file, readCopy); err == nil && snap.Target.Field("distribution").Exists() {
		return snap.CollectedAtMS()
	}
	return 0
}

// SameFile reports whether two paths lead to one file or directory. Commands use it to keep their output off their input.
func SameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
