package daytona

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/provider/remote"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const labelNetwork = "ca.sandbox.net"

const (
	callTimeout   = 2 * time.Minute // also a stop or a delete, waits included
	startTimeout  = 5 * time.Minute
	createTimeout = 30 * time.Minute // an image may have to be built
)

// A record is the service's account of a sandbox.
type record struct {
	ID              string
	Name            string
	Labels          map[string]string
	State           string
	DesiredState    string
	ErrorReason     string
	Snapshot        string
	NetworkBlockAll bool
	ToolboxProxyURL string
	CreatedAt       time.Time
	UpdatedAt       string // only ever compared
}

// Any state but these three kinds is a transition, new ones included.
func (r record) usable() bool {
	return r.State == "started" && (r.DesiredState == "" || r.DesiredState == "started")
}

// Archiving can take far longer than any of our deadlines. Nothing runs during
// it, and the service takes a start.
func (r record) atRest() bool {
	return r.State == "stopped" || r.State == "archiving" || r.State == "archived" || r.State == "paused"
}

func (r record) failed() bool { return r.State == "error" || r.State == "build_failed" }

// labels returns those that mark a sandbox as ours.
func (p *Provider) labels() map[string]string {
	labels := map[string]string{container.LabelOurs: "1"}
	if p.namespace != "" {
		labels[container.LabelNamespace] = p.namespace
	}
	return labels
}

// owns is true of a sandbox of ours that still exists.
func (p *Provider) owns(r record) bool {
	provider, _ := sandbox.ProviderOf(r.Labels[container.LabelID])
	return provider == sandbox.Daytona && r.Labels[container.LabelOurs] == "1" && r.State != "destroyed" &&
		(p.namespace == "" || r.Labels[container.LabelNamespace] == p.namespace)
}

func (p *Provider) call(ctx context.Context, method, path string, in, out any) error {
	ctx, cancel := remote.Within(ctx, callTimeout, "a request to Daytona")
	defer cancel()
	err := p.client.JSON(ctx, method, p.api+path, in, out)
	if status := remote.Status(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		return sandbox.WithHint(err, "check DAYTONA_API_KEY, and that it may read, write and delete sandboxes")
	}
	return err
}

func route(ref string) string { return "/sandbox/" + url.PathEscape(ref) }

// get takes a name or the service's id. Another's sandbox is not found either.
func (p *Provider) get(ctx context.Context, ref string) (r record, err error) {
	err = p.call(ctx, http.MethodGet, route(ref), nil, &r)
	switch {
	case err != nil && remote.Status(err) != http.StatusNotFound:
		return r, err
	case err == nil && r.ID == "":
		return r, errors.New("the reply from Daytona is not a sandbox; is DAYTONA_API_URL right?")
	case !p.owns(r):
		return r, sandbox.NotFound(ref)
	}
	return r, nil
}

// watch shows step the sandbox's record until step is done with it. A 409, and
// a service that is briefly down, are waited out until ctx's deadline.
func (p *Provider) watch(ctx context.Context, ref string, step func(record) (done bool, err error)) error {
	var pause remote.Backoff
	for {
		r, err := p.get(ctx, ref)
		done := false
		if err == nil {
			done, err = step(r)
		}
		switch remote.Status(err) {
		case http.StatusConflict, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		default:
			if done || err != nil {
				return err
			}
			err = fmt.Errorf("the sandbox is %s", p.client.Excerpt(r.State))
		}
		if cause := remote.Sleep(ctx, pause.Next()); cause != nil {
			return fmt.Errorf("%w; %w", cause, err)
		}
	}
}

// start returns the sandbox once it is usable. It is the only recovery there is,
// and it comes before a command is sent.
func (p *Provider) start(ctx context.Context, ref string, timeout time.Duration) (m machine, err error) {
	ctx, cancel := remote.Within(ctx, timeout, "starting the sandbox")
	defer cancel()
	err = p.watch(ctx, ref, func(r record) (done bool, err error) {
		switch {
		case r.usable():
			m, err = p.reach(ctx, r)
			return true, err
		case r.failed():
			return true, p.failed(r)
		case r.atRest():
			err := p.call(ctx, http.MethodPost, route(r.ID)+"/start", nil, nil)
			if r.State == "archiving" && remote.Status(err) == http.StatusBadRequest {
				err = nil // then it has to finish first
			}
			return false, err
		}
		return false, nil
	})
	return m, err
}

// Stop implements sandbox.Stopper. It outlives ctx: it is the cleanup for a cancel. It asks
// only until it is heard, so that it cannot stop what another process has started since.
func (p *Provider) Stop(ctx context.Context, ref string) error {
	ctx, cancel := remote.Within(context.WithoutCancel(ctx), callTimeout, "stopping the sandbox")
	defer cancel()
	heard := false
	return p.watch(ctx, ref, func(r record) (bool, error) {
		switch {
		case r.failed():
			return true, p.failed(r)
		case heard || r.State != "started":
			return r.atRest() || (heard && r.DesiredState == "started"), nil
		}
		err := p.call(ctx, http.MethodPost, route(r.ID)+"/stop?force=true", nil, nil)
		if remote.Status(err) == http.StatusBadRequest {
			if now, getErr := p.get(ctx, r.ID); getErr == nil && now.State != "started" {
				return false, nil // another process got there first
			}
		}
		heard = err == nil
		return false, err
	})
}

// remove deletes a sandbox and waits until it is gone. It outlives ctx.
func (p *Provider) remove(ctx context.Context, serviceID string) sandbox.Teardown {
	ctx, cancel := remote.Within(context.WithoutCancel(ctx), callTimeout, "deleting the sandbox")
	defer cancel()
	heard := false
	err := p.watch(ctx, serviceID, func(r record) (bool, error) {
		if heard && r.failed() {
			return true, p.failed(r)
		}
		if heard || r.State == "destroying" {
			return false, nil
		}
		err := p.call(ctx, http.MethodDelete, route(r.ID), nil, nil)
		heard = err == nil
		return false, err
	})
	if errors.Is(err, sandbox.ErrNotFound) || remote.Status(err) == http.StatusNotFound {
		return sandbox.Teardown{RemovedContainers: []string{serviceID}}
	}
	failure := remote.Failure(sandbox.RemoveContainer, serviceID, err)
	return sandbox.Teardown{Failures: []sandbox.Failure{failure}, RemainingContainers: []string{serviceID}}
}
