// Package census finds the names of an inventory's hosts without building it, so that one
// with too many is refused in little time and memory. It may miss a host, and never makes one up.
package census

import (
	"hash/maphash"
	"strings"
)

// Set counts distinct names by their hashes, in less than half the memory of a map.
type Set struct {
	seed  maphash.Seed
	slots []uint64
	count int
}

// NewSet returns a set with room for twice this many names.
func NewSet(names int) *Set { return &Set{seed: maphash.MakeSeed(), slots: make([]uint64, 2*names)} }

// Add returns how many names the set then has.
func (s *Set) Add(name string) int {
	hash := max(1, maphash.String(s.seed, name))
	for at := hash % uint64(len(s.slots)); s.slots[at] != hash; at = (at + 1) % uint64(len(s.slots)) {
		if s.slots[at] == 0 {
			s.slots[at] = hash
			s.count++
			break
		}
	}
	return s.count
}

// Visit is given a host as it is written, and the offset in the text of what lists it. It returns false to stop.
type Visit func(offset int, host string) bool

// role is what a list or a map means in an inventory.
type role int

const (
	other role = iota
	root
	// groups is a map of groups: children, or the root of a listing.
	groups
	group
	hosts
)

// ofKey returns the role of the value under a key.
func (r role) ofKey(key string) role {
	switch {
	case r == other || r == hosts:
		return other
	case r != groups && key == "hosts":
		return hosts
	case r != groups && key == "children":
		return groups
	case r == group || isReserved(key):
		return other
	default:
		return group
	}
}

// ofItems returns the role of the items of a list.
func (r role) ofItems() role {
	if r == root || r == group {
		return hosts
	}
	return r
}

// isReserved reports the words that may be something other than a name.
func isReserved(word string) bool {
	switch word {
	case "hosts", "children", "vars", "_meta", "__ansible_vault", unsafeKey, "<<", "", "~", "null", "Null", "NULL":
		return true
	}
	return false
}

// Hosts visits the hosts of a YAML or JSON inventory. In a listing, which is the output of
// a program, a name has no range, user or port: those that look as if they had one are passed over.
func Hosts(text string, isListing bool, visit Visit) {
	top := root
	if isListing = isListing || mayHaveMeta(text); isListing {
		top = groups
	}
	certain := func(offset int, host string) bool {
		return isReserved(host) || isListing && strings.ContainsAny(host, "[:@") || visit(offset, host)
	}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		jsonHosts(text, top, certain)
	} else {
		yamlHosts(text, top, certain)
	}
}

// mayHaveMeta looks for the key that makes a listing of a file.
func mayHaveMeta(text string) bool {
	for {
		before, after, found := strings.Cut(text, "_meta")
		if !found || before == "" || !startsWord[before[len(before)-1]] {
			return found
		}
		text = after
	}
}
