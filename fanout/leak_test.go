package fanout

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/rivet-fleet/rivet-fleet/fixtures/need"
	"github.com/rivet-fleet/rivet-fleet/fixtures/openssh"
	"github.com/rivet-fleet/rivet-fleet/fixtures/probes"
	"github.com/rivet-fleet/rivet-fleet/fixtures/relay"
	"github.com/rivet-fleet/rivet-fleet/inventory"
	"github.com/rivet-fleet/rivet-fleet/remote"
	"github.com/rivet-fleet/rivet-fleet/remote/ssh/dial"
)

// stopper interrupts a run once some hosts have finished.
type stopper struct {
	Tally
	after int
	stop  context.CancelFunc
}

func (s *stopper) Begin(hosts []string) { s.Hosts = len(hosts) }

func (s *stopper) Finish(outcome Outcome) {
	if s.Add(outcome); s.Succeeded+s.Failed >= s.after {
		s.stop()
	}
}

func TestNoGoroutineOrDescriptorOutlivesARun(t *testing.T) {
	need.Program(t, "ssh")
	server, store := openssh.Start(t, openssh.Options{Config: []string{"MaxStartups 100"}}), probes.Store(t)
	links := []relay.Link{{}}
	for _, after := range []int64{0, 1000, 2500, 3500, 100_000} {
		links = append(links, relay.Link{Break: relay.Cut, After: after, Upstream: true}, relay.Link{Break: relay.Stall, After: after, Upstream: true})
	}
	var targets []string
	known := ""
	for i, link := range links {
		r, err := relay.Start(server.Address(), link)
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		targets = append(targets, fmt.Sprintf("host-%d: {ansible_host: 127.0.0.1, ansible_port: %d}", i, r.Port()))
		known += knownhosts.Line([]string{r.Addr().String()}, server.HostKey.PublicKey()) + "\n"
	}
	inv, err := inventory.Load(t.Context(), []string{"-"}, inventory.Options{Stdin: strings.NewReader("hosts:\n  " + strings.Join(targets, "\n  "))})
	if err != nil || os.WriteFile(server.KnownHosts, []byte(known), 0o600) != nil {
		t.Fatal(err)
	}

	for _, over := range []dial.Transport{dial.Go, dial.OpenSSH} {
		goroutines, descriptors := runtime.NumGoroutine(), openDescriptors(t)
		dialer, err := dial.New(dial.Options{SSHConfig: server.SSHConfig, Transport: over, ConnectTimeout: time.Minute})
		if err != nil {
			t.Fatal(err)
		}
		// Without the cache every host uploads, so the sound link passes and the five cut ones fail.
		visitor := Visitor{Dialer: dialer, Job: remote.Job{Probes: store, NoCache: true}, Parallel: 32, Timeout: time.Minute}
		ctx, stop := context.WithCancel(t.Context())
		listener := &stopper{after: 6, stop: stop}
		_, err = visitor.Collect(ctx, Run{Inventory: inv.Hosts, Selected: inv.Hosts, Out: t.TempDir()}, listener)
		dialer.Close()
		if err != nil || listener.Succeeded != 1 || listener.Failed != 5 || listener.Unfinished() != 5 {
			t.Fatalf("%s: %+v: %v", over, listener.Tally, err)
		}
		for deadline := time.Now().Add(30 * time.Second); runtime.NumGoroutine() > goroutines || openDescriptors(t) > descriptors; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				_ = pprof.Lookup("goroutine").WriteTo(t.Output(), 1)
				t.Fatalf("%s: %d goroutines and %d descriptors are left", over, runtime.NumGoroutine()-goroutines, openDescriptors(t)-descriptors)
			}
		}
	}
}

// openDescriptors leaves out the pipes that io.Copy keeps in a pool.
func openDescriptors(t *testing.T) int {
	runtime.GC()
	entries, err := os.ReadDir("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	return len(entries)
}
