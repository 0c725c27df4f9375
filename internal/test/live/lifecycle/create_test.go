package lifecycle

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestCloneOverHTTPSAndDestroy(t *testing.T) {
	live.Quick(t)
	e := newEnv(t)
	server := fixture.Start(e, fixture.Options{})
	repo := e.Repo(plainFiles)
	head := e.Commit(repo, live.Files{"README": "second\n"})
	url := server.PutRepo(repo)

	refused := e.Run("create", url).Want(1).WantStderr("certificate")
	equal(t, "stdout of a failed create", refused.Stdout, "")
	e.WantNothingLeft()

	created := e.Must("create", url, "--ca-file", server.CAFile)
	shape := regexp.MustCompile(`^\{"id":"[0-9a-f]{12}","volumeName":"ca-sbx-vol-[0-9a-f]{12}","image":"ca-sbx:` +
		filepath.Base(repo) + `-[0-9a-f]{12}","containerId":"[0-9a-f]{64}","notes":\[.*\]\}\n$`)
	if !shape.MatchString(created.Stdout) || created.Stderr != "" {
		t.Errorf("not the TypeScript tool's output: %s", created)
	}
	box := live.Decode[live.Box](created)
	equal(t, "the checkout", e.Sh(box.ID, `pwd; cat README; git rev-list HEAD`), "/work/repo\nsecond\n"+head)
	equal(t, "containers", len(e.Containers()), 1)
	home := e.Docker("inspect", "--format", `{{range .Mounts}}{{if eq .Destination "/home/sbx"}}{{.Name}}{{end}}{{end}}`,
		box.ContainerID)

	equal(t, "destroy", e.Must("destroy", box.ID).Stdout, `{"id":"`+box.ID+`","removedContainers":["`+box.ContainerID+
		`"],"removedVolumes":["`+box.VolumeName+
		`"],"keptVolumes":[],"failures":[],"failureCount":0,"remainingContainers":[],"remainingVolumes":[]}`+"\n")
	e.WantNothingLeft()
	equal(t, "the home volume", e.Docker("volume", "ls", "-q", "--filter", "name="+home), "")
	equal(t, "cached images", strings.Join(e.Images(), " "), box.Image)
	e.Run("exec", box.ID, "--", "true").Want(1).WantStderr("ca-sandbox: no running container for sandbox '" + box.ID + "'")
	equal(t, "a second destroy", len(live.Decode[live.Teardown](e.Must("destroy", box.ID)).RemovedContainers), 0)
}

func TestSecondCreateBuildsNothing(t *testing.T) {
	e := newEnv(t)
	server := fixture.Start(e, fixture.Options{})
	url := server.PutRepo(e.Repo(fixture.NodeApp(server.PutNodePackage())))
	first := e.Create(url, "--ca-file", server.CAFile)
	asked := len(server.Requests())

	shim := e.Shim("")
	second := e.Create(url, "--ca-file", server.CAFile)
	equal(t, "image", second.Image, first.Image)
	if building := regexp.MustCompile(`(?m)^(image )?(build|commit|import|pull|tag)\b.*`).
		FindString(shim.String()); building != "" {
		t.Errorf("the second create ran docker %s", building)
	}
	for _, request := range server.Requests()[asked:] {
		if !strings.Contains(request.Path, ".git/") {
			t.Errorf("the second create fetched %s", request.Path)
		}
	}
	equal(t, "the dependency", e.Sh(second.ID, `node -p 'require("dep")'`), "42")
}

func TestLinksInARepoReachNoHostFile(t *testing.T) {
	e := newEnv(t)
	server := fixture.Start(e, fixture.Options{})
	live.Write(t, e.Home, live.Files{"precious": "mine"})
	precious, repo := filepath.Join(e.Home, "precious"), e.Repo(plainFiles)
	for _, name := range []string{"Dockerfile", "Dockerfile.sandbox", ".dockerignore", "link"} {
		live.Check(t, os.Symlink(precious, filepath.Join(repo, name)))
	}
	e.Commit(repo, nil)
	for _, source := range [][]string{{repo}, {server.PutRepo(repo), "--ca-file", server.CAFile}} {
		box := e.Create(source...)
		equal(t, "the link in the box", e.Sh(box.ID, `readlink link; cat link 2>/dev/null || :`), precious)
		equal(t, "the host's file", live.ReadFile(t, precious), "mine")
	}
}

func TestAStackWithNoPlannerStops(t *testing.T) {
	e := newEnv(t)
	repo := e.Repo(live.Files{"Gemfile": "gem 'rake'\n", "app.rb": "puts 1\n"})
	e.Run("create", repo).Want(1).WantStderr("nixpacks", "--builder none")
	e.WantNothingLeft()
	equal(t, "with no builder", e.Sh(e.Create(repo, "--builder", "none").ID, "cat app.rb"), "puts 1")
}

func TestADeadEngineIsNotAnUnknownID(t *testing.T) {
	e, box := newBox(t)
	cutOff := e.With(t)
	cutOff.Setenv("DOCKER_HOST", "unix://"+filepath.Join(e.TempDir(), "none.sock"))
	for _, args := range [][]string{
		{"create", e.Repo(plainFiles)}, {"exec", box.ID, "--", "true"}, {"shell", box.ID}, {"cp", box.ID + ":README", "."},
		{"stop", box.ID}, {"start", box.ID}, {"list"},
	} {
		cutOff.Run(args...).Want(1).WantStderr("Docker is not available", "hint: ")
	}
	teardown := cutOff.Run("destroy", box.ID).Want(1).WantStderr("teardown INCOMPLETE")
	equal(t, "failures", live.Decode[live.Teardown](teardown).FailureCount, 1)
}

func TestAFolderArrivesWholeWithOrWithoutTarInTheImage(t *testing.T) {
	e := newEnv(t)
	names := []string{"é∂.txt", "raw-\xff", `back\slash`, "-dash", strings.Repeat("long/", 60) + "name"}
	files := live.Files{}
	for i, name := range names {
		files[name] = strconv.Itoa(i)
	}
	dir := e.Folder(files)
	for _, flags := range [][]string{nil, {"--image", fixture.Image(e, "sh", "cat", "sleep")}} {
		args := slices.Concat([]string{"try", dir}, flags, []string{"--", "cat", "--"}, names)
		equal(t, "contents", e.Must(args...).Stdout, "01234")
	}
}
