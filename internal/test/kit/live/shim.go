package live

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// A Shim stands before the real docker client and records each call.
type Shim struct {
	// Dir holds the record. A hook may keep files of its own there.
	Dir string
}

// shimScript takes the first free number by creating its file exclusively, so
// calls that run side by side get one each.
const shimScript = `dir='%s' real='%s' n=1
set -C
until true 2>/dev/null >"$dir/$n.call"; do [ -d "$dir" ] || exit 125; n=$((n + 1)); done
set +C
printf '%%s\0' "$@" end >>"$dir/$n.call"
%s
exec "$real" "$@"`

// Shim puts a recording docker first on PATH, in place of any earlier one.
// The hook is shell text that runs before the real client and may exit in its
// stead. It has the arguments in "$@", the call's number, from 1, in $n, the
// real client in $real and the Shim's folder in $dir.
func (e *Env) Shim(hook string) *Shim {
	e.T.Helper()
	client, err := exec.LookPath("docker")
	Check(e.T, err)
	shim := &Shim{Dir: e.TempDir()}
	e.Script("docker", fmt.Sprintf(shimScript, shim.Dir, client, hook))
	return shim
}

// Calls returns the argument lists so far, in the order in which they began.
func (s *Shim) Calls() [][]string {
	var calls [][]string
	for n := 1; ; n++ {
		data, err := os.ReadFile(filepath.Join(s.Dir, strconv.Itoa(n)+".call"))
		if err != nil {
			return calls
		}
		// A call without the end mark is still being written, or was killed first.
		args, _ := strings.CutSuffix(string(data), "\x00end\x00")
		calls = append(calls, strings.Split(args, "\x00"))
	}
}

// String returns the calls as text, each starting a line.
func (s *Shim) String() string {
	var text strings.Builder
	for _, call := range s.Calls() {
		fmt.Fprintln(&text, strings.Join(call, " "))
	}
	return text.String()
}
