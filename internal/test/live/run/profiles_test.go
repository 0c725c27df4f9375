package run_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// onEachProfile runs a test of what holds with and without Docker.
func onEachProfile(t *testing.T, test func(t *testing.T, e *live.Env, docker bool)) {
	t.Run("docker", func(t *testing.T) { test(t, live.New(t), true) })
	t.Run("confined", func(t *testing.T) { test(t, confined(t), false) })
	t.Run("unconfined", func(t *testing.T) { test(t, withoutBubblewrap(t), false) })
}

func TestFilesGoInAndOut(t *testing.T) {
	onEachProfile(t, func(t *testing.T, e *live.Env, docker bool) {
		workspace := e.Folder(live.Files{"d/in": "seed\n", ".env": "hidden\n"})
		context, out := e.Folder(summed(live.Files{"a b/notes": "context\n"})), filepath.Join(e.TempDir(), "new")
		r := script(e, `cat .env "$CA_SANDBOX_CONTEXT/a b/notes" >>d/in; echo made >made; ln -s /etc/passwd link
			echo out; echo err >&2; exit 7`,
			"--yes", "--workspace", workspace, "--context", context, "--out", out).Run().WantStderr("link")
		got := ran(t, r, 7, docker)
		equal(t, "output", got.Stdout+got.Stderr, "out\nerr\n")
		equal(t, "the edited file", live.ReadFile(t, out+"/d/in"), "seed\nhidden\ncontext\n")
		equal(t, "the new file", live.ReadFile(t, out+"/made"), "made\n")
		equal(t, "a link out of --out", exists(out+"/link"), false)
		equal(t, "the user's own file", live.ReadFile(t, workspace+"/d/in"), "seed\n")
	})
}

func TestExecFlags(t *testing.T) {
	onEachProfile(t, func(t *testing.T, e *live.Env, docker bool) {
		e.Setenv("GIVEN", "a 'secret'\n")
		e.Setenv("PRIVATE", "not passed")
		p := script(e, `cat - f; printf '%s' "$GIVEN${PRIVATE-}"`, "--yes", "--stdin", "--env", "GIVEN",
			"--workspace", e.Folder(live.Files{"d/f": "file "}), "--workdir", "d")
		p.Cmd.Stdin = strings.NewReader("input ")
		equal(t, "stdout", ran(t, p.Run(), 0, docker).Stdout, "input file a 'secret'\n")

		tail := ran(t, script(e, "echo 123456789", "--yes", "--max-bytes", "3", "--keep", "tail").Run(), 0, docker)
		equal(t, "the tail", tail.Stdout, "89\n")
		equal(t, "raw output", script(e, `printf '\377'; exit 3`, "--yes", "--stream").Run().Want(3).Stdout, "\xff")

		equal(t, "stdout, with a job left behind",
			ran(t, script(e, "sleep 600 & echo done", "--yes").Run(), 0, docker).Stdout, "done\n")

		missing := ran(t, e.Run("run", "--yes", "--", "no-such-program"), 127, docker)
		equal(t, "the program named on stderr", strings.Contains(missing.Stderr, "no-such-program"), true)
	})
}

func TestTimeoutAndCancel(t *testing.T) {
	onEachProfile(t, func(t *testing.T, e *live.Env, docker bool) {
		out := e.TempDir()
		timed := ran(t, script(e, "exec sleep 600", "--yes", "--timeout", "1s", "--workspace", e.Folder(live.Files{"f": "x"}),
			"--out", out).Run(), 124, docker)
		equal(t, "timedOut, and the workspace copied", timed.TimedOut && exists(out+"/f"), true)

		out = e.TempDir()
		p := script(e, ": >f; echo started; sleep 600", "--yes", "--stream", "--out", out).Start()
		p.AwaitOutput("started\n")
		p.Signal(os.Interrupt)
		p.Wait().Want(130)
		equal(t, "a copy after a cancel", exists(out+"/f"), false)
	})
}

func TestIntegrity(t *testing.T) {
	onEachProfile(t, func(t *testing.T, e *live.Env, docker bool) {
		context := e.Folder(summed(live.Files{"changed": "1", "gone": "2", "same": "3"}))
		live.Write(t, context, live.Files{"changed": "!", "d/extra": "4"})
		live.Check(t, os.Remove(context+"/gone"))
		live.Check(t, os.Symlink("same", context+"/link"))
		r := script(e, "echo RAN", "--yes", "--stream", "--context", context).Run().Want(1).
			WantStderr(`"changed" has changed`, `"gone" is missing`, `"d/extra" is not listed`, `"link" is a link`)
		equal(t, "stdout", r.Stdout, "")

		bare, sums := e.Folder(live.Files{"f": "1"}), e.Folder(summed(live.Files{"f": "1"}))+"/SHA256SUMS"
		ran(t, script(e, "true", "--yes", "--context", bare, "--sums", sums).Run(), 0, docker)
		script(e, "true", "--yes", "--sums", sums).Run().Want(1).WantStderr(`"f" is missing`)
		if r := script(e, "true", "--yes", "--context", bare).Run(); docker {
			r.Want(0)
		} else {
			r.Want(1).WantStderr("SHA256SUMS", "sha256sum")
		}
	})
}

func TestSumsMayEndInSpaces(t *testing.T) {
	e := offEngine(t)
	files := summed(live.Files{"f": "1"})
	files["SHA256SUMS"] = strings.ReplaceAll(files["SHA256SUMS"], "\n", " \t\n")
	script(e, "true", "--yes", "--context", e.Folder(files)).Run().Want(0)
	files["f"] = "2"
	script(e, "true", "--yes", "--context", e.Folder(files)).Run().Want(1).WantStderr("has changed")
}

func TestBadArgumentsRunNothing(t *testing.T) {
	e := offEngine(t)
	file := e.Folder(live.Files{"f": "", "SHA256SUMS": "junk\n"}) + "/f"
	for message, flags := range map[string][]string{
		"--workspace":      {"--workspace", file},
		"--context":        {"--context", e.Dir + "/absent"},
		"cannot overwrite": {"--out", file},
		"does not exist":   {"--out", e.Dir + "/a/b"},
		"cannot read":      {"--sums", e.Dir + "/absent"},
		"line 1":           {"--context", filepath.Dir(file)},
	} {
		r := script(e, "echo RAN", append(flags, "--yes", "--stream")...).Run().Want(1).WantStderr(message, "hint: ")
		equal(t, "stdout", r.Stdout, "")
	}
	e.Run("run").Want(2)
	e.Run("run", "true").Want(2)
}

func TestAFailedCopyOutIsNeverExitZero(t *testing.T) {
	e := offEngine(t)
	out := e.Folder(live.Files{"a": "old", "z/kept": "old"})
	script(e, "echo new | tee a z", "--yes", "--out", out).Run().Want(1).
		WantStdout(`"exitCode":0`).WantStderr("the command ran", "cannot overwrite")
	equal(t, "the file that had no conflict", live.ReadFile(t, out+"/a"), "old")
}
