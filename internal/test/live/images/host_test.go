package images

import (
	"os"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// inHostBase runs a script on the base of a folder, with nothing installed.
func inHostBase(e *live.Env, files live.Files, script string) {
	e.T.Helper()
	const always = `
		git status; ssh -V; curl -V; python3 -c 'import json'
		test "$(bash -lc 'echo $PATH')" = "$PATH"`
	e.Must("try", e.Folder(files), "--builder", "none", "--", "sh", "-exc", script+always)
}

func TestAHostBaseIsAnOrdinaryMachine(t *testing.T) {
	e := live.New(t)
	e.Need("openssl", "perl", "file", "cmake", "ninja", "autoreconf", "automake", "pkg-config", "gcc")
	inHostBase(e, live.Files{
		"a.c": "#include <zlib.h>\n#include <openssl/ssl.h>\n" +
			"int main(void) { return !zlibVersion() || !TLS_method(); }\n",
		"CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(a C)\n" +
			"find_package(ZLIB REQUIRED)\nadd_executable(a a.c)\ntarget_link_libraries(a ZLIB::ZLIB ssl)\n",
		"configure.ac": "AC_INIT([a],[1])\nAM_INIT_AUTOMAKE([foreign])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
		"Makefile.am":  "",
	}, `
		openssl req -x509 -newkey ed25519 -nodes -subj /CN=a.test -keyout key -out cert
		openssl x509 -in cert -text | grep CA:TRUE
		perl -MPOSIX -MFile::Temp -MTest::More -MDigest::SHA -e1
		file cert | grep PEM
		test "$(TZ=Asia/Tokyo date -d @0 +%H)" = 09
		test "$(printf '\351' | iconv -f latin1 -t utf-8)" = é
		grep text/html /etc/mime.types; grep /bin/sh /etc/shells; id nobody; touch /var/tmp/a; tput -T xterm colors
		cc -flto -fsanitize=undefined a.c $(pkg-config --cflags --libs zlib openssl); ./a.out
		cmake -G Ninja -B build; cmake --build build; build/a
		autoreconf -i; ./configure`)
}

const addonScript = `npm rebuild; test "$(node -p 'require("./build/Release/a.node")')" = 42
	node -e 'require("crypto")'`

func addon(version string) live.Files {
	return live.Files{
		"package.json": `{"name":"app"}`, ".nvmrc": version,
		"binding.gyp": `{"targets":[{"target_name":"a","sources":["a.c"]}]}`,
		"a.c": "#include <node_api.h>\n#include <uv.h>\n" +
			"NAPI_MODULE_INIT() { napi_value v; napi_create_int32(env, 42, &v); return v; }\n",
	}
}

const pythonScript = `
	python -c 'import ssl, sqlite3, zlib, zoneinfo; zoneinfo.ZoneInfo("Asia/Tokyo")
assert ssl.create_default_context().get_ca_certs()'
	python3 -m venv v; v/bin/pip -V`

func TestEachHostToolchainWorksInABox(t *testing.T) {
	for program, c := range map[string]struct {
		files  live.Files
		script string
	}{
		"go": {live.Files{"go.mod": "module app\n\ngo 1.21\n", "a.go": "package a\n\nfunc F() {}\n"},
			`go mod tidy -diff; go vet; go build -race; echo 'mode: set' >c; go tool cover -func c`},
		"node":    {addon(""), addonScript},
		"python3": {live.Files{"requirements.txt": "six\n"}, pythonScript},
		"cargo": {live.Files{"Cargo.toml": "[package]\nname = \"app\"\nversion = \"0.1.0\"\n",
			"src/main.rs": "fn main(){}"}, `cargo run --offline`},
	} {
		t.Run(program, func(t *testing.T) {
			e := live.New(t)
			e.Need(program, "make", "g++")
			inHostBase(e, c.files, c.script)
		})
	}
}

func TestCondaToolchainsWorkInABox(t *testing.T) {
	e := live.New(t)
	if _, err := os.Stat(live.CITool("conda")); err != nil {
		live.Skip(t, "`.ci/run toolchains` makes the environment")
	}
	e.Setenv("MAMBA_ROOT_PREFIX", live.CITool("conda"))
	files := addon("24")
	files["requirements.txt"], files[".python-version"] = "six\n", "3.14"
	inHostBase(e, files,
		`node -v | grep ^v24; python3.14 -c 'import test.support, tkinter; tkinter.Tcl()';`+addonScript+pythonScript)
}

func TestAGoThatIsTooOldIsRefused(t *testing.T) {
	e := live.New(t)
	e.Need("go")
	e.Run("create", e.Folder(live.Files{"go.mod": "module app\n\ngo 1.97.1\n"})).Want(1).
		WantStderr("go.mod asks for go >=1.97.1", "the newest here is 1.", "hint:")
}
