package image

import (
	"slices"
	"testing"

	"github.com/sandbox/sandbox/internal/stack"
)

func TestTheKeyHoldsAllThatTheInstallerSeesAndNoMore(t *testing.T) {
	type world struct {
		recipe
		base, namespace string
	}
	tagAfter := func(change func(*world)) string {
		w := world{recipe: recipe{plan: stack.Plan{Inputs: []stack.File{{Path: "a"}}, Install: []stack.Step{{Script: "x"}}}}}
		change(&w)
		k, err := w.key(Request{Repo: "repo"}, w.base, w.namespace)
		if err != nil {
			t.Fatal(err)
		}
		return k.tag
	}
	plain := tagAfter(func(*world) {})
	seen := map[string]bool{plain: true}
	for what, change := range map[string]func(*world){
		"content":   func(w *world) { w.plan.Inputs[0].Data = []byte("b") },
		"file name": func(w *world) { w.plan.Inputs[0].Path = "b" },
		"mode":      func(w *world) { w.plan.Inputs[0].Executable = true },
		"script":    func(w *world) { w.plan.Install[0].Script = "y" },
		"folder":    func(w *world) { w.plan.Install[0].Dir = "b" },
		"variable":  func(w *world) { w.plan.Env = []string{"b"} },
		"PATH":      func(w *world) { w.plan.Path = []string{"b"} },
		"builder":   func(w *world) { w.version = "b" },
		"base":      func(w *world) { w.base = "b" },
		"namespace": func(w *world) { w.namespace = "b" },
	} {
		tag := tagAfter(change)
		if seen[tag] {
			t.Errorf("another %s has the same key", what)
		}
		seen[tag] = true
	}
	if tagAfter(func(w *world) { w.plan.Scripts, w.plan.Notes = []stack.Step{{Script: "y"}}, []string{"b"} }) != plain {
		t.Error("what runs in the box changed the key")
	}
}

func TestASettingCannotAddAnInstruction(t *testing.T) {
	for _, pair := range []string{"A=b\nUSER 0", "A=b\rUSER 0", "A B=c", "$A=b", "=b"} {
		if line, err := instruction("ENV", pair); err == nil {
			t.Errorf("%q became %q", pair, line)
		}
	}
}

// Without unzip, which Maven's image lacks, mvnw takes another archive than the one whose sum it checks.
func TestAPulledBaseSuitsTheMavenWrapper(t *testing.T) {
	sources := officialBase([]stack.Runtime{{Stack: stack.Java, Version: "17"}}).sources
	if !slices.Equal(sources, []string{"buildpack-deps:bookworm", "maven:3-eclipse-temurin-17"}) {
		t.Errorf("Maven does not stand on the image that has unzip: %q", sources)
	}
	var maven imageInfo
	maven.Config.Env = []string{"MAVEN_CONFIG=/root/.m2"}
	var layered imageInfo
	layered.Config.Env = layeredEnv([]imageInfo{{}, maven})
	if got := layered.getenv("MAVEN_CONFIG"); got != "" {
		t.Errorf("mvnw would take %q for a phase", got)
	}
}
