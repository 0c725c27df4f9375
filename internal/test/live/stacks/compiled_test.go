//go:build linux

package stacks

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestGo(t *testing.T) {
	r := newRegistry(t, "go")
	sums := r.putModule("mods.test/dep", "package dep\n\nconst V = 42\n")
	files := live.Txtar(`
-- go.work --
go 1.22
use (
	.
	./member
)
-- go.mod --
module app.test/app
go 1.22
require app.test/local v0.0.0
replace app.test/local => ./third_party/local
-- main.go --
package main
import ("app.test/local"; "app.test/member")
func main() { println("sum", local.V+member.V) }
-- third_party/local/go.mod --
module app.test/local
-- third_party/local/local.go --
package local
const V = 1
-- member/go.mod --
module app.test/member
go 1.22
require mods.test/dep v1.0.0
-- member/member.go --
package member
import "mods.test/dep"
const V = dep.V
-- tools/go.mod --
module app.test/tools
go 1.22
require mods.test/absent v1.0.0
-- testdata/go.mod --
broken
`)
	files["member/go.sum"] = sums
	box := r.Create(r.Repo(files))
	r.wantClean(box)
	r.wantNote(box, "go mod download in tools failed")
	r.want(box, `go install . && app && test -x "$GOPATH/bin/app"`, "sum 43")
}

func TestGoTest(t *testing.T) {
	r := newRegistry(t, "go")
	box := r.Create(r.Repo(live.Files{
		"go.mod": "module app.test/app\r\n\r\ngo 1.22\r\n\r\nrequire mods.test/dep v1.0.0\r\n",
		"go.sum": r.putModule("mods.test/dep", "package dep\n\nconst V = 42\n"),
		"a_test.go": "package app\nimport (\"testing\"; \"mods.test/dep\")\n" +
			"func TestV(t *testing.T) { if dep.V != 42 { t.Fail() } }\n",
	}))
	r.Must("test", box.ID).WantStdout("ok  \tapp.test/app", "passed")
	r.wantClean(box)
	r.want(box, `go mod download; go mod tidy; touch "$(go env GOMODCACHE)/mine"; go mod tidy -diff`)
	r.Run("exec", box.ID, "--stream", "--", "go", "get", "mods.test/other@v1.0.0").Want(1).WantStderr("the box is offline")

	r.putModule("mods.test/other", "package other\n\nconst V = 1\n")
	r.Sh(box.ID, "git checkout -q .")
	r.wantAdd(box, []string{"mods.test/other@v1.0.0"}, "go.mod", "go.sum")
	r.want(box, `go build mods.test/other; cat "$(go list -f '{{.Dir}}' mods.test/other)"/*.go`, "const V = 1")
}

func TestGoCompilesOnlyTheRepositoryInABox(t *testing.T) {
	r := newRegistry(t, "go")
	dir := r.Repo(live.Files{
		"go.mod":  "module app.test/app\n\ngo 1.22\n\nrequire mods.test/dep v1.0.0\n",
		"go.sum":  r.putModule("mods.test/dep", "package dep\n\nimport \"net/http\"\n\nvar V = http.StatusText(200)\n"),
		"main.go": "package main\nimport \"mods.test/dep\"\nfunc main() { println(dep.V) }\n",
	})
	// The first box spoils all that it can of its cache.
	for range 2 {
		box := r.Create(dir)
		if got := r.Sh(box.ID, "go build -v -o /tmp/app . 2>&1; /tmp/app 2>&1"); got != "app.test/app\nOK" {
			t.Errorf("compiled and printed:\n%s", got)
		}
		r.Sh(box.ID,
			`for file in $(find ~/.cache/go-build /opt/sandbox -name '*-d'); do (echo spoilt >"$file") 2>/dev/null || :; done`)
	}
}

func TestRust(t *testing.T) {
	r := newPrivateRegistry(t, "s3cr3tT0k3n==", "cargo", "cc")
	sum := r.putCrate("leaf", "1.0.0")
	r.putCrate("leaf", "1.1.0")
	r.putCrate("check", "1.0.0")
	fromGit := r.server.PutRepo(r.Repo(live.Files{
		"Cargo.toml": "[package]\nname = \"far\"\nversion = \"0.1.0\"\n", "src/lib.rs": "pub const V: u8 = 7;\n",
	}))
	files := live.Txtar(`
-- .gitignore --
target
-- rust-toolchain.toml --
[toolchain]
channel = "stable"
components = ["clippy"]
-- Cargo.toml --
[workspace]
members = ["crates/*"]
resolver = "2"
dependencies.leaf = "1"
-- crates/app/Cargo.toml --
[package]
name = "app"
version = "0.1.0"
edition = "2021"
[[bench]]
name = "speed"
[dependencies]
leaf.workspace = true
near = { path = "../../near" }
[target.'cfg(unix)'.dev-dependencies]
check = "1"
-- crates/app/benches/speed.rs --
-- crates/app/src/main.rs --
fn main() {}
#[test]
fn versions() { println!("got {} {} {}", leaf::V, check::V, near::V); }
-- near/src/lib.rs --
extern crate far;
pub use far::V;
`)
	files["near/Cargo.toml"] = "[package]\nname = \"near\"\nversion = \"0.1.0\"\n[dependencies]\nfar = { git = \"" +
		fromGit + "\" }\n"
	dir := r.Repo(files)
	box := r.Create(dir, "--ca-file", r.server.CAFile)
	compiled := r.Sh(box.ID, "cargo test --workspace --no-run 2>&1 | awk '/Compiling/ { print $2 }' | sort | xargs")
	if compiled != "app near" {
		t.Errorf("a new box compiled %q, want the repository's crates alone", compiled)
	}
	// The image's libraries and sources are read-only, and no obstacle to compiling them again.
	r.want(box,
		`! touch "$CARGO_HOME"/registry/src/*/leaf-1.1.0/new; rm target/debug/.fingerprint/leaf-*/*; cargo test --no-run; `+
			`cargo build --release`, "Compiling leaf")
	r.want(box, `cargo test -p app -- --nocapture; touch "$CARGO_HOME/x"; echo "[$(git status --porcelain)]"`,
		"got 1.1.0 1.0.0 7", "[]")
	r.wantClean(box)
	r.Must("test", box.ID).WantStdout("passed    cargo test --workspace")

	locked := r.Sh(box.ID, `sed '/^name = "leaf"/,/^$/{ s/1\.1\.0/1.0.0/; s/^checksum.*/checksum = "`+sum+
		`"/; }' Cargo.lock`)
	r.Commit(dir, live.Files{
		"Cargo.lock": locked + "\n",
		".cargo/config.toml": "[source]\ncrates-io.replace-with = 'own'\nown.registry = 'sparse+" +
			r.server.HTTPURL("index") + "/'\n",
	})
	r.prefix, r.password, r.crates = "", "", map[string]string{}
	r.putCrate("leaf", "1.0.0")
	r.putCrate("leaf", "1.1.0")
	r.putCrate("check", "1.0.0")
	r.Unsetenv("CARGO_REGISTRIES_CRATES_IO_INDEX")
	box = r.Create(dir, "--ca-file", r.server.CAFile)
	r.want(box, "cargo test --locked -p app -- --nocapture", "got 1.0.0 1.0.0 7")

	r.putCrate("extra", "1.0.0")
	r.Sh(box.ID, "echo stale | tee target/debug/.fingerprint/leaf-*/lib-leaf")
	r.wantAdd(box, []string{
		"extra", "--dir", "crates/app", "--ca-file", r.server.CAFile, "--install-allow", r.server.Host,
	}, "Cargo.lock", "crates/app/Cargo.toml")
	log := r.Sh(box.ID, "cargo test --workspace --no-run 2>&1")
	if strings.Contains(log, "Compiling leaf") || strings.Contains(log, "Compiling extra") {
		t.Errorf("after an add, the box compiled a dependency:\n%s", log)
	}
	r.want(box,
		`echo '#[test] fn new() { println!("extra {}", extra::V); }' >>crates/app/src/main.rs; `+
			`cargo test --locked -p app -- --nocapture`, "extra 1.0.0", "got 1.0.0")
}
