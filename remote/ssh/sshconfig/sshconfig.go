// Package sshconfig answers what ssh would make of a host's name and arguments.
//
// Lines that kevinburke/ssh_config reads as OpenSSH does are read with it, through an
// index. A host that meets any other line is put to "ssh -G".
// Start with New.
package sshconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/rivet-fleet/rivet-fleet/internal/once"
	"github.com/rivet-fleet/rivet-fleet/probe/redact"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
)

// Resolver reads each file once. It is safe for concurrent use.
type Resolver struct {
	file       string
	systemFile string
	local      local

	configs    once.Map[string, *config]
	arguments  once.Map[string, []directive]
	algorithms once.Map[[2]string, []string]
	// SSH finds the system's ssh.
	SSH func() (string, error)

	running chan struct{}
	// standIn names the default files to an ssh that would look in another home.
	standIn     func() (string, error)
	standInPath string
}

// local is the controller, as tokens and defaults see it.
type local struct {
	user, uid, host string
	// home follows $HOME. ssh itself goes by passwdHome.
	home, passwdHome string
}

// New returns a resolver for the given file, as ssh -F takes it, or for the user's and the system's when it is empty.
func New(file string) (*Resolver, error) {
	r := &Resolver{file: file, systemFile: "/etc/ssh/ssh_config", running: make(chan struct{}, maxRunning)}
	r.SSH = sync.OnceValues(func() (string, error) { return exec.LookPath("ssh") })
	r.standIn = sync.OnceValues(r.writeStandIn)
	r.local = local{user: os.Getenv("USER"), uid: strconv.Itoa(os.Getuid())}
	r.local.host, _ = os.Hostname() // Only tokens need it.
	if account, err := user.LookupId(r.local.uid); err == nil {
		r.local.user, r.local.passwdHome = account.Username, filepath.Clean(account.HomeDir)
	}
	r.local.home = filepath.Clean(cmp.Or(os.Getenv("HOME"), r.local.passwdHome, "/"))
	if file != "" && file != "none" {
		if _, err := r.config(file); err != nil {
			return nil, fmt.Errorf("ssh_config: %w", err)
		}
	}
	return r, nil
}

// Resolve returns the settings of "ssh ARGS HOST". Its error is a *fault.Error, or the cause of ctx.
// A program that stands in for ssh may be a wrapper with settings of its own, so it is always asked.
func (r *Resolver) Resolve(ctx context.Context, program, host string, args []string) (*Settings, error) {
	if !isPlainWord(host) {
		return nil, unsafeName("host", host)
	}
	line, err := r.parseArguments(args)
	if err != nil {
		return nil, err
	}
	if program != "" && program != "ssh" {
		if line.program, err = exec.LookPath(r.ExpandTilde(program)); err != nil {
			return nil, &fault.Error{
				Stage: fault.Configure, Cause: "cannot run ssh_executable", Detail: err.Error(), Err: err,
				Hint: "correct ansible_ssh_executable, or ssh_executable in ansible.cfg",
			}
		}
		line.inexact = &needsSSH{"ssh_executable", program}
	}
	values, err := r.read(host, line)
	if reason, ok := errors.AsType[*needsSSH](err); ok {
		values, err = r.ask(ctx, host, line, reason)
	}
	if err != nil {
		return nil, err
	}
	return r.settle(host, line, values)
}

// read is the fast path. It fails with a *needsSSH where it might differ from ssh.
func (r *Resolver) read(host string, line commandLine) (values, error) {
	if line.inexact != nil {
		return values{}, line.inexact
	}
	c, err := r.config(line.file)
	if err != nil {
		return values{}, &fault.Error{
			Stage: fault.Configure, Cause: "cannot read ssh_config", Detail: err.Error(), Err: err,
			Hint: "check the file's name and permissions, or name another with --ssh-config",
		}
	}
	v := newValues()
	v.add(line.options)
	if err := c.apply(v, host, false); err != nil {
		return values{}, err
	}
	if c.readTwice {
		e := expander{values: v}
		name := e.hostName(host)
		if e.err != nil {
			return values{}, e.err
		}
		// The first reading fixes the name.
		v.add([]option{{"hostname", []string{"%h"}}})
		if err := c.apply(v, name, true); err != nil {
			return values{}, err
		}
	}
	if command := v.text(overruledCommand); command != "" && strings.EqualFold(v.text("proxyjump"), "none") {
		// Releases differ on whether "none" also rules out a later command.
		return values{}, &needsSSH{"after ProxyJump none", "ProxyCommand " + redact.Message(command)}
	}
	return v, nil
}

func (r *Resolver) config(file string) (*config, error) {
	return r.configs.Get(file, func() (*config, error) {
		c := &config{home: r.local.home}
		switch file {
		case "none":
			return c, nil
		case "":
			return c, errors.Join(
				c.load(source{path: r.userFile(), optional: true, private: true}),
				c.load(source{path: r.systemFile, optional: true, system: true}))
		}
		return c, c.load(source{path: file})
	})
}

// Executable is the ssh to run: program, if Settings has one, or else the system's.
func (r *Resolver) Executable(program string) (string, error) {
	if program != "" {
		return program, nil
	}
	return r.SSH()
}

// ExpandTilde replaces a leading ~ or ~user.
func (r *Resolver) ExpandTilde(path string) string { return r.local.expandTilde(path) }

func (r *Resolver) userFile() string { return filepath.Join(r.local.home, ".ssh", "config") }

// Close removes the resolver's temporary file. No other call may be running.
func (r *Resolver) Close() error {
	if r.standInPath == "" {
		return nil
	}
	return os.RemoveAll(r.standInPath)
}
