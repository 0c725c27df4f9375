package mcp

import "testing"

func TestMessagesNameToolsAndNeverOurFlags(t *testing.T) {
	s := &server{}
	s.Flags = []string{"memory"}
	for message, want := range map[string]string{
		"pass a longer --timeout":         "pass a longer timeoutSeconds",
		"run `sandbox diff abc` first":    "run sandbox_diff first",
		"see `sandbox doctor`":            "see the user's doctor command",
		"`npm ci --ignore-scripts` fails": "`npm ci --ignore-scripts` fails",
		"pytest has no --maxfail":         "pytest has no --maxfail",
		"raise --memory":                  `raise the "memory" setting (only the user can change a setting of this server)`,
		"run `sandbox sync abc`":          "run sandbox_add (sandbox_add is offered only if the user allows it)",
	} {
		if got := s.inToolTerms(message); got != want {
			t.Errorf("%q became %q, want %q", message, got, want)
		}
	}
}
