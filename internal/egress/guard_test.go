package egress

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/guest/proxy"
	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/sandbox"
)

type loggedGuard struct {
	netconfig.Guard
	log Log
}

func (g loggedGuard) Log(context.Context) ([]sandbox.Contact, error) { return contacts(g.log), nil }

func TestAFailureBehindAVPNNamesItAndOneWayOut(t *testing.T) {
	denial := proxy.Entry{Host: "a.test", Port: 443, Verdict: proxy.Denied, Reason: "its address " + proxy.MadeUpAddress}
	link := netconfig.Config{}.Through(clientMount("v"), loggedGuard{log: Log{Entries: []proxy.Entry{denial}}})
	_, err := link.Contacts(t.Context(), errors.New("cannot clone"))
	hint := sandbox.HintOf(err)
	if !strings.Contains(err.Error(), "VPN") || !strings.Contains(hint, "--install-net open") ||
		strings.Contains(hint, "allow") {
		t.Errorf("got %v, with the hint %q", err, hint)
	}
}
