package builtin_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/test/kit/plantest"
)

func numbered(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

// The bound is on all that planning allocates, so it holds time and memory alike.
func TestHostileManifestsCostLittle(t *testing.T) {
	links := plantest.Files{"package.json": `{"workspaces":["*"]}`, "big": `{"a":"` + strings.Repeat("x", 3<<20) + `"}`}
	for i := range 500 {
		links[fmt.Sprint(i, "/package.json")] = "-> ../big"
	}
	bomb := "a0: &a0 [x, x]\n"
	for i := range 60 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, c := range map[string]struct {
		tree    plantest.Files
		refusal string
	}{
		"8 MB of dotted keys": {plantest.Files{"Cargo.toml": numbered("k%d"+strings.Repeat(".a", 100)+"=1\n", 40_000)},
			"larger than the limit"},
		"1 MB of dotted keys": {plantest.Files{"Cargo.toml": numbered("k%d"+strings.Repeat(".a", 100)+"=1\n", 4900)}, ""},
		"many keys":           {plantest.Files{"Cargo.toml": "[dependencies]\n" + numbered("k%d='1'\n", 80_000)}, ""},
		"a long list": {plantest.Files{"package.json": `{"a":[` + strings.Repeat("[],", 1<<20) + "0]}"},
			"more than the limit"},
		"YAML aliases": {plantest.Files{"package.json": "{}", "pnpm-workspace.yaml": bomb}, "more than the limit"},
		"many links":   {links, "pass the limit"},
		"many patterns": {plantest.Files{"package.json": `{"workspaces":[` + numbered(`"%d*",`, 10_000) + `"a"]}`},
			"more than the limit"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := builtin.Plan(t.Context(), c.tree, stack.Given{})
		runtime.ReadMemStats(&after)
		if got := fmt.Sprint(err); c.refusal == "" && err != nil || !strings.Contains(got, c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 1024 {
			t.Errorf("%s: allocated %d MiB", name, allocated)
		}
	}
}

// cancellingTree is cancelled by its first read.
type cancellingTree struct {
	plantest.Files
	cancel func()
}

func (c cancellingTree) Read(ctx context.Context, paths []string) ([]stack.File, error) {
	c.cancel()
	return c.Files.Read(ctx, paths)
}

func TestPlanningCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := builtin.Plan(ctx, cancellingTree{everyStack, cancel}, stack.Given{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
