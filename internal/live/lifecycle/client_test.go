package lifecycle

import "testing"

// Each client here loses the command's last report, and then ends with a code
// that a wrapper's death could be taken for.
func TestTheClientsEndIsNotTheCommands(t *testing.T) {
	for name, end := range map[string]string{
		"it cannot ask the engine": "exit 255",
		"it is killed":             "kill -9 $$",
		"it obeys SIGINT":          "exit 130",
		"it obeys SIGTERM":         "exit 143",
	} {
		t.Run(name, func(t *testing.T) {
			e, box := newBox(t)
			e.Shim(`case "$*" in *CA_SANDBOX_EXEC=command-*) "$real" "$@" >/dev/null; ` + end + ` ;; esac`)
			for _, verb := range [][]string{{"exec", box.ID}, {"run"}} {
				result := e.Run(append(verb, "--", "sh", "-c", "exit 7")...).Want(1).WantStderr("how it ended is not known")
				equal(t, "the result of "+verb[0], result.Stdout, "")
			}
		})
	}
}
