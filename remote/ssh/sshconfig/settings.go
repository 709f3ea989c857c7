package sshconfig

import (
	"cmp"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Strictness is StrictHostKeyChecking. The zero value stands for yes and for ask.
type Strictness int

// What becomes of a host whose key is not the known one.
const (
	RefuseUnknown Strictness = iota
	AcceptNew
	AcceptAny
)

// The methods of logging in, as the protocol names them.
const (
	GSSAPI              = "gssapi-with-mic"
	Hostbased           = "hostbased"
	PublicKey           = "publickey"
	KeyboardInteractive = "keyboard-interactive"
	Password            = "password"
)

// Settings is a host's configuration, with defaults filled in and tokens expanded.
type Settings struct {
	// Alias is the name that was resolved.
	Alias    string
	HostName string
	Port     int
	User     string
	// Network is tcp, tcp4 or tcp6.
	Network string
	// Program stands in for the system's ssh, and File is the argument of -F. Jump hosts inherit both.
	Program, File string
	ProxyJump     string
	// ProxyCommand is as written. Command expands it.
	ProxyCommand string
	ControlPath  string

	ConnectTimeout      time.Duration
	ServerAliveInterval time.Duration
	ServerAliveCountMax int

	HostKeyAlias                     string
	Strictness                       Strictness
	UserKnownHosts, GlobalKnownHosts []string
	HashKnownHosts                   bool
	RequiredRSASize                  int

	// Methods are the enabled ways to log in, best first.
	Methods                         []string
	IdentityFiles, CertificateFiles []string
	IdentitiesOnly                  bool
	// Agent is the path of the agent's socket, if one is to be used.
	Agent     string
	PKCS11    bool
	BatchMode bool

	Algorithms Algorithms
	// OnlyOpenSSH names a setting in force that only ssh can honour.
	OnlyOpenSSH string

	line  commandLine
	local *local
}

// values gathers options by ssh's rule: the first for a keyword wins, but keys and certificates add up.
type values struct {
	words   map[string][]string
	fromSSH bool
}

// overruledCommand is where values keeps a ProxyCommand that came too late.
const overruledCommand = "overruled proxycommand"

func newValues() values { return values{words: map[string][]string{}} }

func (v values) add(options []option) {
	for _, o := range options {
		have := v.words[o.keyword]
		switch o.keyword {
		case "identityfile", "certificatefile":
			if !slices.Contains(have, o.words[0]) {
				v.words[o.keyword] = append(have, o.words[0])
			}
			continue
		case "proxyjump", "proxycommand":
			have = slices.Concat(v.words["proxyjump"], v.words["proxycommand"])
			if len(have) > 0 && o.keyword == "proxycommand" {
				v.words[overruledCommand] = o.words
			}
		}
		if len(have) == 0 {
			v.words[o.keyword] = o.words
		}
	}
}

func (v values) text(keyword string) string { return strings.Join(v.words[keyword], " ") }

// unlessNone is text for the keywords that "none" turns off.
func (v values) unlessNone(keyword string) string {
	if text := v.text(keyword); !strings.EqualFold(text, "none") {
		return text
	}
	return ""
}

func (v values) number(keyword string, otherwise int) int {
	if n, err := strconv.Atoi(v.text(keyword)); err == nil {
		return n
	}
	return otherwise
}

func (v values) on(keyword string) bool { return isYes(v.text(keyword)) }

var (
	networks     = map[string]string{"inet": "tcp4", "inet6": "tcp6"}
	strictnesses = map[string]Strictness{"accept-new": AcceptNew, "no": AcceptAny, "false": AcceptAny, "off": AcceptAny}
)

func (r *Resolver) settle(host string, line commandLine, v values) (*Settings, error) {
	s := &Settings{
		Alias:               host,
		Port:                v.number("port", 22),
		User:                cmp.Or(v.text("user"), r.local.user),
		Network:             cmp.Or(networks[strings.ToLower(v.text("addressfamily"))], "tcp"),
		Program:             line.program,
		File:                line.file,
		ProxyCommand:        v.unlessNone("proxycommand"),
		ConnectTimeout:      time.Duration(v.number("connecttimeout", 0)) * time.Second,
		ServerAliveInterval: time.Duration(v.number("serveraliveinterval", 0)) * time.Second,
		ServerAliveCountMax: v.number("serveralivecountmax", 3),
		HostKeyAlias:        strings.ToLower(v.text("hostkeyalias")),
		Strictness:          strictnesses[strings.ToLower(v.text("stricthostkeychecking"))],
		HashKnownHosts:      v.on("hashknownhosts"),
		RequiredRSASize:     v.number("requiredrsasize", 1024),
		Methods:             v.methods(),
		IdentitiesOnly:      v.on("identitiesonly"),
		PKCS11:              v.unlessNone("pkcs11provider") != "",
		BatchMode:           v.on("batchmode"),
		Algorithms:          r.chooseAlgorithms(v),
		OnlyOpenSSH:         v.onlyOpenSSH(),
		line:                line,
		local:               &r.local,
	}
	e := &expander{settings: s, values: v}
	s.HostName = e.hostName(host)
	s.ProxyJump = e.tokens("proxyjump", v.unlessNone("proxyjump"), s.proxyToken)
	s.IdentityFiles = e.paths("identityfile", "~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519_sk")
	s.CertificateFiles = e.paths("certificatefile")
	s.UserKnownHosts = e.paths("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2")
	s.GlobalKnownHosts = e.paths("globalknownhostsfile", "/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2")
	s.ControlPath = strings.Join(e.paths("controlpath"), "")
	s.Agent = agentSocket(strings.Join(e.paths("identityagent", "SSH_AUTH_SOCK"), ""))
	address, _ := netip.ParseAddr(s.HostName) // A name gives the zero address, which is no loopback.
	if v.on("nohostauthenticationforlocalhost") && s.ProxyJump+s.ProxyCommand == "" && (address.IsLoopback() || s.HostName == "localhost") {
		s.Strictness, s.UserKnownHosts, s.GlobalKnownHosts = AcceptAny, nil, nil
	}
	return s, e.err
}

// hostName is the real name of host, as ssh spells it.
func (e *expander) hostName(host string) string {
	name := cmp.Or(e.values.text("hostname"), host)
	if !e.values.fromSSH && e.values.text("hostname") != "" {
		name = e.tokens("hostname", name, func(token byte) (string, bool) { return host, token == 'h' })
	}
	if address, err := netip.ParseAddr(name); err == nil {
		return address.String()
	}
	return strings.ToLower(name)
}

func agentSocket(setting string) string {
	if variable, ok := strings.CutPrefix(setting, "$"); ok || setting == "SSH_AUTH_SOCK" {
		return os.Getenv(variable)
	}
	return setting
}

func (v values) methods() []string {
	methods := []string{GSSAPI, Hostbased, PublicKey, KeyboardInteractive, Password}
	if preferred := v.text("preferredauthentications"); preferred != "" {
		methods = strings.Split(preferred, ",")
	}
	return slices.DeleteFunc(methods, func(method string) bool {
		switch method {
		case GSSAPI:
			return !v.on("gssapiauthentication")
		case Hostbased:
			return !v.on("hostbasedauthentication")
		case PublicKey:
			return isNo(v.text("pubkeyauthentication"))
		case KeyboardInteractive:
			return isNo(v.text("kbdinteractiveauthentication"))
		case Password:
			return isNo(v.text("passwordauthentication"))
		}
		return true
	})
}

func (v values) onlyOpenSSH() string {
	for _, keyword := range []string{
		"BindAddress", "BindInterface", "GSSAPIKeyExchange", "KnownHostsCommand", "ProxyUseFdpass", "RevokedHostKeys", "VerifyHostKeyDNS",
	} {
		if value := v.unlessNone(strings.ToLower(keyword)); value != "" && !isNo(value) {
			return keyword
		}
	}
	return ""
}
