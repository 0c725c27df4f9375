//go:build linux

package stacks

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

const javaSources = `
-- lib/src/main/java/lib/Words.java --
package lib;
public class Words { public static String word() { return "one"; } }
-- app/src/test/java/app/AppTest.java --
package app;
public class AppTest { @org.junit.Test public void word() { org.junit.Assert.assertEquals("one", lib.Words.word()); } }
`

// wantJavaTests also checks that an edit to the source is a cache hit, and is seen.
func wantJavaTests(e *live.Env, build, ran, plugin string) {
	e.UseRegistries()
	dir := e.Repo(live.Txtar(javaSources + build))
	e.Must("test", dir).WantStdout(ran, "passed", "scripts run: ", plugin)
	live.Write(e.T, dir, live.Files{
		"lib/src/main/java/lib/Words.java": `package lib; ` +
			`public class Words { public static String word() { return "two"; } }`,
	})
	e.Setenv("CA_SANDBOX_NETWORK", "none")
	e.Run("test", dir).Want(1).WantStdout("AppTest", "failed")
}

func TestMavenModules(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	e.Need("javac", "mvn")
	const parent = "<modelVersion>4.0.0</modelVersion><parent><groupId>a</groupId><artifactId>top</artifactId>" +
		"<version>1</version></parent>"
	wantJavaTests(e, `-- pom.xml --
<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>top</artifactId><version>1</version>
<packaging>pom</packaging>
<properties><maven.compiler.source>11</maven.compiler.source>
<maven.compiler.target>11</maven.compiler.target></properties>
<modules><module>lib</module><module>app</module></modules></project>
-- lib/pom.xml --
<project>`+parent+`<artifactId>lib</artifactId></project>
-- app/pom.xml --
<project>`+parent+`<artifactId>app</artifactId><dependencies>
<dependency><groupId>a</groupId><artifactId>lib</artifactId><version>1</version></dependency>
<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
<scope>test</scope></dependency>
</dependencies></project>
`, "Tests run: 1, Failures: 0", "compiler")
}

// The wrapper is the one with a jar, which takes MAVEN_CONFIG for arguments.
func TestTheMavenWrapperWorksInABoxAndItsInstallIsCached(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	e.Need("javac", "mvn")
	e.UseRegistries()
	files := live.Txtar(strings.NewReplacer("-- lib/", "-- ", "-- app/", "-- ").Replace(javaSources))
	files["pom.xml"] = `<project><modelVersion>4.0.0</modelVersion>
<groupId>a</groupId><artifactId>app</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source>
<maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
</dependency></dependencies></project>`
	dir := e.Folder(files)
	generate := exec.CommandContext(t.Context(), "mvn", "--batch-mode", "--quiet", "-Dtype=bin", "-Dmaven=3.9.11",
		"org.apache.maven.plugins:maven-wrapper-plugin:3.3.2:wrapper")
	generate.Dir = dir
	if out, err := generate.CombinedOutput(); err != nil {
		live.Skip(t, fmt.Sprintf("mvn could not fetch its wrapper: %v\n%s", err, out))
	}
	first := e.Create(dir)
	e.Setenv("CA_SANDBOX_NETWORK", "none") // a second install would fail, or say that it lacks the wrapper's Maven
	box := e.Create(dir)
	if notes := strings.Join(slices.Concat(first.Notes, box.Notes), "\n"); strings.Contains(notes, "not be fetched") {
		t.Errorf("the install is incomplete: %s", notes)
	}
	e.Must("exec", box.ID, "--stream", "--", "./mvnw", "--batch-mode", "--show-version", "test").
		WantStdout("Apache Maven 3.9.11", "Tests run: 1, Failures: 0")
}

func TestGradleProjects(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	e.Need("javac")
	bin := live.CITool("conda/envs/gradle/bin")
	if _, err := os.Stat(bin); err != nil {
		e.Need("gradle")
	}
	e.Setenv("PATH", e.Getenv("PATH")+":"+bin)
	wantJavaTests(e, `-- settings.gradle --
include 'lib', 'app'
-- lib/build.gradle --
plugins { id 'java-library' }
-- app/build.gradle --
plugins { id 'java' }
repositories { mavenCentral() }
dependencies { implementation project(':lib'); testImplementation 'junit:junit:4.13.2' }
`, "> Task :app:test\n", "app/build.gradle")
}
