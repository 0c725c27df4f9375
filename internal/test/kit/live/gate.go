// Package live is the harness for tests that drive the built binaries as a
// user would, on a real Docker engine or with none.
//
// A package that uses it calls Main from its TestMain. Each test then gets an
// Env from New, which keeps it apart from the user's sandboxes, from other
// tests and from the public internet.
package live

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// suite is the state that the tests of one package share.
var suite struct {
	layer   string
	scratch string
	quick   sync.Map // by the name of a test
}

// Main runs a package's tests and removes what they shared. The layer's name
// goes to the sentinel file once one of them has reached an engine.
func Main(m *testing.M, layer string) {
	scratch, err := os.MkdirTemp("", "sbx-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	suite.layer, suite.scratch = layer, scratch
	if signal.Ignored(syscall.SIGHUP) { // as under nohup: children would inherit that
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	code := m.Run()
	if err := errors.Join(stopJanitor(), removeAll(scratch)); err != nil {
		fmt.Fprintln(os.Stderr, "cleaning up:", err)
		code = 1
	}
	os.Exit(code)
}

// Scratch is a folder that lasts as long as the package's tests.
func Scratch(t testing.TB) string {
	t.Helper()
	if suite.scratch == "" {
		t.Fatal("this package's TestMain must call live.Main")
	}
	return suite.scratch
}

// Quick puts a top-level test among those that a plain `go test` runs with
// the built binary. It must reach no registry. The others need CA_SANDBOX_TEST_LONG=1.
func Quick(t *testing.T) { suite.quick.Store(t.Name(), true) }

func isQuick(t testing.TB) bool {
	top, _, _ := strings.Cut(t.Name(), "/")
	_, quick := suite.quick.Load(top)
	return quick
}

// Long skips a test that is not Quick, unless the long layers were asked for.
func Long(t testing.TB) {
	t.Helper()
	switch long, quick := os.Getenv("CA_SANDBOX_TEST_LONG"), isQuick(t); {
	case quick && long == "only":
		t.Skip("CA_SANDBOX_TEST_LONG=only leaves out the quick tests")
	case !quick && long != "1" && long != "only" && !strings.HasPrefix(t.Name(), "Benchmark"):
		t.Skip("set CA_SANDBOX_TEST_LONG=1 for the long layers")
	}
}

// Require is Long, and also skips the test unless there is an engine that it can use.
func Require(t testing.TB) {
	t.Helper()
	Scratch(t)
	Long(t)
	if testing.Short() {
		Skip(t, "-short leaves out the live layer")
	}
	if _, err := findEngine(); err != nil {
		Skip(t, err.Error())
	}
	if err := enterLayer(); err != nil {
		t.Fatal(err)
	}
}

// Skip is for any test that lacks something: it skips, or in CI, where
// CA_SANDBOX_REQUIRE_DOCKER is 1, fails.
func Skip(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CA_SANDBOX_REQUIRE_DOCKER") == "1" {
		t.Fatalf("CA_SANDBOX_REQUIRE_DOCKER=1, but this test cannot run: %s", why)
	}
	t.Skip(why)
}

// findEngine returns the address of the user's engine. Tests run with a
// scratch home, where the user's docker contexts cannot be found by name.
var findEngine = sync.OnceValues(func() (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("live tests build their images from the programs of a Linux host")
	}
	if _, err := Docker(nil, "info", "--format", "{{.OSType}}"); err != nil {
		return "", fmt.Errorf("no Docker engine: %w", err)
	}
	return Docker(nil, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
})

var enterLayer = sync.OnceValue(func() error {
	if err := startJanitor(); err != nil {
		return err
	}
	path := os.Getenv("CA_SANDBOX_DOCKER_SENTINEL")
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, suite.layer)
	return errors.Join(err, file.Close())
})
