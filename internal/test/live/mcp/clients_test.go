package mcp

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// install runs a package manager with the caller's own registry settings.
func install(t *testing.T, dir string, argv ...string) {
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, out)
	}
}

func TestTheOfficialClientsMendARepository(t *testing.T) {
	t.Parallel()
	for name, client := range map[string]struct {
		install []string
		run     [2]string
	}{
		"Python": {
			strings.Fields("python3 -m pip install --quiet --no-compile --no-deps --only-binary :all: " +
				"--target . -r requirements.txt"),
			[2]string{"python3", "client.py"},
		},
		"TypeScript": {
			strings.Fields("npm install --prefix . --ignore-scripts --no-audit --no-fund @modelcontextprotocol/client@2.6.0"),
			[2]string{"node", "client.mjs"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := live.New(t)
			e.Need("node", "npm", client.run[0])
			dir := e.TempDir()
			live.Check(t, os.CopyFS(dir, os.DirFS("testdata")))
			install(t, dir, client.install...)

			const wrong = "module.exports = (a, b) => a - b;\n"
			e.Dir = e.Repo(live.Files{
				"package.json": `{"name":"add","scripts":{"test":"node test.js"}}`,
				"add.js":       wrong,
				"test.js":      `require("assert").equal(require("./add")(2, 3), 5);`,
			})
			got := e.Program(client.run[0], filepath.Join(dir, client.run[1]), live.Binary(t, "sandbox")).Run().Want(0)
			got.WantStdout("before: 1\nafter: 0\ndiff --git a/add.js b/add.js\n",
				"\n-"+wrong+"+module.exports = (a, b) => a + b;\n")
			if live.ReadFile(t, filepath.Join(e.Dir, "add.js")) != wrong {
				t.Error("the edit reached the host")
			}
			e.Must("prune") // a client kills a server that a loaded machine makes slow to leave
		})
	}
}
