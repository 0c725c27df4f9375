// Package proxy is the part of the guest program behind the allowlist and the guard. In the
// sidecar it is the proxy, which listens on a unix socket in a volume. In the box it is the
// relay, which joins a loopback port to that socket.
package proxy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/sandbox/sandbox/network"
)

// Where the program's parts meet. Dir is a volume that the box can only read.
const (
	Dir      = "/run/sandbox-egress"
	StateDir = Dir + "/state" // the only place that the proxy can write
	LogPath  = StateDir + "/log"
	// Launcher is the guest program, of the version that made the sidecar.
	Launcher  = Dir + "/run"
	RelayAddr = "127.0.0.1:3128"

	socketPath = StateDir + "/socket"
)

// The program's first argument.
const (
	Serve  = "serve"  // in the sidecar; the rules follow
	Guard  = "guard"  // the same, for a clone or an install
	Supply = "supply" // in the sidecar; takes Supplies as JSON
	Pipe   = "pipe"   // in the box; joins its streams to the HOST and PORT that follow
	Await  = "await"  // in the box; ends when the proxy answers through a relay
	Relay  = "relay"  // what StartRelay starts
)

// Among a server's rules, these are settings. No rule can hold an '@'.
const (
	Supplied   = "@supplied" // nothing passes until it has its Supplies
	OwnAddress = "@own="     // with a network that the host is on, which counts as private
	Until      = "@until="   // with the time, in RFC 3339, at which its box expires
)

// guardLife ends a guard whose helper was killed before it could remove it.
const guardLife = 6 * time.Hour

const awaitTimeout = 30 * time.Second

// Main runs one of those modes, and returns its exit code.
func Main(args []string) int {
	var err error
	switch {
	case len(args) > 0 && (args[0] == Serve || args[0] == Guard):
		err = serve(args[0] == Guard, args[1:])
	case len(args) == 1 && args[0] == Supply:
		err = supply(os.Stdin)
	case len(args) == 3 && args[0] == Pipe:
		err = pipe(net.JoinHostPort(args[1], args[2]))
	case len(args) == 1 && args[0] == Relay:
		err = runRelay()
	case len(args) == 1 && args[0] == Await:
		StartRelay()
		err = await(RelayAddr, awaitTimeout)
	default:
		err = errors.New("this is sandbox's own program, and not for running by hand")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func serve(guards bool, args []string) (err error) {
	// The sidecar has no C library to resolve names with.
	resolver := &net.Resolver{PreferGo: true}
	g := &gate{guards: guards, lookup: resolver.LookupNetIP, dial: (&net.Dialer{Resolver: resolver}).DialContext}
	s := &server{gate: g, limits: defaultLimits}
	end := func() { os.Exit(0) }
	if guards {
		time.AfterFunc(guardLife, end)
	}
	var rules []string
	for _, arg := range args {
		address, isOwn := strings.CutPrefix(arg, OwnAddress)
		if own, err := netip.ParsePrefix(address); isOwn && err == nil {
			g.own = append(g.own, own)
		} else if at, err := time.Parse(Until+time.RFC3339, arg); err == nil {
			time.AfterFunc(time.Until(at), end)
		} else if arg == Supplied {
			s.stock = awaitStock()
		} else {
			rules = append(rules, arg)
		}
	}
	if g.rules, err = network.ParseRules(rules); err != nil {
		return err
	}
	if s.journal, err = openJournal(LogPath); err != nil {
		return err
	}
	_ = os.Remove(socketPath) // the last start's; if it stays, Listen says so
	listener, err := net.Listen("unix", socketPath)
	if err != nil {
		return err
	}
	return s.serve(listener)
}
