package inventory

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/rivet-fleet/rivet-fleet/internal/secret"
	"github.com/rivet-fleet/rivet-fleet/inventory/hostname"
	"github.com/rivet-fleet/rivet-fleet/inventory/source"
)

// ConnectionKind is how a host is reached.
type ConnectionKind string

// The kinds. Other is one that rivet-fleet cannot use, such as winrm.
const (
	SSH   ConnectionKind = "ssh"
	Local ConnectionKind = "local"
	Other ConnectionKind = "other"
)

// Connection is what the inventory says of reaching a host. What it leaves
// zero is for the command line and ssh_config to decide.
type Connection struct {
	Kind ConnectionKind
	// Plugin is ansible_connection. For Other, no field below is set.
	Plugin string

	// Address is the name that ssh would be given.
	Address          string
	Port             int
	User             string
	Password         secret.Text
	IdentityFiles    []string
	ConnectTimeout   time.Duration
	SkipHostKeyCheck bool
	// Program is the ssh to run, if one is named.
	Program string
	// LeadingArgs are the words of ansible_ssh_args, which beat the fields above.
	LeadingArgs []string
	// Args are the login of ansible.cfg, then the words of ansible_ssh_common_args and ansible_ssh_extra_args. The fields above beat them.
	Args []string

	Become   Become
	FactsDir string
	ProbeDir string
	// Files and Certificates are absolute paths and globs on the host.
	Files, Certificates []string
	// With and PushFacts are as the flags of collect.
	With      []string
	PushFacts string

	// Secrets are what is secret of the text above. Whatever is printed of it, or of what ssh says to it, goes through Redact.
	Secrets secret.Words
}

// Become is how to gain privileges. Its fields are read even when Enabled is false, for the sake of --sudo.
type Become struct {
	Enabled bool
	// Method is ansible_become_method; "" means sudo.
	Method   string
	User     string
	Exe      string
	Password secret.Text
	// Err says why a field is missing while Enabled is false. It matters only if --sudo is given.
	Err error
}

// Connection evaluates the host's connection variables. An error names the variable and concerns this host alone.
func (h *Host) Connection() (Connection, error) {
	s := &settings{host: h}
	c := s.route()
	if c.Kind == SSH {
		c.Password = s.password("ansible_password", "ansible_ssh_pass", "ansible_ssh_password")
		if key := s.text("ansible_private_key_file", "ansible_ssh_private_key_file"); key != "" {
			c.IdentityFiles = []string{key}
		}
		c.ConnectTimeout = time.Duration(s.number(1<<31-1, "ansible_timeout", "ansible_ssh_timeout")) * time.Second
		c.SkipHostKeyCheck = !s.truth(true, "ansible_host_key_checking", "ansible_ssh_host_key_checking")
	}
	if c.Kind != Other {
		c.FactsDir, c.ProbeDir = s.text(factsDirVariable), s.text(probeDirVariable)
		c.Files, c.Certificates = s.patterns(filesVariable), s.patterns(certificatesVariable)
		c.With, c.PushFacts = s.names(withVariable), s.text(pushFactsVariable)
		c.Become = s.become()
	}
	return s.finish(c)
}

// Route is Connection with only what decides where a connection leads: its
// kind, address, port, user and arguments. It needs no login password.
func (h *Host) Route() (Connection, error) {
	s := &settings{host: h}
	return s.finish(s.route())
}

func (s *settings) finish(c Connection) (Connection, error) {
	if c.Secrets = s.secrets; s.err != nil {
		return Connection{}, s.err
	}
	return c, nil
}

func connectionKind(plugin string) ConnectionKind {
	switch strings.TrimPrefix(strings.TrimPrefix(plugin, "ansible.builtin."), "ansible.legacy.") {
	case "", "ssh", "smart", "paramiko", "paramiko_ssh", "mitogen_ssh":
		return SSH
	case "local", "mitogen_local":
		return Local
	default:
		return Other
	}
}

func (s *settings) route() Connection {
	defaults := s.host.lineage.inventory.defaults
	plugin := cmp.Or(s.text("ansible_connection"), defaults.Transport)
	c := Connection{Kind: connectionKind(plugin), Plugin: s.secrets.Redact(plugin)}
	s.secrets = nil // The word ssh is in many a message.
	if c.Kind != SSH {
		return c
	}
	c.Port = s.number(65535, "ansible_port", "ansible_ssh_port")
	c.User = strings.TrimSpace(s.text("ansible_user", "ansible_ssh_user"))
	c.LeadingArgs = s.words(defaults.SSHArgs, "ansible_ssh_args")
	c.Args = slices.Concat(defaults.Login,
		s.words(defaults.CommonArgs, "ansible_ssh_common_args"), s.words(defaults.ExtraArgs, "ansible_ssh_extra_args"))
	if program := cmp.Or(s.text("ansible_ssh_executable"), defaults.SSHExecutable); program != "ssh" {
		c.Program = program
	}

	name, address := s.scalar("ansible_host", "ansible_ssh_host")
	if c.Address = strings.TrimSpace(address.Literal()); name == "" {
		c.Address = s.host.Name
	} else if c.Address == "" {
		s.fail(address.Position().Errorf("%s is empty", name).WithHint("if it looks up an environment variable, set that"))
	}
	if at := strings.LastIndexByte(c.Address, '@'); at > 0 && !strings.Contains(c.Address[:at], ":") {
		c.User, c.Address = cmp.Or(c.User, c.Address[:at]), c.Address[at+1:]
	}
	if strings.HasPrefix(c.Address, "[") && strings.HasSuffix(c.Address, "]") {
		c.Address = c.Address[1 : len(c.Address)-1]
	}
	if fault, hint := addressFault(c.Address); fault != "" {
		s.fail(cmp.Or(address.Position(), s.host.Position()).Errorf("the address of %s %s", source.Excerpt(s.host.Name), fault).WithHint("%s", hint))
	}
	return c
}

func addressFault(address string) (fault, hint string) {
	if address == "" || address[0] == '-' || strings.ContainsFunc(address, isNeverInAddress) {
		return "is not a host name or an IP address", "set ansible_host to one"
	}
	if !strings.ContainsAny(address, ":/") {
		return "", ""
	}
	if target, _ := hostname.ParseTarget(address); target.Port != 0 {
		return "has a port in it", "put the port in ansible_port"
	}
	if _, err := netip.ParsePrefix(address); err == nil {
		return "has a prefix length in it", "leave out the / and the number after it"
	}
	return "", ""
}

func isNeverInAddress(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune("{}'\"`$\\;&<>|(),@", r)
}

func (s *settings) become() Become {
	enabled := s.truth(false, "ansible_become")
	own := &settings{host: s.host}
	b := Become{
		Enabled:  enabled,
		Method:   strings.TrimPrefix(own.text("ansible_become_method"), "ansible.builtin."),
		User:     own.text("ansible_become_user", "ansible_sudo_user"),
		Exe:      own.text("ansible_become_exe", "ansible_sudo_exe"),
		Password: own.password("ansible_become_password", "ansible_become_pass", "ansible_sudo_pass"),
	}
	s.secrets = append(s.secrets, own.secrets...)
	if b.Err = own.err; enabled {
		s.fail(own.err)
	}
	return b
}
