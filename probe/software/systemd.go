package software

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

// Systemd is what systemd's files, and the manager if it runs, say of the units.
type Systemd struct {
	systemctl string
	files     *unitFiles
	// states holds the sub-state of each unit in the manager's memory. If it is nil, noStates says why.
	states   map[string]string
	noStates error
	// triggers holds the timer, socket or path unit that starts each service.
	triggers map[string]string
	// Timers lists those that are active or, where the manager cannot say, that start at boot.
	Timers []Timer
}

// Timer is a timer, and the service that it starts.
type Timer struct {
	Name, User string
	// Commands has those of ExecStart, then those that run around them, and then their variables.
	When, Commands []string
	Transient      bool
	// Err says why one of their files was not read.
	Err error
}

// ReadSystemd returns nil for a host that systemd does not manage.
func ReadSystemd(ctx context.Context, h *host.Host) *Systemd {
	systemctl := h.Find("/usr/bin/systemctl", "/bin/systemctl", "/run/current-system/sw/bin/systemctl")
	running := h.Exists("/run/systemd/system")
	if systemctl == "" || !running && h.Exists(openRCRuns) {
		return nil
	}
	s := &Systemd{systemctl: systemctl, files: readUnitFiles(h), noStates: errNotRunning, triggers: map[string]string{}}
	if running {
		var list string
		list, s.noStates = run(ctx, h, command(systemctl, "list-units", "--all", "--type=service,timer,socket,path", "--plain", "--no-legend", "--no-pager", "--full"))
		if s.noStates == nil {
			s.states = parseUnitList(list)
		}
	}
	for _, name := range s.names() {
		if path.Ext(name) != ".service" && s.active(name) {
			s.addTrigger(name)
		}
	}
	return s
}

// parseUnitList reads lines of "UNIT LOAD ACTIVE SUB DESCRIPTION".
func parseUnitList(list string) map[string]string {
	states := map[string]string{}
	for line := range strings.Lines(list) {
		// A unit that is not found and dead is only mentioned by another.
		if words := strings.Fields(strings.TrimLeft(line, "*● ")); len(words) >= 4 && (words[1] != "not-found" || words[3] != "dead") {
			states[words[0]] = words[3]
		}
	}
	return states
}

// names joins two lists: unit files lack instances, and the manager forgets what nothing refers to. A template is no unit.
func (s *Systemd) names() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.files.first)), maps.Keys(s.states))
	for name := range s.files.links {
		if _, found := s.files.first[template(name)]; found && s.states == nil && s.files.wanted(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return strings.HasSuffix(name, "@"+path.Ext(name)) })
}

func (s *Systemd) active(name string) bool {
	if s.states == nil {
		return s.files.wanted(name)
	}
	return s.states[name] != "" && s.states[name] != "dead" && s.states[name] != "failed"
}

func (s *Systemd) addTrigger(name string) {
	trigger, found := s.files.load(name)
	if !found || trigger.unusable != "" {
		return
	}
	stem, set := strings.TrimSuffix(name, path.Ext(name)), trigger.settings
	if isTrue(set.last("Socket.Accept")) {
		stem += "@"
	}
	target := cmp.Or(set.last("Timer.Unit"), set.last("Path.Unit"), set.last("Socket.Service"), stem+".service")
	if _, instance, found := strings.Cut(stem, "@"); found {
		target = strings.ReplaceAll(target, "%i", instance)
	}
	service, _ := s.files.load(target)
	isTimer := path.Ext(name) == ".timer"
	// A daemon that starts at boot is meant to run, whether or not it also has a socket.
	if isTimer || !s.files.wanted(service.name) {
		s.triggers[service.name] = cmp.Or(s.triggers[service.name], name)
	}
	if isTimer {
		user, run := "root", service.settings
		if isTrue(run.last("Service.DynamicUser")) {
			user = strings.TrimSuffix(service.name, ".service")
		}
		s.Timers = append(s.Timers, Timer{
			Name: name, When: set["Timer.On"], Transient: trigger.file.dir == transientDir, Err: cmp.Or(trigger.err, service.err),
			User:     cmp.Or(run.last("Service.User"), user),
			Commands: slices.Concat(run["Service.ExecStart"], run["Service.ExecStartPre"], run["Service.ExecStartPost"], run["Service.Environment"]),
		})
	}
}

func isTrue(value string) bool {
	return slices.Contains([]string{"1", "yes", "y", "true", "t", "on"}, strings.ToLower(value))
}

// Incomplete says why Timers may lack some.
func (s *Systemd) Incomplete() error {
	if s.noStates == errNotRunning { //nolint:errorlint // it is never wrapped
		return s.files.err
	}
	return cmp.Or(s.noStates, s.files.err)
}

// Services gives an alias, such as Debian's sshd.service, the state of the unit that it stands for.
func (s *Systemd) Services() (Manager, error) {
	m := newManager(facts.Origin{Kind: facts.FromExecutable, Path: s.systemctl}, s.noStates)
	if s.states == nil {
		m.Origin = facts.Origin{Kind: facts.FromDatabase, Path: configDir}
	}
	for _, name := range s.names() {
		if path.Ext(name) != ".service" {
			continue
		}
		var service facts.Service
		loaded, found := s.files.load(name)
		if found {
			if service.Enabled = s.files.enablement(name, loaded); service.Enabled == "" {
				m.Unread[[2]string{name, "enabled"}] = loaded.err
			}
		}
		if loaded.name != name && loaded.unusable == "" {
			service.AliasOf = loaded.name
		}
		if s.states != nil {
			service.State = cmp.Or(s.states[name], s.states[loaded.name], "dead")
		}
		service.StartedBy = cmp.Or(s.triggers[loaded.name], s.triggers[template(loaded.name)])
		if service.StartedBy == "" && loaded.settings.has("Service.BusName") && s.onlyOnDemand(loaded) {
			service.StartedBy = "dbus"
		}
		m.Services[name] = service
	}
	return m, s.files.err
}

// onlyOnDemand reports whether a service cannot be enabled, and has no link but D-Bus's own alias.
func (s *Systemd) onlyOnDemand(service unit) bool {
	return s.files.enablement(service.name, service) == "static" &&
		!slices.ContainsFunc(s.files.links[service.name], func(link unitLink) bool { return !strings.HasPrefix(link.name, "dbus-") })
}
