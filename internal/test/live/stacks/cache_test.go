//go:build linux

package stacks

import (
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestTwoStacksAndTheKey(t *testing.T) {
	r := newRegistry(t, "node", "npm", "python3")
	r.putESM("1.0.0")
	r.putWheels()
	dir := r.Repo(live.Files{
		"README.md":                  "one",
		"frontend/package.json":      `{"scripts":{"test":"node test.mjs"},"devDependencies":{"esm":"1"}}`,
		"frontend/test.mjs":          esmTest,
		"frontend/.nvmrc":            "lts/*",
		"backend/requirements.txt":   "-r shared.txt\n",
		"backend/shared.txt":         "inner==1.0\n",
		"examples/demo/package.json": `{"dependencies":{"absent":"1"}}`,
	})
	box := r.Create(dir)
	r.wantNote(box, "not installed: examples/demo")
	r.want(box, "inner; cd frontend; npm test", "inner 1.0", "esm 1.0.0")

	asked := len(r.server.Requests())
	r.Commit(dir, live.Files{"README.md": "two", "frontend/test.mjs": "", "backend/app.py": ""})
	if again := r.Create(dir); again.Image != box.Image || len(r.server.Requests()) != asked {
		t.Errorf("edits to the source made %s from %s, with %d requests", again.Image, box.Image,
			len(r.server.Requests())-asked)
	}

	type plan struct {
		Image string
		Hit   bool
	}
	seen := map[string]bool{box.Image: true}
	for _, change := range []live.Files{
		{"frontend/package.json": `{"version":"2.0.0","devDependencies":{"esm":"1"}}`},
		{"frontend/.nvmrc": "node"},
		{"backend/shared.txt": "inner==2.0\n"},
		{"frontend/package-lock.json": `{"lockfileVersion":3,"packages":{"node_modules/esm":{"version":"1.0.0"}}}`},
	} {
		r.Commit(dir, change)
		next := live.Decode[plan](r.Must("plan", dir, "--json"))
		if next.Hit || seen[next.Image] {
			t.Errorf("%v reuses %s", change, next.Image)
		}
		seen[next.Image] = true
	}
	r.want(r.Create(dir), "inner", "inner 2.0")
}

func TestNothingToFetchNeedsNoIndex(t *testing.T) {
	r := newRegistry(t, "python3")
	r.Setenv("PIP_INDEX_URL", "http://"+r.server.Host+":1/simple/") // a port that is closed
	dir := r.Repo(live.Files{
		"setup.py": "from setuptools import setup\n" +
			"setup(name='solo', version='2.0', package_dir={'': 'src'}, py_modules=['solo'])\n",
		"src/solo.py": "print('solo runs')\n",
	})
	box := r.Create(dir)
	r.want(box, "cd /; python -m solo", "solo runs")
	r.wantNote(box, "the build requirements of the project could not be fetched; this install is not cached")
	if live.Decode[struct{ Hit bool }](r.Must("plan", dir, "--json")).Hit {
		t.Error("the degraded install is a hit")
	}
}
