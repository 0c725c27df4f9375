package conformance

import (
	"strings"
	"testing"
)

// A report that the suite's exit code belies comes back over any provider. Not every target has make.
func testReports(_ *testing.T, b box) {
	path := b.sh(`printf 'test:\n\ttrue\n' >Makefile; mkdir stand-in; cat >stand-in/make <<-'END'
		#!/bin/sh
		printf 'begin\t\t\t\tpytest\t\nfailed\ta.py\t3\t\tname\t\nend\t\t\t\t\t\n' >"$CA_SANDBOX_REPORTS/a.records"
		END
		chmod +x stand-in/make; echo "$PWD/stand-in:$PATH"`)
	defer b.sh("rm -r Makefile stand-in")
	b.Run("test", b.id, "--env", "PATH="+strings.TrimSpace(path)).Want(1).
		WantStdout("FAIL  a.py:3  name", "0 passed, 1 failed")
}
