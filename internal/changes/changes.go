// Package changes holds the scripts that record where a sandbox's repository
// started, and print what has changed since. They run inside the sandbox, with
// the repository as the current directory.
package changes

import _ "embed"

var (
	//go:embed snapshot.sh
	snapshot string
	//go:embed baseline.sh
	baseline string
	//go:embed diff.sh
	diff string
)

// Baseline is one shell command, to run once in a new sandbox. It makes a
// repository if there is none, gives git an identity, and records the files as
// they are. Without git it does nothing. If it fails, only Diff is the worse.
var Baseline = "(\n" + snapshot + baseline + ")"

// Diff is one shell command that prints the changes since Baseline as a patch
// for `git apply`, or with stat as a summary. The shell's arguments, if it has
// any, are the pathspecs to show.
func Diff(stat bool) string {
	format := "--patch --binary"
	if stat {
		format = "--stat --summary"
	}
	return "(\nformat='" + format + "'\n" + snapshot + diff + ")"
}
