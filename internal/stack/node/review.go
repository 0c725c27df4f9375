package node

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack/declared"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

//go:embed inventory.cjs
var inventoryScript string

// inventory takes Plug'n'Play's packages from the lockfile, since they are in no folder.
var inventory = `if [ -f .pnp.cjs ] && [ -f yarn.lock ]; then
	sed -n -E '/@workspace:/d; s/^  resolution: "(@?[^@]+)@(npm:)?(.*)".?$/\1	\3/p' yarn.lock
elif [ -d node_modules ]; then
	NODE_OPTIONS= PATH=/usr/local/bin:/usr/bin:/bin:$PATH node -e ` + shell.Quote(inventoryScript) + `
fi`

var testSettings = declared.Readers{
	manifestName: readTestScripts,
	"jest.config.* vitest.config.* vitest.workspace.* .mocharc* ava.config.* .taprc": declared.Whole,
}

var scriptWord = lazy.Regexp(`[\w:.-]+`)

// readTestScripts shows the scripts that test, those that they name, and the runners' settings.
func readTestScripts(src string) (lines []string) {
	const maxScripts = 100
	all := markup.Lenient(markup.JSON, src).Get("scripts")
	reached := slices.DeleteFunc(slices.Clone(all.Keys()), func(name string) bool {
		return !slices.Contains(testScripts, name) && !strings.HasPrefix(name, "test:")
	})
	for i := 0; i < min(len(reached), maxScripts); i++ {
		name, command := reached[i], all.Get(reached[i]).Text()
		lines = append(lines, "scripts."+name+": "+command)
		for _, word := range append(scriptWord().FindAllString(command, maxScripts), "pre"+name, "post"+name) {
			if all.Get(word) != nil && !slices.Contains(reached, word) {
				reached = append(reached, word)
			}
		}
	}
	return append(lines, declared.Shown(markup.JSON, "jest", "mocha", "ava", "tap")(src)...)
}
