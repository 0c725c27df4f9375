package stack

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
)

// A goDirective is one line of a go.mod or a go.work, with at least one argument.
type goDirective struct {
	verb string
	args []string
}

var (
	goToken   = lazy.Regexp(`"(?:[^"\\]|\\.)*"|[()]|[^\s()]+`)
	goVerbs   = []string{"module", "go", "toolchain", "godebug", "require", "exclude", "replace", "retract", "tool", "ignore", "use"}
	goVersion = lazy.Regexp(`^\d+\.\d+(\.\d+|(rc|beta)\d+)?$`)
)

func (p *planner) goDirectives(file string) []goDirective {
	var directives []goDirective
	block := ""
	for i, line := range strings.Split(p.text(file), "\n") {
		words := goWords(line)
		if len(words) == 0 {
			continue
		}
		if block != "" {
			words = append([]string{block}, words...)
		}
		verb, args := words[0], words[1:]
		switch {
		case !slices.Contains(goVerbs, verb) || len(args) == 0 || verb == "go" && !goVersion().MatchString(args[0]):
			p.fail(file, "line %d: cannot read %.60q", i+1, strings.TrimSpace(line))
		case args[len(args)-1] == ")":
			block = ""
		case args[0] == "(":
			block = verb
		default:
			directives = append(directives, goDirective{verb, args})
		}
	}
	if block != "" {
		p.fail(file, "a %s block is not closed", block)
	}
	return directives
}

func goWords(line string) []string {
	var words []string
	for _, word := range goToken().FindAllString(line, -1) {
		if unquoted, err := strconv.Unquote(word); err == nil {
			words = append(words, unquoted)
			continue
		}
		word, _, comment := strings.Cut(word, "//")
		if word != "" {
			words = append(words, word)
		}
		if comment {
			break
		}
	}
	return words
}
