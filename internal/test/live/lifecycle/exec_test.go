package lifecycle

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// run is `exec flags -- sh -c script`, which must exit with code.
func run(e *live.Env, box live.Box, code int, script string, flags ...string) live.Exec {
	e.T.Helper()
	args := append(append([]string{"exec", box.ID}, flags...), "--", "sh", "-c", script)
	result := live.Decode[live.Exec](e.Run(args...).Want(code))
	equal(e.T, "exitCode", result.ExitCode, code)
	return result
}

// causes names the reasons that a result gives for the command's end.
func causes(result live.Exec) string {
	var names []string
	for name, set := range map[string]bool{
		"timedOut": result.TimedOut, "aborted": result.Aborted, "overflowed": result.Overflowed,
		"oomKilled": result.OOMKilled,
	} {
		if set {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func TestExec(t *testing.T) {
	live.Quick(t)
	shared, box := newBox(t)
	for name, test := range map[string]func(*testing.T, *live.Env){
		"result": func(t *testing.T, e *live.Env) {
			result := e.Run("exec", box.ID, "--", "sh", "-c", `echo '<out>'; echo err >&2; exit 7`).Want(7)
			equal(t, "stdout", regexp.MustCompile(`:\d+,"t`).ReplaceAllString(result.Stdout, `:0,"t`),
				`{"id":"`+box.ID+`","exitCode":7,"stdout":"<out>\n","stderr":"err\n","durationMs":0,"truncated":false}`+"\n")
			equal(t, "stderr", result.Stderr, "")
		},
		"arguments stay text": func(t *testing.T, e *live.Env) {
			args := []string{"", "a b", "$HOME", "`id`", "it's", "*", "--help", "two\nlines", "é"}
			equal(t, "echoed", e.Exec(box.ID, append([]string{"printf", "%s|"}, args...)...).Stdout, strings.Join(args, "|")+"|")
		},
		"bytes that are not UTF-8": func(t *testing.T, e *live.Env) {
			equal(t, "stdout", e.Sh(box.ID, `printf 'a\377b'`), "a\uFFFDb")
		},
		"arguments that are not UTF-8": func(t *testing.T, e *live.Env) {
			equal(t, "bytes", e.Exec(box.ID, "sh", "-c", `printf %s "$0" | od -An -tx1`, "a\xff").Stdout, " 61 ff\n")
		},
		"a script with no #! line, found by a PATH of its own": func(t *testing.T, e *live.Env) {
			e.Sh(box.ID, "mkdir -p /tmp/own/bin; echo 'echo $PWD $1' >/tmp/own/bin/tool; chmod +x /tmp/own/bin/tool")
			e.Must("exec", box.ID, "--workdir", "/tmp/own", "--env", "PATH=bin", "--", "tool", "x").WantStdout(`"/tmp/own x\n"`)
		},
		"with no input, stdin is no pipe": func(t *testing.T, e *live.Env) {
			equal(t, "stdin", e.Sh(box.ID, "readlink /proc/self/fd/0"), "/dev/null")
		},
		"a background child can go on writing": func(t *testing.T, e *live.Env) {
			e.Sh(box.ID, "(until [ -e /tmp/write ]; do sleep 0.1; done; echo late; : >/tmp/wrote) &")
			e.Sh(box.ID, ": >/tmp/write; until [ -e /tmp/wrote ]; do sleep 0.1; done")
		},
		"a command that cannot run": func(t *testing.T, e *live.Env) {
			for command, code := range map[string]int{"no-such-command": 127, "./README": 126} {
				result := e.Exec(box.ID, command)
				if result.ExitCode != code || result.Stdout != "" || !strings.Contains(result.Stderr, command) {
					t.Errorf("%s: want exit %d and a message in stderr, got %+v", command, code, result)
				}
			}
		},
		"no cause is guessed from an exit code": func(t *testing.T, e *live.Env) {
			for script, code := range map[string]int{"exit 124": 124, "exit 130": 130, "exit 137": 137, "kill -9 $$": 137} {
				equal(t, script, causes(run(e, box, code, script)), "")
			}
		},
		"a background child is not waited for": func(t *testing.T, e *live.Env) {
			result := run(e, box, 3, `sleep 3600 & head -c 200000 /dev/zero | tr '\0' x; exit 3`)
			equal(t, "bytes", len(result.Stdout), 200000)
		},
		"stdin is not passed": func(t *testing.T, e *live.Env) {
			idle, writer, err := os.Pipe()
			live.Check(t, err)
			defer idle.Close()
			defer writer.Close()
			for _, args := range [][]string{{"--", "cat"}, {"--stdin", "--", "true"}} {
				p := e.Command(append([]string{"exec", box.ID}, args...)...)
				p.Cmd.Stdin = idle
				p.Run().Want(0)
			}
		},
		"--stdin": func(t *testing.T, e *live.Env) {
			data := make([]byte, 5_000_000)
			_, _ = rand.NewChaCha8([32]byte{}).Read(data)
			p := e.Command("exec", box.ID, "--stdin", "--env", "A=b", "--", "sha256sum")
			p.Cmd.Stdin = bytes.NewReader(data)
			equal(t, "checksum", live.Decode[live.Exec](p.Run().Want(0)).Stdout, fmt.Sprintf("%x  -\n", sha256.Sum256(data)))
		},
		"--env": func(t *testing.T, e *live.Env) {
			const secret = "it's a\n$ecret"
			e.Setenv("PASSED", secret)
			shim := e.Shim("")
			equal(t, "values", run(e, box, 0, `printf '%s|' "$GIVEN" "$PASSED"`, "--env", "GIVEN=a,b=c", "--env", "PASSED").
				Stdout, "a,b=c|"+secret+"|")
			if strings.Contains(shim.String(), "$ecret") {
				t.Errorf("the value is in an argument list:\n%s", shim)
			}
			equal(t, "in the next command", e.Sh(box.ID, `echo "$GIVEN$PASSED"`), "")
		},
		"--workdir": func(t *testing.T, e *live.Env) {
			equal(t, "relative", run(e, box, 0, "pwd", "--workdir", "src").Stdout, "/work/repo/src\n")
			equal(t, "absolute", run(e, box, 0, "pwd", "--workdir", "/tmp").Stdout, "/tmp\n")
			if missing := e.Run("exec", box.ID, "--workdir", "nowhere", "--", "echo", "it ran"); missing.Code == 0 ||
				strings.Contains(missing.Stdout, "it ran") || !strings.Contains(missing.Stdout+missing.Stderr, "nowhere") {
				t.Errorf("a missing folder: %s", missing)
			}
		},
		"--max-bytes cuts between characters": func(t *testing.T, e *live.Env) {
			equal(t, "head", run(e, box, 0, "printf aéébé", "--max-bytes", "4").Stdout, "aé")
			equal(t, "tail", run(e, box, 0, "printf aéébé", "--max-bytes", "4", "--keep", "tail").Stdout, "bé")
		},
		"a command does not kill our program by accident": func(t *testing.T, e *live.Env) {
			equal(t, "matches", e.Sh(box.ID, `grep -l 'need[l]e' /proc/$PPID/cmdline || : needle`), "")
			equal(t, "after kill 0", run(e, box, 4, `trap '' TERM; kill 0; echo on; exit 4`).Stdout, "on\n")
		},
		"a slow reader gets all of a stream": func(t *testing.T, e *live.Env) {
			// Each size fills the buffers on the way to another point. The engine
			// gives up on a pipe 2 seconds after the process has ended.
			var wg sync.WaitGroup
			for size := 1_000_000; size < 3_000_000; size += 250_000 {
				wg.Go(func() {
					reader := &lateReader{delay: 9 * time.Second}
					p := e.Command("exec", box.ID, "--stream", "--", "head", "-c", strconv.Itoa(size), "/dev/zero")
					p.Cmd.Stdout = reader
					if result := p.Run(); result.Code != 0 || reader.got != size {
						t.Errorf("got %d of %d bytes: %s", reader.got, size, result)
					}
				})
			}
			wg.Wait()
		},
		"--stream is live and uncapped": func(t *testing.T, e *live.Env) {
			p := e.Start("exec", box.ID, "--stream", "--", "sh", "-c",
				`echo first >&2; until [ -e /tmp/go-on ]; do sleep 0.1; done; head -c 3000000 /dev/zero; exit 5`)
			p.AwaitOutput("first")
			e.Sh(box.ID, ": >/tmp/go-on")
			result := p.Wait().Want(5)
			equal(t, "bytes", len(result.Stdout), 3000000)
			equal(t, "stderr", result.Stderr, "first\n")
		},
	} {
		t.Run(name, func(t *testing.T) { test(t, shared.With(t)) })
	}
}

// A lateReader counts what it is sent, having let the first bytes wait.
type lateReader struct {
	delay time.Duration
	got   int
}

func (r *lateReader) Write(p []byte) (int, error) {
	if r.got == 0 {
		time.Sleep(r.delay)
	}
	r.got += len(p)
	return len(p), nil
}

// runInFlatMemory runs the binary, which must stay far smaller than its input.
func runInFlatMemory(e *live.Env, args ...string) live.Result {
	e.T.Helper()
	const limitKiB = 48 << 10
	peakLine := regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
	p, peak := e.Start(args...), 0
	live.Eventually(e.T, "the command to end", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Cmd.Process.Pid)) // gone at the end
		if match := peakLine.FindSubmatch(status); match != nil {
			peak, _ = strconv.Atoi(string(match[1]))
		}
		return p.Exited()
	})
	if peak == 0 || peak > limitKiB && !live.Race() {
		e.T.Errorf("peak memory was %d KiB, want up to %d", peak, limitKiB)
	}
	return p.Wait()
}

func TestLongOutputIsTruncated(t *testing.T) {
	live.Quick(t)
	e, box := newBox(t)
	const script = `echo first; yes filler | head -c 100000000; echo last; echo problem >&2; exit 2`
	for keep, kept := range map[string]*regexp.Regexp{"head": regexp.MustCompile(`^first\n`),
		"tail": regexp.MustCompile(`last\n$`)} {
		result := live.Decode[live.Exec](runInFlatMemory(e, "exec", box.ID, "--keep", keep, "--", "sh", "-c", script).Want(2))
		equal(t, keep+" is kept", kept.MatchString(result.Stdout), true)
		equal(t, "bytes", len(result.Stdout), 1<<20)
		equal(t, "stderr", result.Stderr, "problem\n")
		equal(t, "truncated", result.Truncated, true)
	}
}

func TestEndlessOutputIsAnOverflow(t *testing.T) {
	live.Quick(t)
	e, box := newBox(t)
	result := live.Decode[live.Exec](runInFlatMemory(e, "exec", box.ID, "--", "yes").Want(1))
	equal(t, "cause", causes(result), "overflowed")
	equal(t, "running", isRunning(e, box), false)
	equal(t, "the next exec", e.Sh(box.ID, "cat README"), "hello")
}

func TestRunningOutOfMemory(t *testing.T) {
	e, box := newBox(t, "--memory", "64m")
	equal(t, "past the limit", causes(run(e, box, 137, `exec tail /dev/zero`)), "oomKilled")
	equal(t, "a later exit 137", causes(run(e, box, 137, "exit 137")), "")
	e.Must("stop", box.ID)
	equal(t, "one after a restart", causes(run(e, box, 137, "exit 137")), "")
}
