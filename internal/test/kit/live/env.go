package live

import (
	"crypto/rand"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// An Env is the world of one test: scratch folders, a namespace on the engine,
// and the variables that its commands see. Set it up before running commands;
// running them is safe from several goroutines.
type Env struct {
	T         testing.TB
	Namespace string
	Dir       string // the working directory
	Home      string
	StateDir  string
	TmpDir    string
	BinDir    string // first on PATH

	root string
	vars map[string]string
}

// inherited is all that a command sees of the caller's environment: what it
// takes to find programs and the engine. Mirrors, proxies and tokens are not in it.
var inherited = []string{
	"PATH", "LANG", "XDG_RUNTIME_DIR", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY",
	"SYSTEMROOT", "COMSPEC", "PATHEXT",
}

// New returns an Env on the real engine, or skips the test. Its cleanup fails
// the test if a container or a volume is left, and removes its cached images.
//
// Clones and installs have no network until fixture.Start gives them one that
// holds only fixtures, so nothing can fall back to a public registry.
func New(t testing.TB) *Env {
	t.Helper()
	Require(t)
	e := newEnv(t)
	address, _ := findEngine() // Require has seen it succeed
	e.Setenv("DOCKER_HOST", address)
	e.share("programs") // or each test would compile the guest program
	// Tests of all packages take turns as one user's commands do. On a new engine each would
	// otherwise build the same base, and take its tag from the others. A long test keeps
	// its own locks, since it may stall while it holds one.
	if isQuick(t) {
		e.share("locks")
	}
	sweepAfter(t, e.Label())
	t.Cleanup(e.WantNothingLeft)
	return e
}

// share makes a part of the state folder common to all tests.
func (e *Env) share(name string) {
	shared := filepath.Join(os.TempDir(), "sbx-test-"+name+"-"+strconv.Itoa(os.Getuid()))
	Check(e.T, os.MkdirAll(shared, 0o700))
	Check(e.T, os.Symlink(shared, filepath.Join(e.StateDir, name)))
}

// NewOffEngine returns an Env that needs no engine and cannot reach one:
// docker is not on its PATH. It skips the test as Long does.
func NewOffEngine(t testing.TB) *Env {
	t.Helper()
	Long(t)
	e := newEnv(t)
	e.Setenv("DOCKER_HOST", "unix://"+filepath.Join(e.root, "no-engine.sock"))
	e.Hide("docker")
	return e
}

func newEnv(t testing.TB) *Env {
	t.Helper()
	// Not t.TempDir, whose long names overflow the path of a unix socket.
	root, err := os.MkdirTemp(Scratch(t), "")
	Check(t, err)
	t.Cleanup(func() { Check(t, removeAll(root)) })
	e := &Env{T: t, Namespace: Unique("test"), root: root, vars: toolchainVars()}
	e.Dir, e.Home, e.StateDir = e.mkdir("work"), e.mkdir("home"), e.mkdir("state")
	e.TmpDir, e.BinDir = e.mkdir("tmp"), e.mkdir("bin")
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			e.Setenv(name, value)
		}
	}
	maps.Copy(e.vars, map[string]string{
		"HOME": e.Home, "USERPROFILE": e.Home,
		"TMPDIR": e.TmpDir, "TMP": e.TmpDir,
		"CA_SANDBOX_NAMESPACE": e.Namespace,
		"CA_SANDBOX_STATE_DIR": e.StateDir,
		"CA_SANDBOX_BASE":      "host",
		"CA_SANDBOX_NETWORK":   "none",
		"GOTOOLCHAIN":          "local",
		"GOENV":                "off",
		"RUSTUP_AUTO_INSTALL":  "0",
		"GORACE":               "atexit_sleep_ms=0 log_path=" + filepath.Join(root, "race"),
	})
	e.Hide("nixpacks")
	e.Setenv("PATH", e.BinDir+string(os.PathListSeparator)+e.Getenv("PATH"))
	t.Cleanup(e.wantNoRace)
	return e
}

// toolchainVars keep the toolchains under the real home usable from a scratch one.
func toolchainVars() map[string]string {
	vars := map[string]string{}
	home, _ := os.UserHomeDir()
	for name, folder := range map[string]string{"RUSTUP_HOME": ".rustup", "PYENV_ROOT": ".pyenv"} {
		if value := os.Getenv(name); value != "" {
			vars[name] = value
		} else if _, err := os.Stat(filepath.Join(home, folder)); err == nil {
			vars[name] = filepath.Join(home, folder)
		}
	}
	if cache := goCache(); cache != "" {
		vars["GOCACHE"] = cache
	}
	return vars
}

var goCache = sync.OnceValue(func() string {
	out, _ := exec.Command("go", "env", "GOCACHE").Output() // without it, builds are only slower
	return strings.TrimSpace(string(out))
})

func (e *Env) wantNoRace() {
	reports, _ := filepath.Glob(filepath.Join(e.root, "race.*"))
	for _, path := range reports {
		e.T.Errorf("the binary has a data race:\n%s", ReadFile(e.T, path))
	}
}

// Unique returns prefix and a random suffix that suits any docker or host name.
func Unique(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:10]) }

// With returns a copy of e that reports to t and has variables of its own. It
// shares the namespace and the folders, so subtests can share a sandbox.
func (e *Env) With(t testing.TB) *Env {
	clone := *e
	clone.T, clone.vars = t, maps.Clone(e.vars)
	return &clone
}

// UseRegistries lets installs reach the public registries, as the user's own do.
func (e *Env) UseRegistries() {
	e.Unsetenv("CA_SANDBOX_NETWORK")
	for _, name := range []string{"SSL_CERT_FILE", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy",
		"no_proxy", "MVNW_REPOURL", "GOPROXY"} {
		if value := os.Getenv(name); value != "" {
			e.Setenv(name, value)
		}
	}
}

// Setenv sets a variable for later commands.
func (e *Env) Setenv(name, value string) { e.vars[name] = value }

// Unsetenv removes a variable for later commands.
func (e *Env) Unsetenv(name string) { delete(e.vars, name) }

// Getenv returns a variable as commands see it.
func (e *Env) Getenv(name string) string { return e.vars[name] }

// Environ returns the variables in the form of exec.Cmd.Env.
func (e *Env) Environ() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(e.vars)) {
		list = append(list, name+"="+e.vars[name])
	}
	return list
}

// TempDir returns a new folder with a short path, outside Dir and TmpDir.
func (e *Env) TempDir() string {
	e.T.Helper()
	return e.mkdir(Unique("d"))
}

func (e *Env) mkdir(name string) string {
	e.T.Helper()
	dir := filepath.Join(e.root, name)
	Check(e.T, os.MkdirAll(dir, 0o755))
	return dir
}
