//go:build linux

package review

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// In each, the change brings a package in and breaks a test that comes after an old failure.
func TestEachStackNamesWhatBrokeAndWhatCameIn(t *testing.T) {
	const pom = `<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>a</artifactId>
<version>1</version><properties><maven.compiler.source>17</maven.compiler.source>
<maven.compiler.target>17</maven.compiler.target></properties><dependencies><dependency><groupId>junit</groupId>
<artifactId>junit</artifactId><version>%s</version><scope>test</scope></dependency></dependencies></project>`
	const java = `public class ATest { @org.junit.Test public void old() { throw new Error(); }
@org.junit.Test public void ok() {}
@org.junit.Test public void b() { org.junit.Assert.assertTrue(%v); } }`
	const goTest = "package m\nimport \"testing\"\nfunc TestOld(t *testing.T) { t.Fail() }\n" +
		"func TestOK(t *testing.T) {}\nfunc TestB(t *testing.T) { %s }\nfunc TestLast(t *testing.T) {}\n"
	const crate = "[package]\nname = \"c\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\n"
	for name, c := range map[string]struct {
		program      string
		base, change live.Files
		sets, pkg    string
	}{
		"python": {"python3",
			live.Files{"requirements.txt": "pytest==8.3.5\n", "test_a.py": "def test_old(): assert 0\ndef test_b(): pass\n"},
			live.Files{"requirements.txt": "pytest==8.3.5\npython_dateutil==2.9.0\n",
				"test_a.py": "def test_old(): assert 0\ndef test_b(): assert 0\n"},
			"broken broken=test_a.py::test_b failing=test_a.py::test_old", "python python-dateutil  2.9.0"},
		"go": {"go",
			live.Files{"go.mod": "module m\ngo 1.22\n", "a_test.go": fmt.Sprintf(goTest, "")},
			live.Files{"go.mod": "module m\ngo 1.22\nrequire github.com/google/uuid v1.6.0\n",
				"a_test.go": fmt.Sprintf(goTest, "panic(1)")},
			"broken broken=(.),TestB,TestLast failing=TestOld", "go github.com/google/uuid  v1.6.0"},
		"rust": {"cargo",
			live.Files{"Cargo.toml": crate, "src/lib.rs": "#[test] fn old() { panic!() }\n#[test] fn ok() {}",
				"tests/t.rs": "#[test] fn b() {}"},
			live.Files{"Cargo.toml": crate + "itoa = \"=1.0.11\"\n", "tests/t.rs": "#[test] fn b() { panic!() }"},
			"broken broken=b failing=old", "rust itoa  1.0.11"},
		"java": {"mvn",
			live.Files{"pom.xml": fmt.Sprintf(pom, "4.13.1"), "src/test/java/ATest.java": fmt.Sprintf(java, true)},
			live.Files{"pom.xml": fmt.Sprintf(pom, "4.13.2"), "src/test/java/ATest.java": fmt.Sprintf(java, false)},
			"broken broken=ATest.b failing=ATest.old", "java junit:junit 4.13.1 4.13.2"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.Need(c.program)
			e.UseRegistries()
			dir := e.Repo(c.base)
			live.Write(t, dir, c.change)
			got := review(e, 1, c.sets, dir, "--base", "HEAD", "--reruns", "0").Change.Packages
			isWanted := func(p box.Package) bool { return p.Stack+" "+p.Name+" "+p.Base+" "+p.Change == c.pkg }
			if !slices.ContainsFunc(slices.Concat(got.Added, got.Changed), isWanted) {
				t.Errorf("want %s in %+v", c.pkg, got)
			}
		})
	}
}
