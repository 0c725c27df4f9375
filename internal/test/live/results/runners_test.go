//go:build linux

package results

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/testrun"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "results") }

// TestRunners runs the hooks on this machine, which spares a box for each of many commands. The comment
// of an archive in testdata has these lines:
//
//	setup SCRIPT  prepares the folder; `tool KIND PACKAGE...` installs pinned packages once, in $tool
//	$ COMMAND     is a suite
//	= TEXT        is the first line of its account: the status, the three counts and the runners
//	+ TEXT        is part of the account or of the output, and ! TEXT is not
func TestRunners(t *testing.T) {
	live.Long(t)
	archives, _ := filepath.Glob("testdata/*.txtar")
	for _, name := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive := live.ReadFile(t, name)
			h := host{t: t, dir: t.TempDir(), env: append(os.Environ(), "TMPDIR="+live.Scratch(t), "CI=true")}
			live.Write(t, h.dir, live.Txtar(archive))
			var command, got string
			for line := range strings.Lines(string(txtar.Parse([]byte(archive)).Comment)) {
				kind, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
				switch rest = strings.ReplaceAll(rest, `\n`, "\n"); {
				case kind == "setup":
					h.setup(rest)
				case kind == "$":
					command, got = rest, h.account(rest)
				case kind == "=" && !strings.HasPrefix(got, rest+"\n"),
					kind == "+" && !strings.Contains(got, rest), kind == "!" && strings.Contains(got, rest):
					t.Errorf("$ %s\nwant %sgot %.5000s", command, line, got)
					got = ""
				}
			}
		})
	}
}

type host struct {
	t   *testing.T
	dir string
	env []string
}

const toolFunction = `
tool() {
	kind=$1; shift
	tool=$tools/$(echo "$@" | tr -c 'a-z0-9.\n' -)
	[ -e "$tool/whole" ] || case $kind in
	npm) npm install --prefix "$tool" --no-audit --no-fund "$@" ;;
	pip) python3 -m venv "$tool" && "$tool/bin/pip" install --quiet "$@" ;;
	esac >&2
	touch "$tool/whole"
	PATH=$tool/bin:$tool/node_modules/.bin:$PATH
}
`

// setup keeps the PATH that the script leaves.
func (h *host) setup(script string) {
	path := h.sh("tools=$1; set -e"+toolFunction+"{ "+script+"; } >&2; printf %s \"$PATH\"", nil, live.CITool("runners"))
	h.env = append(h.env, "PATH="+path)
}

func (h *host) command(argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(h.t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = h.dir, h.env
	return cmd
}

func (h *host) sh(script string, stdin io.Reader, args ...string) string {
	var stderr bytes.Buffer
	cmd := h.command(append([]string{"sh", "-c", script, "sh"}, args...)...)
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	out, err := cmd.Output()
	if err != nil {
		h.t.Fatalf("%v: %s", err, &stderr)
	}
	return string(out)
}

func (h *host) account(command string) string {
	site, err := testrun.ParseSite(h.sh("exec sh", strings.NewReader(testrun.InstallScript())))
	live.Check(h.t, err)
	reader := testrun.NewReader(site, ".", command)
	var stdout, stderr bytes.Buffer
	cmd := h.command(testrun.Argv(stack.Suite{Command: command}, nil, site)...)
	cmd.Stdout, cmd.Stderr = io.MultiWriter(&stdout, reader.Stream()), io.MultiWriter(&stderr, reader.Stream())
	_ = cmd.Run() // the exit code tells
	reader.Collect(strings.NewReader(h.sh(testrun.CollectScript, nil, site.Reports)))
	a := reader.Account(cmd.ProcessState.ExitCode())
	slices.Sort(a.Runners)
	got := fmt.Sprintln(a.Status, a.Counts.Passed, a.Counts.Failed, a.Counts.Skipped, a.Runners)
	for _, test := range a.Tests {
		got += fmt.Sprintf("%s %s:%d %s | %s\n", test.Status, test.File, test.Line, test.Name, test.Message)
	}
	for _, place := range a.Seen {
		got += fmt.Sprintln("seen", place.Runner, place.Path)
	}
	return got + "step " + a.FailedStep + "\n--- output\n" + stdout.String() + stderr.String()
}
