//go:build linux

package review

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func commands(r live.Result) (all []string) {
	for _, s := range live.Decode[box.TestResult](r).Suites {
		all = append(all, fmt.Sprintf("%s %s: %s", s.Dir, s.From, strings.TrimSpace(s.Output)))
	}
	return all
}

func TestSettingsAreSaidOnceAndFlagsOutrankThem(t *testing.T) {
	e := newEnv(t)
	files := nodeTests("a" + fails)
	files["sandbox.toml"] = `
setup = "cat input >made"
command = "echo $WHO $(cat made) $CI"
env = { WHO = "repo", CI = 3.10 }
[folders."api/"]
command = "echo $WHO in ${PWD##*/}"
env.WHO = "folder"`
	files["input"], files["api/x"] = "first", ""
	dir := e.Repo(files)
	equal(t, "the repository's", fmt.Sprint(commands(e.Must("test", dir, "--json"))),
		"[. sandbox.toml: repo first 3.10 api sandbox.toml: folder in api]")
	flagged := e.Must("test", dir, "--json", "--command", "echo $WHO", "--env", "WHO=flag")
	equal(t, "the flags'", fmt.Sprint(commands(flagged)), "[. --command: flag]")

	own := filepath.Join(e.TempDir(), "config.toml")
	live.Write(t, filepath.Dir(own), live.Files{"config.toml": fmt.Sprintf(
		"memory = \"300m\"\n[sources.%q]\ncommand = \"echo $WHO $(cat made)\"\nenv.WHO = \"hunter2\"\n", dir)})
	e.Setenv("CA_SANDBOX_CONFIG", own)
	shim, made := e.Shim(""), e.Create(dir)
	equal(t, "the memory", e.Docker("inspect", "-f", "{{.HostConfig.Memory}}", made.ContainerID), "314572800")
	e.Sh(made.ID, "echo second >input")
	equal(t, "a kept box's", fmt.Sprint(commands(e.Must("test", made.ID, "--json"))),
		"[. "+own+", for this source: hunter2 second]")
	seen := shim.String() + e.Docker("inspect", made.ContainerID) + e.Must("plan", dir, "--json").Stdout
	if strings.Contains(seen, "hunter2") {
		t.Errorf("a variable's value shows in %s", seen)
	}
	e.Sh(made.ID, "rm input")
	e.Run("test", made.ID).Want(1).WantStderr("the setup of sandbox.toml failed", "input: No such file")
}

func TestARuntimeThatIsNamedStaysWithTheBox(t *testing.T) {
	e := newEnv(t)
	e.Need("python3")
	const asking = "import sys; print('%d.%d' % sys.version_info[:2])"
	version := strings.TrimSpace(e.Program("python3", "-c", asking).Run().Stdout)
	dir := e.Folder(live.Files{".python-version": "3.5", "test_a.py": asking})
	made := e.Create(dir, "--runtime-version", "python="+version)
	equal(t, "the version", fmt.Sprint(commands(e.Must("test", made.ID, "--json", "--command", "python test_a.py"))),
		"[. --command: "+version+"]")

	server := e.MCP("--root", dir)
	server.Finish("create", live.Args{"source": dir, "runtimes": map[string]string{"python": version}})
	reply := server.Finish("test", live.Args{"command": "python test_a.py"})
	equal(t, "over MCP", strings.TrimSpace(reply.Stdout), version)
	server.Refuses("create", live.Args{"source": dir, "runtimes": map[string]string{"cobol": "85"}}, "is no runtime")
}
