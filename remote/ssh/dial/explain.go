package dial

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/rivet-fleet/rivet-fleet/probe/redact"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
	"github.com/rivet-fleet/rivet-fleet/remote/ssh/login"
)

// drop lies under the failure of a connection that ended before any credential was offered.
type drop struct {
	// busy is set when the server said so, or had other handshakes of ours in hand.
	busy bool
	// mayBeRejection is set for a ProxyCommand, which may have made a login of its own.
	mayBeRejection bool
}

func (*drop) Error() string { return "dropped before login" }

// unreachable sorts a failure to connect by its words, which is all that a bastion or ssh tells of one.
func unreachable(where, reason string, err error) *fault.Error {
	failure := &fault.Error{Stage: fault.Connect, Detail: where, Err: err, Transient: true}
	switch text := strings.ToLower(reason); {
	case containsAny(text, "administratively prohibited", "refused by peer"):
		failure.Cause, failure.Transient = "the bastion does not forward to this host", false
		failure.Hint = "check AllowTcpForwarding and PermitOpen in the bastion's sshd_config"
	case containsAny(text, "connection refused"):
		failure.Cause, failure.Hint = "connection refused", "check that sshd is running, and on which port"
	case containsAny(text, "no such host", "lookup ", "could not resolve", "not known", "name resolution", "no address associated", "no suitable address"):
		failure.Cause, failure.Transient = "cannot resolve the name", containsAny(text, "temporary", "misbehaving")
		failure.Hint = "check the spelling, or set ansible_host, or HostName in ssh_config"
	case containsAny(text, "no route", "unreachable", "host is down"):
		failure.Cause, failure.Hint = "no route to host", "check that the host is up, and whether it takes a VPN or a bastion to reach it"
	case containsAny(text, "timed out"):
		failure.Cause, failure.Transient = fault.TimedOut, false
		failure.Hint = "check that the host is up and that no firewall drops its port"
	case containsAny(text, "too many open files"):
		failure.Cause, failure.Hint = "too many open files", "lower --parallel, or raise ulimit -n"
	default:
		failure.Cause, failure.Detail, failure.Hint = "cannot connect", where+": "+excerpt(reason), "see whether ssh -v HOST works"
	}
	return failure
}

func droppedEarly(where string, busy bool) *fault.Error {
	failure := &fault.Error{
		Stage: fault.Handshake, Cause: "connection closed before login", Detail: where, Transient: true, Err: &drop{busy: busy},
		Hint: "look in the host's sshd log, and check its MaxStartups, PerSourcePenalties and any ban of this address",
	}
	if busy {
		failure.Cause = "the server is turning connections away"
	}
	return failure
}

func bastionLost(where string) *fault.Error {
	return &fault.Error{
		Stage: fault.Connect, Cause: "lost the connection to the bastion", Detail: where, Transient: true, Err: &drop{},
		Hint: "run again with --retry-failed; if it recurs, look in the bastion's sshd log",
	}
}

func hungUpOnLogin(where, words string) *fault.Error {
	return &fault.Error{
		Stage: fault.Login, Cause: "connection closed during login", Detail: where + ": " + excerpt(words),
		Hint: "look in the host's sshd log: the account may be locked, expired or barred by PAM",
	}
}

func notSSH(where, greeting string) *fault.Error {
	line, _, _ := strings.Cut(greeting, "\n")
	return &fault.Error{
		Stage: fault.Handshake, Cause: "not an SSH server", Detail: fmt.Sprintf("%s says %.80q", where, strings.TrimSpace(line)),
		Hint: "check the port",
	}
}

func proxyFailed(words string) *fault.Error {
	failure := &fault.Error{
		Stage: fault.Connect, Cause: "ProxyCommand failed", Detail: cmp.Or(excerpt(redact.Message(words)), "it ended without a word, as ssh -q does"),
		Hint: "run the command by hand; it gets no terminal, so it must not need to ask anything",
	}
	if dropped := saysDropped(words); dropped || words == "" {
		failure.Err = &drop{mayBeRejection: !dropped}
	}
	return failure
}

func noCommonAlgorithm(detail string) *fault.Error {
	return &fault.Error{
		Stage: fault.Handshake, Cause: "no algorithm in common", Detail: excerpt(detail), Err: login.ErrNeedsOpenSSH,
		Hint: "install the OpenSSH client and use --transport auto; for an old server, permit its algorithm in ssh_config, as in HostKeyAlgorithms +ssh-rsa",
	}
}

func needsOpenSSH(what string) *fault.Error {
	return &fault.Error{
		Stage: fault.Configure, Cause: "ssh_config asks for what only ssh can do", Detail: what, Err: login.ErrNeedsOpenSSH,
		Hint: "install the OpenSSH client, and use --transport auto or openssh",
	}
}

func cannotStart(err error) *fault.Error {
	return &fault.Error{
		Stage: fault.Connect, Cause: "cannot start a program", Detail: err.Error(), Err: err,
		Hint: "check $SHELL and $TMPDIR; if files or processes have run out, lower --parallel",
	}
}

// saysBusy recognises what sshd writes in place of its version when it drops a connection.
func saysBusy(text string) bool {
	return containsAny(text, "Exceeded MaxStartups", "Not allowed at this time")
}

// saysDropped recognises ssh's report of a server that hung up early.
func saysDropped(text string) bool {
	return containsAny(text, "_exchange_identification", "banner exchange", "Connection closed by", "Connection reset by")
}

func isHangUp(err error) bool {
	return slices.ContainsFunc([]error{io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, net.ErrClosed, os.ErrClosed, syscall.ECONNRESET, syscall.EPIPE},
		func(kind error) bool { return errors.Is(err, kind) })
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// excerpt caps text that a server chose.
func excerpt(text string) string { return fmt.Sprintf("%.400s", text) }
