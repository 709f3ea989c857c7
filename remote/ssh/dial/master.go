package dial

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/rivet-fleet/rivet-fleet/remote/fault"
	"github.com/rivet-fleet/rivet-fleet/remote/ssh/sshconfig"
	"github.com/rivet-fleet/rivet-fleet/remote/subprocess"
)

// startMaster has the system's ssh connect and log in, as a ControlMaster. Sessions
// are then opened through its socket, by the same code as on a connection of Go's.
func (a *attempt) startMaster() (*conn, error) {
	d := a.dialer
	a.enter(fault.Connect, a.where()+", with ssh")
	if err := d.workspace.prepare(); err != nil {
		return nil, cannotStart(err)
	}
	d.hostKeys.ReadyForSSH(a.hop.Settings)
	socket := d.workspace.newPath()
	args, err := a.masterArguments(socket)
	if err != nil {
		return nil, err
	}
	program, err := d.config.Executable(a.hop.Program)
	if err != nil {
		return nil, cannotStart(err)
	}
	ctx, kill := context.WithCancel(d.lifetime)
	cmd := subprocess.Command(ctx, program, args...)
	cmd.Env = append(os.Environ(), d.workspace.askpassEnvironment()...)
	pipes, exited, err := d.startPiped(cmd, &cmd.Stderr)
	if err != nil {
		kill()
		return nil, cannotStart(err)
	}
	stop := func() {
		kill()
		// If its input ended first, ssh would send an empty password, which counts towards a lockout.
		<-exited
		pipes.Close()
		_ = os.Remove(socket) // It may never have been made, and the workspace goes in the end.
	}
	keep := context.AfterFunc(a.ctx, stop)
	c, err := a.awaitMaster(pipes, socket, stop)
	if !keep() {
		return nil, a.interrupted()
	}
	if err != nil {
		stop()
		return nil, err
	}
	d.spawn(func() { _, _ = io.Copy(io.Discard, pipes) })
	return c, nil
}

func (a *attempt) awaitMaster(pipes stream, socket string, stop func()) (*conn, error) {
	if err := a.followLog(pipes); err != nil {
		return nil, err
	}
	c, err := a.dialer.attach(a.ctx, socket, stop)
	if err != nil {
		return nil, hungUpOnLogin(a.where(), err.Error())
	}
	return c, nil
}

// attach speaks to a ControlMaster in its proxy mode. stop ends a master of our own, and is nil for the user's.
func (d *Dialer) attach(ctx context.Context, socket string, stop func()) (*conn, error) {
	control, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { control.Close() })()
	client, channels, requests, err := ssh.NewControlClientConn(control)
	if err != nil {
		control.Close()
		return nil, err
	}
	c := &conn{dialer: d, socket: socket}
	c.serve(client, channels, requests, func() {
		if stop == nil {
			d.spawn(func() { c.leave(control) })
			return
		}
		control.Close()
		stop()
	})
	return c, nil
}

// leave waits a little for the server to close our channels. A master whose
// client goes with one open may let its command run on, or crash.
func (c *conn) leave(control net.Conn) {
	for deadline := time.Now().Add(2 * time.Second); c.channels.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
	}
	control.Close()
}

// borrowMaster returns the connection that the user already has open at ControlPath, if there
// is one. That is how a host that wants a second factor is used without a terminal.
func (d *Dialer) borrowMaster(ctx context.Context, h *hop) *conn {
	if h.ControlPath == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, h.timeout)
	defer cancel()
	c, err := d.attach(ctx, h.ControlPath, nil)
	if err != nil {
		return nil
	}
	fault.Enter(ctx, fault.Connect, "the open ControlMaster at "+h.ControlPath)
	return c
}

// masterArguments puts our settings first, where they beat the user's.
func (a *attempt) masterArguments(socket string) ([]string, error) {
	h := a.hop
	interval, count := h.keepAlive()
	options := []string{
		// Settings that only some releases know are among these. The user's have been checked already.
		"IgnoreUnknown=*",
		"ControlMaster=yes", "ControlPersist=no", "ControlPath=" + pathWord(socket), "ForkAfterAuthentication=no", "StdinNull=no",
		"ForwardAgent=no", "ForwardX11=no", "ClearAllForwardings=yes", "Tunnel=no", "PermitLocalCommand=no", "RemoteCommand=none",
		"AddKeysToAgent=no", "UpdateHostKeys=no", "NumberOfPasswordPrompts=1", "LogLevel=DEBUG1", "LogVerbose=none", "FingerprintHash=sha256",
		"StrictHostKeyChecking=" + [...]string{sshconfig.RefuseUnknown: "yes", sshconfig.AcceptNew: "accept-new", sshconfig.AcceptAny: "no"}[h.Strictness],
		"UserKnownHostsFile=" + pathWords(h.UserKnownHosts),
		fmt.Sprintf("ConnectTimeout=%d", h.timeout/time.Second+1),
		fmt.Sprintf("ServerAliveInterval=%d", interval/time.Second), fmt.Sprintf("ServerAliveCountMax=%d", count),
	}
	if !h.password.IsZero() {
		options = append(options, "BatchMode=no")
	}
	proxy, err := a.proxyOptions()
	if err != nil {
		return nil, err
	}
	keys, err := a.givenKeyOptions()
	if err != nil {
		return nil, err
	}
	configured, err := a.dialer.config.Arguments(h.Settings)
	args := []string{"-N", "-T"}
	for _, option := range slices.Concat(options, proxy, keys) {
		args = append(args, "-o", option)
	}
	args = append(args, configured...)
	if len(a.login.SpareKeys) > 0 {
		// Naming any key turns the default ones off, so they are named too.
		for _, file := range slices.Concat(h.IdentityFiles, a.login.SpareKeys) {
			args = append(args, "-o", "IdentityFile="+pathWord(file))
		}
	}
	return append(args, "--", h.Alias), err
}

// proxyOptions lead ssh through the bastion's shared connection, or through the user's command.
func (a *attempt) proxyOptions() (options []string, err error) {
	route := *a.hop.Settings
	if a.via != nil {
		program, _ := a.dialer.config.Executable(a.hop.Program) // The bastion's connection is proof of it.
		options = []string{"ProxyUseFdpass=no"}
		// Should the master be gone, ssh must not look for another way.
		route.ProxyCommand = sshconfig.Literal(fmt.Sprintf("%s -F /dev/null -o ProxyCommand=false -S %s", subprocess.Quote(program), subprocess.Quote(sshconfig.Literal(a.via.socket)))) +
			" -W '[%h]:%p' bastion"
	}
	if route.ProxyCommand == "" {
		return nil, nil
	}
	command, err := route.Command()
	// An ssh inside the command is not to be given this host's password.
	return append(options, "ProxyCommand=env SSH_ASKPASS=false "+sshconfig.Literal(command)), err
}

// givenKeyOptions let ssh use Options.PrivateKey through an agent of our own.
func (a *attempt) givenKeyOptions() ([]string, error) {
	resume := a.pause()
	public, err := a.dialer.keyring.GivenKey(a.ctx)
	resume()
	if public == nil {
		return nil, err
	}
	socket, err := a.dialer.lendKey(a.hop.Agent, public)
	if err != nil {
		return nil, cannotStart(err)
	}
	options := []string{"IdentityAgent=" + pathWord(socket)}
	if a.hop.IdentitiesOnly {
		options = append(options, "IdentityFile="+pathWord(socket+".pub"))
	}
	return options, nil
}

func pathWord(path string) string { return sshconfig.Quote(sshconfig.Literal(path)) }

func pathWords(paths []string) (words string) {
	for _, path := range paths {
		words += " " + pathWord(path)
	}
	return cmp.Or(strings.TrimSpace(words), os.DevNull)
}
