// Package images tests bases, the image cache and nixpacks through the binary,
// on the real engine.
package images

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "images") }

type description struct {
	Builder, Base, BaseOrigin, Image string
	Stacks, Files, Notes             []string
	Hit                              bool
}

func plan(e *live.Env, args ...string) description {
	e.T.Helper()
	return live.Decode[description](e.Must(append([]string{"plan", "--json"}, args...)...))
}

// count is how many of the shim's calls started with words.
func count(shim *live.Shim, words ...string) int {
	return len(slices.DeleteFunc(shim.Calls(), func(call []string) bool {
		return !slices.Equal(call[:min(len(call), len(words))], words)
	}))
}

func dangling(e *live.Env) []string {
	return strings.Fields(e.Docker("images", "-q", "--filter", "dangling=true", "--filter",
		"label=ca.sandbox.image="+e.Namespace))
}

func imageID(e *live.Env, ref string) string {
	return strings.TrimSpace(e.Docker("image", "inspect", "--format", "{{.Id}}", ref))
}

func TestOneInstallServesEveryCreateUntilARebuild(t *testing.T) {
	live.Quick(t)
	e := live.New(t)
	server := fixture.Start(e, fixture.Options{})
	dir := e.Folder(fixture.NodeApp(server.PutNodePackage()))

	before := plan(e, dir)
	if before.Hit || !slices.Contains(before.Files, "package.json") || len(server.Requests()) > 0 {
		t.Errorf("the plan before any create: %+v, with requests %v", before, server.Requests())
	}

	shim := e.Shim("")
	for _, create := range []*live.Process{e.Start("create", dir), e.Start("create", dir)} {
		box := live.Decode[live.Box](create.Wait().Want(0))
		if got := e.Sh(box.ID, `node -p 'require("dep")'`); got != "42" || box.Image != before.Image {
			t.Errorf("the dependency gave %q on %s, planned as %s", got, box.Image, before.Image)
		}
		e.Must("destroy", box.ID)
	}
	if count(shim, "commit") != 1 {
		t.Errorf("two creates at once did not build once:\n%s", shim)
	}

	live.Write(t, dir, live.Files{"README.md": "not in the key"})
	shim, requests := e.Shim(""), len(server.Requests())
	e.Must("try", dir, "--", "true")
	if count(shim, "image") != 1 || count(shim, "commit")+count(shim, "import") > 0 || len(server.Requests()) > requests ||
		!plan(e, dir).Hit {
		t.Errorf("a cache hit is not one look-up:\n%s", shim)
	}

	old := imageID(e, before.Image)
	e.Must("try", dir, "--rebuild", "--", "true")
	if imageID(e, before.Image) == old || len(server.Requests()) == requests || len(dangling(e)) > 0 {
		t.Errorf("--rebuild did not replace the image; dangling: %q", dangling(e))
	}
}

func TestAnImageCarriesNothingOfTheCreateThatBuiltIt(t *testing.T) {
	e := live.New(t)
	const password = "proxy-password-of-this-test"
	live.Write(t, e.Home, live.Files{
		".docker/config.json": `{"proxies":{"default":{"httpProxy":"http://me:` + password + `@proxy.test:3128"}}}`,
	})
	box := e.Create(e.Folder(live.Files{"a": ""}))
	settings := e.Docker("image", "inspect", box.Image) + e.Docker("history", "--no-trunc", box.Image)
	if strings.Contains(settings, password) {
		t.Errorf("the image holds the proxy's password:\n%s", settings)
	}
	labels := e.Docker("image", "inspect", "--format", "{{json .Config.Labels}}", box.Image)
	for _, label := range []string{box.ID, `"ca.sandbox":"1"`, "scratch"} {
		if strings.Contains(labels, label) {
			t.Errorf("a container made from the image would inherit %s: %s", label, labels)
		}
	}
}

func TestAFailedInstallShowsItsLogAndLeavesNothing(t *testing.T) {
	e := live.New(t)
	e.Need("node", "npm")
	server := fixture.Start(e, fixture.Options{})
	dir := e.Folder(fixture.NodeApp(server.HTTPURL("missing.tgz")))
	result := e.Run("create", dir, "--install-allow", server.Host).Want(1).WantStderr("npm", "404", "hint:")
	if result.Stdout != "" || len(e.Images())+len(dangling(e)) > 0 {
		t.Errorf("left %q and %q: %s", e.Images(), dangling(e), result)
	}
}

func TestACreateEndedDuringItsCommitLeavesNothingToAPrune(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			e := live.New(t)
			dir := e.Folder(live.Files{"a": ""})
			e.Must("try", dir, "--", "true")
			// The tag has moved, and the old image is not yet removed.
			e.Shim(`if [ "$1" = commit ]; then "$real" "$@"; : >"$HOME/committed"; while [ -e "$HOME/committed" ]
				do sleep 0.1; done; exit 1; fi`)
			create := e.Start("create", dir, "--rebuild")
			create.Await("the commit", func() bool { _, err := os.Stat(e.Home + "/committed"); return err == nil })
			create.Signal(signal)
			create.Wait().Want(code)
			live.Check(t, os.Remove(e.Home+"/committed"))
			e.Shim("")
			e.Must("prune")
			if left := dangling(e); len(left) > 0 || len(e.Images()) != 1 {
				t.Errorf("after a prune: dangling %q, cached %q", left, e.Images())
			}
			e.Must("try", dir, "--", "true")
		})
	}
}

func TestPruneTakesOnlyItsOwnUnusedImages(t *testing.T) {
	e, other := live.New(t), live.New(t)
	dir := e.Folder(live.Files{"a": ""})
	other.Must("try", dir, "--", "true")
	e.Must("try", dir, "--", "true")
	cached, base := e.Images(), plan(e, dir).Base

	prune := func(flags ...string) []string {
		return live.Decode[live.Teardown](e.Must(append([]string{"prune"}, flags...)...)).RemovedImages
	}
	if got := slices.Concat(prune(), prune("--images", "--older-than", "1h")); len(got) > 0 {
		t.Errorf("removed %q", got)
	}
	if got := prune("--images", "--dry-run"); !slices.Equal(got, cached) || len(e.Images()) != 1 {
		t.Errorf("a dry run named %q and left %q", got, e.Images())
	}
	e.Must("create", dir)
	if got := prune("--images", "--dry-run"); !slices.Equal(got, cached) {
		t.Errorf("a dry run named %q, though it would remove the box on %q", got, cached)
	}
	user := strings.TrimSpace(e.Docker(slices.Concat([]string{"create"}, live.Hardening, []string{cached[0], "true"})...))
	if got := prune("--images"); len(got) > 0 {
		t.Errorf("removed %q from under a user's container", got)
	}
	e.Docker("rm", "-v", user) // which the prune has not taken for a box
	if got := prune("--images"); !slices.Equal(got, cached) || len(e.Images()) > 0 || len(other.Images()) != 1 {
		t.Errorf("removed %q, leaving %q here and %q in another namespace", got, e.Images(), other.Images())
	}
	imageID(e, base)
}

func TestAnImageThatOnlySharesItsTagIsAMiss(t *testing.T) {
	e := live.New(t)
	e.Need("node")
	dir := e.Folder(live.Files{"package.json": "{}"})
	other := e.Create(e.Folder(live.Files{"a": ""})).Image
	tag := plan(e, dir).Image
	e.Docker("tag", other, tag)
	if plan(e, dir).Hit {
		t.Error("the image of another key is a hit")
	}
	e.Must("try", dir, "--", "node", "-v")
	if !plan(e, dir).Hit || imageID(e, tag) == imageID(e, other) {
		t.Error("the tag still names the image of another key")
	}
}

func TestABudgetTakesTheLeastRecentlyUsedImages(t *testing.T) {
	e := live.New(t)
	e.Need("node", "npm")
	e.Setenv("CA_SANDBOX_INSTALL_NET", "open") // the guard's image would be in the cache too
	const mib = 1 << 20
	type cached struct {
		Image     string
		DiskBytes int64
		InUse     bool
	}
	var dirs, tags []string
	for _, name := range []string{"old", "reused", "held"} {
		dir := e.Folder(live.Files{"package.json": `{"name":"` + name + `","dependencies":{"big":"file:big.tgz"}}`,
			"big.tgz": fixture.Tarball(t, "package/", live.Files{
				"package.json": `{"name":"big","version":"1.0.0"}`, "data": strings.Repeat("x", 8*mib),
			})})
		e.Must("try", dir, "--", "true")
		dirs, tags = append(dirs, dir), append(tags, plan(e, dir).Image)
	}
	e.Create(dirs[2])
	e.Must("try", dirs[1], "--", "true")

	var total int64
	var listed []string
	for _, image := range live.Decode[[]cached](e.Must("cache", "--json")) {
		if total += image.DiskBytes; slices.Contains(tags, image.Image) {
			listed = append(listed, image.Image)
			if image.DiskBytes < 8*mib || image.DiskBytes > 12*mib || image.InUse != (image.Image == tags[2]) {
				t.Errorf("listed as %+v", image)
			}
		}
	}
	if want := []string{tags[1], tags[2], tags[0]}; !slices.Equal(listed, want) {
		t.Errorf("listed %q, want %q", listed, want)
	}
	e.Must("cache").WantStdout("LAST USED", tags[0], "in use", "total")

	for _, step := range []struct {
		budget int64
		goes   []string
	}{{total, nil}, {total - mib, tags[:1]}, {mib, tags[1:2]}} {
		r := e.Must("prune", "--cache-budget", strconv.FormatInt(step.budget, 10))
		got := live.Decode[live.Teardown](r)
		if !slices.Equal(got.RemovedImages, step.goes) || len(got.RemovedContainers) > 0 ||
			strings.Contains(r.Stdout, "over the budget") != (step.budget == mib) {
			t.Errorf("a budget of %d of %d: want %q to go, got %s", step.budget, total, step.goes, r)
		}
	}

	e.Must("try", dirs[0], "--builder", "none", "--", "true")
	if got := live.Decode[live.Teardown](e.Must("prune", "--images-only")).RemovedImages; len(got) != 1 {
		t.Errorf("removed %q, and not just the image that adds nothing to a base in use", got)
	}
}
