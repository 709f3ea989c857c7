package software

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

const (
	configDir    = "/etc/systemd/system"
	transientDir = "/run/systemd/transient"
)

// unitFiles indexes systemd's search path once. systemctl list-unit-files walks all of it again for each unit.
// Nothing changes it after that, so that two collectors can share it.
type unitFiles struct {
	host *host.Host
	// first holds the file of each name that has the highest priority.
	first map[string]unitFile
	// links holds, by unit, the links that lead to it under another name or from a .wants directory.
	links map[string][]unitLink
	// dropIns holds the .d directories of each name, by priority.
	dropIns map[string][]string
	// err is the first reason for which something that exists was not read.
	err error
}

// A unitFile has a target if it is a link.
type unitFile struct{ dir, target string }

type unitLink struct {
	dir, name string
	wants     bool
}

func readUnitFiles(h *host.Host) *unitFiles {
	u := &unitFiles{host: h, first: map[string]unitFile{}, links: map[string][]unitLink{}, dropIns: map[string][]string{}}
	dirs := []string{
		"/etc/systemd/system.control", "/run/systemd/system.control", transientDir, "/run/systemd/generator.early",
		configDir, "/etc/systemd/system.attached", "/run/systemd/system", "/run/systemd/system.attached", "/run/systemd/generator",
		"/usr/local/lib/systemd/system", "/lib/systemd/system", "/usr/lib/systemd/system", "/run/systemd/generator.late",
	}
	_, err := h.Readlink("/lib")
	for _, dir := range dirs {
		if mergedUsr := err == nil; !mergedUsr || dir != "/lib/systemd/system" {
			u.addDir(dir)
		}
	}
	return u
}

func (u *unitFiles) list(dir string) []string {
	names, err := u.host.List(dir)
	u.err = cmp.Or(u.err, host.UnlessMissing(err))
	return slices.DeleteFunc(names, func(name string) bool { return name[0] == '.' })
}

func (u *unitFiles) addDir(dir string) {
	for _, name := range u.list(dir) {
		switch path.Ext(name) {
		case ".wants", ".requires", ".upholds":
			for _, wanted := range u.list(dir + "/" + name) {
				u.links[wanted] = append(u.links[wanted], unitLink{dir, wanted, true})
			}
		case ".d":
			unit := strings.TrimSuffix(name, ".d")
			u.dropIns[unit] = append(u.dropIns[unit], dir+"/"+name)
		case ".service", ".timer", ".socket", ".path":
			target, _ := u.host.Readlink(dir + "/" + name)
			if _, hidden := u.first[name]; !hidden {
				u.first[name] = unitFile{dir, target}
			}
			if other := path.Base(target); target != "" && other != name {
				if other == template(name) { // such a link makes an instance
					other = name
				}
				u.links[other] = append(u.links[other], unitLink{dir, name, false})
			}
		}
	}
}

// template gives getty@.service for getty@tty1.service, and any other name as it is.
func template(name string) string {
	if prefix, _, found := strings.Cut(name, "@"); found {
		return prefix + "@" + path.Ext(name)
	}
	return name
}

// A unit is what the files say of one name.
type unit struct {
	// name differs from the one asked for if that is an alias.
	name string
	file unitFile
	// unusable is masked, masked-runtime or bad, for a unit that has no settings.
	unusable string
	settings settings
	// err says why the settings may be incomplete.
	err error
}

// load follows aliases to a unit's file. It reports false for a name that has none.
func (u *unitFiles) load(name string) (unit, bool) {
	const longestChain = 64
	for hop := range longestChain {
		fileName := name
		if _, own := u.first[name]; !own {
			fileName = template(name)
		}
		file, found := u.first[fileName]
		if !found {
			return unit{name: name, unusable: "bad"}, hop > 0
		}
		other := path.Base(file.target)
		if _, known := u.first[other]; !known || other == fileName || other == template(name) {
			return u.read(unit{name: name, file: file}, file.dir+"/"+fileName), true
		}
		if _, instance, found := strings.Cut(name, "@"); found && other == template(other) {
			other = strings.Replace(other, "@"+path.Ext(other), "@"+instance, 1)
		}
		name = other
	}
	return unit{name: name, unusable: "bad"}, true
}

func (u *unitFiles) read(loaded unit, file string) unit {
	var content []byte
	if loaded.file.target != "/dev/null" {
		content, loaded.err = u.host.ReadFile(file)
	}
	switch {
	case host.Missing(loaded.err):
		loaded.unusable, loaded.err = "bad", nil
	case loaded.err == nil && len(content) == 0:
		loaded.unusable = "masked" + runtimeSuffix(loaded.file.dir)
	default:
		loaded.settings = settings{}
		loaded.settings.add(string(content))
		dropIns, err := u.dropInFiles(loaded.name)
		loaded.err = cmp.Or(loaded.err, err)
		for _, dropIn := range dropIns {
			content, err := u.host.ReadFile(dropIn)
			loaded.settings.add(string(content))
			loaded.err = cmp.Or(loaded.err, host.UnlessMissing(err))
		}
	}
	return loaded
}

// dropInFiles come in the order of their names, and one hides those of its name with less priority.
func (u *unitFiles) dropInFiles(name string) (files []string, failure error) {
	dirs, kind := slices.Concat(u.dropIns[name], u.dropIns[template(name)]), path.Ext(name)
	// a-b-c.service also takes those of a-b-.service, a-.service and service.
	prefix, _, _ := strings.Cut(name, "@")
	for dash := strings.LastIndexByte(prefix, '-'); dash > 0; dash = strings.LastIndexByte(prefix[:dash], '-') {
		dirs = append(dirs, u.dropIns[prefix[:dash+1]+kind]...)
	}
	for _, dir := range append(dirs, u.dropIns[strings.TrimPrefix(kind, ".")]...) {
		names, err := u.host.List(dir)
		failure = cmp.Or(failure, host.UnlessMissing(err))
		for _, base := range names {
			if strings.HasSuffix(base, ".conf") && base[0] != '.' {
				files = append(files, dir+"/"+base)
			}
		}
	}
	slices.SortStableFunc(files, func(a, b string) int { return strings.Compare(path.Base(a), path.Base(b)) })
	return slices.CompactFunc(files, func(a, b string) bool { return path.Base(a) == path.Base(b) }), failure
}

func runtimeSuffix(dir string) string {
	if strings.HasPrefix(dir, "/run/") {
		return "-runtime"
	}
	return ""
}

// wanted reports whether another unit pulls this one in by a link, the distribution's own included.
func (u *unitFiles) wanted(name string) bool {
	return slices.ContainsFunc(u.links[name], func(link unitLink) bool { return link.wants })
}

// enablement is what systemctl is-enabled says of name, which led to loaded.
func (u *unitFiles) enablement(name string, loaded unit) string {
	isInstance := name != template(name)
	switch {
	case loaded.unusable != "":
		return loaded.unusable
	case !isInstance && (loaded.name != name || loaded.file.target != "" && path.Base(loaded.file.target) != name):
		return "alias"
	case strings.HasPrefix(loaded.file.dir, "/run/systemd/generator"):
		return "generated"
	case loaded.file.dir == transientDir:
		return "transient"
	}
	// Only the links that systemctl enable would make count as enabling it.
	aliases := strings.Fields(strings.Join(loaded.settings["Install.Alias"], " "))
	var atRuntime, byVendor, byOtherName bool
	for _, link := range u.links[loaded.name] {
		switch own, runtime := link.name == loaded.name || slices.Contains(aliases, link.name), runtimeSuffix(link.dir) != ""; {
		case !own:
			byOtherName = byOtherName || runtime || link.dir == configDir
		case link.dir == configDir:
			return "enabled"
		default:
			atRuntime, byVendor = atRuntime || runtime, byVendor || !runtime
		}
	}
	switch has := loaded.settings.has; {
	case atRuntime:
		return "enabled-runtime"
	case byVendor && isInstance:
		return "static"
	case path.Base(loaded.file.target) == name && (loaded.file.dir == configDir || runtimeSuffix(loaded.file.dir) != ""):
		return "linked" + runtimeSuffix(loaded.file.dir)
	case byOtherName:
		return "indirect"
	case loaded.err != nil:
		return ""
	case has("Install.WantedBy") || has("Install.RequiredBy") || has("Install.UpheldBy") || has("Install.Alias"):
		return "disabled"
	case has("Install.Also"):
		return "indirect"
	}
	return "static"
}
