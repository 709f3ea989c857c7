package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rivet-fleet/rivet-fleet/fixtures/loopback"
	"github.com/rivet-fleet/rivet-fleet/fixtures/need"
	"github.com/rivet-fleet/rivet-fleet/fixtures/openssh"
	"github.com/rivet-fleet/rivet-fleet/fixtures/probes"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

// TestCollect runs its scripts against a real sshd and the real probe. Every host name
// leads to that server, whose sessions have $REMOTE_HOME; nothing listens on $CLOSED_PORT.
func TestCollect(t *testing.T) {
	need.Program(t, "sshd") // Setup runs in a subtest, which may not skip this test.
	need.Program(t, "ssh")
	cache := probes.CacheDir(t)
	runScripts(t, "collect", testscript.Params{
		Condition: func(condition string) (bool, error) { return condition == "root" && os.Geteuid() == 0, nil },
		Setup: func(env *testscript.Env) error {
			server := openssh.Start(t, openssh.Options{})
			config := filepath.Join(env.WorkDir, "ssh_config")
			for name, value := range map[string]string{
				"RIVET_FLEET_CACHE_DIR": cache, "RIVET_FLEET_SSH_CONFIG": config, "HOME": filepath.Join(env.WorkDir, "home"),
				"REMOTE_HOME": server.Home, "REMOTE_USER": server.User, "PORT": strconv.Itoa(server.Port), "CLOSED_PORT": "1",
				"IDENTITY": server.Identity.File, "KNOWN_HOSTS": server.KnownHosts,
				"OTHER_HOST_KEY": openssh.NewKey(t, openssh.Ed25519).Authorized(),
			} {
				env.Setenv(name, value)
			}
			if err := os.Mkdir(env.Getenv("HOME"), 0o700); err != nil {
				return err
			}
			return os.WriteFile(config, fmt.Appendf(nil, "HostName %s\nPort %d\nInclude %s\n", server.Host, server.Port, server.SSHConfig), 0o600)
		},
	})
}

// TestRunsOverTime gives its scripts one more command:
//
//	serve NAME...    put the machines whose files are under hosts/NAME behind SSH
func TestRunsOverTime(t *testing.T) {
	runScripts(t, "runs", testscript.Params{Cmds: map[string]func(*testscript.TestScript, bool, []string){"serve": serve}})
}

func serve(ts *testscript.TestScript, _ bool, names []string) {
	var machines []loopback.Machine
	for i, name := range names {
		root := ts.MkAbs(filepath.Join("hosts", name))
		machine, err := smallMachine(root, i)
		ts.Check(err)
		machines = append(machines, loopback.Machine{Name: name, Answer: machine})
	}
	fleet, err := loopback.Start(ts.MkAbs("ssh"), machines...)
	ts.Check(err)
	ts.Defer(fleet.Close)
	ts.Setenv("RIVET_FLEET_SSH_CONFIG", fleet.SSHConfig)
}

// smallMachine answers from the files under root, to which it adds the few that a host must have.
func smallMachine(root string, number int) (loopback.Answer, error) {
	if err := os.MkdirAll(filepath.Join(root, "etc/rivet/facts.d"), 0o755); err != nil {
		return nil, err
	}
	for name, content := range map[string]string{
		"etc/os-release": "ID=debian\nVERSION_ID=12\n",
		"etc/machine-id": strings.Repeat("a", 24) + fmt.Sprintf("%08x\n", number),
	} {
		if _, err := os.Stat(filepath.Join(root, name)); err == nil {
			continue
		}
		if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o644); err != nil {
			return nil, err
		}
	}
	machine, err := host.Rooted(root)
	return loopback.Sample(func() *host.Host { return machine }), err
}
