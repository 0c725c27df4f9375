package box

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/provider/docker/service"
	"github.com/sandbox/sandbox/internal/provider/names"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/stack/system"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/network"
)

// testPids leaves room for stress tests, which start a thousand threads and hang if one is refused.
const testPids = 2048

// MaxPatchBytes bounds a Patch.
const MaxPatchBytes = source.MaxPatchBytes

// CreateOptions describe a new box. Only Source is required.
type CreateOptions struct {
	Source string // a folder, or an https or ssh URL of a git repository
	Name   string // works wherever the id does
	// TTL makes the box stop by itself after this long, with no process of ours
	// alive. Its files are kept for 7 days more, in which Start reopens it and Diff
	// works; then a Create or a Prune removes it. Zero is for ever.
	TTL time.Duration
	// Owner, from the Client's Own, makes a Docker box stop when that Client goes.
	Owner string

	// Ref is a branch, a tag, a commit or a pull request's ref. With a folder, the box
	// gets that commit's files in place of the folder's, which stay as they are.
	Ref    string
	Patch  []byte // applied to the files before anything is installed
	Depth  int    // commits to clone; zero is one, and a negative number is all
	SSHKey string // a private key's file, for the clone
	CAFile string // more certificates to trust in the clone and the install

	Builder string // what plans the install: "auto" (the default), "nixpacks", "builtin" or "none"
	Image   string // the base image, in place of the one for the repository's stack
	Rebuild bool   // install again, ignoring the cache
	// CacheFrom are folders, or registries' repositories, to take an install from if the engine lacks it.
	// CacheTo is one to leave it in. Whoever can write to them decides what a box is given.
	CacheFrom []string
	CacheTo   string
	// Runtimes are versions by stack, as in "python": "3.11". They outrank all that the repository says.
	Runtimes      map[string]string
	NoSandboxTOML bool // pass over the repository's settings
	// Apt are system packages, from the base's own sources.
	Apt []string
	// AsOf is the day whose runtimes and releases stand in for what the repository
	// does not pin: "commit" (the default), "today", or a date such as "2024-06-30".
	AsOf       string
	sharedDate *string // the settled AsOf of both sides of a Review
	InstallOptions

	// Services are servers on the box's loopback: "postgres", "mysql", "redis",
	// "mongo" or any image. FindServices adds those of the four that the repository names.
	Services     []string
	FindServices bool
	// Command is a TestOptions' Command for a Plan, and for the Box that Create returns. It is not stored.
	Command string
	// ForTests makes the box that `sandbox test` does: FindServices, and more Pids.
	ForTests bool
	// Runtime is the OCI runtime of the containers that run the repository's code,
	// such as "runsc". Empty takes CA_SANDBOX_RUNTIME, or else the engine's default.
	Runtime string

	Memory int64   // in bytes; zero is 4 GiB
	CPUs   float64 // zero is 2
	Pids   int     // processes and threads; zero is 512, or 2,048 with ForTests
	// Disk bounds the repository and HOME together, in bytes; zero is 32 GiB. A
	// command that writes past it is killed, and its files are kept.
	Disk int64

	Network network.Policy // the zero value is offline
	Offline bool           // keeps a zero Network, whatever the Config's Settings say
	Setup   string         // with network.CloneThenCut: shell text to run once with the network up
	Allow   []string       // with network.Allowlist, which is experimental: HOST[:PORT] rules
	// Secrets, each NAME@HOST[:PORT], need network.Allowlist. The box's $NAME is a
	// placeholder, for which HTTPS requests to HOST get the Config's value of NAME.
	Secrets []string

	Provider   Provider
	Snapshot   string // with Daytona: the snapshot to start from
	Unconfined bool   // accept a provider that has no isolation

	Progress Progress
}

// InstallOptions say what a clone and an install may reach.
type InstallOptions struct {
	// InstallNet is Guarded or Open. Empty takes CA_SANDBOX_INSTALL_NET, or else
	// Guarded, which only Docker has. Any other provider installs only if this field is Open.
	InstallNet InstallNet
	// InstallAllow are the private hosts that the guard lets through, as HOST[:PORT] rules.
	InstallAllow []string
}

// InstallNet is an installer's way to the network.
type InstallNet string

// The ways.
const (
	// Guarded reaches public addresses and the user's mirrors, through a proxy that keeps a record.
	Guarded InstallNet = "guarded"
	// Open reaches all that the engine does.
	Open InstallNet = "open"
)

func (o InstallOptions) guard(env hostenv.Env, on Provider) (sandbox.Guard, error) {
	rules, err := network.ParseRules(o.InstallAllow)
	if err != nil {
		return sandbox.Guard{}, sandbox.Usagef("--install-allow: %v", err)
	}
	way := cmp.Or(o.InstallNet, InstallNet(env.Get("CA_SANDBOX_INSTALL_NET")))
	guard := sandbox.Guard{Guarded: way == Guarded || way == "" && (provider.KindOf(on).Guards || len(rules) > 0)}
	switch {
	case way != "" && way != Guarded && way != Open:
		return guard, sandbox.Usagef("--install-net and CA_SANDBOX_INSTALL_NET must be guarded or open (got %.40q)", way)
	case len(rules) > 0 && !guard.Guarded:
		return guard, sandbox.Usagef("--install-allow requires --install-net guarded")
	case len(rules) > 0:
		guard.InstallAllow = slices.Compact(slices.Sorted(slices.Values(convert(rules, network.Rule.String))))
	}
	return guard, nil
}

// resolve checks the options and settles their defaults, once, for whichever provider they name.
func (c *Client) resolve(o CreateOptions) (plan provision.Plan, err error) {
	src, sourceErr := source.Parse(o.Source)
	sections, err := c.sectionsFor(src.String())
	if err != nil {
		return plan, err
	}
	decided, err := c.takeSettings(&o, sections)
	if err != nil {
		return plan, err
	}
	plan = provision.Plan{
		Source: src, Name: o.Name, TTL: o.TTL, Rebuild: o.Rebuild, Setup: o.Setup, Decisions: decided,
		Install:      o.InstallNet == Open && o.Builder != string(sandbox.BuilderNone),
		FindServices: o.FindServices || o.ForTests,
		Snapshot:     o.Snapshot, Unconfined: o.Unconfined, Progress: tell(o.Progress),
	}
	if plan.Settings, err = c.settings(o); cmp.Or(err, sourceErr) != nil {
		return plan, cmp.Or(blame(err, decided), sourceErr)
	}
	if plan.AsOfGiven = o.AsOf != ""; o.sharedDate != nil {
		plan.AsOf = *o.sharedDate
	}
	plan.Stated = withCommand(o.Command, rank(plan.Overrides, sections))
	if plan.Net, err = netconfig.FromEnv(c.env, o.CAFile); err != nil {
		return plan, err
	}
	if plan.Shelves, err = c.shelves(o, src); err != nil {
		return plan, err
	}
	plan.Clone = source.CloneRequest{
		Env: c.env, Source: plan.Source, Ref: o.Ref, Patch: o.Patch, SSHKey: o.SSHKey,
		Timeout: c.cloneTimeout, Progress: plan.Progress,
	}
	if depth := max(o.Depth, 0); o.Depth != 0 {
		plan.Clone.Depth = &depth
	}
	_, err = source.NewCloner(plan.Clone)
	return plan, err
}

func (c *Client) settings(o CreateOptions) (sandbox.Settings, error) {
	s := sandbox.Settings{
		Policy: o.Network, Image: o.Image, Builder: sandbox.Builder(o.Builder), Apt: o.Apt, Secrets: o.Secrets,
		Limits:  sandbox.Limits{Memory: o.Memory, CPUs: o.CPUs, Pids: o.Pids, Disk: o.Disk},
		Runtime: cmp.Or(o.Runtime, c.engine.Runtime), Owner: o.Owner,
		Overrides: sandbox.Overrides{Runtimes: o.Runtimes, HasSetup: o.Setup != "", NoRepoFile: o.NoSandboxTOML},
	}
	if o.ForTests && provider.KindOf(o.Provider).LimitsPids {
		s.Limits.Pids = cmp.Or(o.Pids, testPids)
	}
	for _, image := range distinct(o.Services) {
		s.Services = append(s.Services, sandbox.Service{Image: image})
	}
	var guardErr, dateErr, secretErr error
	s.Guard, guardErr = o.guard(c.env, o.Provider)
	s.AsOf, dateErr = parseAsOf(o.AsOf)
	s.Allow, secretErr = o.allowSecrets()
	return s, cmp.Or(o.check(), checkServices(s.Services), container.CheckRuntime(o.Runtime), guardErr, dateErr, secretErr)
}

// parseAsOf takes a day to its end.
func parseAsOf(text string) (string, error) {
	switch text {
	case "", sandbox.AsOfCommit:
		return sandbox.AsOfCommit, nil
	case sandbox.AsOfToday:
		return "", nil
	}
	for _, full := range []string{text, text + "T23:59:59Z"} {
		if at, err := time.Parse(time.RFC3339, full); err == nil {
			return at.UTC().Format(time.RFC3339), nil
		}
	}
	return "", sandbox.Usagef("--as-of takes commit, today, or a date such as 2024-06-30 (got %.40q)", text)
}

// allowSecrets returns the allowlist with each secret's host on it.
func (o CreateOptions) allowSecrets() ([]string, error) {
	allow := slices.Clone(o.Allow)
	for _, secret := range o.Secrets {
		_, rule, err := egress.ParseSecret(secret)
		if err != nil {
			return nil, err
		}
		allow = text.AppendNew(allow, rule)
	}
	return allow, nil
}

func checkServices(services []sandbox.Service) error {
	if len(services) > service.Max {
		return sandbox.Usagef("a box can have at most %d services", service.Max)
	}
	for i, s := range services {
		if slices.ContainsFunc(services[:i], s.IsLike) {
			return sandbox.Usagef("--service names %s twice, and both would want its port", s.Kind())
		}
	}
	return nil
}

func (o CreateOptions) check() error {
	switch {
	case o.Source == "":
		return sandbox.Usagef("requires a repo <url>")
	case o.Builder != "" && !slices.Contains(sandbox.BuilderNames(), o.Builder):
		return sandbox.Usagef("unknown --builder value '%s'", o.Builder)
	case o.Memory != 0 && o.Memory < sandbox.MinMemory:
		return sandbox.Usagef("--memory must be %d bytes or more", sandbox.MinMemory)
	case o.CPUs != 0 && !(o.CPUs >= sandbox.MinCPUs && o.CPUs <= sandbox.MaxCPUs):
		return sandbox.Usagef("--cpus must be from %v to %v", sandbox.MinCPUs, sandbox.MaxCPUs)
	case o.Pids != 0 && o.Pids < sandbox.MinPids:
		return sandbox.Usagef("--pids must be %d or more", sandbox.MinPids)
	case o.Disk != 0 && o.Disk < sandbox.MinDisk:
		return sandbox.Usagef("--disk must be %d bytes or more", sandbox.MinDisk)
	case o.Network < network.Offline || o.Network > network.Allowlist:
		return sandbox.Usagef("unknown network policy %d", o.Network)
	case o.Setup != "" && o.Network != network.CloneThenCut:
		return sandbox.Usagef("--setup requires --net clone-then-cut")
	case len(o.Allow) > 0 && o.Network != network.Allowlist:
		return sandbox.Usagef("--allow requires --net allowlist")
	case len(o.Secrets) > 0 && o.Network != network.Allowlist:
		return sandbox.Usagef("--secret requires --net allowlist")
	case len(o.Apt) > system.MaxPackages:
		return sandbox.Usagef("--apt takes at most %d packages", system.MaxPackages)
	}
	for _, name := range o.Apt {
		if !system.IsPackageName(name) {
			return sandbox.Usagef("--apt takes the name of a package, such as libpq-dev (got %.80q)", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Runtimes)) {
		if err := builtin.CheckRuntime(name, o.Runtimes[name]); err != nil {
			return sandbox.Usagef("--runtime-version: %v", err)
		}
	}
	if _, err := network.ParseRules(o.Allow); err != nil {
		return sandbox.Usagef("--allow: %v", err)
	}
	return checkNameAndTTL(o.Name, o.TTL)
}

func checkNameAndTTL(name string, ttl time.Duration) error {
	if err := names.Check(name); name != "" && err != nil {
		return sandbox.Usagef("invalid --name value '%s' (%v)", name, err)
	}
	if ttl < 0 {
		return sandbox.Usagef("--ttl must not be negative")
	}
	return nil
}
