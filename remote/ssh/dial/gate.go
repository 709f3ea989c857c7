package dial

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// maxHandshakes is under the 10 at which a stock sshd starts to drop connections.
	maxHandshakes = 8
	// successesPerStep is how many handshakes must succeed before a lowered limit is raised by one.
	successesPerStep = 32
	// patience is how long a handshake that hears nothing keeps others waiting.
	patience = 500 * time.Millisecond
)

// gates has a gate for each endpoint that is being dialled.
type gates struct {
	mu   sync.Mutex
	open map[string]*gate
}

// gate limits the handshakes at one endpoint, and learns from drops how many it bears.
type gate struct {
	endpoint string
	users    int

	mu               sync.Mutex
	limit, successes int
	// running has the holders, and those who have lost their place or were let past.
	running          map[*turn]bool
	holders, waiting []*turn
	heard            time.Time
}

// turn is one handshake's place at a gate.
type turn struct {
	gate     *gate
	admitted chan struct{}
	silence  *time.Timer
	crowded  bool
	paused   bool
}

func (all *gates) join(endpoint string) *gate {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.open[endpoint] == nil {
		all.open[endpoint] = &gate{endpoint: endpoint, limit: maxHandshakes, running: map[*turn]bool{}}
	}
	all.open[endpoint].users++
	return all.open[endpoint]
}

func (all *gates) quit(g *gate) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if g.users--; g.users == 0 {
		delete(all.open, g.endpoint)
	}
}

// enter waits for a turn, which must be left.
func (g *gate) enter(ctx context.Context) (*turn, error) {
	t := &turn{gate: g, admitted: make(chan struct{})}
	g.change(func() { g.waiting = append(g.waiting, t) })
	select {
	case <-t.admitted:
		return t, nil
	case <-ctx.Done():
		t.leave()
		return nil, context.Cause(ctx)
	}
}

// change makes a change under the lock, then admits whom there is room for.
func (g *gate) change(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	for len(g.waiting) > 0 && len(g.holders) < g.limit {
		t := g.waiting[0]
		g.waiting, g.holders = g.waiting[1:], append(g.holders, t)
		t.silence = time.AfterFunc(patience, t.expire)
		t.admit()
	}
}

func (t *turn) admit() {
	t.crowded = len(t.gate.running) > 0
	t.gate.running[t] = true
	close(t.admitted)
}

// expire takes the place of a handshake that has stalled. If the whole endpoint is silent, the limit
// protects nothing, and those who wait may as well spend their timeouts side by side.
func (t *turn) expire() {
	g := t.gate
	g.change(func() {
		if t.paused || !slices.Contains(g.holders, t) {
			return
		}
		t.release()
		if time.Since(g.heard) < patience || slices.ContainsFunc(g.holders, func(holder *turn) bool { return holder.paused }) {
			return
		}
		for _, waiter := range g.waiting {
			waiter.admit()
		}
		g.waiting = nil
	})
}

// progress notes that the server has answered, or that it is this side that keeps the handshake waiting.
func (t *turn) progress(paused bool) {
	t.gate.change(func() {
		t.gate.heard, t.paused = time.Now(), paused
		if slices.Contains(t.gate.holders, t) {
			t.silence.Reset(patience)
		}
	})
}

func (t *turn) succeeded() {
	g := t.gate
	g.change(func() {
		if g.successes++; g.successes%successesPerStep == 0 {
			g.limit = min(g.limit+1, maxHandshakes)
		}
	})
}

// dropped lowers the limit if other handshakes may be why the server hung up, and reports whether they may.
func (t *turn) dropped() (crowded bool) {
	g := t.gate
	g.change(func() {
		if crowded = t.crowded || len(g.running) > 1; crowded {
			g.limit, g.successes = max(1, g.limit-1), 0
		}
	})
	return crowded
}

func (t *turn) leave() {
	t.gate.change(func() {
		t.release()
		delete(t.gate.running, t)
	})
}

func (g *gate) hasAnswered() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.heard.IsZero()
}

func (t *turn) release() {
	if t.silence != nil {
		t.silence.Stop()
	}
	isThis := func(other *turn) bool { return other == t }
	t.gate.holders, t.gate.waiting = slices.DeleteFunc(t.gate.holders, isThis), slices.DeleteFunc(t.gate.waiting, isThis)
}
