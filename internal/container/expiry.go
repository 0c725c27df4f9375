package container

import (
	"context"
	"maps"
	"time"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// keeperUser owns the first process of a container that expires, so that no guest
// can signal it, trace it or write to its memory. The guest program sees to that
// itself, but another runtime's kernel may not let it.
const keeperUser = "65534:65534"

// ExpiryIn is the Spec.Expires for a ttl that starts now. A zero ttl is none.
func ExpiryIn(ttl time.Duration) time.Time {
	if ttl <= 0 {
		return time.Time{}
	}
	return time.Now().Add(ttl).Add(time.Second - 1).Truncate(time.Second)
}

func (s Spec) user() string {
	if s.Expires.IsZero() || s.Runtime == "" {
		return User
	}
	return keeperUser
}

func (s Spec) expiryLabels() []string {
	if s.Expires.IsZero() {
		return nil
	}
	return []string{LabelExpires + "=" + s.Expires.UTC().Format(time.RFC3339)}
}

// ExpiresAt is when a container stops, or the zero time.
func (o Object) ExpiresAt() time.Time {
	at, _ := time.Parse(time.RFC3339, o.Expires)
	return at
}

// Expired reports whether o's time is up.
func (o Object) Expired() bool { return !o.ExpiresAt().IsZero() && !time.Now().Before(o.ExpiresAt()) }

// Overdue returns the sandboxes of l that are to be removed: those whose files have
// been kept for long enough since they expired, and expired containers with no files.
func (l Listing) Overdue(keep time.Duration) map[string]bool {
	over := func(o Object) bool { return o.Expired() && time.Since(o.ExpiresAt()) >= keep }
	due, hasBox := make(map[string]bool), make(map[string]bool)
	for _, c := range l.Containers {
		due[c.Sandbox] = due[c.Sandbox] || c.Expired()
	}
	for _, v := range l.Volumes {
		if v.IsSource() {
			due[v.Sandbox] = over(v)
		}
	}
	for _, c := range l.Containers {
		if c.IsBox() {
			due[c.Sandbox] = over(c) && (due[c.Sandbox] || !hasBox[c.Sandbox])
			hasBox[c.Sandbox] = true
		}
	}
	delete(due, "")
	maps.DeleteFunc(due, func(_ string, isDue bool) bool { return !isDue })
	return due
}

// SweepExpired removes the sandboxes that are Overdue. With none it only lists.
func (e *Engine) SweepExpired(ctx context.Context, keep time.Duration) sandbox.Teardown {
	listing := e.List(ctx, "")
	if err := listing.Err(); err != nil {
		return sandbox.Teardown{Failures: []sandbox.Failure{Failure(sandbox.ListContainers, LabelExpires, err)}}
	}
	due := listing.Overdue(keep)
	if len(due) == 0 {
		return sandbox.Teardown{}
	}
	return e.Sweep(ctx, Selection{Only: func(o Object) bool { return due[o.Sandbox] }})
}
