package dial

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rivet-fleet/rivet-fleet/internal/secret"
	"github.com/rivet-fleet/rivet-fleet/probe/redact"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
	"github.com/rivet-fleet/rivet-fleet/remote/ssh/sshconfig"
)

// hop is a host to log in to: the target, or a bastion on the way.
type hop struct {
	*sshconfig.Settings
	via      *hop
	timeout  time.Duration
	password secret.Text
	// shared is what a bastion's connection is filed under. It is zero for a target.
	shared jumpKey
}

// jumpKey is a ProxyJump chain and the configuration that it is read with.
type jumpKey struct{ program, file, chain string }

func (h *hop) isBastion() bool { return h.shared.chain != "" }

func (h *hop) address() string { return net.JoinHostPort(h.HostName, strconv.Itoa(h.Port)) }

// endpoint names the server that the hop's handshake burdens first. Behind a ProxyCommand that is unknown, and likely shared.
func (h *hop) endpoint() string {
	if h.via != nil {
		return h.via.shared.chain + "," + h.address()
	}
	return cmp.Or(h.ProxyCommand, h.address())
}

// Resolve says where a target leads, and connects to nothing. Its error is a *fault.Error.
func (d *Dialer) Resolve(ctx context.Context, t Target) (Route, error) {
	s, err := d.config.Resolve(ctx, t.Program, t.Host, d.arguments(t))
	if err != nil {
		return Route{}, fault.OrEnded(fault.Configure, err)
	}
	return Route{Address: s.HostName, Port: s.Port, User: s.User, Jump: cmp.Or(s.ProxyJump, redact.Message(s.ProxyCommand))}, nil
}

// arguments spells a target as ssh's command line, on which the first value of a setting wins.
func (d *Dialer) arguments(t Target) []string {
	args := slices.Clone(t.LeadingArgs)
	if t.Port != 0 {
		args = append(args, "-p", strconv.Itoa(t.Port))
	}
	if user := cmp.Or(t.User, d.options.User); user != "" {
		args = append(args, "-l", user)
	}
	for _, file := range t.IdentityFiles {
		args = append(args, "-i", file)
	}
	for _, file := range d.options.Identities {
		args = append(args, "-i", sshconfig.Literal(file))
	}
	if t.SkipHostKeyCheck {
		args = append(args, "-o", "StrictHostKeyChecking=no")
	}
	return append(args, t.Args...)
}

func (d *Dialer) plan(ctx context.Context, t Target) (*hop, error) {
	s, err := d.config.Resolve(ctx, t.Program, t.Host, d.arguments(t))
	if err != nil {
		return nil, err
	}
	d.applyHostKeyOptions(s, t.SkipHostKeyCheck)
	target := &hop{Settings: s, password: cmp.Or(t.Password, d.options.Password), timeout: cmp.Or(t.ConnectTimeout, d.timeout(s))}
	var seen []jumpKey
	for h := target; h.ProxyJump != ""; h = h.via {
		key := jumpKey{h.Program, h.File, h.ProxyJump}
		if slices.Contains(seen, key) || len(seen) == maxHops {
			return nil, &fault.Error{
				Stage: fault.Configure, Cause: "ProxyJump goes round in a loop", Detail: "by way of " + key.chain,
				Hint: "give the bastion a Host block of its own, with ProxyJump none, above the one that names it",
			}
		}
		seen = append(seen, key)
		s, err := d.jumps.Await(ctx, key, func() (*sshconfig.Settings, error) { return d.resolveJump(key) })
		if err != nil {
			return nil, err
		}
		h.via = &hop{Settings: s, timeout: d.timeout(s), shared: key}
	}
	return target, nil
}

// maxHops stops a loop that tokens keep from ever repeating itself.
const maxHops = 32

func (d *Dialer) timeout(s *sshconfig.Settings) time.Duration {
	return cmp.Or(d.options.ConnectTimeout, s.ConnectTimeout, DefaultConnectTimeout)
}

func (d *Dialer) applyHostKeyOptions(s *sshconfig.Settings, unchecked bool) {
	if d.options.KnownHosts != "" {
		s.UserKnownHosts = []string{d.config.ExpandTilde(d.options.KnownHosts)}
	}
	if d.options.AcceptNewHostKeys && !unchecked {
		s.Strictness = sshconfig.AcceptNew
	}
}

// resolveJump resolves the last hop of a chain as ssh does: on its own, with the earlier hops as its ProxyJump.
func (d *Dialer) resolveJump(key jumpKey) (*sshconfig.Settings, error) {
	var args []string
	if key.file != "" {
		args = append(args, "-F", key.file)
	}
	last := key.chain
	if comma := strings.LastIndexByte(last, ','); comma >= 0 {
		args, last = append(args, "-J", last[:comma]), last[comma+1:]
	}
	host := strings.TrimSuffix(strings.TrimPrefix(last, "ssh://"), "/")
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		args, host = append(args, "-l", host[:at]), host[at+1:]
	}
	if name, port, err := net.SplitHostPort(host); err == nil {
		args, host = append(args, "-p", port), name
	}
	s, err := d.config.Resolve(d.lifetime, key.program, strings.Trim(host, "[]"), args)
	if err != nil {
		return nil, atBastion(last, err)
	}
	d.applyHostKeyOptions(s, false)
	return s, nil
}

const bastionMark = " (bastion)"

// atBastion makes a failure name the hop. Of a chain, the first to fail is the one.
func atBastion(name string, err error) error {
	failure := *fault.OrEnded(fault.Connect, err)
	if !strings.HasSuffix(failure.Cause, bastionMark) {
		failure.Cause += bastionMark
		failure.Detail = strings.TrimSuffix(fmt.Sprintf("bastion %s: %s", name, failure.Detail), ": ")
		// What lies underneath would make the host behind retry, or turn to ssh, for a trouble that is not its own.
		failure.Err = nil
	}
	return &failure
}
