package conformance

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// The cases share one sandbox and run in this order, but none needs another.
var cases = []struct {
	name string
	run  func(*testing.T, box)
}{
	{"source", testSource},
	{"diff", testDiff},
	{"streams", testStreams},
	{"a reader that leaves", testClosedStdout},
	{"exit codes", testExitCodes},
	{"arguments", testArguments},
	{"env and workdir", testEnvAndWorkdir},
	{"stdin", testStdin},
	{"background child", testBackgroundChild},
	{"cp", testCopy},
	{"cancel", testCancel},
	{"no further step", testNoFurtherStep},
	{"signal", testSignal},
	{"timeout", testTimeout},
	{"overflow", testOverflow},
	{"next turn", testNextTurn},
	{"kill one", testKillOne},
	{"code mode", testCodeMode},
	{"test reports", testReports},
	{"stop and start", testStopStart},
	{"names and prune", testNamesAndPrune},
	{"destroy", testDestroy},
}

var project = live.Files{
	"hello.txt":      "hello\n",
	"sub dir/naïve":  "nested\n",
	"bin/run":        "#!/bin/sh\necho ran\n",
	"not-executable": "text\n",
	".gitignore":     ".env\n",
	".env":           "SECRET=1\n",
}

func TestConformance(t *testing.T) {
	for _, target := range targets {
		t.Run(target.name, func(t *testing.T) {
			t.Parallel()
			e := target.env(t)
			shared := target.create(t, e, e.Folder(project))
			for _, c := range cases {
				t.Run(c.name, func(t *testing.T) { c.run(t, box{e.With(t), target, t, shared.id}) })
			}
		})
	}
}

// noise is the same n bytes each time, of every value.
func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func testSource(t *testing.T, b box) {
	prefix := strings.TrimPrefix(b.provider+"-", "docker-")
	if !regexp.MustCompile("^" + prefix + "[0-9a-f]{12}$").MatchString(b.id) {
		t.Errorf("the id %q does not name its provider", b.id)
	}
	want(t, "files", b.sh(`cat hello.txt sub*/*; bin/run; test ! -e .env`), "hello\nnested\nran")
}

func testDiff(t *testing.T, b box) {
	if b.noGit {
		b.Run("diff", b.id).Want(1).WantStderr("git")
		return
	}
	want(t, "the first diff", b.Must("diff", b.id).Stdout, "")
	b.sh(`echo more >>not-executable; printf '\0\377' >new.bin`)
	patch, copied := filepath.Join(b.TempDir(), "patch"), b.Repo(project)
	live.Check(t, os.WriteFile(patch, []byte(b.Must("diff", b.id).Stdout), 0o644))
	b.Git(copied, "apply", patch)
	want(t, "the edit", live.ReadFile(t, filepath.Join(copied, "not-executable")), "text\nmore\n")
	want(t, "the new file", live.ReadFile(t, filepath.Join(copied, "new.bin")), "\x00\xff")
}

func testCopy(t *testing.T, b box) {
	data := string(noise(2_500_000))
	p := b.script(`mkdir -p 'out/a b' && cat >'out/a b/data' && echo odd >'out/-x\n' &&
		cp bin/run out/ && ln -s /etc/passwd out/link`, "--stdin")
	p.Cmd.Stdin = strings.NewReader(data)
	p.Run().Want(0)

	dest := b.TempDir()
	b.Must("cp", b.id+":out", dest)
	if live.ReadFile(t, filepath.Join(dest, "out", "a b", "data")) != data {
		t.Error("the binary file was changed on its way")
	}
	if info, err := os.Stat(filepath.Join(dest, "out", "run")); err != nil || info.Mode()&0o100 == 0 {
		t.Errorf("the script is no longer executable: %v", err)
	}
	if _, err := os.Lstat(filepath.Join(dest, "out", "link")); err == nil {
		t.Error("a link that points out of the destination was made")
	}

	files := map[string]string{"hello.txt": "hello\n", "/work/repo/hello.txt": "hello\n", `out/-x\n`: "odd\n"}
	for from, content := range files {
		to := filepath.Join(b.TempDir(), "renamed")
		b.Must("cp", b.id+":"+from, to)
		want(t, from, live.ReadFile(t, to), content)
	}
	b.Must("cp", b.id+":sub dir/.", dest)
	want(t, "a folder's content", live.ReadFile(t, filepath.Join(dest, "naïve")), "nested\n")
	b.Run("cp", b.id+":absent", dest).Want(1).WantStderr("absent")
}

func testStopStart(t *testing.T, b box) {
	if !b.stops {
		b.Run("stop", b.id).Want(1).WantStderr("does not support")
		return
	}
	seconds := longSleep()
	b.sh("echo kept >stopped.txt; sleep " + seconds + " >/dev/null 2>&1 &")
	for _, command := range []string{"stop", "stop", "start", "start", "stop"} {
		b.Must(command, b.id)
	}
	want(t, "the file, after exec started the sandbox", b.sh("cat stopped.txt"), "kept")
	b.wantGone(seconds)
}

func testNamesAndPrune(t *testing.T, b box) {
	if !b.lists {
		b.Run("prune", "--provider", b.provider).Want(1).WantStderr("does not support")
		return
	}
	b.Setenv("CA_SANDBOX_NAMESPACE", b.Namespace+"-apart")
	named := b.create(t, b.Env, b.Folder(project), "--name", "pet")
	listed := func() string { return b.Must("list", "--json", "--provider", b.provider).Stdout }
	live.Eventually(t, "the listing", func() bool { return strings.Contains(listed(), named.id) })
	if all := listed(); strings.Contains(all, b.id) || !strings.Contains(all, `"name":"pet"`) {
		t.Errorf("want only the sandbox of this namespace, with its name: %s", all)
	}
	want(t, "the id behind the name", b.Exec("pet", "true").ID, named.id)
	b.Must("prune", "--provider", b.provider)
	b.Run("exec", named.id, "--", "true").Want(1).WantStderr("no running container")
	b.Setenv("CA_SANDBOX_NAMESPACE", b.Namespace)
	b.sh("true")
}

func testDestroy(t *testing.T, b box) {
	removed := func() int {
		result := live.Decode[live.Teardown](b.Must("destroy", b.id))
		want(t, "failures and leftovers", result.FailureCount+len(result.RemainingContainers)+len(result.RemainingVolumes), 0)
		return len(result.RemovedContainers) + len(result.RemovedVolumes)
	}
	b.sh(`mkdir -p locked/in && chmod 0 locked`)
	if removed() == 0 {
		t.Error("destroy names nothing that it removed")
	}
	want(t, "removed by a second destroy", removed(), 0)
	for _, args := range [][]string{{"exec", b.id, "--", "true"}, {"cp", b.id + ":.", b.TempDir()}, {"cancel", b.id}} {
		r := b.Run(args...).Want(1).WantStderr("ca-sandbox: no running container for sandbox '" + b.id + "'")
		want(t, "stdout for an unknown id", r.Stdout, "")
	}
}
