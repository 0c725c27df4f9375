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
	//go:embed save.sh
	save string
	//go:embed diff.sh
	diff string
	//go:embed written.sh
	written string
)

// Baseline is one shell command, to run once in a new sandbox. It makes a
// repository if there is none, gives git an identity, and records the files as
// they are. Without git it does nothing. If it fails, only Diff is the worse.
var Baseline = "(\n" + snapshot + baseline + ")"

// Save is one shell command, to run after Baseline. It copies the starting point into
// HOME, so that Diff works though the guest replaces .git. It never fails.
var Save = "{ (\n" + snapshot + save + ") >/dev/null 2>&1 || :; }"

// ReadyMark is a file that is dated when the repository was first ready. What is newer may be work.
const ReadyMark = ".git/ca-sandbox-ready"

// SaveExcludes follows Save, once all that is to be hidden from git has been. It leaves the ReadyMark.
const SaveExcludes = `cp .git/info/exclude "$HOME/.ca-sandbox/baseline" 2>/dev/null || :
[ -e ` + ReadyMark + ` ] || touch ` + ReadyMark + ` 2>/dev/null || :`

// Backdate follows SaveExcludes in a new box on old files, so that an earlier box's work still counts as work.
const Backdate = `touch -c -r ` + ReadyMark + ` "$HOME/.ca-sandbox/baseline/exclude" 2>/dev/null || :`

// A Format is what Diff prints, as the settings of diff.sh.
type Format string

// The formats.
const (
	Patch Format = "format='--patch --binary' utf8=" // for `git apply`
	// UTF8Patch has git's binary form for each file that is not UTF-8.
	UTF8Patch Format = "format='--patch --binary' utf8=yes"
	Stat      Format = "format='--stat --summary' utf8="
)

// Diff is one shell command that prints the changes since Baseline. The shell's
// arguments, if it has any, are the pathspecs to show.
func Diff(format Format) string {
	return "(\n" + string(format) + "\n" + snapshot + written + diff + ")"
}

// Unpatched is one shell command that prints what may be work, though no patch has it: what has been
// written since the box was ready, and is ignored by git, among the dependencies, or in HOME
// and no tool's own store.
var Unpatched = written + `ignored_writes || exit
for name in "$HOME"/* "$HOME"/.local/bin "$HOME"/.*rc "$HOME"/.profile "$HOME"/.gitconfig; do
	[ ! -e "$name" ] || sh -c "$written" "" "$name" || exit
done`
