package proxy

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/network"
)

// These rigs have no origin, so their dialer only takes notes.

var pkg = network.Endpoint{Host: "pkg.test", Port: 443}

func TestInternalAddressNeedsARuleOfItsOwn(t *testing.T) {
	for _, addr := range strings.Fields(`127.0.0.1 127.8.9.1 10.0.0.1 172.17.0.1 192.168.65.2 169.254.169.254
		0.0.0.0 0.1.2.3 100.100.100.200 168.63.129.16 192.0.0.192 198.19.0.1 224.0.0.1 240.0.0.1 255.255.255.255
		:: ::1 fe80::1 fec0::1 fd00:ec2::254 ff02::1 ::a00:1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:a00:1:: 2001::1`) {
		named := net.JoinHostPort(addr, "443")

		r := newRig(t, "pkg.test", net.JoinHostPort(addr, "22"))
		r.answers = []string{addr}
		var refused *refusal
		if _, err := r.gate.connect(t.Context(), pkg); !errors.As(err, &refused) {
			t.Fatalf("%s: got %v, want a refusal", addr, err)
		}
		contains(t, refused.advice, "--allow "+named)
		equal(t, r.calls(), "[pkg.test.] []")

		r = newRig(t, "pkg.test", named)
		r.answers = []string{addr}
		_, _ = r.gate.connect(t.Context(), pkg)
		equal(t, r.calls(), "[pkg.test.] ["+named+"]")
	}
}

func TestOnlyTheCheckedAddressesAreDialled(t *testing.T) {
	r := newRig(t, "pkg.test")
	r.answers = []string{"::ffff:10.0.0.1", "::ffff:" + public, "fe80::1%eth0", "2001:db8::1", "64:ff9b::c000:207",
		"127.0.0.1"}
	_, _ = r.gate.connect(t.Context(), pkg)
	equal(t, r.calls(), "[pkg.test.] [192.0.2.7:443 [2001:db8::1]:443 [64:ff9b::c000:207]:443]")
}

func TestAddressIsNotResolved(t *testing.T) {
	r := newRig(t, "10.0.0.1")
	for _, host := range []string{"10.0.0.1", "10.0.0.2", public} {
		_, _ = r.gate.connect(t.Context(), network.Endpoint{Host: host, Port: 80})
	}
	equal(t, r.calls(), "[] [10.0.0.1:80]")
}
