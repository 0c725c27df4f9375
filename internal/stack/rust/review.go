package rust

import (
	"github.com/sandbox/sandbox/internal/stack/declared"
	"github.com/sandbox/sandbox/internal/stack/markup"
)

// inventory reads the lockfile, which the install has written if there was none.
// The repository's own crates have no source there.
const inventory = `[ ! -f Cargo.lock ] || awk -F'"' '
	/^name = / { name = $2 }
	/^version = / { version = $2 }
	/^source = / { print name "\t" version "\t" $2 }' Cargo.lock`

var testSettings = declared.Readers{
	"Cargo.toml": declared.Shown(markup.TOML, "test", "lib.test", "lib.doctest", "lib.harness", "package.autotests",
		"workspace.default-members"),
}
