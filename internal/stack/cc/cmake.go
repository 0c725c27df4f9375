package cc

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/declared"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

var (
	cmakeFiles = lazy.Regexp(`^(([^/]+/){0,2}CMakeLists\.txt|cmake/[^/]+\.cmake)$`)
	cmakeTest  = lazy.Regexp(`(?i)\b(add_test|enable_testing|\w+_discover_tests)\s*\(|include\s*\(\s*CTest\b`)
	// testProgram matches a program that is named as a test is.
	testProgram = lazy.Regexp(`(?i)\badd_executable\s*\(\s*((?:\w+[-_]|unit)?tests?|tests?[-_]\w+)\s`)
	cmakeOption = lazy.Regexp(`(?i)\b(?:cmake_dependent_)?option\s*\(\s*` +
		`((?:[a-z0-9]+_){0,2}?(?:(?:BUILD|ENABLE|WITH)_)?(?:UNIT_?)?TEST(?:S|ING)?)\s`)
	// otherSwitch matches an option that turns tests off, or turns on those that need more than a checkout.
	otherSwitch = lazy.Regexp(`(?i)(^|_)(NO|WITHOUT|DISABLE|SKIP|FUZZ\w*|BENCH\w*|PERF\w*|SSL|NET\w*|CUDA|SLOW|LONG|` +
		`STRESS|SYSTEM|INTEGRATION|INSTALL|EXTRA|ASYNC|RUN)_`)
	fetchContent = lazy.Regexp(`(?i)\bFetchContent_Declare\s*\(\s*([\w.-]+)\s[^()$]*?\b(?:GIT_REPOSITORY|URL)\s[^()$]*\)`)
	findPackage  = lazy.Regexp(`(?i)\bfind_package\s*\(\s*(GTest|Catch2|doctest)\b[^)]*\bREQUIRED`)

	// frameworks are the distribution's packages of the usual test libraries.
	frameworks = map[string][]string{
		"gtest": {"libgtest-dev", "libgmock-dev"}, "catch2": {"catch2"}, "doctest": {"doctest-dev"},
	}
)

const maxMatches = 20

func readers([]stack.File) declared.Readers {
	return declared.Readers{"CMakeLists.txt *.cmake": declared.Matching(`(?i)\bFetchContent_Declare\s*\([^()]*\)`)}
}

func cmake(r *stack.Repo, dir string) (stack.Suite, bool) {
	if !r.Has(dir, cmakeLists) {
		return stack.Suite{}, false
	}
	lists := buildText(r, dir, cmakeFiles())
	run := "ctest --output-on-failure"
	if !cmakeTest().MatchString(lists) {
		var programs []string
		for _, m := range testProgram().FindAllStringSubmatch(lists, maxMatches) {
			programs = text.AppendNew(programs, m[1])
		}
		if len(programs) == 0 {
			return stack.Suite{}, false
		}
		// CTest is told of them, so that each is reported. One that an option has left unbuilt is no test.
		run = "find . -type f -perm -u+x \\( -name " + strings.Join(programs, " -o -name ") + " \\)" +
			` | sed 's,.*/\(.*\),add_test(\1 "&"),' >CTestTestfile.cmake && ` + run
	}
	addSystemPackages(r, "cmake")
	for _, m := range findPackage().FindAllStringSubmatch(lists, maxMatches) {
		addSystemPackages(r, frameworks[strings.ToLower(m[1])]...)
	}
	configure := []string{"cmake -S . -B " + buildDir}
	for _, m := range cmakeOption().FindAllStringSubmatch(lists, maxMatches) {
		if !otherSwitch().MatchString(m[1]) {
			configure = text.AppendNew(configure, "-D"+m[1]+"=ON")
		}
	}
	var fetches []string
	for _, m := range fetchContent().FindAllStringSubmatch(lists, maxMatches) {
		fetches = append(fetches, "cmake_fetch "+m[1]+" "+r.Generate("cmake-"+m[1]+".txt", m[0]+"\n"))
	}
	if len(fetches) > 0 {
		r.Install("cmake FetchContent", ".", fetches...)
		configure = append(configure, "-C /deps/cmake/sources.cmake")
	}
	command := strings.Join(configure, " ") + " && cmake --build " + buildDir + " -j " + jobs +
		" && cd " + buildDir + " && " + run
	return stack.Suite{Dir: dir, From: path.Join(dir, cmakeLists), Command: command}, true
}

// focus is the stack's Focuser. A CMake target and its test are mostly named as their source file is.
// GoogleTest is asked for its own report, since CTest names only whole programs.
func focus(r *stack.Repo, p stack.Project, f stack.Focus) []stack.Suite {
	suite, found := r.Usual(p)
	if !found {
		return nil
	}
	if f.Exact { // only CTest's names can be asked for
		if path.Base(suite.From) != cmakeLists || !stack.Fit(f.Names) {
			return nil
		}
		var names []string
		for _, name := range f.Names {
			names = append(names, regexp.QuoteMeta(name))
		}
		suite.Command += " -R " + shell.Quote("^("+strings.Join(names, "|")+")$")
		return []stack.Suite{suite}
	}
	var targets []string
	for _, file := range f.Files {
		if stem := strings.TrimSuffix(path.Base(file), path.Ext(file)); slices.Contains(sources, path.Ext(file)) {
			targets = append(targets, stem)
		}
	}
	if build := " -j " + jobs; path.Base(suite.From) == cmakeLists && stack.Fit(targets) {
		suite.Command = strings.Replace(suite.Command, build, build+" --target "+shell.Join(targets...), 1) +
			" -R " + shell.Quote("^("+strings.Join(targets, "|")+")$")
	}
	suite.Command = `export GTEST_OUTPUT="xml:$CA_SANDBOX_REPORTS/googletest/" && ` + suite.Command
	return []stack.Suite{suite}
}
