package gather

import (
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/reason"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

// shared is what all collectors of a run have in common. What two groups need is read once.
type shared struct {
	host    *host.Host
	request wire.Request

	system       func() (facts.OS, error)
	rawMachineID func() (string, error)
	cpus         func() (onlineCPUs, error)
	cpuinfo      func() (string, error)
	disks        func() ([]blockDevice, error)
	mountTable   func() ([]mountRecord, error)
	links        func() ([]host.Link, error)
	pciFunctions func() ([]pciFunction, error)
	blockNames   func() ([]string, error)

	onRequest
}

func newShared(h *host.Host, request wire.Request) *shared {
	blockNames := sync.OnceValues(func() ([]string, error) { return h.List(blockDir) })
	return &shared{
		host:         h,
		request:      request,
		system:       sync.OnceValues(func() (facts.OS, error) { return readOS(h) }),
		rawMachineID: sync.OnceValues(func() (string, error) { return readMachineID(h) }),
		cpus:         sync.OnceValues(func() (onlineCPUs, error) { return readOnlineCPUs(h) }),
		cpuinfo:      sync.OnceValues(func() (string, error) { return h.Text("/proc/cpuinfo") }),
		disks:        sync.OnceValues(func() ([]blockDevice, error) { return listDisks(h, blockNames) }),
		mountTable:   sync.OnceValues(func() ([]mountRecord, error) { return readMountTable(h) }),
		links:        sync.OnceValues(func() ([]host.Link, error) { return listLinks(h) }),
		pciFunctions: sync.OnceValues(func() ([]pciFunction, error) { return listPCIFunctions(h) }),
		blockNames:   blockNames,
	}
}

// A survey is one collector's view of the run. It is not for concurrent use.
type survey struct {
	*shared
	// host is that of shared, or the same machine as enter has left it.
	host  *host.Host
	group string
	limit *time.Timer
	// gaps and origins are keyed by whole fact paths.
	gaps    map[string]string
	origins map[string]facts.Origin
	stderr  string
}

func (s *shared) newSurvey(group string) *survey {
	return &survey{shared: s, host: s.host, group: group}
}

// allow gives the collector this much time from now on, unless it has been abandoned already.
func (s *survey) allow(limit time.Duration) {
	if s.limit.Stop() {
		s.limit.Reset(limit)
	}
}

// enter speeds up the reading of the files below dir until leave is called.
func (s *survey) enter(dir string) (leave func()) {
	outer := s.host
	inner, done := outer.In(dir)
	s.host = inner
	return func() {
		s.host = outer
		done()
	}
}

// filesOnly is the gap of what only a running kernel can tell, on a host known by its files.
const filesOnly = "not known from files alone"

// every stands in a gap for each key of a map. No file name or mount point can be mistaken for it.
const every = "\x00"

// gapEach notes why none of the facts with these names, below parent, was read.
func (s *survey) gapEach(why string, parent []string, names ...string) {
	for _, name := range names {
		s.gap(why, append(slices.Clip(parent), name)...)
	}
}

// okEach is ok for several facts below parent.
func (s *survey) okEach(err error, parent []string, names ...string) {
	if err != nil && !absent(err) {
		s.gapEach(reason.Of(err), parent, names...)
	}
}

// gap notes why the fact at keys, below the group, was not read.
func (s *survey) gap(why string, keys ...string) {
	path := s.group
	for _, key := range keys {
		if key == every {
			path += ".*"
		} else {
			path = facts.Join(path, asText(key))
		}
	}
	if s.gaps == nil {
		s.gaps = map[string]string{}
	}
	s.gaps[path] = why
}

// ok reports whether a read for the fact at keys succeeded, and notes a gap if its source exists.
func (s *survey) ok(err error, keys ...string) bool {
	if err != nil && !absent(err) {
		s.gap(reason.Of(err), keys...)
	}
	return err == nil
}

// text reads the one-value file at path for the fact at keys. It is empty if there is none.
func (s *survey) text(path string, keys ...string) string {
	value, err := s.host.Value(path)
	s.ok(err, keys...)
	return value
}

// firstText is the text of the first of paths that has any.
func (s *survey) firstText(paths []string, keys ...string) string {
	var failure error
	for _, path := range paths {
		value, err := s.host.Value(path)
		if value != "" {
			return value
		}
		if err != nil && !absent(err) {
			failure = err
		}
	}
	s.ok(failure, keys...)
	return ""
}

// number is text for a whole number. Anything else, such as the -1 of an unknown value, is nil.
func (s *survey) number(path string, keys ...string) *uint64 {
	return parseNumber(s.text(path, keys...))
}

// list returns the names in a directory that holds the fact at keys.
func (s *survey) list(path string, keys ...string) []string {
	names, err := s.host.List(path)
	s.ok(err, keys...)
	return names
}

func (s *survey) record(encoded json.RawMessage) wire.Record {
	if string(encoded) == "null" || string(encoded) == "{}" {
		encoded = nil
	}
	return wire.Record{Group: s.group, Value: encoded, Gaps: s.gaps, Origins: s.origins, Stderr: s.stderr}
}

// absent reports whether there was nothing to read: the file is missing, its
// device has just gone, or the attribute means nothing for that device.
func absent(err error) bool {
	return host.Missing(err) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.ENODEV) ||
		errors.Is(err, syscall.ENXIO) || errors.Is(err, syscall.EOPNOTSUPP)
}
