package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const shortID = 12

// owner is the id under which an object is listed. One with no id label, such
// as the TypeScript tool's token box, stands alone.
func owner(o container.Object) string {
	return cmp.Or(o.Sandbox, o.Ref[:min(len(o.Ref), shortID)])
}

// List implements sandbox.Lister, in at most three docker calls.
func (p *Provider) List(ctx context.Context) ([]sandbox.Entry, error) {
	return p.entries(ctx, p.engine.List(ctx, ""))
}

func (p *Provider) entries(ctx context.Context, listing container.Listing) ([]sandbox.Entry, error) {
	if err := listing.Err(); err != nil {
		return nil, p.engine.WhyUnavailable(ctx, err)
	}
	containers := make(map[string][]container.Object)
	for _, c := range listing.Containers {
		containers[owner(c)] = append(containers[owner(c)], c)
	}
	volumes := make(map[string]container.Object)
	var alone []string
	for _, v := range listing.Volumes {
		if _, seen := volumes[owner(v)]; !seen || v.IsSource() {
			volumes[owner(v)] = v
		}
		if containers[owner(v)] == nil {
			alone = append(alone, v.Ref)
		}
	}
	made, err := p.engine.VolumeTimes(ctx, alone)
	if err != nil {
		return nil, err
	}

	var entries []sandbox.Entry
	for id, own := range containers {
		box, ok := pickBox(own)
		switch {
		case ok && box.Expired():
			entries = append(entries, p.entry(id, box, sandbox.Expired, box.CreatedAt()))
		case !ok:
			entries = append(entries, p.entry(id, volumes[id], sandbox.Leaked, own[0].CreatedAt()))
		case box.Running():
			entries = append(entries, p.entry(id, box, sandbox.Running, box.CreatedAt()))
		default:
			entries = append(entries, p.entry(id, box, sandbox.Stopped, box.CreatedAt()))
		}
	}
	for id, v := range volumes {
		switch {
		case containers[id] != nil:
		case v.IsSource():
			entries = append(entries, p.entry(id, v, sandbox.Kept, made[v.Ref]))
		default:
			entries = append(entries, p.entry(id, v, sandbox.Leaked, made[v.Ref]))
		}
	}
	return entries, nil
}

func (p *Provider) entry(id string, o container.Object, state string, created time.Time) sandbox.Entry {
	settings := settingsOf(o)
	return sandbox.Entry{
		ID: id, Name: o.Name, Provider: sandbox.Docker, Source: o.Source, Commit: o.Commit,
		State: state, Network: settings.Policy.String(), Created: created.UTC(), Expires: o.ExpiresAt(),
		Owner: settings.Owner, AsOf: settings.AsOf, Overrides: settings.Overrides,
		KeptUntil: p.keptUntil(o.ExpiresAt()),
	}
}

// settingsOf falls back on the defaults, which are offline, where the label is
// absent or damaged.
func settingsOf(o container.Object) (settings sandbox.Settings) {
	if json.Unmarshal([]byte(o.Settings), &settings) != nil {
		return sandbox.Settings{}
	}
	return settings
}

// Lookup returns the id of the sandbox that has this name, or whose box has this
// container id; it is empty if there is none.
func (p *Provider) Lookup(ctx context.Context, ref string) (string, error) {
	listing := p.engine.List(ctx, "")
	if err := listing.Err(); err != nil {
		return "", p.engine.WhyUnavailable(ctx, err)
	}
	for _, o := range slices.Concat(listing.Containers, listing.Volumes) {
		if o.Name == ref || o.IsBox() && isContainer(o, ref) {
			return o.Sandbox, nil
		}
	}
	return "", nil
}

// isContainer reports whether ref is o's container id, in full or as docker shortens it.
func isContainer(o container.Object, ref string) bool {
	return o.State != "" && len(ref) >= shortID && strings.HasPrefix(o.Ref, ref)
}

// DiskUse implements sandbox.Sizer: it adds up each sandbox's volumes.
func (p *Provider) DiskUse(ctx context.Context, ids []string) (map[string]int64, error) {
	volumes, err := p.engine.Volumes(ctx, "")
	if err != nil {
		return nil, p.engine.WhyUnavailable(ctx, err)
	}
	sizes, err := p.engine.VolumeSizes(ctx)
	if err != nil {
		return nil, err
	}
	use := make(map[string]int64)
	for _, v := range volumes {
		if size, known := sizes[v.Ref]; known && slices.Contains(ids, owner(v)) {
			use[owner(v)] += size
		}
	}
	return use, nil
}
