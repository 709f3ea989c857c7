package gather

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/reason"
	"github.com/rivet-fleet/rivet-fleet/probe/software"
)

const maxSchedules = 1000

type scheduleReader struct {
	*survey
	walker *walker
	jobs   facts.Schedules
}

func collectSchedules(ctx context.Context, s *survey) (facts.Schedules, error) {
	s.allow(childLimit)
	r := scheduleReader{s, s.newWalker(), facts.Schedules{}}
	if systemd := s.readSystemd(ctx); systemd != nil {
		if err := systemd.Incomplete(); err != nil {
			s.gap(reason.Of(err))
		}
		for _, timer := range systemd.Timers {
			r.addTimer(timer)
		}
	}
	r.addCron()
	return r.jobs, nil
}

// add gives a job the first free key: its name, that with its time, or that with a number.
func (r scheduleReader) add(name string, job facts.Schedule, command string) {
	if len(r.jobs) == maxSchedules {
		r.gap(pastLimit(maxSchedules, "jobs"))
		return
	}
	if job.Program != command {
		job.Digest = r.digest(command)
	}
	key := name
	for n := 1; r.jobs[asText(key)].Kind != ""; n++ {
		if key = name + " at " + job.When; n > 1 {
			key += " #" + strconv.Itoa(n)
		}
	}
	r.jobs[asText(key)] = job
}

func (r scheduleReader) addTimer(timer software.Timer) {
	if !r.ok(timer.Err, timer.Name) {
		return
	}
	job := facts.Schedule{Kind: "timer", When: strings.Join(timer.When, "; "), User: timer.User}
	if timer.Transient {
		job.Lifetime = facts.Temporary
	}
	if len(timer.Commands) > 0 {
		job.Program, _ = programOf(strings.TrimLeft(timer.Commands[0], "@-:+!|"))
	}
	r.add(timer.Name, job, strings.Join(timer.Commands, "\n"))
}

func (r scheduleReader) addCron() {
	r.addTable("/etc/crontab", "")
	r.addTable("/etc/anacrontab", "root")
	// Debian's cron and run-parts pass over any name with a dot.
	noDots := r.host.Exists("/etc/debian_version")
	for _, file := range r.cronFiles("/etc/cron.d", noDots) {
		r.addTable(file, "")
	}
	var spools []string
	for _, dir := range []string{"/etc/crontabs", "/var/spool/cron/crontabs", "/var/spool/cron/tabs", "/var/spool/cron"} {
		// Alpine's spool is a link to the first.
		if at, _ := r.walker.resolve(dir); at.path == "" || !slices.Contains(spools, at.path) {
			spools = append(spools, at.path)
			for _, file := range r.cronFiles(dir, false) {
				r.addTable(file, path.Base(file))
			}
		}
	}
	for _, period := range []string{"15min", "hourly", "daily", "weekly", "monthly", "yearly"} {
		for _, file := range slices.Concat(r.cronFiles("/etc/cron."+period, noDots), r.cronFiles("/etc/periodic/"+period, false)) {
			if script, _ := r.walker.resolve(file); script.info.Mode()&0o111 != 0 {
				text, err := r.walker.text(file)
				r.ok(err, file, "script_digest")
				r.add(file, facts.Schedule{Kind: "cron", When: "@" + period, User: "root", Program: file, Script: r.digest(text)}, file)
			}
		}
	}
}

// cronFiles leaves out what editors and package managers leave behind.
func (r scheduleReader) cronFiles(dir string, noDots bool) (files []string) {
	names, err := r.walker.list(dir)
	r.gapIn(dir, err)
	for _, name := range names {
		extension := path.Ext(name)
		if name[0] == '.' || name[0] == '#' || strings.HasSuffix(name, "~") || strings.HasPrefix(extension, ".rpm") || noDots && extension != "" || name == "cron.update" {
			continue
		}
		file := dir + "/" + name
		if at, err := r.walker.resolve(file); r.gapIn(file, err) && at.info.Mode().IsRegular() {
			files = append(files, file)
		}
	}
	return files
}

// addTable reads a crontab, whose lines name their user if owner is empty.
func (r scheduleReader) addTable(file, owner string) {
	text, err := r.walker.text(file)
	if host.Missing(err) || !r.gapIn(file, err) {
		return
	}
	variables := "" // a digest of those so far, which decide what the jobs below them do
	for line := range strings.Lines(text) {
		if job, command := parseCronLine(line, owner, file == "/etc/anacrontab"); command != "" {
			r.add(file+": "+job.Program, job, variables+command)
		} else if line = strings.TrimSpace(line); strings.Contains(line, "=") && line[0] != '#' {
			variables = r.digest(variables + line)
		}
	}
}

// parseCronLine gives no command for a comment or a variable.
func parseCronLine(line, owner string, anacron bool) (job facts.Schedule, command string) {
	command = strings.TrimPrefix(strings.TrimSpace(line), "-") // cronie's mark for a job that is not logged
	if strings.IndexAny(command, "0123456789*@~") != 0 {
		return job, ""
	}
	take := func(n int) string {
		words := make([]string, n)
		for i := range words {
			words[i], command = cutWord(command)
		}
		return strings.Join(words, " ")
	}
	job = facts.Schedule{Kind: "cron", User: owner}
	switch {
	case anacron:
		if job.When = take(1); isDigits(job.When) {
			job.When = "every " + job.When + " days"
		}
		take(2) // its delay and its name
	case command[0] == '@':
		job.When = take(1)
	default:
		job.When = take(5)
	}
	if owner == "" {
		job.User = take(1)
	}
	// A line with too few fields would put a part of its command in their place.
	if !anacron && !isCronTime(job.When) || strings.ContainsAny(job.User, "/=") {
		return job, ""
	}
	job.Program = jobProgram(command)
	return job, command
}

func isCronTime(when string) bool {
	daysAndMonths := strings.Fields("sun mon tue wed thu fri sat jan feb mar apr may jun jul aug sep oct nov dec")
	return when[0] == '@' || !slices.ContainsFunc(strings.Fields(when), func(field string) bool {
		names := strings.FieldsFunc(field, func(r rune) bool { return strings.ContainsRune("0123456789*/,-~", r) })
		return slices.ContainsFunc(names, func(name string) bool {
			return !slices.Contains(daysAndMonths, strings.ToLower(name[:min(3, len(name))]))
		})
	})
}
