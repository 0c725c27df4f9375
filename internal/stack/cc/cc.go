// Package cc plans C and C++ projects: CMake, Meson, Autotools and Make. Their
// libraries are system packages, so there is seldom anything to install, and the
// test command builds the project first.
package cc

import (
	_ "embed"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/script"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// Planner is the planner for C and C++.
var Planner = stack.Planner{
	Name:      stack.C,
	Manifests: []string{cmakeLists, mesonBuild, "configure.ac"},
	Sources:   sources,
	Functions: installScript,
	Plan:      plan,
	Command:   readCommand,
	Focus:     focus,
	Declared:  readers,
}

const (
	cmakeLists = "CMakeLists.txt"
	mesonBuild = "meson.build"
	// buildDir is in the repository, since tests find their data by relative paths.
	buildDir = ".sandbox-build"
	// jobs is the box's CPU limit, where it has one.
	jobs = "${CA_SANDBOX_CPUS:-2}"
)

var (
	sources = []string{".c", ".cc", ".cpp", ".cxx"}

	//go:embed install.sh
	installScript string
)

// bundled matches a folder with a library that the repository only uses.
var bundled = lazy.Regexp(`(?i)(^|/)(deps?|ext(ern(al)?s?)?|libs?|subprojects|contrib|3rd[-_]?party|modules)(/|$)`)

// plan takes the first build system at the top that has tests. Without one, it takes the CMake projects further down.
func plan(r *stack.Repo) {
	isSource := func(e stack.Entry) bool { return slices.Contains(sources, path.Ext(e.Path)) }
	if !slices.ContainsFunc(r.Under("."), isSource) || r.IsEmbedded(stack.C, ".") {
		return
	}
	found := false
	add := func(suite stack.Suite, tests bool) bool {
		if tests {
			suite.Origin, found = stack.FromManifest, true
			r.AddProject(stack.Project{Stack: stack.C, Dir: suite.Dir})
			r.AddSuite(stack.C, suite)
		}
		return tests
	}
	// In another stack's project, a Makefile mostly runs that one's tests or linters.
	ownsMakefile := !slices.ContainsFunc(r.Plan.Suites, func(s stack.Suite) bool { return s.Dir == "." })
	atTop := add(cmake(r, ".")) || add(meson(r)) || add(autotools(r)) || ownsMakefile && add(r.MakeSuite())
	if !atTop && !r.Has(cmakeLists) {
		dirs := slices.DeleteFunc(r.Candidates(cmakeLists), bundled().MatchString)
		r.EachProject(dirs, func(dir string, claimed map[string]bool) {
			for _, e := range r.Under(dir) {
				claimed[path.Dir(e.Path)] = true
			}
			add(cmake(r, dir))
		})
	}
	switch {
	case found:
		r.Hide("the build", buildDir+"/")
	case ownsMakefile && r.Has(cmakeLists): // with no tests, it is still there to be built
		addSystemPackages(r, "cmake")
	case ownsMakefile && r.Has(mesonBuild):
		addSystemPackages(r, "meson")
	default:
		return
	}
	r.Plan.Runtimes = append(r.Plan.Runtimes, stack.Runtime{Stack: stack.C})
}

// readCommand is the stack's CommandReader. A job's own build of the project needs
// options and compilers that a box may lack, so ours takes that job's place.
func readCommand(r *stack.Repo, _ string, c *script.Call) (m stack.Meaning, known bool) {
	builders := []string{"cmake", "ctest", "meson", "ninja", "configure", "autoreconf", "autogen.sh"}
	built := r.Has(cmakeLists) || r.Has(mesonBuild) || r.Has("configure") || r.Has("configure.ac")
	return stack.Meaning{Role: stack.Departs}, built && slices.Contains(builders, c.Program())
}

func addSystemPackages(r *stack.Repo, packages ...string) {
	r.Plan.Packages = text.AppendNew(r.Plan.Packages, packages...)
}

// buildText joins the build files near the top of a folder.
func buildText(r *stack.Repo, dir string, names *regexp.Regexp) string {
	const maxFiles = 60
	files := slices.DeleteFunc(r.FilesUnder(dir, names), func(file string) bool { return stack.IsForeign(path.Dir(file)) })
	var text strings.Builder
	for _, file := range r.LoadHints(maxFiles, stack.OutermostFirst(files)) {
		text.WriteString(strings.Join(stack.SignificantLines(r.Text(file)), "\n") + "\n")
	}
	return text.String()
}

var (
	mesonFiles   = lazy.Regexp(`^([^/]+/){0,2}meson\.build$`)
	mesonOptions = lazy.Regexp(`^meson(_options\.txt|\.options)$`)
	mesonTest    = lazy.Regexp(`\btest\s*\(`)
	mesonOption  = lazy.Regexp(`option\s*\(\s*'((?:build|enable|with)?[-_]?(?:unit[-_]?)?test(?:s|ing)?)'` +
		`[^)]*?type\s*:\s*'(boolean|feature)'`)
	wrapFiles = lazy.Regexp(`^subprojects/([^/]+\.wrap|packagefiles/.*)$`)
)

func meson(r *stack.Repo) (stack.Suite, bool) {
	if !r.Has(mesonBuild) || !mesonTest().MatchString(buildText(r, ".", mesonFiles())) {
		return stack.Suite{}, false
	}
	addSystemPackages(r, "meson", "ninja-build", "pkg-config")
	setup := "meson setup " + buildDir + " --wrap-mode=nodownload"
	if m := mesonOption().FindStringSubmatch(buildText(r, ".", mesonOptions())); m != nil {
		setup += " -D" + m[1] + map[string]string{"boolean": "=true", "feature": "=enabled"}[m[2]]
	}
	if wraps := r.FilesUnder(".", wrapFiles()); len(wraps) > 0 {
		r.AddExact(wraps...)
		r.Put(mesonBuild, "project('stand-in')\n")
		r.Install("meson subprojects download", ".", "meson_fetch")
	}
	command := "{ [ -e " + buildDir + "/build.ninja ] || " + setup + "; } && ninja -C " + buildDir + " -j " + jobs +
		" && meson test -C " + buildDir + " --num-processes " + jobs + " --print-errorlogs"
	return stack.Suite{Dir: ".", From: mesonBuild, Command: command}, true
}

// autotools builds in the source folder, as its tests often assume.
func autotools(r *stack.Repo) (stack.Suite, bool) {
	steps, from := "{ [ -e config.status ] || ./configure; } && make -j "+jobs+" && make check", "configure"
	switch {
	case r.Has("configure") && (r.Has("Makefile.in") || r.Has("configure.ac")):
	case r.Has("configure.ac"):
		steps, from = "{ [ -e configure ] || autoreconf --install; } && "+steps, "configure.ac"
	default:
		return stack.Suite{}, false
	}
	if r.Has("configure.ac") { // also beside a configure, which the first run may have made
		addSystemPackages(r, "autoconf", "automake", "libtool", "pkg-config")
	}
	return stack.Suite{Dir: ".", Command: steps + " VERBOSE=1", From: from}, true
}
