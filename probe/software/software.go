// Package software lists a host's packages and services.
package software

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/child"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/reason"
)

// Manager is what the service manager knows.
type Manager struct {
	Origin   facts.Origin
	Services facts.Services
	// NoStates says why no service has a state, as in a container or an image.
	NoStates error
	// Unread says why one field is missing, by service and field.
	Unread map[[2]string]error
}

var errNotRunning = errors.New("the service manager is not running")

func newManager(origin facts.Origin, noStates error) Manager {
	return Manager{origin, facts.Services{}, noStates, map[[2]string]error{}}
}

// command gives the program an environment in which it neither translates nor colours.
func command(program string, args ...string) child.Command {
	return child.Command{
		Path: program, Args: args, Env: []string{"LC_ALL=C", "PATH=/usr/sbin:/usr/bin:/sbin:/bin"},
		Timeout: 10 * time.Second, MaxOutput: 8 << 20,
	}
}

func run(ctx context.Context, h *host.Host, c child.Command) (string, error) {
	if h.Run == nil || !h.Exists(c.Path) {
		return "", errors.New(c.Path + " cannot be run here")
	}
	output, err := h.Run(ctx, c)
	if err != nil {
		return "", fmt.Errorf("%s %s: %s", path.Base(c.Path), c.Args[0], reason.Of(err))
	}
	return string(output), nil
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
