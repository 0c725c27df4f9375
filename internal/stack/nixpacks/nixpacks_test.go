package nixpacks

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/stack"
)

// tree is a repository in memory. Content that starts with "-> " is a link.
type tree map[string]string

func (t tree) Entries() (entries []stack.Entry) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		entries = append(entries, stack.Entry{Path: name, Size: int64(len(t[name])), Link: strings.HasPrefix(t[name], "-> ")})
	}
	return entries
}

func (t tree) Read(_ context.Context, paths []string) (files []stack.File, _ error) {
	for _, name := range paths {
		files = append(files, stack.File{Path: name, Data: []byte(t[name]), Link: strings.HasPrefix(t[name], "-> ")})
	}
	return files, nil
}

func withPhases(kind, phases string) string {
	return `{"buildImage":"nix.test/base:1","variables":{"NIXPACKS_METADATA":"` + kind + `"},"phases":{` + phases + `}}`
}

func mustParse(t *testing.T, text string) *Plan {
	t.Helper()
	plan, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

var hostile = []string{
	withPhases("x", `"setup":{"nixPkgs":["a ] ++ [ (builtins.exec x)"]}`),
	withPhases("x", `"setup":{"nixPkgs":["a.\"${b}\""]}`),
	withPhases("x", `"setup":{"nixPkgs":["a\n"]}`),
	withPhases("x", `"setup":{"nixLibs":["(import ./x)"]}`),
	withPhases("x", `"setup":{"aptPkgs":["a; id"]}`),
	withPhases("x", `"setup":{"aptPkgs":["-oAPT::Update::Pre-Invoke"]}`),
	withPhases("x", `"setup":{"nixOverlays":["https://evil.test/a.tar.gz"]}`),
	withPhases("x", `"setup":{"nixpkgsArchive":"../../x"}`),
	withPhases("x", `"a":{"dependsOn":["b"]},"b":{"dependsOn":["a"]}`),
	`{"buildImage":"a\nRUN id","phases":{"setup":{}}}`,
	`{"buildImage":"a","variables":{"A B":""},"phases":{"setup":{}}}`,
	`{"phases":{"setup":{}}}`, `warning`,
}

func TestParseRefusesWhatCouldRunInTheBuild(t *testing.T) {
	for _, text := range hostile {
		if _, err := Parse([]byte(text)); err == nil {
			t.Errorf("accepted %s", text)
		}
	}
	if _, err := Parse([]byte(`{"phases":{}}`)); !errors.Is(err, ErrNothingDetected) {
		t.Errorf("an empty plan: %v", err)
	}
}

// ourLine is every line that a toolchain's Dockerfile may have after FROM.
var ourLine = regexp.MustCompile(`^(COPY toolchain-\d+\.nix /nix/|ENV \w+=[\w/:$-]+|RUN \["/bin/bash", "-lc", "(` +
	`nix-env --profile [\w/-]+ -if /nix/toolchain-\d+\.nix && ` +
	`nix-collect-garbage -d|command -v git \|\| \{ [\w =&-]+; \}|` +
	`apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends( ` +
	`[a-z0-9][a-z0-9+.-]+)+)"\])\n$`)

func checkPlan(t *testing.T, plan *Plan) stack.Plan {
	t.Helper()
	toolchain := plan.Toolchain()
	for line := range strings.Lines(toolchain.Steps) {
		if !ourLine.MatchString(line) {
			t.Errorf("the Dockerfile has the line %q", line)
		}
	}
	for _, file := range toolchain.Files {
		text := string(file.Data)
		if strings.ContainsAny(text, "$\\#'") || strings.Count(text, "(") != strings.Count(text, ")") {
			t.Errorf("the Nix expression is not ours:\n%s", text)
		}
	}
	install, _, err := plan.Install(t.Context(), tree{"Gemfile": "", "src/a": ""})
	if err != nil {
		t.Fatal(err)
	}
	return install
}

func FuzzParse(f *testing.F) {
	for _, text := range hostile {
		f.Add(text)
	}
	f.Add(withPhases("php",
		`"setup":{"aptPkgs":["g++"],"nixLibs":["zlib"],`+
			`"nixPkgs":["(php83.withExtensions (pe: pe.enabled ++ [pe.all.gd]))"]},"install":{"cmds":["x"]}`))
	f.Fuzz(func(t *testing.T, text string) {
		if plan, err := Parse([]byte(text)); err == nil {
			checkPlan(t, plan)
		}
		if c, err := parseConfig("nixpacks.json", []byte(text)); err == nil {
			for _, phase := range c.Phases {
				if c.BuildImage+phase.NixpkgsArchive != "" || phase.NixOverlays != nil {
					t.Errorf("the config passes on %s", c.json())
				}
			}
		}
	})
}

func TestRecordedPlans(t *testing.T) {
	dir := os.Getenv("CA_SANDBOX_NIXPACKS_PLANS")
	if dir == "" {
		t.Skip("CA_SANDBOX_NIXPACKS_PLANS names no folder of recorded plans")
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	if len(files) == 0 {
		t.Fatalf("no plans in %s", dir)
	}
	unredact := strings.NewReplacer("[build_image]", "nix.test/base:1", "[archive]", strings.Repeat("a", 40))
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			plan := replayed(t, unredact.Replace(string(data)))
			name := filepath.Base(file)
			want := regexp.MustCompile(`^(node|python|go|rust|procfile)`).MatchString(name) && name != "node_bun.json"
			if plan.IsStock() != want {
				t.Errorf("IsStock is %v", !want)
			}
			install := checkPlan(t, plan)
			all := slices.Concat(install.Env, install.Path)
			for _, step := range install.Install {
				all = append(all, step.Script)
				if out, err := exec.Command("sh", "-nc", step.Script).CombinedOutput(); err != nil {
					t.Errorf("%s: %s", step.Name, out)
				}
			}
			bad := regexp.MustCompile(`/root|/app\b|/opt/venv|--no-dev|NODE_ENV`).FindString(strings.Join(all, "\n"))
			if bad != "" {
				t.Errorf("the install still has %s", bad)
			}
		})
	}
}

// replayed runs a fake nixpacks that prints text as its plan.
func replayed(t *testing.T, text string) *Plan {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the fake is a shell script")
	}
	t.Setenv("CA_SANDBOX_STATE_DIR", t.TempDir())
	fake := filepath.Join(t.TempDir(), "nixpacks")
	script := "#!/bin/sh\nif [ \"$1\" = plan ]; then cat \"$0.json\"; else echo nixpacks 1.39.0; fi\n"
	err := errors.Join(os.WriteFile(fake, []byte(script), 0o700), os.WriteFile(fake+".json", []byte(text), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := Program{fake, os.Environ()}.Plan(t.Context(), tree{"a": ""})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestInstallSeesWhatItsPhasesName(t *testing.T) {
	repo := tree{"Gemfile": "", "Gemfile.lock": "", "gems/a/b": "", "app.rb": "", "link": "-> /etc"}
	for only, want := range map[string]string{
		`,"onlyIncludeFiles":["Gemfile*","./gems/"]`: "Gemfile Gemfile.lock gems/a/b",
		``: "Gemfile Gemfile.lock app.rb gems/a/b",
	} {
		plan, whole, err := replayed(t,
			withPhases("ruby", `"setup":{"cmds":["one"]},"install":{"cmds":["two"]`+only+
				`},"build":{"cmds":["three"]}`)).Install(t.Context(), repo)
		var got []string
		for _, file := range plan.Inputs {
			got = append(got, file.Path)
		}
		if err != nil || strings.Join(got, " ") != want || whole != (only == "") || len(plan.Install) != 2 {
			t.Errorf("%s: %q, whole %v, %d steps, %v", only, got, whole, len(plan.Install), err)
		}
	}
}

func TestRelocate(t *testing.T) {
	for from, want := range map[string]string{
		". /opt/venv/bin/activate && ls /app": ". /deps/venv/bin/activate && ls /work/repo",
		"X=/root/a:/root/b >>/root/.profile":  "X=/home/sbx/a:/home/sbx/b >>/home/sbx/.profile",
		"mkdir -p /var/log/nginx":             "mkdir -p /tmp/log/nginx",
		"./app /apple src/app http://h/app":   "./app /apple src/app http://h/app",
	} {
		if got := relocate(from); got != want {
			t.Errorf("%q became %q", from, got)
		}
	}
}

func TestProvides(t *testing.T) {
	plan := mustParse(t, withPhases("go", `"setup":{"nixPkgs":["go_1_23"]}`))
	for runtime, want := range map[*stack.Runtime]bool{
		{Stack: stack.Go, Version: "1.23.4", From: "go.mod", AtLeast: true}: true,
		{Stack: stack.Go, Version: "1.25", From: "go.mod", AtLeast: true}:   false,
		{Stack: stack.Node, Version: "22"}:                                  false,
	} {
		if plan.Provides(*runtime) != want {
			t.Errorf("%+v: want %v", runtime, want)
		}
	}
}

func TestConfigKeepsOnlyHarmlessSettings(t *testing.T) {
	c, err := parseConfig("nixpacks.toml",
		[]byte("\ufeffbuildImage = 'x'\r\nproviders = []\r\n[variables]\r\nNIXPACKS_NODE_VERSION = '20'\r\n"+
			"NIXPACKS_NX_APP_NAME = '../x'\r\n[phases.setup]\r\nnixPackages = ['...', 'jq']\r\ncmds = []\r\n"+
			"nixOverlays = ['x']\r\n"))
	want := `{"providers":[],"variables":{"NIXPACKS_NODE_VERSION":"20"},"phases":{"setup":{"nixPkgs":["...","jq"],` +
		`"cmds":[]}}}`
	if err != nil || string(c.json()) != want ||
		!strings.HasSuffix(c.Warnings[0], "NIXPACKS_NX_APP_NAME, buildImage, nixOverlays") {
		t.Errorf("got %s, %q, %v", c.json(), c.Warnings, err)
	}
	_, err = parseConfig("nixpacks.toml", []byte("[phases"))
	if err == nil || !strings.Contains(err.Error(), "nixpacks.toml") {
		t.Errorf("a broken file: %v", err)
	}
}

func TestScratchCopyLeadsNowhere(t *testing.T) {
	dir := t.TempDir()
	err := writeScratch(t.Context(), tree{
		"src/a.py": "import b", "link": "-> /outside", "../outside": "", "/outside": "", "a\nb": "", `c:\outside`: "",
		"NX.json":      "outside",
		"package.json": `{"main":"/outside","bin":"/outside"}`, "src/package.json": `[0,0,0,"/outside"]`,
		"src/.git":      "gitdir: /outside",
		"tsconfig.json": `{"extends":"/outside"}`,
		"Cargo.toml":    "[workspace]\nmembers = ['/outside']\n[package]\nrust-version = \"1.80\"\n",
	}, filepath.Join(dir, "app"))
	var got []string
	err = errors.Join(err, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(filepath.Join(dir, name)); !entry.IsDir() {
			got = append(got, name)
			if strings.Contains(string(data), "outside") || name == "app/Cargo.toml" && !strings.Contains(string(data), "1.80") {
				t.Errorf("%s holds %q", name, data)
			}
		}
		return err
	}))
	want := []string{"app/Cargo.toml", "app/package.json", "app/src/a.py", "app/src/package.json", "app/tsconfig.json"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("copied %q, %v", got, err)
	}
}
