package run_test

import (
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func createLocal(e *live.Env, flags ...string) string {
	return e.Create(append([]string{e.Folder(live.Files{"f": "mine\n"}), "--provider", "local"}, flags...)...).ID
}

// onBothModes runs a test on a confined sandbox and on an unconfined one.
func onBothModes(t *testing.T, test func(t *testing.T, e *live.Env, flags ...string)) {
	t.Run("confined", func(t *testing.T) { test(t, confined(t)) })
	t.Run("unconfined", func(t *testing.T) { test(t, withoutBubblewrap(t), "--unconfined") })
}

// sleepers returns a sleep command that no other test uses, and a count of its
// processes as the host sees them.
func sleepers(e *live.Env) (command string, count func() int) {
	e.Need("ps")
	command = fmt.Sprint("sleep 600.", rand.IntN(1e9))
	return command, func() (n int) {
		for line := range strings.Lines(e.Program("ps", "-A", "-o", "args=").Run().Want(0).Stdout) {
			if strings.TrimSpace(line) == command {
				n++
			}
		}
		return n
	}
}

func TestLocalCreateRefusals(t *testing.T) {
	e := withoutBubblewrap(t)
	create := func(flags ...string) live.Result {
		return e.Run(append([]string{"create", e.Dir, "--provider", "local"}, flags...)...).Want(1)
	}
	create().WantStderr("bubblewrap", "--unconfined")
	e.Script("bwrap", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1")
	create().WantStderr("bubblewrap", "--unconfined")
	for _, flags := range [][]string{
		{"--memory", "1g"}, {"--cpus", "1"}, {"--pids", "99"}, {"--image", "a:1"}, {"--builder", "nixpacks"},
		{"--net", "clone-then-cut"},
	} {
		create(append(flags, "--unconfined")...).WantStderr("does not support " + flags[0])
	}
	r := e.Must("create", e.Dir, "--provider", "local", "--unconfined").
		WantStdout("installs no dependencies").WantStderr("no isolation")
	e.Must("destroy", live.Decode[live.Box](r).ID)
}

func TestConfinement(t *testing.T) {
	e := confined(t)
	e.Need("python3")
	live.Write(t, e.Home, live.Files{".ssh/key": "secret"})
	e.Setenv("PRIVATE", "secret")
	listen := func(network, address string) string {
		l, err := net.Listen(network, address)
		live.Check(t, err)
		t.Cleanup(func() { _ = l.Close() })
		return l.Addr().String()
	}
	_, port, _ := net.SplitHostPort(listen("tcp", "127.0.0.1:0"))
	probe := fmt.Sprintf(`
import socket
for family, address in (socket.AF_INET, ("127.0.0.1", %s)), (socket.AF_UNIX, %q), (socket.AF_UNIX, "\0" + %q):
    print(socket.socket(family).connect_ex(address) == 0)`,
		port, listen("unix", e.TmpDir+"/s"), listen("unix", "@"+live.Unique("s"))[1:])

	id := createLocal(e)
	equal(t, "connections, unconfined", e.Exec(createLocal(e, "--unconfined"), "python3", "-c", probe).Stdout,
		"True\nTrue\nTrue\n")
	equal(t, "connections", e.Exec(id, "python3", "-c", probe).Stdout, "False\nFalse\nFalse\n")
	equal(t, "the view", e.Sh(id, `
		whoami; pwd; echo "${PRIVATE-scrubbed}"; grep -e CapEff -e NoNewPrivs /proc/self/status
		cat /proc/[0-9]*/environ 2>/dev/null | grep -c secret || :
		for name in /run /var/run /sys /etc/shadow `+e.Home+` `+e.StateDir+`; do test ! -e $name; done
		for dir in / /usr /usr/bin /etc /work; do test ! -w $dir; done
		touch f "$HOME/f" /tmp/f`),
		"sbx\n/work/repo\nscrubbed\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n0")
}

func TestToolchainsWorkConfined(t *testing.T) {
	e := confined(t)
	id := createLocal(e)
	for program, script := range map[string]string{
		"go":      `printf 'package main\nfunc main() { println(6*7) }' >m.go; go run m.go 2>&1`,
		"node":    `node -p 6*7`,
		"python3": `python3 -c 'import json, ssl; print(6*7)'`,
		"cargo":   `cargo --version >/dev/null; echo 'fn main() { println!("{}", 6*7) }' >m.rs; rustc m.rs; ./m`,
	} {
		if _, err := exec.LookPath(program); err == nil {
			equal(t, program, e.Sh(id, script), "42")
		}
	}
}

func TestOnlyTheToolchainOfHomeIsShown(t *testing.T) {
	e := confined(t)
	prefix := filepath.Join(e.Home, ".local")
	live.Write(t, prefix, live.Files{"bin/private": "", "share/keyrings/login": "",
		"lib/node_modules/npm/cli.js": "#!/bin/sh\necho npm\n"})
	live.Check(t, os.WriteFile(prefix+"/bin/node", []byte(live.ReadFile(t, "/bin/sh")), 0o755))
	live.Check(t, os.Symlink("../lib/node_modules/npm/cli.js", prefix+"/bin/npm"))
	live.Check(t, os.Symlink("../share/keyrings/login", prefix+"/bin/npx"))
	e.Setenv("PATH", prefix+"/bin:"+e.Getenv("PATH"))
	equal(t, "files under home", e.Sh(createLocal(e),
		`npm; cd "$(dirname "$(command -v node)")/.."; test ! -w bin/node; test ! -e bin/npx; find . -type f | sort`),
		"npm\n./bin/node\n./lib/node_modules/npm/cli.js")
}

func TestValuesAreInNoArgumentList(t *testing.T) {
	onBothModes(t, func(t *testing.T, e *live.Env, flags ...string) {
		e.Need("ps")
		secret := live.Unique("secret")
		e.Setenv("TOKEN", secret)
		p := e.Start("exec", createLocal(e, flags...), "--stream", "--env", "TOKEN", "--", "sh", "-c",
			`echo "$TOKEN"; sleep 600`)
		p.AwaitOutput(secret)
		equal(t, "the value in ps", strings.Contains(e.Program("ps", "-Aww", "-o", "args=").Run().Want(0).Stdout, secret),
			false)
		p.Signal(os.Interrupt)
		p.Wait().Want(130)
	})
}

func TestTheWholeTreeEnds(t *testing.T) {
	onBothModes(t, func(t *testing.T, e *live.Env, flags ...string) {
		e.Need("setsid")
		id := createLocal(e, flags...)
		sleep, count := sleepers(e)
		start := func(flags ...string) *live.Process {
			script := strings.ReplaceAll(`S & (trap '' TERM; S) & (setsid S &); (env -i S &); (env -i setsid S & wait) & wait`,
				"S", sleep)
			p := e.Start(append(append([]string{"exec", id}, flags...), "--", "sh", "-c", script)...)
			p.Await("five sleeps", func() bool { return count() == 5 })
			return p
		}
		for _, mode := range []string{"kill", "stop"} {
			e.Sh(id, `: >"$TMPDIR/f"`)
			p := start("--on-cancel", mode)
			p.Signal(os.Interrupt)
			p.Wait().Want(130)
			equal(t, "processes after "+mode, count(), 0)
			equal(t, "/tmp kept after "+mode, e.Sh(id, `ls "$TMPDIR"`) == "f", mode == "kill")
		}
		bystander := start()
		other := e.Start("exec", id, "--stream", "--on-cancel", "stop", "--", "sh", "-c", "echo started; sleep 600")
		other.AwaitOutput("started")
		other.Signal(os.Interrupt)
		other.Wait().Want(130)
		bystander.Wait().Want(130).WantStdout(`"aborted":true`, "was stopped")
		equal(t, "aborted, for a command that kills itself", e.Exec(id, "sh", "-c", "kill -9 $$").Aborted, false)
		for _, command := range []string{"cancel", "stop", "destroy"} {
			equal(t, "the file", e.Sh(id, "cat f"), "mine")
			p := start()
			p.Signal(os.Kill)
			p.Wait()
			e.Must(command, id)
			equal(t, "processes after SIGKILL and "+command, count(), 0)
		}
	})
}

func TestBackgroundJobsLastUntilStop(t *testing.T) {
	onBothModes(t, func(t *testing.T, e *live.Env, flags ...string) {
		id := createLocal(e, flags...)
		sleep, count := sleepers(e)
		e.Sh(id, "env -i "+sleep+" &")
		live.Eventually(t, "the job", func() bool { return count() == 1 })
		e.Must("cancel", id)
		equal(t, "jobs after an idle cancel", count(), 1)
		e.Must("stop", id)
		equal(t, "jobs after stop", count(), 0)
	})
}

func TestDamagedMetadataCostsNothing(t *testing.T) {
	e := confined(t)
	id := createLocal(e)
	folder := folders(e)[0]
	for _, damage := range []string{"", `{"version":1,"na`, `{"unconfined":true}`, "\x00\x00"} {
		live.Write(t, folder, live.Files{"meta.json": damage, "commands/x.json": damage, "passwd": damage})
		equal(t, "the sandbox", e.Sh(id, "cat f; pwd; whoami"), "mine\n/work/repo\nsbx")
		e.Must("prune", "--provider", "local", "--older-than", "1h")
		e.Must("list", "--json", "--provider", "local").WantStdout(id)
	}
	live.Write(t, folder, live.Files{"meta.json": `{"version":99}`})
	e.Run("exec", id, "--", "true").Want(1).WantStderr("newer version")
	live.Check(t, os.Remove(folder+"/meta.json"))
	e.Hide("bwrap")
	e.Run("exec", id, "--", "true").Want(1).WantStderr("is confined")
	e.Must("cp", id+":f", e.Dir)
	equal(t, "the file", live.ReadFile(t, e.Dir+"/f"), "mine\n")
}

func TestCopyFollowsNoLinkOut(t *testing.T) {
	e := offEngine(t)
	id := createLocal(e, "--unconfined")
	live.Write(t, e.Home, live.Files{"key": "secret"})
	e.Sh(id, "ln -s "+e.Home+" abs; ln -s ../../.. up; mkfifo pipe")
	for _, from := range []string{
		"abs/key", "abs/.", "abs/", "abs", "up/meta.json", "../../../meta.json", e.Home + "/key", "pipe", "pipe/.",
	} {
		e.Run("cp", id+":"+from, e.Dir+"/out").Want(1)
		equal(t, "a copy of "+from, exists(e.Dir+"/out"), false)
	}
}

func TestKeptFolder(t *testing.T) {
	e := offEngine(t)
	id := createLocal(e, "--unconfined")
	e.Must("destroy", id, "--keep-volume").WantStdout(`"keptVolumes":["` + id)
	e.Must("list", "--json", "--provider", "local").WantStdout(`"state":"kept"`)
	e.Run("exec", id, "--", "true").Want(1).WantStderr("sandbox start")
	e.Must("start", id)
	equal(t, "the file", e.Sh(id, "cat f"), "mine")
}

func TestShell(t *testing.T) {
	onBothModes(t, func(t *testing.T, e *live.Env, flags ...string) {
		id := createLocal(e, flags...)
		piped := e.Command("shell", id)
		piped.Cmd.Stdin = strings.NewReader("cat f; exit 3\n")
		equal(t, "stdout", piped.Run().Want(3).Stdout, "mine\n")

		p := e.Command("shell", id)
		keyboard := p.StartOnTerminal()
		for _, step := range [][2]string{
			{"stty size; sh -c 'echo $((6*7)); exec sleep 600'\n", "24 80\r\n42"}, {"\x03", "^C"}, {"exit 5\n", ""},
		} {
			_, err := keyboard.WriteString(step[0])
			live.Check(t, err)
			if step[1] != "" {
				p.AwaitOutput(step[1])
			}
		}
		p.Wait().Want(5)
	})
}

func TestLocalClone(t *testing.T) {
	onBothModes(t, func(t *testing.T, e *live.Env, flags ...string) {
		e.Need("git")
		git, _ := exec.LookPath("git")
		repo := e.Repo(live.Files{"f": "cloned\n", ".gitattributes": "f filter=mine\n"})
		server := httptest.NewTLSServer(&cgi.Handler{Path: git, Args: []string{"http-backend"},
			Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(repo), "GIT_HTTP_EXPORT_ALL=1"}})
		defer server.Close()
		live.Write(t, e.Home, live.Files{
			"ca.pem":     string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
			".gitconfig": "[filter \"mine\"]\nsmudge = echo filtered\n",
		})
		url := server.URL + "/" + filepath.Base(repo)
		args := append([]string{url, "--provider", "local", "--ca-file", e.Home + "/ca.pem"}, flags...)
		e.Run(append([]string{"create", "--ref", "absent"}, args...)...).Want(1).WantStderr("absent")
		hurried := e.With(t)
		hurried.Setenv("CA_SANDBOX_CLONE_TIMEOUT_MS", "1")
		hurried.Run(append([]string{"create"}, args...)...).Want(124).WantStderr("timed out")
		equal(t, "folders after a failed create", len(folders(e)), 0)

		id := e.Create(args...).ID
		equal(t, "the file", e.Sh(id, "cat f; echo edit >>f"), "cloned")
		e.Must("diff", id).WantStdout("+edit")
		e.Must("list", "--json", "--provider", "local").WantStdout(e.Git(repo, "rev-parse", "HEAD"))
	})
}

func TestACommandGetsOnlyItsThreeStreams(t *testing.T) {
	onBothModes(t, func(t *testing.T, e *live.Env, flags ...string) {
		private, err := os.Create(filepath.Join(e.Home, "private"))
		live.Check(t, err)
		defer private.Close()
		p := e.Command("exec", createLocal(e, flags...), "--stream", "--", "sh", "-c", "echo guest >&7; ls /dev/fd/")
		p.Cmd.ExtraFiles = []*os.File{7 - 3: private, 200 - 3: private}
		equal(t, "descriptor 200", strings.Contains(p.Run().Want(0).Stdout, "200\n"), false)
		equal(t, "the caller's file", live.ReadFile(t, private.Name()), "")
	})
}

func TestAGuestsGitSettingsStayBehind(t *testing.T) {
	e := confined(t)
	const tamper = `git config core.fsmonitor 'touch ran; false'
		printf '#!/bin/sh\ntouch ran' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
		git -c core.fsmonitor= -c user.name=guest -c user.email=guest@example.test \
			commit -qn --allow-empty -m "the guest's"
		rm -f ran`
	workspace, copied := e.Repo(live.Files{"f": "mine\n"}), e.TempDir()
	id := e.Create(workspace, "--provider", "local").ID
	e.Sh(id, "mkdir -p .git/hooks; "+tamper)
	e.Must("cp", id+":.", copied).WantStderr(".git/config", ".git/hooks", "held back")
	e.Must("destroy", id)
	script(e, tamper, "--workspace", workspace, "--out", workspace, "--yes").Run().Want(0).WantStderr(".git", "held back")
	for dir, last := range map[string]string{workspace: "Change files", copied: "the guest's"} {
		equal(t, "the last commit", e.Git(dir, "log", "-1", "--format=%s"), last)
		equal(t, "the status", e.Git(dir, "status", "--short"), "")
		e.Git(dir, "commit", "--allow-empty", "-m", "mine")
		equal(t, "the guest's mark", exists(filepath.Join(dir, "ran")), false)
	}
}
