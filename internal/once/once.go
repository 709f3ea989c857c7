// Package once shares work between the hosts of a run: what many need is done a single time.
package once

import (
	"context"
	"sync"
)

// Map remembers one result, or failure, for each key. The zero value is empty.
type Map[K comparable, V any] struct {
	mu      sync.Mutex
	results map[K]*result[V]
}

type result[V any] struct {
	done  chan struct{}
	value V
	err   error
}

// Get returns the key's result. The first caller computes it, and the others wait.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	r, first := m.claim(key)
	if first {
		r.fill(compute)
	}
	<-r.done
	return r.value, r.err
}

// Await is Get for slow work. A caller whose context ends stops waiting, and the work goes on for the others.
func (m *Map[K, V]) Await(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	r, first := m.claim(key)
	if first {
		go r.fill(compute)
	}
	select {
	case <-r.done:
		return r.value, r.err
	case <-ctx.Done():
		var none V
		return none, context.Cause(ctx)
	}
}

// Wait returns when the work that has been started is done.
func (m *Map[K, V]) Wait() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.results {
		<-r.done
	}
}

func (m *Map[K, V]) claim(key K) (r *result[V], first bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r, ok := m.results[key]; ok {
		return r, false
	}
	if m.results == nil {
		m.results = map[K]*result[V]{}
	}
	m.results[key] = &result[V]{done: make(chan struct{})}
	return m.results[key], true
}

func (r *result[V]) fill(compute func() (V, error)) {
	defer close(r.done)
	r.value, r.err = compute()
}
