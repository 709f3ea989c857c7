package sshconfig

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rivet-fleet/rivet-fleet/fixtures/need"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t testing.TB, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func resolver(t testing.TB, text string) *Resolver {
	t.Helper()
	r, err := New(save(t, t.TempDir()+"/config", text))
	must(t, err)
	return r
}

func withoutSSH(r *Resolver) *Resolver {
	r.SSH = func() (string, error) { return "", exec.ErrNotFound }
	return r
}

func resolve(t testing.TB, r *Resolver, host string) *Settings {
	t.Helper()
	s, err := r.Resolve(t.Context(), "", host, nil)
	must(t, err)
	return s
}

func wantFault(t testing.TB, r *Resolver, args []string, cause, inDetail string) {
	t.Helper()
	_, err := r.Resolve(t.Context(), "", "w", args)
	if failure, ok := errors.AsType[*fault.Error](err); !ok || failure.Cause != cause || !strings.Contains(failure.Detail, inDetail) {
		t.Errorf("got %v, want %q about %q", err, cause, inDetail)
	}
}

func TestWhatTheLibraryMisreadsIsPutToSSH(t *testing.T) {
	need.Program(t, "ssh")
	for text, want := range map[string]string{
		"Match final host w\nUser right":                                  "right",
		"Match host w user bob\nUser wrong\nHost *\nUser right":           "right",
		"Match host w exec false\nUser wrong\nMatch host a,w\nUser right": "right",
		"HostName real\nMatch host real\nUser right":                      "right",
		"Host 'w'\nUser right":                                            "right",
		"User a#b":                                                        "a#b",
		"ConnectTimeout 1m\nUser right":                                   "right",
		"IgnoreUnknown Future\nFuture yes\nUser right":                    "right",
	} {
		if got := resolve(t, resolver(t, text), "w").User; got != want {
			t.Errorf("%q: got the user %q, want %q", text, got, want)
		}
		wantFault(t, withoutSSH(resolver(t, text)), nil, "ssh_config cannot be honoured without ssh", "/config:")
	}
	got := resolve(t, resolver(t, `UserKnownHostsFile "/a b/x" "/%h"`), "w").UserKnownHosts
	if want := []string{"/a b/x", "/w"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLineThatNeedsSSHIsNamedAndSparesOtherHosts(t *testing.T) {
	r := withoutSSH(resolver(t, "Host other\n  Port 2\n\nHost w\n  # why\n  ConnectTimeout 1m\n"))
	wantFault(t, r, nil, "ssh_config cannot be honoured without ssh", "/config:6: ConnectTimeout 1m")
	if port := resolve(t, r, "other").Port; port != 2 {
		t.Errorf("got the port %d", port)
	}
}

func TestMistakesAreReported(t *testing.T) {
	need.Program(t, "ssh")
	wantFault(t, resolver(t, "ProxyJmp gate"), nil, "ssh rejects its configuration", "proxyjmp")
	wantFault(t, resolver(t, "Port 70000"), nil, "ssh rejects its configuration", "line 1")
	wantFault(t, resolver(t, ""), []string{"-o", "Nonsense=1"}, "ssh rejects its configuration", "nonsense")
	wantFault(t, resolver(t, "IdentityFile /%z"), nil, "cannot expand ssh_config", "%z")
	wantFault(t, resolver(t, "IdentityFile ${RIVET_TEST_UNSET}"), nil, "cannot expand ssh_config", "RIVET_TEST_UNSET")
	wantFault(t, resolver(t, ""), []string{"-F", "/dev/null/missing"}, "cannot read ssh_config", "/dev/null/missing")
	for _, args := range [][]string{{"reboot"}, {"-o"}, {"-W", "host:22"}, {"-o", "User a\nPort 1"}} {
		wantFault(t, resolver(t, ""), args, "bad ssh arguments", "")
	}
	loop := t.TempDir() + "/loop"
	wantFault(t, resolver(t, "Include "+save(t, loop, "Include "+loop+" "+loop)), nil, "ssh rejects its configuration", "recursive")
}

func TestMatchExecHonoursTheContext(t *testing.T) {
	need.Program(t, "ssh")
	fifo := t.TempDir() + "/started"
	must(t, exec.Command("mkfifo", fifo).Run())
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = os.ReadFile(fifo)
		cancel()
	}()
	if _, err := resolver(t, `Match exec "echo >`+fifo+`; sleep 600"`).Resolve(ctx, "", "w", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const text = "Host w\r\n  Port 2222"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	must(t, err)
	for _, saved := range []string{text, "\uFEFF" + text, wide} {
		if port := resolve(t, withoutSSH(resolver(t, saved)), "w").Port; port != 2222 {
			t.Errorf("%q: got the port %d", saved, port)
		}
	}
}

func TestDefaultFilesFollowHome(t *testing.T) {
	need.Program(t, "ssh")
	for _, lastLine := range []string{"", "Match final all", "Match user nobody"} {
		home := t.TempDir()
		t.Setenv("HOME", home)
		save(t, home+"/.ssh/config", "Include conf.d/*\nIdentityFile ~/user\n"+lastLine)
		save(t, home+"/.ssh/conf.d/w", "Host w\nPort 2222\n")
		r, err := New("")
		must(t, err)
		r.systemFile = save(t, home+"/system", "Port 1\nUser system\nIdentityFile /system\n")
		s := resolve(t, r, "w")
		if s.Port != 2222 || s.User != "system" || !slices.Equal(s.IdentityFiles, []string{home + "/user", "/system"}) ||
			s.UserKnownHosts[0] != home+"/.ssh/known_hosts" {
			t.Errorf("with %q: got %+v", lastLine, s)
		}
		must(t, r.Close())
		if exists(r.standInPath) {
			t.Errorf("%s is left", r.standInPath)
		}
	}
}

func TestFileThatOthersCanWriteIsNotTrusted(t *testing.T) {
	need.Program(t, "ssh")
	included := save(t, t.TempDir()+"/included", "ProxyCommand false")
	must(t, os.Chmod(included, 0o666))
	wantFault(t, resolver(t, "Include "+included), nil, "ssh rejects its configuration", "permissions")
}

func FuzzConfig(f *testing.F) {
	for _, line := range slices.Concat(settingLines, awkwardLines, hostLines) {
		f.Add(line + "\nPort 1")
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "include") {
			t.Skip("it would read this machine's files")
		}
		s, err := withoutSSH(resolver(t, text)).Resolve(t.Context(), "", "w", nil)
		if err == nil && (s.Port < 1 || s.Port > 65535 || s.HostName == "") {
			t.Errorf("got %+v", s)
		}
	})
}

func TestFedorasSystemFileNeedsNoSSH(t *testing.T) {
	policy := save(t, t.TempDir()+"/openssh.config", "Ciphers aes256-gcm@openssh.com\nGSSAPIKexAlgorithms gss-curve25519-sha256-\nRequiredRSASize 2048\n")
	text := "Host w\n  HostName w.example\nMatch final all\n  Include " + policy + "\n  ForwardX11Trusted yes\nHost *.example\n  Port 2222\n"
	s := resolve(t, withoutSSH(resolver(t, text)), "w")
	if !slices.Equal(s.Algorithms.Ciphers, []string{"aes256-gcm@openssh.com"}) || s.RequiredRSASize != 2048 || s.Port != 2222 {
		t.Errorf("got %+v", s)
	}
}
