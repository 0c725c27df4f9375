package provision

import (
	"slices"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/network"
)

// Admit refuses the first option of req that is not among supported, where each
// is spelled as on the command line. So a provider refuses a new option until it
// names it.
func Admit(provider string, req sandbox.CreateRequest, supported ...string) error {
	for _, option := range []struct {
		name  string
		asked bool
	}{
		{"--net " + req.Policy.String(), req.Policy != network.Offline},
		{"--allow", len(req.Allow) > 0},
		{"--setup", req.Setup != ""},
		{"--memory", req.Limits.Memory != 0},
		{"--cpus", req.Limits.CPUs != 0},
		{"--pids", req.Limits.Pids != 0},
		{"--disk", req.Limits.Disk != 0},
		{"--image", req.Image != ""},
		{"--snapshot", req.Snapshot != ""},
		{"--name", req.Name != ""},
		{"--rebuild", req.Rebuild},
		{"--apt", len(req.Apt) > 0},
		{"--as-of", req.AsOf != ""},
		{"--service", len(req.Services) > 0},
		{"--secret", len(req.Secrets) > 0},
		{"--runtime", req.Runtime != ""},
		{"--install-net guarded", req.Guarded},
		{"--builder " + string(req.Builder), req.Builder == sandbox.BuilderBuiltin || req.Builder == sandbox.BuilderNixpacks},
	} {
		if option.asked && !slices.Contains(supported, option.name) {
			return sandbox.Unsupported(provider, option.name)
		}
	}
	return nil
}
