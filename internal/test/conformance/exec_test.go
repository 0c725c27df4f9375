package conformance

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func testStreams(t *testing.T, b box) {
	r := ended(t, b.script(`echo out; echo err >&2; echo again >/dev/stderr; printf 'a\377b'; exit 7`).Run(), 7, "")
	want(t, "stdout", r.Stdout, "out\na\uFFFDb")
	want(t, "stderr", r.Stderr, "err\nagain\n")

	raw := b.script(`printf '\0\377\r\n'; printf '\1\n\n' >&2; exit 3`, "--stream").Run().Want(3)
	want(t, "raw stdout", raw.Stdout, "\x00\xff\r\n")
	want(t, "raw stderr", raw.Stderr, "\x01\n\n")

	const flood = `echo first; yes | head -c 3000000; echo last; echo err >&2; exit 2`
	r = ended(t, b.script(flood, "--max-bytes", "100", "--keep", "tail").Run(), 2, "")
	if !r.Truncated || !strings.HasSuffix(r.Stdout, "y\nlast\n") || r.Stderr != "err\n" {
		t.Errorf("want the tail of stdout and all of stderr: %+v", r)
	}

	p := b.script(`echo early; until [ -e streamed ]; do sleep 0.1; done`, "--stream").Start()
	p.AwaitOutput("early")
	b.sh(": >streamed")
	p.Wait().Want(0)
}

func testExitCodes(t *testing.T, b box) {
	for _, code := range []int{0, 1, 124, 130, 137, 255} {
		ended(t, b.script(fmt.Sprint("exit ", code)).Run(), code, "")
	}
	for program, code := range map[string]int{"no-such-program": 127, "./not-executable": 126} {
		r := ended(t, b.Run("exec", b.id, "--", program), code, "")
		if r.Stdout != "" || !strings.Contains(r.Stderr, program) {
			t.Errorf("want %s named on stderr alone: %+v", program, r)
		}
	}
}

func testClosedStdout(t *testing.T, b box) {
	gone, stdout, err := os.Pipe()
	live.Check(t, err)
	live.Check(t, gone.Close())
	defer stdout.Close()
	bystander := b.startMarked("bystander", "until [ -e go-on ]; do sleep 0.1; done")
	p := b.script("echo more; sleep 6071", "--stream")
	p.Cmd.Stdout = stdout
	p.Run().Want(1).WantStderr("broken pipe")
	b.wantGone("6071")
	b.sh(": >go-on")
	bystander.Wait().Want(0)
}

func testArguments(t *testing.T, b box) {
	for _, args := range [][]string{
		{
			"", "a b", "'", `"`, `\`, `\n`, "$HOME", "$(touch pwned)", "`touch pwned`", "; touch pwned",
			"*", "~", "-n", "!!", "=ls", "}", "a\nEOF\n\tb\n", "%s",
		},
		{"é∂😀", "\xff\x81\x88", "\x01\x7f\r", "\n"},
		{strings.Repeat("'", 30_000), strings.Repeat("x", 100_000)},
	} {
		got := b.Must(append([]string{"exec", b.id, "--stream", "--", "printf", `%s\0`}, args...)...).Stdout
		if got != strings.Join(args, "\x00")+"\x00" {
			t.Errorf("sent %.200q, got %.200q", args, got)
		}
	}
	b.sh("test ! -e pwned")
}

func testEnvAndWorkdir(t *testing.T, b box) {
	const value = "a 'b' $c\n\"é\xff\"=\\\n"
	b.Setenv("INHERITED", value)
	b.Setenv("PRIVATE", "not passed")
	got := b.script(`printf '%s|' "$GIVEN" "$INHERITED" "${EMPTY-unset}" "${PRIVATE-unset}" "$HOME"`,
		"--stream", "--env", "GIVEN=x=y", "--env", "INHERITED", "--env", "EMPTY=", "--env", "HOME=/elsewhere").Run().Want(0)
	want(t, "variables", got.Stdout, "x=y|"+value+"||unset|/elsewhere|")
	want(t, "a variable in the next exec", b.sh(`echo "${GIVEN-unset}"`), "unset")

	for _, dir := range []string{"sub dir", "/work/repo/sub dir"} {
		want(t, "a file in "+dir, ended(t, b.script("cat na*", "--workdir", dir).Run(), 0, "").Stdout, "nested\n")
	}
	if r := b.script("echo RAN", "--workdir", "absent").Run(); r.Code == 0 || strings.Contains(r.Stdout, "RAN") ||
		!strings.Contains(r.Stdout+r.Stderr, "absent") {
		t.Errorf("want a failure that names the missing directory: %s", r)
	}
}

func testStdin(t *testing.T, b box) {
	idle, held, err := os.Pipe()
	live.Check(t, err)
	defer func() { _, _ = idle.Close(), held.Close() }()
	p := b.script("cat")
	p.Cmd.Stdin = idle
	ended(t, p.Run(), 0, "")

	p = b.script("cat", "--stdin", "--timeout", "1s")
	p.Cmd.Stdin = idle
	ended(t, p.Run(), 124, "timedOut")

	data := noise(5_000_000)
	p = b.script("sha256sum", "--stdin")
	p.Cmd.Stdin = bytes.NewReader(data)
	want(t, "checksum", ended(t, p.Run(), 0, "").Stdout, fmt.Sprintf("%x  -\n", sha256.Sum256(data)))
}

func testBackgroundChild(t *testing.T, b box) {
	r := ended(t, b.script(`sleep 612 & yes | head -c 200000; exit 3`).Run(), 3, "")
	want(t, "bytes of output", len(r.Stdout), 200_000)
}
