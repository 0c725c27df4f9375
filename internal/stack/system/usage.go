package system

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// A use is how code treats a variable. One that has a fallback is no use.
type use uint8

const (
	read           use = 1 << iota // with no fallback
	demanded                       // the program stops without it
	handledByTests                 // tests set it, or go another way without it
)

// nameMark stands for the variable's name in the patterns below.
const nameMark = "\x00"

var (
	sourceFile = lazy.Regexp(`\.([cm]?[jt]sx?|vue|svelte|py|go|rs|java|kt|c|cc|cpp|sh|prisma|properties|ini|cfg|toml)$|` +
		`(^|/)(Makefile|package\.json|application[\w-]*\.ya?ml|\.env\.test\w*)$`)
	copiedDir = lazy.Regexp(`(^|/)(node_modules|vendor|third[-_]?party|dist|target|\.?venv|site-packages|` +
		`examples?|docs?)/`)
	testFile   = lazy.Regexp(`(?i)(^|[/._-])(conf|py|vi)?(tests?|testing|specs?|jest|tox)([/._-]|$)`)
	guide      = lazy.Regexp(`(?i)(^|/)(readme|contributing)(\.\w+)?$`)
	testScript = lazy.Regexp(`(?m)^test[\w-]*:.*(\n\t.*)*|"(pre)?test[\w:-]*" *: *"(\\.|[^"\\])*"|` +
		`^\[testenv\](\n+[^\[\n].*)*`)

	commentLine = lazy.Regexp(`^\s*(#|//|/?\*)`)
	fallback    = lazy.Regexp(`\x00["'\])]*\s*(\|\||\?|or\b|\.unwrap_or|\.ok\(|\.is_(ok|err))|` +
		`\{\x00:?[-=+]|\{\x00:[^?]|(?i:env\w*|config|get|env\.\w+)\(\s*["']\x00["']\s*,\s*[^c\s]|` +
		`\x00.*(?i:default|optional)|\x00\s*=[^=].*\}\s*=\s*process`)
	probe = lazy.Regexp(`\b(if|unless|ifn?def)\b.*\x00|(?i:skip).*\x00|!+(process\.)?env\W+\x00|` +
		`\x00["']\s+(not\s+)?in\b|\x00.*(\b(undefined|None|null)\b|Undefined|[!=]= *(""|''))|` +
		`-[nz] "?\$+\{?\x00|LookupEnv\("\x00`)
	checkOfBlank = lazy.Regexp(`\bif\b.*(![\w(]|\bnot\b|\bis None|== *(""|''|undefined|null)|-z )`)
	fromEnv      = lazy.Regexp(`(?i)env.*\x00|\x00.*\benv\b|\$[{(]?\x00|(config|get)\w*(<\w+>)?\(["']\x00`)
	stops        = lazy.Regexp(`\b(throw|raise|panic|exit|Exit|Fatalf?)\b`)
	skips        = lazy.Regexp(`(?i)skip`)
	sets         = lazy.Regexp(`^[\s"']*(export |D:)?\x00=|env\w*\W+\x00["'\]]*\s*(\|\||\?\?)?=[^=]|` +
		`(?i:(set|stub|del|unset|put)_?(env|default|var))\(\s*["']\x00`)
	demand = lazy.Regexp(`environ\[["']\x00|` +
		`\b(env(\.\w+|!)?|config|(?i:(must|require)\w*|\w*orthrow))(<\w+>)?\(\s*["']\x00["']\s*(\)|,\s*cast)|` +
		`\x00"\)\s*(\.expect|\.unwrap\(|\?)|\x00.*\brequired\b|\x00["']?\s*:\s*(z\.|(str|num|port|url|bool)\(\))|` +
		`\{\x00:?\?|env\.\x00!([^=]|$)|SECRET_KEY\s*=.*["']\x00["']\s*\)`)
	// field is one of a class of pydantic's settings, which has no default.
	field = lazy.Regexp(`(?m)^[ \t]+(\w+) *:[^=\n]+(= *Field\(\.\.\..*)?$`)
	word  = lazy.Regexp(`\w+`)
)

// usage is what a repository's files do with its examples.
type usage struct {
	// uses holds, for a name and a folder, those of all files below the folder.
	uses map[[2]string]use
	// These hold the folders whose test script takes an example, and whose guide says to.
	loadedByTests, advised map[string]bool
}

func (u usage) of(name, dir string) use { return u.uses[[2]string{name, dir}] }

// loadBounded reads, in one call, as many of the files as a hint is worth.
func loadBounded(r *stack.Repo, files []string) []string {
	const maxFiles, maxBytes = 4000, 16 << 20
	files = r.Small(stack.MaxHintBytes, files...)
	var total int64
	for i, file := range files {
		e, _ := r.Entry(file)
		if total += e.Size; total > maxBytes {
			return r.LoadHints(maxFiles, files[:i])
		}
	}
	return r.LoadHints(maxFiles, files)
}

// findUses reads the repository's own files, outermost first, for the names.
func findUses(r *stack.Repo, names map[string]bool) usage {
	found := usage{uses: map[[2]string]use{}, loadedByTests: map[string]bool{}, advised: map[string]bool{}}
	if len(names) == 0 {
		return found
	}
	files := slices.Concat(r.FilesUnder(".", guide()), r.FilesUnder(".", sourceFile()))
	for _, file := range loadBounded(r, stack.OutermostFirst(slices.DeleteFunc(files, copiedDir().MatchString))) {
		if r.Err() != nil {
			break
		}
		src, dir := r.Text(file), path.Dir(file)
		if guide().MatchString(file) {
			found.advised[dir] = found.advised[dir] || len(exampleUses(src)) > 0
			continue
		}
		if mentionsExample(src) && len(exampleUses(testScript().FindAllString(src, -1)...)) > 0 {
			found.loadedByTests[dir] = true
		}
		for name, how := range usesIn(src, testFile().MatchString(file), names) {
			for _, above := range stack.Ancestors(dir) {
				found.uses[[2]string{name, above}] |= how
			}
		}
	}
	return found
}

func usesIn(src string, isTest bool, names map[string]bool) map[string]use {
	const maxLine, maxMentions = 500, 400 // past these a file is generated
	uses, mentions := map[string]use{}, 0
	if strings.Contains(src, "BaseSettings") {
		for _, m := range field().FindAllStringSubmatch(src, maxMentions) {
			if name := strings.ToUpper(m[1]); names[name] {
				uses[name] = demanded
			}
		}
	}
	lines := strings.Split(src, "\n")
	for i, line := range lines {
		if len(line) > maxLine {
			continue
		}
		for _, name := range strings.FieldsFunc(line, endsWord) {
			if !names[name] {
				continue
			}
			if mentions++; mentions > maxMentions {
				return uses
			}
			marked := word().ReplaceAllStringFunc(line, func(w string) string {
				if w == name {
					return nameMark
				}
				return w
			})
			next := strings.Join(lines[i+1:min(i+3, len(lines))], "\n")
			uses[name] |= classify(marked, next[:min(len(next), maxLine)], isTest)
		}
	}
	return uses
}

func endsWord(c rune) bool {
	return c != '_' && (c < '0' || c > '9') && (c < 'A' || c > 'Z') && (c < 'a' || c > 'z')
}

// classify judges one mention by its line and the two after it.
func classify(line, next string, isTest bool) use {
	if commentLine().MatchString(line) {
		return 0
	}
	// A check is on the line itself, or on the next for what the line has just read.
	checks := probe().MatchString(line) || fromEnv().MatchString(line) && checkOfBlank().MatchString(next)
	copes := fallback().MatchString(line)
	switch {
	case isTest && (sets().MatchString(line) || (checks || copes) && skips().MatchString(line+next)):
		return handledByTests
	case !copes && demand().MatchString(line):
		return demanded
	case checks && !copes && checkOfBlank().MatchString(line+"\n"+next) && stops().MatchString(line+next):
		return demanded
	case isTest && (checks || copes):
		return handledByTests
	case checks || copes || !fromEnv().MatchString(line):
		return 0
	}
	return read
}
