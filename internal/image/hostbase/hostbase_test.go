package hostbase

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/stack"
)

const program = "\x7fELF and no more"

// newHome makes a home folder, which holds every toolchain that PATH leads to.
func newHome(t *testing.T, files map[string]string, path ...string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux builds a base from its own programs")
	}
	dir := t.TempDir()
	for name, content := range files {
		file := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(file), 0o700)
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			err = errors.Join(err, os.Symlink(strings.Replace(target, "~", dir, 1), file))
		} else {
			err = errors.Join(err, os.WriteFile(file, []byte(content), 0o700))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range strings.Fields(`
		CONDA MAMBA_ROOT_PREFIX GOPATH NVM_DIR FNM_DIR VOLTA_HOME PYENV_ROOT RUSTUP_HOME MISE_DATA_DIR ASDF_DATA_DIR
		RUNNER_TOOL_CACHE`) {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", dir)
	t.Setenv("PATH", strings.ReplaceAll(strings.Join(path, ":"), "~", dir))
	return dir
}

func withNode(files map[string]string, prefix, major string) map[string]string {
	files[prefix+"/bin/node"] = program
	files[prefix+"/include/node/node_version.h"] = "#define NODE_MAJOR_VERSION " + major +
		"\n#define NODE_MINOR_VERSION 2\n#define NODE_PATCH_VERSION 1\n"
	return files
}

func find(t *testing.T, want stack.Runtime) *Base {
	t.Helper()
	base, err := Find(os.Environ(), []stack.Runtime{want})
	if err != nil {
		t.Fatal(err)
	}
	return base
}

func TestTheVersionThatFitsIsChosen(t *testing.T) {
	files := map[string]string{}
	for _, major := range []string{"18", "20", "24"} {
		withNode(files, ".nvm/versions/node/v"+major, major)
	}
	newHome(t, files, "~/.nvm/versions/node/v20/bin")
	for _, c := range []struct {
		want  stack.Runtime
		got   string
		warns bool
	}{
		{stack.Runtime{Version: "22"}, "20.2.1", false},
		{stack.Runtime{Version: "18", From: ".nvmrc"}, "18.2.1", false},
		{stack.Runtime{Version: "24"}, "24.2.1", false},
		{stack.Runtime{Version: "18", From: "package.json", AtLeast: true}, "18.2.1", false},
		{stack.Runtime{Version: "24", From: "package.json", Range: ">=18"}, "24.2.1", false},
		{stack.Runtime{Version: "21", From: "package.json", Range: ">=18"}, "24.2.1", false},
		{stack.Runtime{Version: "20", From: "package.json", Range: ">=20.9"}, "24.2.1", false},
		{stack.Runtime{Version: "22", From: "package.json", Range: ">=21"}, "24.2.1", false},
		{stack.Runtime{Version: "18.19.0", From: ".nvmrc"}, "18.2.1", true},
		{stack.Runtime{Version: "22", From: ".nvmrc"}, "24.2.1", true},
		{stack.Runtime{Version: "99", From: ".nvmrc"}, "24.2.1", true},
	} {
		c.want.Stack = stack.Node
		if base := find(t, c.want); base.Toolchains[0].Version != c.got || (len(base.Warnings) > 0) != c.warns {
			t.Errorf("%+v: got %v with warnings %q", c.want, base.Toolchains, base.Warnings)
		}
	}
	if got := Versions(os.Environ()); !slices.Contains(got, "node 18.2.1 20.2.1 24.2.1") {
		t.Errorf("the versions are %q", got)
	}
	if _, err := Find(os.Environ(), []stack.Runtime{{Stack: stack.Rust, Version: "1"}}); !errors.Is(err, ErrNoToolchain) {
		t.Errorf("a missing stack: %v", err)
	}
}

func TestGoIsTheNewestStableAndNeverTooOld(t *testing.T) {
	files := map[string]string{}
	for _, v := range []string{"1.90.2", "1.91.1", "1.91.3", "1.92rc1"} {
		prefix := "sdk/go" + v
		files[prefix+"/bin/go"], files[prefix+"/VERSION"], files[prefix+"/src/runtime/a.go"] = program, "go"+v+"\ntime", ""
	}
	newHome(t, files, "~/sdk/go1.90.2/bin")
	for _, c := range []struct {
		want stack.Runtime
		got  string
	}{
		{stack.Runtime{Version: "1.80"}, "1.91.3"},
		{stack.Runtime{Version: "1.80.1", From: "go.mod", AtLeast: true}, "1.91.3"},
		{stack.Runtime{Version: "1.90", From: "go.mod", AtLeast: true}, "1.90.2"},
		{stack.Runtime{Version: "1.90.5", From: "go.mod", AtLeast: true}, "1.91.3"},
		{stack.Runtime{Version: "1.90.5", From: ".go-version"}, "1.91.3"},
	} {
		c.want.Stack = stack.Go
		if got := find(t, c.want).Toolchains[0].Version; got != c.got {
			t.Errorf("%+v: got %s, want %s", c.want, got, c.got)
		}
	}
	_, err := Find(os.Environ(), []stack.Runtime{{Stack: stack.Go, Version: "1.93.1", From: "go.mod", AtLeast: true}})
	if !errors.Is(err, ErrNoToolchain) || !strings.Contains(err.Error(), "go.mod asks for go 1.93.1") ||
		!strings.Contains(err.Error(), "1.91.3") {
		t.Errorf("a Go that is too old: %v", err)
	}
}

func TestCondaEnvironmentsAreFound(t *testing.T) {
	files := withNode(withNode(map[string]string{}, "micromamba/envs/a", "91"), "elsewhere/b", "92")
	dir := newHome(t, files)
	if err := errors.Join(os.Mkdir(dir+"/.conda", 0o700),
		os.WriteFile(dir+"/.conda/environments.txt", []byte("gone\n"+dir+"/elsewhere/b\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, major := range []string{"91", "92"} {
		if got := find(t, stack.Runtime{Stack: stack.Node, Version: major}).Toolchains[0].Version; got != major+".2.1" {
			t.Errorf("node %s is %s", major, got)
		}
	}
}

func TestShimsLeadToTheGlobalDefaultWhateverTheDirectory(t *testing.T) {
	files := map[string]string{
		".pyenv/shims/python3": "#!/bin/sh\nexit 1\n", ".pyenv/version": "3.90.1\n",
		".cargo/bin/rustup": program, ".cargo/bin/rustc": "-> rustup",
		".rustup/settings.toml": `default_toolchain = "1.80.0-x"`,
		"repo/.python-version":  "3.91.1", "repo/rust-toolchain": "1.81.0",
	}
	for _, v := range []string{"3.90", "3.91"} {
		prefix := ".pyenv/versions/" + v + ".1/"
		files[prefix+"bin/python"+v], files[prefix+"bin/python3"], files[prefix+"lib/python"+v+"/os.py"] = program,
			"-> python"+v, ""
	}
	for _, v := range []string{"1.80.0", "1.81.0"} {
		prefix := ".rustup/toolchains/" + v + "-x/"
		files[prefix+"bin/rustc"], files[prefix+"bin/cargo"] = program, program
		files[prefix+"lib/rustlib/multirust-channel-manifest.toml"] = "[pkg.rustc]\nversion = \"" + v + " (abc)\"\n"
	}
	t.Chdir(newHome(t, withNode(files, "repo", "20"), "bin", ".", "~/.pyenv/shims", "~/.cargo/bin") + "/repo")
	for kind, want := range map[stack.Name]string{stack.Python: "3.90", stack.Rust: "1.80.0"} {
		if got := Installed(os.Environ()); !slices.ContainsFunc(got, func(t Toolchain) bool {
			return t.Stack == kind && t.Version == want
		}) {
			t.Errorf("the defaults are %v, want %s %s", got, kind, want)
		}
	}
	if base, err := Find(os.Environ(), []stack.Runtime{{Stack: stack.Node, Version: "20"}}); err == nil {
		t.Errorf("took a node from the current directory: %v", base.Toolchains)
	}
}

func TestIdentityFollowsTheToolchainAlone(t *testing.T) {
	dir := newHome(t, withNode(map[string]string{}, "node", "20"), "~/node/bin")
	first := find(t, stack.Runtime{Stack: stack.Node, Version: "20"}).Identity
	t.Setenv("PATH", "/nowhere:"+dir+"/node/bin")
	if find(t, stack.Runtime{Stack: stack.Node, Version: "18", From: ".nvmrc"}).Identity != first {
		t.Error("the same toolchain has two identities")
	}
	if err := os.Chtimes(dir+"/node/bin/node", time.Time{}, time.Unix(1e9, 0)); err != nil {
		t.Fatal(err)
	}
	if find(t, stack.Runtime{Stack: stack.Node, Version: "20"}).Identity == first {
		t.Error("a replaced toolchain kept its identity")
	}
}

func TestOnlyTheToolchainLeavesAHomeFolder(t *testing.T) {
	const secret = "hunter2-of-this-test"
	npm := "node/lib/node_modules/npm/"
	dir := newHome(t, withNode(map[string]string{
		".npmrc": secret, "key": secret, "node/etc/npmrc": secret, "node/lib/node_modules/private/index.js": secret,
		npm + "npmrc": secret, npm + "key": "-> ~/key", npm + "home": "-> ~", npm + "accounts": "-> /etc/passwd",
		npm + "package.json": "{}", npm + "bin/npm-cli.js": "npm",
		"node/bin/npm":  "-> ../lib/node_modules/npm/bin/npm-cli.js",
		"node/bin/yarn": "#!/bin/sh\nTOKEN=" + secret,
	}, "node", "20"), "~/node/bin")
	var stream bytes.Buffer
	w := tar.NewWriter(&stream)
	if err := errors.Join(find(t, stack.Runtime{Stack: stack.Node, Version: "20"}).AddTo(w), w.Close()); err != nil {
		t.Fatal(err)
	}
	for _, leak := range []string{secret, dir} {
		if bytes.Contains(stream.Bytes(), []byte(leak)) {
			t.Errorf("the image holds %q", leak)
		}
	}
	seen := map[string]bool{".": true}
	for r := tar.NewReader(&stream); ; {
		h, err := r.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		open := h.Mode&0o7004 == 0o004
		if h.Name == "root" { // to pass through, but not to list
			open = h.Mode == 0o711
		}
		if seen[h.Name] || !seen[path.Dir(h.Name)] || !open {
			t.Errorf("%s (%o) is repeated, before its parent, special or unreadable", h.Name, h.Mode)
		}
		if strings.HasSuffix(h.Name, "/accounts") || strings.Contains(h.Name, "gitconfig") ||
			strings.HasPrefix(h.Name, "etc/ssh") {
			t.Errorf("the image holds %s", h.Name)
		}
		seen[h.Name] = true
	}
	for _, name := range []string{
		"usr/bin/sh", "usr/local/bin/node", "usr/local/bin/npm", "usr/local/lib/node_modules/npm/bin/npm-cli.js",
	} {
		if !seen[name] {
			t.Errorf("the image lacks %s", name)
		}
	}
}
