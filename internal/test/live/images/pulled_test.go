package images

import (
	"os"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

const (
	nodeProject = `
-- package.json --
{"name":"app","scripts":{"test":"node --test a.test.js"},"dependencies":{"ms":"2.1.3"}}
-- a.test.js --
require("assert").equal(require("ms")("1s") + require("./build/Release/a.node"), 1042)
-- binding.gyp --
{"targets":[{"target_name":"a","sources":["a.c"]}]}
-- a.c --
#include <node_api.h>
NAPI_MODULE_INIT() { napi_value v; napi_create_int32(env, 42, &v); return v; }
`
	pythonProject = `
-- requirements.txt --
six==1.16.0
pytest==8.3.4
-- tests/test_a.py --
import six, sqlite3, ssl
def test_a(): assert six.PY3
`
	goProject = `
-- go.mod --
module example.com/app

go 1.20

require github.com/google/uuid v1.6.0
-- a_test.go --
package app

import ("testing"; "github.com/google/uuid")

func TestA(t *testing.T) { uuid.New() }
`
	rustProject = `
-- Cargo.toml --
[package]
name = "app"
version = "1.0.0"
edition = "2021"

[dependencies]
itoa = "=1.0.15"
-- src/lib.rs --
#[test]
fn a() { assert_eq!(itoa::Buffer::new().format(42), "42") }
`
	mavenProject = `
-- pom.xml --
<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>app</artifactId><version>1</version>
<properties><maven.compiler.source>17</maven.compiler.source>
<maven.compiler.target>17</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
</dependency></dependencies></project>
-- src/test/java/ATest.java --
public class ATest { @org.junit.Test public void a() {} }
`
	cmakeProject = `
-- CMakeLists.txt --
cmake_minimum_required(VERSION 3.10)
project(a C)
enable_testing()
add_executable(a a.c)
add_test(a a)
-- a.c --
int main(void) { return 0; }
`
)

func TestEachStackOnPulledImages(t *testing.T) {
	if os.Getenv("CA_SANDBOX_TEST_PULLS") != "1" {
		t.Skip("set CA_SANDBOX_TEST_PULLS=1 where the engine can pull the official images")
	}
	for name, c := range map[string]struct {
		project, base string
		suites        int
	}{
		"node":           {nodeProject, "node:22", 1},
		"python":         {pythonProject, "python:3.12", 1},
		"go":             {goProject, "golang:1.26", 1},
		"rust":           {rustProject, "rust:1", 1},
		"maven":          {mavenProject, "maven:3-eclipse-temurin-17", 1},
		"cmake":          {cmakeProject, "buildpack-deps:bookworm", 1},
		"rust on python": {pythonProject + rustProject, "rust:1", 2},
		"maven on node":  {nodeProject + mavenProject, "maven:3-eclipse-temurin-17", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := live.New(t)
			e.UseRegistries()
			e.Setenv("CA_SANDBOX_BASE", "pull")
			dir := e.Repo(live.Txtar(c.project))
			e.Must("plan", dir).WantStdout(c.base)
			ran := e.Must("test", dir, "--json")
			if suites := live.Decode[struct{ Suites []struct{} }](ran).Suites; len(suites) != c.suites {
				t.Errorf("want %d suites: %s", c.suites, ran)
			}
		})
	}
}
