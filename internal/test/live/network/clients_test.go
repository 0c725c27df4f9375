package network_test

import (
	"fmt"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestGitAndNpmWorkThroughTheAllowlist(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	e.Need("node", "npm")
	server := fixture.Start(e, fixture.Options{})
	repoURL := server.PutRepo(e.Repo(live.Files{"greeting": "from git"}))

	pack := e.Folder(live.Files{
		"package/package.json": `{"name":"greeting","version":"1.0.0"}`,
		"package/index.js":     `module.exports = "from npm"`,
	})
	server.Put(live.Files{
		"greeting/1.0.0.tgz": e.Program("tar", "-czf", "-", "-C", pack, "package").Run().Want(0).Stdout,
		"greeting/index.json": fmt.Sprintf(
			`{"name":"greeting","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"greeting","version":"1.0.0",`+
				`"dist":{"tarball":%q}}}}`,
			server.URL("greeting/1.0.0.tgz")),
	})

	dir := e.Folder(live.Files{"package.json": `{"name":"app"}`, "ca.pem": live.ReadFile(t, server.CAFile)})
	e.Setenv("npm_config_registry", server.URL(""))
	box := e.Create(append([]string{dir, "--ca-file", server.CAFile}, allowing(server.Host, server.IP)...)...)

	equal(t, "git", e.Sh(box.ID, "GIT_SSL_CAINFO=$PWD/ca.pem git clone -q "+repoURL+
		" /tmp/clone; cat /tmp/clone/greeting"), "from git")
	equal(t, "npm", e.Sh(box.ID, "npm install greeting --no-audit --no-update-notifier --cafile ca.pem --registry "+
		server.URL("")+
		` >&2; node -p 'require("greeting")'`), "from npm")
	wantDenied(t, e.Exec(box.ID, "git", "clone", "https://"+server.Host+":8443/r.git", "/tmp/other"), server.Host+":8443")
}
