// Package java plans Maven and Gradle builds, of Java and of Kotlin. The real tool
// runs in the installer, on stand-ins for the source, and so fetches all that a
// test run needs: plugins, and the providers that Surefire gets only when there are tests.
package java

import (
	"cmp"
	_ "embed"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/version"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// Planner is the planner for Java and Kotlin.
var Planner = stack.Planner{
	Name:      stack.Java,
	Manifests: manifests,
	Settings:  []string{".sdkmanrc"},
	Sources:   []string{".java", ".kt", ".groovy"},
	Toolchain: stack.Toolchain{
		Lines: []string{"17", "21", "11", "25", "8"}, Aliases: map[string]string{"1.8": "8"},
		Files: []string{".java-version"}, Tools: []string{"java"}, Input: "java-version", Image: "maven:3-eclipse-temurin-",
		MajorOnly: true, TravisKey: "jdk", From: stack.FromLine(`(?:maven|gradle):\S*(?:jdk|temurin|corretto)-?(\d+)`),
		Released: map[string]string{"8": "2014-03", "11": "2018-09", "17": "2021-09", "21": "2023-09", "25": "2025-09"},
	},
	Functions:    installScript,
	Plan:         plan,
	Command:      readCommand,
	Focus:        focus,
	Declared:     readers,
	TestSettings: testSettings,
	Inventory:    inventory,
	KeepGoing:    keepGoing,
}

var (
	manifests       = []string{pomName, "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}
	androidManifest = lazy.Regexp(`(^|/)AndroidManifest\.xml$`)
	sdkmanJava      = lazy.Regexp(`(?m)^java=(\d+)`)

	//go:embed install.sh
	installScript string
	//go:embed Setup.java
	setupSource string
)

// builds is what the projects of a repository add up to.
type builds struct {
	*stack.Repo
	dirs     []string
	versions []stack.Requirement
	// wrappers ask for a JDK that runs their Gradle. Each of toolchains asks for one to build with.
	wrappers, toolchains []stack.Requirement
}

func plan(r *stack.Repo) {
	all := &builds{Repo: r}
	dirs := r.Candidates(manifests...)
	r.EachProject(slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return onlyWraps(r, dir, dirs) }), all.add)
	if len(all.dirs) == 0 {
		return
	}
	r.Generate("Setup.java", setupSource)
	r.Plan.Runtimes = append(r.Plan.Runtimes, all.runtime())
	r.AddPath(sandbox.DepsDir + "/tools/bin")
	r.AddPath("/usr/share/maven/bin")
	r.SetOffline("CA_SANDBOX_JAVA_OFFLINE=1")
}

func (all *builds) add(dir string, claimed map[string]bool) {
	all.dirs = append(all.dirs, dir)
	if m := sdkmanJava().FindStringSubmatch(all.Text(path.Join(dir, ".sdkmanrc"))); m != nil {
		all.versions = append(all.versions, stack.Requirement{From: path.Join(dir, ".sdkmanrc"), Text: m[1]})
	}
	isMaven := all.Has(dir, pomName)
	if isMaven {
		all.addMaven(dir, claimed)
	} else {
		all.addGradle(dir)
	}
	// Gradle names its parts in code, so all below it count as those. Below Maven's,
	// a build with no tests, or among the sources, is test data.
	tested := map[string]bool{}
	for _, file := range all.OwnFiles(dir, testFile()) {
		if module := moduleOf(file); isMaven && !strings.Contains("/"+module+"/", "/src/") {
			for _, above := range stack.Ancestors(module) {
				tested[above] = true
			}
		}
	}
	for _, e := range all.Under(dir) {
		if folder := path.Dir(e.Path); !tested[folder] {
			claimed[folder] = true
		}
	}
}

// onlyWraps reports whether a build only wraps the program of another stack, at the top: it is
// for Android, whose SDK we do not install, or it has no tests.
func onlyWraps(r *stack.Repo, dir string, builds []string) bool {
	above := stack.Ancestors(dir)[1:]
	if !r.HasTopProject() || dir == "." || slices.Contains(builds, ".") {
		return false
	}
	if i := slices.IndexFunc(above, func(outer string) bool { return slices.Contains(builds, outer) }); i >= 0 {
		return onlyWraps(r, above[i], builds)
	}
	if len(r.FilesUnder(dir, androidManifest())) > 0 {
		r.LeaveOut(dir, "an Android build, whose SDK is not installed")
		return true
	}
	return len(r.OwnFiles(dir, testFile())) == 0
}

// compilesFor notes that a file has the compiler target a release of Java. Later compilers drop the oldest.
func (all *builds) compilesFor(file, release string) {
	release = version.Numeric(strings.TrimPrefix(strings.ReplaceAll(strings.TrimSpace(release), "_", "."), "1."))
	versions := cmp.Or(map[string]string{"5": "8", "6": "<=11", "7": "<=19"}[release], ">="+release)
	if release != "" {
		all.versions = append(all.versions, stack.Requirement{From: file, Text: versions})
	}
}

// stubSources gives a module a class and a test, in the folders that hold its own.
func (all *builds) stubSources(main, test string) {
	all.Stub(path.Join(main, "sandbox/Stub.java"), "package sandbox;\n\npublic class Stub {}\n")
	all.Stub(path.Join(test, "sandbox/StubTest.java"), "package sandbox;\n\npublic class StubTest {}\n")
}

// stubSchemas gives a module a schema where it has its own, since a plugin fetches protoc only when there is one.
func (all *builds) stubSchemas(module string) {
	places := []string{"src/main/proto", "src/main/protobuf", "src/test/proto", "src/test/protobuf"}
	for _, dir := range stack.InEach([]string{module}, places...) {
		if len(all.Under(dir)) > 0 {
			all.Stub(path.Join(dir, "sandbox_stub.proto"), "syntax = \"proto3\";\n")
		}
	}
}

// addSmallSettings gives the installer the files that are small enough to be settings.
func (all *builds) addSmallSettings(files ...string) {
	const maxBytes, maxFiles = 1 << 20, 2000
	files = all.Small(maxBytes, files...)
	all.AddSettings(files[:min(len(files), maxFiles)]...)
}
