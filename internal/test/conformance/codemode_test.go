package conformance

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
	"github.com/sandbox/sandbox/internal/test/kit/toolserver"
)

// A cancel in mid-call stops the sandbox, and the next turn has tools again.
func testCodeMode(t *testing.T, b box) {
	server := toolserver.Start(b.Env)
	turn := func(script string) *live.Process { return b.script(script, "--mcp-config", server.Config) }

	first := turn(`mcp-client call-tool tools hang {}`).Start()
	first.Await("the call", func() bool { return server.Count("hang") == 1 })
	b.Must("cancel", b.id)
	ended(t, first.Wait().WantStdout(`"toolCalls":[{"server":"tools","tool":"hang","outcome":"cancelled"`), 130, "aborted")
	live.Eventually(t, "the cancel to reach the server", func() bool { return server.Count("cancelled") == 1 })
	if b.lists {
		listing := b.Must("list", "--json", "--provider", b.provider).Stdout
		want(t, "the bridge started the sandbox again", strings.Contains(listing, `"state":"running"`), false)
	}

	next := ended(t, turn(`set -e; cache=$HOME/.cache/mcp-client/tools.tools.json
		test -s "$cache"; head -c 90 "$cache" >cut; cat cut >"$cache"; rm cut
		mcp-client call-tool tools result '{"structuredContent":{"a":1}}'
		cat "$cache"`).Run(), 0, "")
	value, cache, _ := strings.Cut(next.Stdout, "\n")
	want(t, "the value", value+next.Stderr, `{"a":1}`)
	want(t, "the cache is whole again", json.Valid([]byte(cache)), true)
	want(t, "calls", server.Count("hang")+server.Count("result"), 2)
}
