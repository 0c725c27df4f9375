package box_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/network"
)

// bare returns a client with an empty environment, which fails the test if it calls docker.
func bare(t *testing.T) *box.Client {
	client, err := box.New(box.Config{Trace: func(args []string) { t.Errorf("it called docker %q", args) }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestTheProcessEnvironmentIsNotRead(t *testing.T) {
	t.Setenv("CA_SANDBOX_NAMESPACE", "not a name")
	t.Setenv("CA_SANDBOX_BASE", "junk")
	t.Setenv("CA_SANDBOX_STATE_DIR", t.TempDir())
	t.Setenv("DAYTONA_API_KEY", "ours")
	client, err := box.New(box.Config{})
	if err != nil {
		t.Fatal(err)
	}
	var unavailable *dockerexec.UnavailableError
	_, err = client.List(t.Context(), box.ListOptions{})
	if !errors.As(err, &unavailable) || unavailable.Problem != dockerexec.NotInstalled {
		t.Errorf("with no PATH, List gave %v", err)
	}
	for _, provider := range []box.Provider{box.Local, box.Daytona} {
		if _, err := client.Open(t.Context(), string(provider)+"-0123456789ab"); err == nil {
			t.Errorf("%s found its settings", provider)
		}
	}
}

func TestBadOptionsAreRefusedBeforeAnyCall(t *testing.T) {
	client := bare(t)
	for _, o := range []box.CreateOptions{
		{Name: "a b"}, {Name: "0123456789ab"}, {TTL: -1}, {Builder: "make"}, {Memory: -1}, {Memory: 1}, {CPUs: math.NaN()},
		{Pids: -1},
		{Network: 7}, {Setup: "make"}, {Allow: []string{"a.test"}}, {Network: network.Allowlist, Allow: []string{"*"}},
		{Provider: "cloud"},
	} {
		o.Source = "."
		if _, err := client.Create(t.Context(), o); !errors.Is(err, box.ErrInvalid) {
			t.Errorf("Create(%+v) gave %v", o, err)
		}
	}
	b, err := client.Open(t.Context(), "0123456789ab")
	if err != nil {
		t.Fatal(err)
	}
	ls := []string{"ls"}
	for _, cmd := range []box.Command{
		{}, {Argv: []string{"a\x00"}}, {Argv: ls, Timeout: -time.Second}, {Argv: ls, Env: []string{"hunter2"}},
		{Argv: ls, Env: []string{"A;=hunter2"}},
	} {
		_, execErr := b.Exec(t.Context(), cmd)
		_, jobErr := b.StartJob(t.Context(), cmd)
		_, runErr := client.Run(t.Context(), cmd, box.RunOptions{})
		for _, err := range []error{execErr, jobErr, runErr} {
			if !errors.Is(err, box.ErrInvalid) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%+v gave %v", cmd, err)
			}
		}
	}
}

// To a provider, an empty id and a negative age would select every box.
func TestNothingIsReadAsAll(t *testing.T) {
	client := bare(t)
	_, destroyErr := client.Destroy(t.Context(), "", box.DestroyOptions{})
	_, openErr := client.Open(t.Context(), "")
	_, pruneErr := client.Prune(t.Context(), box.PruneOptions{OlderThan: -time.Hour})
	for i, err := range []error{destroyErr, openErr, pruneErr} {
		if !errors.Is(err, box.ErrInvalid) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
}
