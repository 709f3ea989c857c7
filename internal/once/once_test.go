package once_test

import (
	"context"
	"errors"
	"testing"

	"github.com/rivet-fleet/rivet-fleet/internal/once"
)

func TestWorkOutlastsTheCallerWhoGaveUp(t *testing.T) {
	var results once.Map[string, int]
	ctx, giveUp := context.WithCancel(t.Context())
	finish := make(chan struct{})
	_, err := results.Await(ctx, "key", func() (int, error) {
		giveUp()
		<-finish
		return 1, nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	close(finish)
	results.Wait()
	if got, err := results.Get("key", func() (int, error) { return 2, nil }); got != 1 || err != nil {
		t.Fatalf("got %d, %v, want the first result", got, err)
	}
}
