package gather

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/child"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/reason"
	"github.com/rivet-fleet/rivet-fleet/probe/redact"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

var (
	// sshdLists are the keywords that sshd -T prints once for each of their values.
	sshdLists = []string{
		"port", "listenaddress", "hostkey", "hostcertificate", "acceptenv", "setenv", "subsystem",
		"allowusers", "denyusers", "allowgroups", "denygroups", "match",
	}
	// sshdPlain are the keywords whose yes, no or number sshd -T prints as the files have it.
	sshdPlain = []string{
		"permitrootlogin", "passwordauthentication", "pubkeyauthentication", "permitemptypasswords", "hostbasedauthentication",
		"gssapiauthentication", "kerberosauthentication", "usepam", "usedns", "strictmodes", "ignorerhosts", "permituserenvironment",
		"x11forwarding", "allowagentforwarding", "allowtcpforwarding", "disableforwarding", "gatewayports", "permittunnel", "permittty",
		"maxauthtries", "maxsessions", "logingracetime", "clientaliveinterval", "clientalivecountmax", "tcpkeepalive", "printmotd", "printlastlog",
	}
)

func collectSSHD(ctx context.Context, s *survey) (map[string]json.RawMessage, error) {
	s.allow(childLimit)
	config := s.readSSHDConfig()
	if host.Missing(config.err) {
		return nil, nil
	}
	values := map[string][]string{}
	add := func(keyword, value string) { values[keyword] = append(values[keyword], asText(value)) }
	if dump, err := s.dumpSSHD(ctx, config); err == nil {
		for keyword, value := range labelled(dump, " ") {
			keyword = strings.ToLower(keyword)
			add(keyword, withoutSSHDSecrets(keyword, value))
		}
	} else {
		s.gap(reason.Of(err))
		for _, keyword := range sshdPlain {
			if value := strings.ToLower(unquoteWord(config.global(keyword))); value == "yes" || value == "no" || isDigits(value) {
				add(keyword, value)
			}
		}
	}
	if config.err != nil {
		s.gapIn(config.unread, config.err)
	} else {
		s.addFromSSHDFiles(config, add)
	}
	return sshdSettings(values), nil
}

// addFromSSHDFiles adds what the server does not print: its Match blocks, and a digest of all that is hidden.
func (s *survey) addFromSSHDFiles(config sshdConfig, add func(keyword, value string)) {
	var hidden strings.Builder
	for _, line := range config.lines {
		shown := withoutSSHDSecrets(line.keyword, line.value)
		if line.match != "" && line.match != matchAll {
			add("match", line.match+": "+line.keyword+" "+shown)
		}
		if shown != line.value {
			hidden.WriteString(line.value + "\n")
		}
	}
	if hidden.Len() > 0 {
		add("arguments_digest", "hmac:"+s.digest(hidden.String()))
	}
}

func sshdSettings(values map[string][]string) map[string]json.RawMessage {
	settings := map[string]json.RawMessage{}
	for keyword, texts := range values {
		if keyword == "listenaddress" {
			slices.Sort(texts) // the resolver orders them by the routes of the moment
		}
		var list []json.RawMessage
		for _, text := range texts {
			list = append(list, numberOrText(text))
		}
		if settings[keyword] = list[0]; len(list) > 1 || slices.Contains(sshdLists, keyword) {
			settings[keyword], _ = wire.Encode(list) // each is valid
		}
	}
	return settings
}

// dumpSSHD asks the server for its settings. It passes no -C, with which a Match on a group would ask a directory service.
func (s *survey) dumpSSHD(ctx context.Context, config sshdConfig) (string, error) {
	program := s.host.Find("/usr/sbin/sshd", "/usr/bin/sshd", "/run/current-system/sw/bin/sshd")
	switch {
	case s.host.Run == nil:
		return "", errors.New(noPrograms)
	case program == "":
		return "", errors.New("sshd is not installed")
	case config.err != nil:
		return "", config.err
	case config.listensOnAName():
		return "", errors.New("sshd -T would look up the name in ListenAddress")
	}
	// -T loads the host keys, looks up an account, and needs a directory that only a running server has. -G does none of that.
	flag := "-G"
	if !s.sshdHasFlagG(program) {
		if flag = "-T"; s.host.User == nil || s.host.User.UID != 0 {
			return "", syscall.EACCES
		}
	}
	dump, err := s.host.Run(ctx, child.Command{
		Path: program, Args: []string{flag}, Env: []string{"LC_ALL=C"}, Timeout: 5 * time.Second, MaxOutput: 256 << 10,
	})
	if err != nil {
		return "", errors.New("sshd " + flag + ": " + reason.Of(err))
	}
	return string(dump), nil
}

// sshdHasFlagG reads the usage message in the program, which costs a tenth of starting it. OpenSSH 9.3 added the flag.
func (s *survey) sshdHasFlagG(program string) bool {
	file, err := s.host.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	const overlap = 64
	for content := bufio.NewReaderSize(file, 64<<10); ; {
		chunk, err := content.Peek(content.Size())
		_, usage, _ := bytes.Cut(chunk, []byte("usage: sshd [-"))
		if flags, _, found := bytes.Cut(usage, []byte("]")); found || err != nil {
			return bytes.ContainsRune(flags, 'G')
		}
		_, _ = content.Discard(len(chunk) - overlap) // it is in the buffer
	}
}

// withoutSSHDSecrets hides the arguments of commands, and the values of variables.
func withoutSSHDSecrets(keyword, value string) string {
	first, rest := cutWord(value)
	switch {
	case keyword == "setenv":
		name, _, _ := strings.Cut(first, "=")
		return unquoteWord(name) + "=" + redact.Mark
	case keyword == "subsystem":
		return first + " " + withoutArguments(rest)
	case strings.HasSuffix(keyword, "command"):
		return withoutArguments(value)
	}
	return value
}
