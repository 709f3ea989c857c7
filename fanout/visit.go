package fanout

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rivet-fleet/rivet-fleet/internal/secret"
	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/remote"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
	"github.com/rivet-fleet/rivet-fleet/remote/local"
	"github.com/rivet-fleet/rivet-fleet/remote/ssh/dial"
	"github.com/rivet-fleet/rivet-fleet/remote/transport"
)

// Visitor reaches hosts. What the inventory says of a host beats what is set here, as in Ansible.
type Visitor struct {
	Dialer *dial.Dialer
	Job    remote.Job
	// Sudo says whether to collect as root. If it is nil, each host's ansible_become does.
	Sudo         *bool
	SudoPassword secret.Text

	Parallel int
	Timeout  time.Duration
	Retries  int
	// Trace, if set, hears of each stage as it begins, from many goroutines.
	Trace func(host string, elapsed time.Duration, stage fault.Stage, note string)
}

// destination is a host whose variables have not been evaluated yet.
type destination struct {
	name       string
	connection func() (inventory.Connection, error)
}

// secrets are those of the host's variables that a failure or a trace could repeat.
func (d destination) secrets() secret.Words {
	c, _ := d.connection() // A host whose variables fail is not visited.
	return c.Secrets
}

// Target is what the dialer needs of an inventory's connection variables.
func Target(c inventory.Connection) dial.Target {
	return dial.Target{
		Program: c.Program, Host: c.Address, Port: c.Port, User: c.User, Password: c.Password, IdentityFiles: c.IdentityFiles,
		ConnectTimeout: c.ConnectTimeout, SkipHostKeyCheck: c.SkipHostKeyCheck, LeadingArgs: c.LeadingArgs, Args: c.Args,
	}
}

// order is what to do on one host.
type order struct {
	settings inventory.Connection
	job      remote.Job
	stable   bool
	// forgotten has the reason for each stored custom fact that this run lacks the flag to read.
	forgotten map[string]string
}

// order returns the job as the host's variables change it.
func (v *Visitor) order(host destination) (order, error) {
	job := v.Job
	settings, err := host.connection()
	if err == nil {
		job.Sudo, err = v.sudo(settings.Become)
	}
	if err != nil {
		return order{}, fault.From(err, fault.Configure, "unusable inventory variable")
	}
	job.Request.FactsDir = cmp.Or(settings.FactsDir, job.Request.FactsDir)
	job.Request.Files, job.Request.Certificates = settings.Files, settings.Certificates
	job.ProbeDir = cmp.Or(settings.ProbeDir, job.ProbeDir)
	return order{settings: settings, job: job}, nil
}

func (v *Visitor) connect(ctx context.Context, settings inventory.Connection) (transport.Conn, error) {
	if settings.Kind == inventory.Local {
		return local.Conn(), nil
	}
	return v.Dialer.Dial(ctx, Target(settings))
}

func (v *Visitor) sudo(become inventory.Become) (*remote.Sudo, error) {
	switch {
	case !*cmp.Or(v.Sudo, &become.Enabled):
		return nil, nil
	case become.Err != nil:
		return nil, become.Err
	case become.Method != "" && become.Method != "sudo":
		return nil, &fault.Error{
			Stage: fault.Configure, Cause: "only sudo can gain privileges", Detail: "ansible_become_method is " + become.Method,
			Hint: "collect as the login user with --sudo=false; the few facts that need root are then listed as gaps",
		}
	}
	return &remote.Sudo{Program: become.Exe, User: become.User, Password: cmp.Or(become.Password, v.SudoPassword)}, nil
}

// share returns the hosts of one shard to visit, and the outcomes of those of another connection type.
// A shard may be empty; the selection may not.
func share(selected []*inventory.Host, shard Shard) (visit []destination, skipped []Outcome, err error) {
	reachable := false
	for _, host := range selected {
		route, err := host.Route()
		other := err == nil && route.Kind == inventory.Other
		reachable = reachable || !other
		switch {
		case !shard.Has(host.Name):
		case other:
			why := &fault.Error{Stage: fault.Configure, Cause: "connection type is " + route.Plugin}
			skipped = append(skipped, Outcome{Host: host.Name, Status: Skipped, Fault: why})
		default:
			visit = append(visit, destination{host.Name, host.Connection})
		}
	}
	if !reachable {
		err = fmt.Errorf("no host is reached by SSH or a local connection: skipped %s", inventory.Fold(inventory.Names(selected)))
	}
	return visit, skipped, err
}
