//go:build linux

package stacks

import (
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestBuildSystemsOfC(t *testing.T) {
	for name, c := range map[string]struct{ command, files string }{
		"cmake": {"-DAPP_BUILD_TESTS=ON", `
-- CMakeLists.txt --
cmake_minimum_required(VERSION 3.14)
project(app C)
option(APP_BUILD_TESTS "Build the tests" OFF)
option(APP_BUILD_FUZZ_TESTS "These need a fuzzer" OFF)
if(APP_BUILD_FUZZ_TESTS)
  message(FATAL_ERROR "no fuzzer")
elseif(APP_BUILD_TESTS)
  enable_testing()
  add_executable(check check.c)
  add_test(NAME check COMMAND check)
endif()
`},
		"meson": {"meson test", `
-- meson.build --
project('app', 'c')
if get_option('tests')
  test('check', executable('check', 'check.c'))
endif
-- meson_options.txt --
option('tests', type: 'boolean', value: false)
`},
		"autotools": {"make check", `
-- configure.ac --
AC_INIT([app], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
-- Makefile.am --
check_PROGRAMS = unit
unit_SOURCES = check.c
TESTS = unit
`},
		"make": {"make test", "-- Makefile --\ntest: check.c\n\tcc -o /tmp/check check.c && /tmp/check\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := live.New(t)
			e.Need("cc", "apt-get")
			e.UseRegistries()
			files := live.Txtar(c.files)
			files["check.c"] = "int main(void) { return 0; }\n"
			box := e.Create(e.Repo(files))
			e.Must("test", box.ID).WantStdout("passed", c.command)
			e.Sh(box.ID, "sleep 1; sed -i s/0/1/ check.c")
			e.Run("test", box.ID).Want(1).WantStdout("failed")
		})
	}
}

func TestCMakeFetchesAhead(t *testing.T) {
	r := newRegistry(t, "cc", "cmake")
	r.server.Put(live.Files{"dep.tar.gz": fixture.Tarball(t, "dep/", live.Files{"dep.h": "#define RESULT 0\n"})})
	box := r.Create(r.Repo(live.Files{"check.c": "#include <dep.h>\nint main(void) { return RESULT; }\n",
		"CMakeLists.txt": `
cmake_minimum_required(VERSION 3.14)
project(app C)
include(FetchContent)
FetchContent_Declare(Dep URL ` + r.server.HTTPURL("dep.tar.gz") + `)
FetchContent_MakeAvailable(Dep)
include(CTest)
add_executable(check check.c)
target_include_directories(check PRIVATE ${dep_SOURCE_DIR})
add_test(NAME check COMMAND check)
`}))
	r.Must("test", box.ID).WantStdout("100% tests passed")
	r.wantClean(box)
}
