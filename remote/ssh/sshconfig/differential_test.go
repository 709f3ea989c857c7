package sshconfig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/rivet-fleet/rivet-fleet/fixtures/need"
)

var (
	settingLines = []string{
		"HostName Real.Example", "HostName %h.example", "HostName 2001:DB8:0::1", "HostName 192.0.2.1", "User alice", `User "jo ann"`,
		"Port 2222", "Port 022", "ProxyJump gate", "ProxyJump bob@gate:2200,inner", "ProxyJump none", "ProxyCommand none",
		"ProxyCommand nc %h %p", `ProxyCommand sh -c "nc '%h'  %p"`, "IdentityFile ~/.ssh/%h-%r", `IdentityFile "/a b/key"`,
		"IdentityFile /k/%n_%p_%u_%i_%L%%", "IdentityFile none", "CertificateFile ~/%k-cert.pub", "IdentitiesOnly Yes", "IdentitiesOnly false",
		"IdentityAgent none", "IdentityAgent ~/agent-%h", "IdentityAgent $RIVET_TEST_PATH", "IdentityAgent SSH_AUTH_SOCK",
		"UserKnownHostsFile /a /b", `UserKnownHostsFile "/a b/%k"`, "UserKnownHostsFile ${RIVET_TEST_PATH}/%h.%p %d/%l",
		"UserKnownHostsFile none", "GlobalKnownHostsFile /g/%h /g2", "HostKeyAlias Alias", "HashKnownHosts yes", "ControlPath /c/%r@%h:%p",
		"StrictHostKeyChecking no", "StrictHostKeyChecking accept-new", "StrictHostKeyChecking ask", "ConnectTimeout 7",
		"ServerAliveInterval 9", "ServerAliveCountMax 0", "AddressFamily inet6", "BatchMode yes", "PasswordAuthentication no",
		"ChallengeResponseAuthentication no", "PreferredAuthentications password,publickey", "PubkeyAuthentication no",
		"Ciphers +aes128-cbc", "Ciphers -aes*-ctr", "MACs hmac-sha2-512,umac-64@openssh.com", "KexAlgorithms ^diffie-hellman-group14-sha1",
		"KexAlgorithms -diffie-hellman-*", "HostKeyAlgorithms +ssh-rsa", "PubkeyAcceptedKeyTypes ssh-ed25519*", "BindAddress 127.0.0.1",
		"VerifyHostKeyDNS ask", "ForwardAgent yes", "SendEnv LANG LC_*", "# Host nothing", "",
	}
	// The library misreads these, or ssh rejects them.
	awkwardLines = []string{
		"Match host w user bob", "Match host a,web-1", "Match final", "Match exec false", "Match originalhost w", "Match !host w",
		`Host "w" 'a'`, "User a#b", `User 'bob'`, `IdentityFile "/a#b"`, `IdentityFile /a\ b`, `UserKnownHostsFile "/a b/x" "/%h"`,
		"ProxyCommand nc %h %p # note", `ProxyCommand "/a b/nc" "%h"`, "ConnectTimeout 1m", "PubkeyAuthentication unbound", `"User" carol`,
	}
	hostLines = []string{
		"Host *", "Host w", "Host w?", "Host a\tw", `Host "w"`, "Host W", "Host web-* !web-2", "Host *-1 a", "Host !a", "Host a,w",
		"Host *.example", "Host 192.0.2.* 2001:db8::1", "Match all", "Match final all", "Match final all",
	}
	includes = []string{"Include DIR/d/*", `Include "DIR/d/a b"`, "Include DIR/missing DIR/d/c", "Include DIR/d/.hidden"}
)

func drawFile(t *rapid.T, label string, kinds ...[]string) string {
	var text strings.Builder
	for range rapid.IntRange(0, 14).Draw(t, label) {
		line := rapid.SampledFrom(rapid.SampledFrom(kinds).Draw(t, "kind")).Draw(t, "line")
		if keyword, value, ok := strings.Cut(line, " "); ok {
			keyword = rapid.SampledFrom([]string{keyword, strings.ToLower(keyword), "\t" + strings.ToUpper(keyword)}).Draw(t, "keyword")
			line = keyword + rapid.SampledFrom([]string{" ", "=", " = ", "\t "}).Draw(t, "separator") + value
		}
		text.WriteString(line + rapid.SampledFrom([]string{"\n", "\n", " \n", "\r\n", "\t\n", " # note\n"}).Draw(t, "end"))
	}
	return strings.TrimSuffix(text.String(), rapid.SampledFrom([]string{"", "\n"}).Draw(t, "unfinished"))
}

// Whatever the fast path answers, ssh -G must answer too.
func TestFastPathAgreesWithSSH(t *testing.T) {
	need.Program(t, "ssh")
	dir := t.TempDir()
	t.Setenv("RIVET_TEST_PATH", dir)
	t.Setenv("HOME", "")
	must(t, os.MkdirAll(dir+"/d/subdirectory", 0o700))
	must(t, os.Symlink("nowhere", dir+"/d/dangling"))
	compared := 0
	rapid.Check(t, func(rt *rapid.T) {
		main := [][]string{settingLines, settingLines, hostLines, includes}
		awkward := rapid.IntRange(0, 3).Draw(rt, "awkward") == 3
		if awkward {
			main = append(main, awkwardLines)
		}
		save(t, dir+"/config", strings.ReplaceAll(drawFile(rt, "config", main...), "DIR", dir))
		for _, name := range []string{"a b", "c", ".hidden"} {
			save(t, filepath.Join(dir, "d", name), drawFile(rt, name, settingLines, settingLines, hostLines))
		}
		r, err := New(dir + "/config")
		must(t, err)
		host := rapid.SampledFrom([]string{"w", "W", "wx", "a", "web-1", "web-2"}).Draw(rt, "host")
		line, err := r.parseArguments(rapid.SampledFrom([][]string{nil, {"-lbob", "-p", "23"}, {"-J", "arg", "-i", `/a "b"`}, {"-6Co", "User carol"}}).Draw(rt, "args"))
		must(t, err)

		fast, err := r.read(host, line)
		if _, inexact := errors.AsType[*needsSSH](err); inexact {
			return
		}
		exact, askErr := r.ask(t.Context(), host, line, &needsSSH{})
		got, gotErr := r.settle(host, line, fast)
		want, wantErr := r.settle(host, line, exact)
		if askErr != nil && awkward {
			return // ssh also rejects a line in a block that the host does not meet.
		}
		if err := errors.Join(err, askErr, gotErr, wantErr); err != nil {
			rt.Fatal(err)
		}
		if difference := cmp.Diff(portable(want), portable(got), cmpopts.IgnoreUnexported(Settings{}), cmpopts.EquateEmpty()); difference != "" {
			rt.Fatalf("(-ssh +ours)\n%s", difference)
		}
		compared++
	})
	if compared < 20 {
		t.Errorf("the fast path answered only %d times", compared)
	}
}

// portable drops what differs between ssh's releases, and the order of algorithms, which is ours.
func portable(s *Settings) *Settings {
	s.IdentityFiles = slices.DeleteFunc(s.IdentityFiles, func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), "id_") && !strings.HasSuffix(path, "_rsa") && !strings.HasSuffix(path, "/id_ed25519")
	})
	if s.BatchMode {
		s.ServerAliveInterval = 0 // Debian's ssh then has a default of its own.
	}
	a := &s.Algorithms
	for _, list := range []*[]string{&a.KeyExchanges, &a.Ciphers, &a.MACs, &a.HostKeys, &a.UserKeys, &a.CASignatures} {
		*list = slices.DeleteFunc(slices.Sorted(slices.Values(*list)), func(name string) bool {
			return strings.HasPrefix(name, "mlkem") || strings.HasPrefix(name, "diffie") && !strings.HasSuffix(name, "sha1")
		})
	}
	return s
}

func BenchmarkResolveAmongTenThousandBlocks(b *testing.B) {
	var text strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&text, "Host host-%d host-%[1]d.*\n  HostName 10.0.%d.%d\n  User deploy\n", i, i/256, i%256)
	}
	r, err := New(save(b, b.TempDir()+"/config", text.String()))
	must(b, err)
	for i := 0; b.Loop(); i++ {
		_, err := r.Resolve(b.Context(), "", fmt.Sprint("host-", i%10_000), nil)
		must(b, err)
	}
}
