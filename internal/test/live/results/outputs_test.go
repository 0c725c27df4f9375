//go:build linux

package results

import (
	"encoding/json"
	"encoding/xml"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestEveryOutputTellsOfOneFailure(t *testing.T) {
	live.Quick(t)
	t.Parallel()
	e := live.New(t)
	e.Need("npm")
	dir := e.Repo(live.Txtar(nodeTest("node --test", `const fs = require('fs')
test('bad <a>]]>\x07', () => { throw Error('no & \x1b]0;title\x07') })
test('good', () => {
  for (const dir of ['a/b', '.hidden', 'html'])
    fs.mkdirSync(dir, { recursive: true }), fs.writeFileSync(dir + '/cover.out', dir)
  fs.symlinkSync('/etc/passwd', 'html/link')
  console.log('first', 'x'.repeat(40000))
})`)))
	to := t.TempDir()
	ran := e.Run("test", dir, "--junit", to+"/junit.xml", "--log", to+"/log", "--out", to+"/out",
		"--out-file", "**/cover.out", "--out-file", "html", "--out-file", "*.none").Want(1)
	const end = "hint: --out-file '*.none' matched nothing in the repository\n" +
		`FAIL  a.test.js:3  bad <a>]]>\x07` + "\n" +
		`      no & \x1b]0;title\x07` + "\nfailed    1 passed, 1 failed, 0 skipped\n"
	if !strings.HasSuffix(ran.Stdout, end) {
		t.Errorf("want the end %q: %s", end, ran)
	}

	var junit struct {
		Failures int `xml:"failures,attr"`
		Cases    []struct {
			Name    string `xml:"name,attr"`
			Failure string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	live.Check(t, xml.Unmarshal([]byte(live.ReadFile(t, to+"/junit.xml")), &junit))
	if junit.Failures != 1 || len(junit.Cases) != 2 || junit.Cases[0].Name != `bad <a>]]>\x07` ||
		!strings.HasPrefix(junit.Cases[0].Failure, "no &") {
		t.Errorf("the XML is %+v", junit)
	}
	log := live.ReadFile(t, to+"/log")
	if !strings.Contains(log, "first "+strings.Repeat("x", 40000)) || !strings.Contains(log, "ca-sandbox: Planning") {
		t.Errorf("the log is %.2000s", log)
	}
	var brought []string
	out := os.DirFS(filepath.Join(to, "out"))
	live.Check(t, fs.WalkDir(out, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			brought = append(brought, name)
		}
		return err
	}))
	if !slices.Equal(brought, []string{"a/b/cover.out", "html/cover.out"}) {
		t.Errorf("--out has %q", brought)
	}

	got := live.Decode[result](e.Run("test", dir, "--json").Want(1))
	if got.Commit != e.Git(dir, "rev-parse", "HEAD") || got.Source == "" || !got.Hit || got.Counts != (counts{1, 1, 0}) {
		t.Errorf("got %+v", got)
	}
}

func TestMCPNamesTheFirstFailuresWithinItsSize(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	e.Need("npm")
	const tests = "for (let i = 0; i < 300; i++) test('n' + i, () => { throw Error('no'.repeat(999)) })"
	e.Dir = e.Repo(live.Txtar(nodeTest("node --test", tests)))
	m := e.MCP()
	m.Finish("create", live.Args{"source": "."})
	reply := m.Finish("test", live.Args{})
	var got result
	live.Check(t, json.Unmarshal([]byte(reply.Text), &got))
	if reply.Size > 10_000 || got.Counts.Failed != 300 || !strings.HasPrefix(got.failures(), "a.test.js:2 n0: nono") {
		t.Errorf("got %d bytes: %s", reply.Size, reply.Text)
	}
}

func TestALocalBoxReportsToo(t *testing.T) {
	t.Parallel()
	e := live.NewOffEngine(t)
	e.Need("npm", "bwrap")
	dir := e.Repo(live.Txtar(nodeTest("node --test; true", "test('a', () => { throw Error('no') })")))
	ran := e.Run("test", dir, "--provider", "local", "--json").Want(1)
	if got := live.Decode[result](ran); got.failures() != "a.test.js:2 a: no\n" {
		t.Errorf("got %s", ran)
	}
}
