package python

import (
	"github.com/sandbox/sandbox/internal/stack/declared"
	"github.com/sandbox/sandbox/internal/stack/markup"
)

// inventory reads the names of the environment's records. The repository's own packages come from a file: URL.
const inventory = `for record in .venv/lib/python*/site-packages/*.*-info; do
	[ -e "$record" ] && ! grep -qs '"file:' "$record/direct_url.json" || continue
	name=${record##*/}
	source=$(sed -n -E 's/.*"(commit_id|url)": ?"([^"]*)".*/\2/p' "$record/direct_url.json" 2>/dev/null)
	version=$(echo "${name%.*-info}" | cut -d- -f2)
	printf '%s\t%s\t%s\n' "$(echo "${name%%-*}" | tr A-Z_. a-z--)" "$version" "$source"
done`

var testSettings = declared.Readers{
	pyproject:   declared.Shown(markup.TOML, "tool.pytest", "tool.tox"),
	"setup.cfg": declared.Shown(markup.INI, "tool:pytest", "testenv"),
	"tox.ini tox.toml pytest.ini .pytest.ini pytest.toml": declared.Whole,
}
