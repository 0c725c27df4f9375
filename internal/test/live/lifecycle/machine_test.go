package lifecycle

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// ordinaryMachine fails, saying where, unless it finds what test suites take for granted.
const ordinaryMachine = `set -ex
	getent hosts "$(hostname)" | grep -q '^127\.0\.0\.1 '
	getent hosts localhost | grep -qE '^(127\.0\.0\.1|::1) '
	test "$USER $LOGNAME" = "sbx sbx"
	test "$(ulimit -n)" -gt 1024 && test "$(ulimit -n)" -le 65536
	test "$(printf '\303\251' | wc -m)" = 1
	for dir in /dev/shm /tmp; do head -c 200000000 /dev/zero >$dir/big; rm $dir/big; done
	test "$(grep -E '^Sig(Ign|Blk):' /proc/self/status | cut -f2 | sort -u)" = 0000000000000000
	test -z "$(env | grep -i '_proxy=$')"`

func TestABoxIsAnOrdinaryMachine(t *testing.T) {
	e := newEnv(t)
	// The installer runs the same way as --setup.
	box := e.Create(e.Repo(plainFiles), "--net", "clone-then-cut", "--setup", ordinaryMachine)
	e.Sh(box.ID, ordinaryMachine)
	// `run` has 256 MB in all.
	e.Must("run", "--image", box.Image, "--", "sh", "-c", strings.Replace(ordinaryMachine, "200000000", "100000000", 1))

	own := live.Decode[live.Exec](e.Must("exec", box.ID, "--env", "HTTP_PROXY=http://mine.test", "--", "sh", "-c",
		"env | grep -i _proxy"))
	equal(t, "proxy variables", strings.TrimSpace(own.Stdout), "HTTP_PROXY=http://mine.test")
}
