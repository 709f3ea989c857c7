package snapshot

import "testing"

func TestAFileNameDoesNotExcuseAGap(t *testing.T) {
	for reason, want := range map[string]string{
		"/etc/cron.d/denied-hosts: input/output error":  "",
		"/etc/sudoers.d/denied: a line that is no rule": "",
		"/etc/sudoers.d/a: permission denied":           hintSudo,
		"/var/lib/rpm: /bin/rpm cannot be run here":     hintLive,
		"/dev/kmsg: no such file or directory":          hintOtherWay,
	} {
		if got := (Gap{Reason: reason}).hint(); got != want {
			t.Errorf("%s has the hint %q, want %q", reason, got, want)
		}
	}
}
