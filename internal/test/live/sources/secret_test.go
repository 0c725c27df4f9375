package sources_test

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestATokenInAURLShowsNowhere(t *testing.T) {
	live.Quick(t)
	e := live.New(t)
	server := fixture.Start(e, fixture.Options{Token: secret})
	server.PutRepoAt("private/r.git", e.Repo(live.Files{"f": "cloned"}))
	url, shim := strings.Replace(server.URL("private/r.git"), "//", "//me:"+secret+"@", 1), e.Shim("")
	created := e.Must("create", url, "--ca-file", server.CAFile, "--verbose")
	box := live.Decode[live.Box](created)
	wantOutput(e, box, "cat f", "cloned")
	wantHidden(e, box, secret, created.Stdout, created.Stderr, shim.String())
	e.Must("destroy", box.ID)
}
