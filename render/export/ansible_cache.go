package export

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/internal/atomicfile"
	"github.com/rivet-fleet/rivet-fleet/internal/jsonout"
	"github.com/rivet-fleet/rivet-fleet/render/export/ansiblefacts"
	"github.com/rivet-fleet/rivet-fleet/render/manifest"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

const (
	// cacheMark is a fact, so that it stays in an entry to which Ansible adds others.
	cacheMark = "rivet_fleet_seen"
	// gatheredKey is true in an entry for which Ansible skips gathering.
	gatheredKey = "_ansible_facts_gathered"
	// From 2.19 on, a file's name has this prefix, and its entry is JSON text under payloadKey.
	wrappedPrefix, payloadKey                      = "s1_", "__payload__"
	firstWrapped              ansiblefacts.Release = 19
	// noEntry starts the reason for leaving a host out.
	noEntry = "no entry, so Ansible gathers for itself: "
)

// cacheFile is where the releases with one layout look for a host.
type cacheFile struct {
	path string
	// releases is zero for a layout that is not asked for.
	releases ansiblefacts.Releases
	wrapped  bool
}

// cacheFiles leaves out a name that no file can have, or that the file of another host has.
func (o Options) cacheFiles(fleet *store.Fleet, host string) (files []cacheFile) {
	const longestName = 255
	if strings.ContainsAny(host, "/\x00") || strings.HasPrefix(host, ".") || len(wrappedPrefix+host) > longestName {
		return nil
	}
	plain, wrapped := ansiblefacts.Releases{First: ansiblefacts.Oldest, Last: firstWrapped - 1}, ansiblefacts.Releases{First: firstWrapped, Last: ansiblefacts.Newest}
	if named := (ansiblefacts.Releases{First: o.AnsibleRelease, Last: o.AnsibleRelease}); named.First >= firstWrapped {
		plain, wrapped = ansiblefacts.Releases{}, named
	} else if named.First > 0 {
		plain = named
	}
	if other, found := strings.CutPrefix(host, wrappedPrefix); !found || !fleet.Has(other) {
		files = append(files, cacheFile{filepath.Join(o.Dir, host), plain, false})
	}
	return append(files, cacheFile{filepath.Join(o.Dir, wrappedPrefix+host), wrapped, true})
}

// cached is how one host fared.
type cached struct {
	name   string
	served bool
	err    error
}

// ansibleCache shares its directory with Ansible, so a file that it cannot replace holds up no other host.
func ansibleCache(ctx context.Context, fleet *store.Fleet, options Options) (Result, error) {
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return Result{}, err
	}
	written := manifest.New(options.Dir, "ansible-cache", options.Snapshots, options.Inventories...)
	var err error
	withdraw := func(host string) {
		for _, file := range options.cacheFiles(fleet, host) {
			err = cmp.Or(err, file.withdraw())
		}
		written.Set(host, false)
	}
	for _, host := range options.departed(written.Owners(), fleet, func(host string) string { return host }) {
		withdraw(host)
	}
	hosts, coverage, failed := query.Select(ctx, fleet, options.Where, nil, func(host *store.Host) (cached, string) {
		if host.NotCurrent() != "" {
			return cached{}, noEntry + host.NotCurrent()
		}
		return options.serve(host, options.cacheFiles(fleet, host.Name))
	})
	// Select does not visit a host of which nothing is known.
	for _, host := range coverage.Freshness {
		if host.NotCurrent() != "" {
			withdraw(host.Name)
		}
	}
	result := Result{Path: options.Dir, Coverage: coverage}
	for _, host := range hosts {
		if err = cmp.Or(err, host.err); host.served {
			result.Hosts++
			written.Set(host.name, true)
		}
	}
	return result, cmp.Or(failed, err, written.Save())
}

func (o Options) serve(host *store.Host, files []cacheFile) (result cached, unknown string) {
	if result.name = host.Name; len(files) < 2 {
		unknown = "the name cannot be that of a file in Ansible's cache"
	}
	known, readErr := ansiblefacts.Read(host.Snapshot)
	for _, file := range files {
		if file.releases.First == 0 {
			result.err = cmp.Or(result.err, file.withdraw())
			continue
		}
		old, isEntry := file.read()
		if !isEntry {
			unknown = "its file in the cache is no entry of Ansible's, and is left as it is"
			continue
		}
		var entry []byte
		err := readErr
		if err == nil {
			entry, err = file.encode(known, host.LastSeen, old)
		}
		if err != nil {
			// A dispute among releases other than the named one costs its user nothing.
			if !errors.Is(err, ansiblefacts.ErrDisputed) || file.releases.First == file.releases.Last {
				unknown = noEntry + err.Error()
			} else if o.AnsibleRelease == 0 {
				unknown = fmt.Sprintf("no entry for ansible-core 2.%d to 2.%d, which differ on the distribution's version or name: give yours with --ansible-core",
					file.releases.First, file.releases.Last)
			}
			result.err = cmp.Or(result.err, file.withdraw())
			continue
		}
		// What Ansible has gathered for itself since the collection is the better entry.
		if result.served = true; old.exported() || !old.gathered() || !old.written.After(host.LastSeen) {
			result.err = cmp.Or(result.err, file.write(entry, host.LastSeen))
		}
	}
	return result, unknown
}

// encode returns an entry with the host's facts, and with those that plays have added to the old one.
func (f cacheFile) encode(host *ansiblefacts.Host, seen time.Time, old cacheEntry) ([]byte, error) {
	if seen.IsZero() {
		return nil, errors.New("the snapshot does not say how old it is")
	}
	found, err := host.Facts(f.releases)
	if err != nil {
		return nil, err
	}
	entry := ansiblefacts.Facts{gatheredKey: true, "module_setup": true, "gather_subset": []string{"all"}, cacheMark: seen.UTC().Format(time.RFC3339)}
	for name, value := range found {
		entry["ansible_"+name] = value
	}
	text, err := json.Marshal(entry)
	// Such a key makes Ansible's decoder build a template or a vault value from its object.
	if bytes.Contains(text, []byte(`{"__ansible_`)) || bytes.Contains(text, []byte(`,"__ansible_`)) {
		return nil, errors.New("a fact has a key that starts with __ansible_, which Ansible would not take as data")
	}
	if kept := old.setByPlays(); err == nil && len(kept) > 0 {
		maps.Copy(entry, kept)
		return json.Marshal(entry)
	}
	return text, err
}

// withdraw takes the facts of an earlier export out of the cache, so that Ansible gathers for itself.
func (f cacheFile) withdraw() error {
	old, _ := f.read()
	if !old.exported() {
		return nil
	}
	rest := old.setByPlays()
	if len(rest) == 0 {
		return os.Remove(f.path)
	}
	rest[gatheredKey] = false
	entry, err := json.Marshal(rest)
	if err != nil {
		return err
	}
	return f.write(entry, old.written)
}

// write dates the file as its facts are dated, since Ansible expires an entry by that time.
func (f cacheFile) write(entry []byte, seen time.Time) error {
	if f.wrapped {
		entry = append(jsonout.AppendString([]byte(`{"`+payloadKey+`":`), string(entry)), '}')
	}
	return atomicfile.File{Path: f.path, Perm: 0o644, ModTime: seen, NoSync: true}.Write(entry)
}

// read returns an empty entry where there is no file, and false for a file that neither Ansible nor an export wrote.
func (f cacheFile) read() (entry cacheEntry, isEntry bool) {
	const largest = 16 << 20
	info, err := os.Lstat(f.path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return cacheEntry{}, errors.Is(err, fs.ErrNotExist)
	} else if info.Size() == 0 { // A crash can leave it so.
		return cacheEntry{}, true
	}
	text, _ := os.ReadFile(f.path)
	if f.wrapped {
		text = []byte(gjson.GetBytes(text, payloadKey).Str)
	}
	if json.Unmarshal(text, &entry.facts) != nil {
		return cacheEntry{}, false
	}
	entry.written = info.ModTime()
	// A play that does not gather leaves no mark but Ansible's indentation. A file of host variables may have that, with connection settings.
	ungathered := bytes.HasPrefix(text, []byte("{\n    \"")) && !bytes.Contains(text, []byte("\n    \"ansible_"))
	return entry, f.wrapped || ungathered || entry.facts[gatheredKey] != nil || entry.facts["module_setup"] != nil
}

// cacheEntry is what a cacheFile holds.
type cacheEntry struct {
	facts   map[string]json.RawMessage
	written time.Time
}

func (e cacheEntry) exported() bool { return e.facts[cacheMark] != nil }

func (e cacheEntry) gathered() bool { return string(e.facts[gatheredKey]) == "true" }

// readFromHost recognises the facts that Ansible's modules read from a host. If exports kept those, they would never expire.
func readFromHost(name string) bool {
	prefixes := []string{"ansible_", "_ansible_", "facter_", "ohai_", "getent_", "discovered_interpreter_"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) ||
		slices.Contains([]string{"packages", "services", "module_setup", "gather_subset", cacheMark}, name)
}

// setByPlays returns what cannot be gathered again, such as the facts of set_fact with cacheable.
func (e cacheEntry) setByPlays() ansiblefacts.Facts {
	kept := ansiblefacts.Facts{}
	for name, value := range e.facts {
		if !readFromHost(name) {
			kept[name] = value
		}
	}
	return kept
}
