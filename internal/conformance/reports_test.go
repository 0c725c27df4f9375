package conformance

import "testing"

// A report that the suite's exit code belies comes back over any provider.
func testReports(_ *testing.T, b box) {
	b.Need("make")
	b.sh(`printf 'test:\n\t@echo ":test-result: FAIL" >a.trs\n' >Makefile`)
	b.Run("test", b.id).Want(1).WantStdout("automake: 0 passed, 1 failed")
}
