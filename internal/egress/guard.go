package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/guest/proxy"
	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/mounts"
	"github.com/sandbox/sandbox/network"
)

// Guard starts a sidecar for one helper, which has no other way out. It passes
// public addresses, and the private ones that the rules name, and adds the logins of net's mirrors.
func (s Sidecar) Guard(ctx context.Context, net netconfig.Config, rules []string) (netconfig.Link, error) {
	name := fmt.Sprintf("ca-sbx-guard-%s-%.8s", s.ID, sandbox.NewID(sandbox.Docker))
	spec := container.Spec{
		Role: container.RoleGuard, Name: name, Labels: []string{container.LabelName + "=" + name},
		Mounts: []mounts.Mount{mounts.Volume(name, proxy.Dir)},
	}
	g := guard{s.Engine, s.ID, name}
	if s.Supplies.Logins = net.Logins(); len(s.Supplies.Logins) > 0 {
		s.Supplies.Roots = net.Roots()
	}
	if err := s.start(ctx, spec, proxy.Guard, append(ownAddresses(), rules...)); err != nil {
		return netconfig.Link{}, errors.Join(fmt.Errorf("starting the guard: %w", err), g.Remove(ctx))
	}
	return net.Through(clientMount(name), g), nil
}

// A guard's container and its volume have one name.
type guard struct {
	engine   *container.Engine
	id, name string
}

func (g guard) Log(ctx context.Context) ([]sandbox.Contact, error) {
	log, err := readLog(ctx, g.engine, g.name)
	return contacts(log), err
}

func (g guard) Remove(ctx context.Context) error {
	isOwn := func(o container.Object) bool { return o.Name == g.name || o.Ref == g.name }
	return g.engine.Sweep(ctx, container.Selection{ID: g.id, Only: isOwn}).Err()
}

// ownAddresses keeps a helper from this machine and its neighbours, where they have public addresses.
func ownAddresses() (args []string) {
	addresses, _ := net.InterfaceAddrs() // without them, the private ones are still refused
	for _, address := range addresses {
		if own, ok := address.(*net.IPNet); ok && own.IP.IsGlobalUnicast() && !own.IP.IsPrivate() {
			args = append(args, proxy.OwnAddress+own.String())
		}
	}
	return args
}

// contacts puts the denials first, so that no cut loses them.
func contacts(log Log) (all []sandbox.Contact) {
	for _, e := range log.Entries {
		endpoint := network.Endpoint{Host: e.Host, Port: e.Port}.String()
		advice := "if you trust that host, pass --install-allow " + endpoint
		if strings.HasSuffix(e.Reason, proxy.MadeUpAddress) {
			advice = "the guard cannot tell public hosts from private ones behind that VPN: " +
				"turn it off, or pass --install-net open"
		}
		all = append(all, sandbox.Contact{
			Endpoint: endpoint, Verdict: e.Verdict, Count: e.Count,
			Packages: e.Packages, Reason: e.Reason, Advice: advice,
		})
	}
	order := []string{proxy.Denied, proxy.Failed, proxy.Allowed}
	slices.SortFunc(all, func(a, b sandbox.Contact) int {
		return cmp.Or(slices.Index(order, a.Verdict)-slices.Index(order, b.Verdict), cmp.Compare(a.Endpoint, b.Endpoint))
	})
	return all
}
