package container

import (
	"context"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// RuntimeVariable names the OCI runtime for a repository's code, unless a request does.
const RuntimeVariable = "CA_SANDBOX_RUNTIME"

// CheckRuntime refuses text that is not the name of a runtime. Empty is the default one.
func CheckRuntime(name string) error {
	if name != "" && !objectName().MatchString(name) {
		return sandbox.Usagef("--runtime and %s take the name of a runtime, such as runsc (got %.80q)", RuntimeVariable, name)
	}
	return nil
}

// Runtimes lists the OCI runtimes that are registered with the engine.
func (e *Engine) Runtimes(ctx context.Context) ([]string, error) {
	names, err := e.Docker.Output(ctx, "info", "--format", "{{range $name, $_ := .Runtimes}}{{$name}} {{end}}")
	return strings.Fields(names), err
}

func noRuntime(name string) error {
	return sandbox.WithHint(fmt.Errorf("the engine has no runtime '%s'", name),
		"register it with the engine; `sandbox doctor` lists those that there are")
}
