package facts

// Schedules holds timers by unit name, and cron jobs by their file and program.
type Schedules map[string]Schedule

// Schedule is one job that runs by the clock.
type Schedule struct {
	Kind     string `json:"kind" enum:"cron,timer" doc:"What runs it. anacron counts as cron."`
	When     string `json:"when,omitempty" doc:"As it is written: 17 3 * * *, @daily or OnCalendar=weekly."`
	User     string `json:"user,omitempty" doc:"Whom it runs as."`
	Program  string `json:"program,omitempty" doc:"What it runs. In a crontab, that is the first program after any test, cd, sleep or wrapper such as nice."`
	Digest   string `json:"arguments_digest,omitempty" fact:"identity" doc:"Changes when the rest of the command does, or a variable that is set for it. Its key stays on the host."`
	Script   string `json:"script_digest,omitempty" fact:"identity" doc:"Changes when a script in /etc/cron.daily or the like does. Its key stays on the host."`
	Lifetime string `json:"lifetime,omitempty" enum:"temporary" doc:"Only on a transient entry."`
}

func (Schedules) transient(_ string, field func(string) string) bool {
	return field("lifetime") == Temporary
}

func (Schedules) transientDoc() string { return "Timers made at run time, as by systemd-run." }
