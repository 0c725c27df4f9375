//go:build linux

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// compareEdit times `sandbox test` against the same tests on this machine, whose
// caches are warm, each time after a new one-line edit of file.
func compareEdit(b *testing.B, files live.Files, file, prepare, test string) {
	e := live.New(b)
	e.UseRegistries()
	dir := e.Folder(files)
	onHost(b, dir, prepare+" && "+test)
	edited := func(work func()) trial {
		return func() time.Duration {
			live.Write(b, dir, live.Files{file: strings.Replace(files[file], "EDIT", fmt.Sprint(time.Now().UnixNano()), 1)})
			return timed(work)
		}
	}
	compare(b, edited(func() { e.Must("test", dir) }), edited(func() { onHost(b, dir, test) }))
}

func BenchmarkEditGo(b *testing.B) {
	compareEdit(b, live.Txtar(`
-- go.mod --
module example.com/app

go 1.24

require (
	github.com/urfave/cli/v2 v2.27.7
	go.yaml.in/yaml/v3 v3.0.4
)
-- app.go --
package app

import (
	"github.com/urfave/cli/v2"
	"go.yaml.in/yaml/v3"
)

func Name() ([]byte, error) { return yaml.Marshal((&cli.App{Name: "EDIT"}).Name) }
-- app_test.go --
package app

import "testing"

func TestName(t *testing.T) {
	if name, err := Name(); err != nil || len(name) == 0 {
		t.Fatal(name, err)
	}
}
`), "app.go", "go mod tidy", "go test ./...")
}

func BenchmarkEditRust(b *testing.B) {
	compareEdit(b, live.Txtar(`
-- .gitignore --
/target
-- Cargo.toml --
[package]
name = "app"
version = "1.0.0"
edition = "2021"

[dependencies]
regex = "=1.11.1"
serde_json = "=1.0.140"
-- src/lib.rs --
pub fn name() -> String { serde_json::json!("EDIT").to_string() }

#[test]
fn is_quoted() { assert!(regex::Regex::new("^\".+\"$").unwrap().is_match(&name())) }
`), "src/lib.rs", "cargo fetch", "cargo test")
}
