package workplace

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

var viteApp = live.Files{
	"package.json": `{"name":"app","type":"module","scripts":{"dev":"vite"},"devDependencies":{"vite":"6.4.6"}}`,
	"index.html":   `<script type="module" src="/main.js"></script>`,
	"word.js":      `export const word = 'first'`,
	"main.js": `import {word} from './word.js'
		console.log('page: loaded ' + word)
		import.meta.hot.accept('./word.js', next => console.log('page: swapped in ' + next.word + ' for ' + word))`,
}

func TestViteHotReloadsInABrowser(t *testing.T) {
	if os.Getenv("CA_SANDBOX_TEST_BROWSER") != "1" {
		t.Skip("CA_SANDBOX_TEST_BROWSER is not 1")
	}
	t.Parallel()
	e := live.New(t)
	e.Need("node", "npm", "chromium")
	// The install uses this machine's own way to npm's registry.
	create := e.Command("create", e.Repo(viteApp))
	create.Cmd.Env = append(os.Environ(), "CA_SANDBOX_BASE=host", "CA_SANDBOX_NAMESPACE="+e.Namespace,
		"CA_SANDBOX_STATE_DIR="+e.StateDir)
	id := live.Decode[live.Box](create.Run().Want(0)).ID
	defer e.Must("destroy", id)

	server := live.Decode[job](e.Must("exec", id, "--detach", "--", "npm", "run", "dev"))
	e.Start("logs", id, server.ID, "--follow").AwaitOutput("5173")
	forward := e.Start("forward", id, "0:5173")
	forward.AwaitOutput("\n")
	var port struct{ Local int }
	live.Check(t, json.Unmarshal([]byte(forward.Stdout()), &port))

	flags := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking " +
		"--disable-component-update --disable-sync --enable-logging=stderr --remote-debugging-port=0")
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // it will not start as root otherwise
	}
	browser := e.Program("chromium", append(flags, "--user-data-dir="+e.TempDir(),
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost", "http://localhost:"+strconv.Itoa(port.Local))...).Start()
	browser.AwaitOutput("page: loaded first")
	browser.AwaitOutput("[vite] connected")

	put := e.Command("put", id, "-", "word.js")
	put.Cmd.Stdin = strings.NewReader(`export const word = 'second'`)
	put.Run().Want(0)
	browser.AwaitOutput("page: swapped in second for first")
}
