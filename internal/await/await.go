// Package await gives a context to a call that takes none.
package await

import "context"

// Call returns what call does, or the cause of ctx if that ends first. The call then runs on by itself.
func Call[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return *new(T), context.Cause(ctx)
	}
}
