package docker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/mounts"
)

// DefaultKeep is how long a sandbox's files are kept after it has expired.
const DefaultKeep = 7 * 24 * time.Hour

var errExpired = errors.New("expired")

func (p *Provider) expiredError(id string, at time.Time) error {
	return sandbox.WithHint(fmt.Errorf("sandbox '%s' %w at %s", id, errExpired, at.Format(time.RFC3339)),
		fmt.Sprintf("its files are kept until %s: `sandbox start %s` reopens it, and diff and cp work as it is",
			p.keptUntil(at).Format(time.RFC3339), id))
}

func (p *Provider) keptUntil(expires time.Time) time.Time {
	if expires.IsZero() {
		return expires
	}
	return expires.Add(p.timeouts.Keep)
}

// RemoveExpired implements sandbox.Expirer.
func (p *Provider) RemoveExpired(ctx context.Context) sandbox.Teardown {
	return p.engine.SweepExpired(ctx, p.timeouts.Keep)
}

// Renew implements sandbox.Expirer. A container's expiry cannot change, so another
// takes over its volumes. As after a sync, wake settles a swap that was cut short.
func (p *Provider) Renew(ctx context.Context, id string, ttl time.Duration) (expires time.Time, err error) {
	unlock, err := state.Lock(ctx, p.engine.Env, syncLock(id))
	if err != nil {
		return expires, err
	}
	defer unlock()
	defer p.lock(ctx, id)()
	if err := p.settle(ctx, id); err != nil {
		return expires, err
	}
	s := &syncing{}
	if s.was, err = p.find(ctx, id); err != nil {
		return expires, err
	}
	box := s.was.box
	if ttl == 0 && !box.Expired() { // another process came first
		return box.ExpiresAt(), nil
	}
	if ttl == 0 {
		ttl = max(box.ExpiresAt().Sub(box.CreatedAt()), time.Minute)
	}
	if s.old, err = p.engine.Inspect(ctx, box.Ref); err != nil {
		return expires, err
	}
	s.creation, err = p.newCreation(id, sandbox.CreateRequest{Name: box.Name, Settings: settingsOf(box)})
	if err != nil {
		return expires, err
	}
	s.Image, s.origin, s.commit, s.expires = s.old.Image, box.Source, box.Commit, container.ExpiryIn(ttl)
	if err := s.renew(ctx); err != nil {
		if undone := s.giveBack(ctx); !errors.Is(undone, errExpired) {
			err = errors.Join(err, undone)
		}
		return expires, err
	}
	for _, o := range s.was.services {
		err = errors.Join(err, p.engine.Remove(ctx, o.Ref))
	}
	return s.expires, errors.Join(err, p.engine.Replace(ctx, s.old.ID, s.ContainerID, p.engine.BoxName(id)))
}

func (s *syncing) renew(ctx context.Context) error {
	if _, err := s.sidecar(s.req.Secrets); err != nil { // while nothing is changed yet
		return err
	}
	var roots string
	if len(s.req.Secrets) > 0 {
		roots = egress.RootsOf(ctx, s.engine, s.ID)
	}
	for _, proxy := range s.was.proxies { // it has the old expiry too
		if err := s.engine.Remove(ctx, proxy.Ref); err != nil {
			return err
		}
	}
	if err := s.startProxy(ctx, roots); err != nil {
		return err
	}
	spec := s.spec(container.RoleBox)
	spec.Env, s.net = s.old.EnvWithoutProxies(), netconfig.Config{} // it has its certificates and mirrors
	return s.takeOver(ctx, spec)
}

// execExpired runs a chore on the files of an expired sandbox, in an offline
// container that goes when the chore ends.
func (p *Provider) execExpired(ctx context.Context, id string, x container.Exec) (outcome sandbox.Outcome, err error) {
	found, err := p.find(ctx, id)
	if err != nil {
		return outcome, err
	}
	box, err := p.engine.Inspect(ctx, found.box.Ref)
	if err != nil {
		return outcome, err
	}
	settings := settingsOf(found.box)
	twin := container.Spec{
		ID: id, Role: container.RoleCopy, Name: "ca-sbx-copy-" + sandbox.NewID(sandbox.Docker), Image: box.Image,
		Env: box.EnvWithoutProxies(), Workdir: sandbox.RepoDir, Limits: settings.Limits, Runtime: settings.Runtime,
		Expires: container.ExpiryIn(x.Timeout),
	}
	for _, dir := range []string{sandbox.RepoDir, sandbox.HomeDir} {
		twin.Mounts = append(twin.Mounts, mounts.Volume(box.VolumeAt(dir), dir))
	}
	twin.Labels = []string{container.LabelName + "=" + twin.Name}
	defer func() {
		isTwin := func(o container.Object) bool { return o.Name == twin.Name }
		err = errors.Join(err, p.engine.Sweep(ctx, container.Selection{ID: id, Only: isTwin}).Err())
	}()
	if _, err = p.engine.Create(ctx, twin); err == nil {
		err = p.engine.Start(ctx, twin.Name)
	}
	if err != nil {
		return outcome, err
	}
	run := p.engine.Exec(ctx, twin.Name, x)
	if !run.Ended && run.Client.KilledBy == "" {
		return outcome, run.Err()
	}
	return sandbox.Outcome{ExitCode: run.Client.Code, KilledBy: run.Client.KilledBy}, run.Client.StreamErr
}
