package declared

import (
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/sandbox/sandbox/internal/stack/markup"
)

// maxModfileBytes is the planner's limit, which a file that the guest kept has not been held to.
const maxModfileBytes = 1 << 20

func asWritten(_, version string) (string, error) { return version, nil }

func goMod(_ *repository, src string) []string {
	mod, err := modfile.Parse("go.mod", []byte(src[:min(len(src), maxModfileBytes)]), asWritten)
	if err != nil {
		return []string{src}
	}
	facts := replacements(mod.Replace)
	for _, require := range mod.Require {
		facts = append(facts, require.Mod.String())
	}
	for _, exclude := range mod.Exclude {
		facts = append(facts, "exclude "+exclude.Mod.String())
	}
	return facts
}

func goWork(_ *repository, src string) []string {
	work, err := modfile.ParseWork("go.work", []byte(src[:min(len(src), maxModfileBytes)]), asWritten)
	if err != nil {
		return []string{src}
	}
	return replacements(work.Replace) // each module speaks for itself
}

func replacements(list []*modfile.Replace) (facts []string) {
	for _, replace := range list {
		facts = append(facts, replace.Old.String()+" => "+replace.New.String())
	}
	return facts
}

func cargoToml(_ *repository, src string) (facts []string) {
	doc := parse(markup.TOML, src)
	tables := append([]*markup.Node{doc.Get("replace")}, doc.Get("patch").Values()...)
	for _, holder := range append([]*markup.Node{doc, doc.Get("workspace")}, doc.Get("target").Values()...) {
		for _, name := range holder.Keys() {
			if strings.HasSuffix(name, "dependencies") {
				tables = append(tables, holder.Get(name))
			}
		}
	}
	for _, table := range tables {
		for _, name := range table.Keys() {
			if table.Get(name, "path") == nil { // Cargo builds such a crate from the repository
				facts = append(facts, leaves(name, table.Get(name))...)
			}
		}
	}
	return facts
}

func cargoLock(_ *repository, src string) []string {
	return lockedPackages(src, func(entry string) bool { return !strings.Contains(entry, "\nsource = ") })
}
