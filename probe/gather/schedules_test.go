package gather_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

const crontab = "DB_PASSWORD = hunter2\r\n# 1 1 * * * root /bin/old\r\n" + `17 3 * * mon-fri backup /usr/bin/restic --password hunter2
0 4 * * * root /usr/bin/restic
@reboot root A=hunter2 B="x hunter2" '/opt/start'>/dev/null
-5 * * * * root A=$(echo hunter2) /bin/x
6 * * * * root (/bin/mail%hunter2)
7 * * root /bin/short hunter2 hunter2 hunter2
`

func TestSchedules(t *testing.T) {
	files := systemdFiles()
	maps.Copy(files, map[string]string{
		"/etc/crontab": crontab, "/etc/anacrontab": "1\t5\tcron.daily\tnice run-parts /etc/cron.daily\n",
		"/etc/cron.d/app.rpmsave": "* * * * * root /bin/old\n", "/etc/cron.daily/rotate": "#!/bin/sh\n", "/etc/cron.daily/README": "not run",
		"/var/spool/cron/app": "*/5 * * * * /bin/poll\n", "/etc/crontabs/root": "0 2 * * * /bin/sync\n", "/var/spool/cron/crontabs": "-> /etc/crontabs",
	})
	jobs, gaps := valueOf[facts.Schedules](t, hostWith(files), wire.Request{}, "schedules")
	got := map[string]string{}
	for key, job := range jobs {
		got[key] = strings.Join([]string{job.Kind, job.When, job.User, job.Program, strings.Repeat("#", len(job.Digest)/16)}, "|")
	}
	wantEqual(t, map[string]string{
		"nightly.timer":                              "timer|OnCalendar=03:00; OnBootSec=1h|backup|/usr/bin/restic|#",
		"/etc/crontab: /usr/bin/restic":              "cron|17 3 * * mon-fri|backup|/usr/bin/restic|#",
		"/etc/crontab: /usr/bin/restic at 0 4 * * *": "cron|0 4 * * *|root|/usr/bin/restic|#",
		"/etc/crontab: /opt/start":                   "cron|@reboot|root|/opt/start|#",
		"/etc/crontab: /bin/x":                       "cron|5 * * * *|root|/bin/x|#",
		"/etc/crontab: /bin/mail":                    "cron|6 * * * *|root|/bin/mail|#",
		"/etc/anacrontab: run-parts":                 "cron|every 1 days|root|run-parts|#",
		"/etc/cron.daily/rotate":                     "cron|@daily|root|/etc/cron.daily/rotate|",
		"/var/spool/cron/app: /bin/poll":             "cron|*/5 * * * *|app|/bin/poll|",
		"/etc/crontabs/root: /bin/sync":              "cron|0 2 * * *|root|/bin/sync|",
	}, got)
	wantEqual(t, nil, gaps)
}

func TestACronJobIsKnownByTheProgramThatDoesItsWork(t *testing.T) {
	for _, command := range []string{
		`cd / && work hunter2`,
		`test -x /usr/sbin/anacron || { cd / && work --report; }`,
		`test -e /run/systemd/system||MODE=1 work`,
		`[ -x /a ] && if [ ! -d /run/systemd/system ]; then work; fi`,
		`if ! ping -c1 a >/dev/null 2>&1 && [ $(date +\%d) -le 7 ]; then work; fi`,
		`[[ -n $A && hunter2 = "$B" ]] && work`,
		`command -v work >/dev/null 2>&1 && command work 1 1`,
		`test \! -d /a && perl -e 'sleep int(rand(60))' && work -q`,
		`sleep $((RANDOM \% (6*10))); (umask 077; work) | logger`,
		`. /etc/profile; export A="$(echo "a;hunter2")" B='a|hunter2' C=a\;hunter2 D=${E:-a;hunter2}; exec work`,
		"A=`echo a;hunter2`; exec >/var/log/a 2>&1; work",
		`for a in hunter2 b; do work $a; done`,
		`/usr/bin/nice -n 19 ionice -c3 timeout -s KILL 5m env A=hunter2 work`,
		`flock -w 5 /run/a.lock -c 'work hunter2'`,
		`flock /run/test -c "work --password=hunter2"`,
		`flock -n LOCK work hunter2`,
		`env -u old -C /srv time -o /tmp/a ionice -c best-effort timeout --signal=hup $LIMIT work`,
		`(( $(date +\%W) \% (1+1) )) && work`,
		`expr $(date +\%W) \% 2 >/dev/null || work`,
		`A=(hunter2 b); work`,
	} {
		jobs, _ := valueOf[facts.Schedules](t, hostWith(map[string]string{"/etc/crontab": "@daily root " + command}), wire.Request{}, "schedules")
		if jobs["/etc/crontab: work"].Program != "work" {
			t.Errorf("%s gives %v", command, jobs)
		}
	}
	for _, command := range []string{`test -x a # ; hunter2`, `test -x a%; hunter2`, `test "a; hunter2`} {
		jobs, _ := valueOf[facts.Schedules](t, hostWith(map[string]string{"/etc/crontab": "@daily root " + command}), wire.Request{}, "schedules")
		wantEqual(t, "test", jobs["/etc/crontab: test"].Program)
	}
}

func TestAWrappedProgramMayLookLikeAValue(t *testing.T) {
	for _, program := range []string{"7z", "BACKUP", "idle"} {
		h := hostWith(map[string]string{"/etc/crontab": "@daily root nice -n 19 timeout 1h " + program + " hunter2"})
		jobs, _ := valueOf[facts.Schedules](t, h, wire.Request{}, "schedules")
		wantEqual(t, program, jobs["/etc/crontab: "+program].Program)
	}
}

func TestDigestFollowsTheArgumentsAndTheHostsOwnKey(t *testing.T) {
	seen := map[string]bool{}
	for _, machineID := range []string{strings.Repeat("a", 32), strings.Repeat("b", 32)} {
		for _, argument := range []string{"1", "2", "1"} {
			h := hostWith(map[string]string{"/etc/machine-id": machineID, "/etc/crontab": "@daily root x " + argument})
			jobs, _ := valueOf[facts.Schedules](t, h, wire.Request{}, "schedules")
			seen[jobs["/etc/crontab: x"].Digest] = true
		}
	}
	wantEqual(t, 4, len(seen))
}

func TestUnreadableSpoolIsAGap(t *testing.T) {
	h := machineWith(t, "-- tree --\n/etc/debian_version = 12\n/etc/cron.d/a.b = @daily root x\n/var/spool/cron/crontabs ! EACCES\n")
	jobs, gaps := valueOf[facts.Schedules](t, h, wire.Request{}, "schedules")
	wantEqual(t, nil, jobs)
	wantEqual(t, map[string]string{"schedules": "/var/spool/cron/crontabs: permission denied"}, gaps)
}

func TestADropInForAPrefixCounts(t *testing.T) {
	files := systemdFiles()
	maps.Copy(files, map[string]string{
		unitDir + "nightly.timer":                     "[Timer]\nUnit=db-full-backup.service\n",
		unitDir + "db-full-backup.service":            "[Service]\nExecStart=/bin/dump\n",
		"/etc/systemd/system/db-.service.d/user.conf": "[Service]\nUser=postgres\n",
		"/etc/systemd/system/service.d/user.conf":     "[Service]\nUser=hidden\n",
	})
	jobs, _ := valueOf[facts.Schedules](t, hostWith(files), wire.Request{}, "schedules")
	wantEqual(t, "postgres", jobs["nightly.timer"].User)
}
