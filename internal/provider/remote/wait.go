package remote

import (
	"context"
	"fmt"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
)

// Backoff paces a poll, from 100 ms up to a second. Its zero value is ready.
type Backoff struct{ last time.Duration }

// Next returns the next pause.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(b.last+b.last/4, 100*time.Millisecond), time.Second)
	return b.last
}

// Sleep waits for d, or returns the cause of ctx's end.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// Within gives ctx a deadline whose cause names the work and is a
// dockerexec.ErrTimeout.
func Within(ctx context.Context, d time.Duration, work string) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, d, fmt.Errorf("%s: %w after %s", work, dockerexec.ErrTimeout, d))
}
