// Package network names what a sandbox may reach: its policy, and the rules of
// an allowlist.
package network

import (
	"fmt"
	"slices"
	"strings"
)

// Policy is a sandbox's access to the network. The zero value is Offline.
type Policy int

const (
	// Offline gives the box no interface. Only the clone and the installer
	// have a network.
	Offline Policy = iota
	// CloneThenCut is Offline, after one set-up command has had a network.
	CloneThenCut
	// Allowlist lets the box reach named hosts through a proxy, and nothing else.
	Allowlist
)

// Names lists the policies' names, in the order of their values.
func Names() []string { return []string{"offline", "clone-then-cut", "allowlist"} }

// ParsePolicy returns the policy with exactly this name.
func ParsePolicy(name string) (Policy, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return Offline, fmt.Errorf("unknown network policy %q (one of: %s)", name, strings.Join(Names(), ", "))
	}
	return Policy(i), nil
}

func (p Policy) String() string {
	if names := Names(); p >= 0 && int(p) < len(names) {
		return names[p]
	}
	return fmt.Sprintf("Policy(%d)", int(p))
}

// MarshalText returns the policy's name.
func (p Policy) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText is ParsePolicy.
func (p *Policy) UnmarshalText(name []byte) (err error) {
	*p, err = ParsePolicy(string(name))
	return err
}
