package software

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

// Database is what one package manager has on record.
type Database struct {
	Manager, Path string
	// Installed is sorted by name, version and architecture.
	Installed []facts.PackageInstance
	// Err says why the database was not read.
	Err error
	// Unsettled holds the state of each package that is neither installed nor removed.
	Unsettled map[string]string
}

// ReadPackages reads every package database that the host has.
func ReadPackages(ctx context.Context, h *host.Host) []Database {
	managers := []struct {
		name   string
		read   func(*Database, context.Context, *host.Host) error
		places []string
	}{
		{"dpkg", (*Database).readDpkg, []string{"/var/lib/dpkg/status"}},
		{"rpm", (*Database).readRPM, []string{
			"/usr/lib/sysimage/rpm/rpmdb.sqlite", "/usr/lib/sysimage/rpm/Packages.db", "/usr/lib/sysimage/rpm/Packages",
			"/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages.db", "/var/lib/rpm/Packages",
		}},
		{"apk", (*Database).readApk, []string{"/lib/apk/db/installed", "/usr/lib/apk/db/installed"}},
		{"pacman", (*Database).readPacman, []string{"/var/lib/pacman/local"}},
	}
	var databases []Database
	for _, manager := range managers {
		// One that cannot be seen for want of permission is there, and unreadable.
		place := slices.IndexFunc(manager.places, func(place string) bool {
			_, err := h.Stat(place)
			return !host.Missing(err)
		})
		if place < 0 {
			continue
		}
		database := Database{Manager: manager.name, Path: manager.places[place]}
		if database.Err = manager.read(&database, ctx, h); database.Err != nil {
			database.Installed = nil // half a list would look whole
		}
		slices.SortFunc(database.Installed, func(a, b facts.PackageInstance) int {
			return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Version, b.Version), strings.Compare(a.Architecture, b.Architecture))
		})
		databases = append(databases, database)
	}
	return databases
}

func (d *Database) add(p facts.PackageInstance) {
	if p.Manager = d.Manager; p.Name != "" && p.Version != "" {
		d.Installed = append(d.Installed, p)
	}
}

// readRPM runs rpm, whose database has had three formats. It is never run without a database, since it would create one.
func (d *Database) readRPM(ctx context.Context, h *host.Host) error {
	if _, err := h.Stat(d.Path); err != nil {
		return err
	}
	d.Path = path.Dir(d.Path)
	// Checking the signature of every header would take most of the time.
	query := command(cmp.Or(h.Find("/usr/bin/rpm"), "/bin/rpm"), "-qa", "--dbpath", d.Path, "--nodigest", "--nosignature",
		"--queryformat", `%{NAME}\t%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}\t%|ARCH?{%{ARCH}}|\t%|SOURCERPM?{%{SOURCERPM}}|\n`)
	// Killed outright, rpm leaves Berkeley DB's locks behind, and no package can be installed until someone removes them.
	query.StopSignal = syscall.SIGTERM
	// It skips a damaged record with a message, and exits 0.
	query.MixStderr = true
	list, err := run(ctx, h, query)
	for line := range strings.Lines(list) {
		// Every message has a space, even one that lands in the middle of a record.
		if words := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); len(words) == 4 && !strings.Contains(line, " ") {
			d.add(facts.PackageInstance{Name: words[0], Version: words[1], Architecture: words[2], Source: words[3]})
		} else if !strings.HasPrefix(line, "warning: ") {
			return errors.New("rpm -qa reports errors, so the database may be damaged")
		}
	}
	return err
}

func (d *Database) readApk(_ context.Context, h *host.Host) error {
	content, err := h.ReadFile(d.Path)
	for values := range stanzas(content, "P:", "V:", "A:", "o:") {
		d.add(facts.PackageInstance{Name: values[0], Version: values[1], Architecture: values[2], Source: values[3]})
	}
	return err
}

// readPacman reads directories that are called name-version-release, where just the name may hold a dash.
func (d *Database) readPacman(_ context.Context, h *host.Host) error {
	entries, err := h.List(d.Path)
	for _, entry := range entries {
		release := max(strings.LastIndexByte(entry, '-'), 0)
		version := strings.LastIndexByte(entry[:release], '-')
		if version <= 0 {
			continue
		}
		description, err := h.ReadFile(d.Path + "/" + entry + "/desc")
		if err != nil {
			return err
		}
		field := func(name string) string {
			_, rest, _ := bytes.Cut(description, []byte("%"+name+"%\n"))
			value, _, _ := bytes.Cut(rest, []byte("\n"))
			return string(value)
		}
		d.add(facts.PackageInstance{Name: entry[:version], Version: entry[version+1:], Architecture: field("ARCH"), Source: field("BASE")})
	}
	return err
}
