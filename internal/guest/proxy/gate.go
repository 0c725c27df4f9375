package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/network"
)

const (
	lookupTimeout = 15 * time.Second
	dialTimeout   = 10 * time.Second // for each address
	maxAddresses  = 8
)

// A refusal is a request that the policy forbids, as opposed to one that failed.
type refusal struct {
	reason string // for the log
	advice string // for the client
}

func (r *refusal) Error() string { return r.reason }

// A gate makes every outgoing connection.
type gate struct {
	rules []network.Rule
	// guards turns the rules round: every public address passes, but for those in
	// own, and the rules name what passes though it is private.
	guards bool
	own    []netip.Prefix
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

func (g *gate) allows(e network.Endpoint) bool {
	return slices.ContainsFunc(g.rules, func(r network.Rule) bool { return r.Matches(e) })
}

// connect resolves a name only once a rule allows it, and dials the very
// addresses that it checked, so a second answer from DNS changes nothing.
func (g *gate) connect(ctx context.Context, target network.Endpoint) (net.Conn, error) {
	addrs, err := g.addresses(ctx, target)
	if err != nil {
		return nil, err
	}
	for _, addr := range addrs[:min(len(addrs), maxAddresses)] {
		attempt, cancel := context.WithTimeout(ctx, dialTimeout)
		var conn net.Conn
		conn, err = g.dial(attempt, "tcp", addr.String())
		cancel()
		if err == nil {
			return conn, nil
		}
	}
	return nil, err
}

// addresses returns at least one address that may be dialled for target.
func (g *gate) addresses(ctx context.Context, target network.Endpoint) ([]netip.AddrPort, error) {
	if !g.guards && !g.allows(target) {
		advice := "To allow it, create the sandbox with --allow " + target.String()
		return nil, &refusal{reason: "no rule allows it", advice: advice}
	}
	found, err := g.resolve(ctx, target.Host)
	if err != nil {
		return nil, err
	}
	var permitted []netip.AddrPort
	err = errors.New("the name has no address")
	for _, addr := range found {
		addr = addr.Unmap()
		named := network.Endpoint{Host: addr.String(), Port: target.Port}
		isNear := slices.ContainsFunc(g.own, func(own netip.Prefix) bool { return own.Contains(addr) })
		if isPublic(addr) && !isNear || g.allows(named) || g.guards && g.allows(target) {
			permitted = append(permitted, netip.AddrPortFrom(addr, target.Port))
			continue
		}
		advice := "To allow it, name the address too: --allow " + named.String()
		if g.guards {
			advice = guardAdvice(target)
		}
		reason := fmt.Sprintf("its address %s is not public", addr)
		if madeUp.Contains(addr) && named != target {
			reason = fmt.Sprintf("its address %s %s", addr, MadeUpAddress)
		}
		err = &refusal{reason: reason, advice: advice}
	}
	if len(permitted) == 0 {
		return nil, err
	}
	return permitted, nil
}

func guardAdvice(target network.Endpoint) string {
	return "To allow it, pass --install-allow " + target.String()
}

func (g *gate) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	// With a final dot, the resolver tries no search domain that no rule named.
	if strings.Contains(host, ".") {
		host += "."
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return g.lookup(ctx, "ip", host)
}

// MadeUpAddress ends the reason for which a name is denied that resolves into madeUp.
const MadeUpAddress = "is in 198.18.0.0/15, from which some VPNs answer every name, public or private"

var (
	madeUp     = netip.MustParsePrefix("198.18.0.0/15")
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")

	// internalRanges lead to the host or its own network, although netip calls
	// them global and not private.
	internalRanges = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),        // "this network"
		netip.MustParsePrefix("100.64.0.0/10"),    // carrier NAT and mesh VPNs
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host services
		netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
		madeUp,                                    // benchmarking, borrowed by desktop VMs and VPNs
		netip.MustParsePrefix("240.0.0.0/4"),      // reserved
		netip.MustParsePrefix("2001::/32"),        // Teredo, which wraps any IPv4 address
		netip.MustParsePrefix("2002::/16"),        // 6to4, likewise
	}
)

func isPublic(addr netip.Addr) bool {
	if nat64.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	if !addr.IsGlobalUnicast() || addr.IsPrivate() || addr.Is6() && !globalIPv6.Contains(addr) {
		return false
	}
	return !slices.ContainsFunc(internalRanges, func(p netip.Prefix) bool { return p.Contains(addr) })
}
