package provider

import (
	"testing"

	"github.com/sandbox/sandbox/internal/sandbox"
)

func TestOnlyAListedProviderMakesAnID(t *testing.T) {
	for _, kind := range Kinds() {
		if name, isID := Of(sandbox.NewID(string(kind.Name))); name != kind.Name || !isID {
			t.Errorf("an id of %s is taken for one of %s (%v)", kind.Name, name, isID)
		}
	}
	for _, name := range []string{"pr-3f9a1c07be42", "docker-3f9a1c07be42", "local-3f9a", ""} {
		if _, isID := Of(name); isID {
			t.Errorf("the name %q is taken for an id", name)
		}
	}
}
