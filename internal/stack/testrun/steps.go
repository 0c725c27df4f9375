package testrun

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

var (
	makeFailure = lazy.Regexp(`^g?make(?:\[\d+\])?: \*\*\* \[(?:.*:\d+: )?(.+)\] `)
	// toolFailure matches a tool that names its own failed step.
	toolFailure = lazy.Regexp(`^\[ERROR\] Failed to execute goal (?:[\w.-]+:)?(.+? on project [\w.-]+)|` +
		`^Execution failed for (task '.+')|` +
		`^\S+: exit [1-9]\d* \(.*?\) .*?> (.+?)(?: pid=\d+)?$|^FAILED: (?:\[code=\d+\] )?(\S+)$|^(CMake Error.*?):?$`)
	compileError = lazy.Regexp(`^(?:\[ERROR\] |e: )?(\S+:(?:\[\d+,\d+\]|\d+(?::\d+)?:? (?:fatal )?error:) .+)`)
	runsScripts  = lazy.Regexp(`\b(npm|pnpm|yarn|make)\b`)
	strictBash   = lazy.Regexp(`^bash -e(o pipefail)? -c '`)
	// scriptBanner matches the first of the two lines by which npm and pnpm announce a script.
	scriptBanner = lazy.Regexp(`^> (?:\S+@\S* )?([\w:.-]+)(?: /.*)?$`)
)

// steps follows the output for which part of a suite failed.
type steps struct {
	command string
	// exact is the word of a tool, and target that of the innermost make.
	exact, target string
	// announced is the script whose command is on the next line, and script the last that began.
	announced, script string
	compiler          string // its first error
}

func (s *steps) read(line string) {
	if s.announced != "" && strings.HasPrefix(line, "> ") {
		s.script, s.announced = line[2:]+" (in the script "+s.announced+")", ""
		return
	}
	s.announced = ""
	if m := scriptBanner().FindStringSubmatch(line); m != nil {
		s.announced = m[1]
	}
	if m := makeFailure().FindStringSubmatch(line); m != nil && s.target == "" {
		s.target = s.explained("make " + m[1])
	}
	if s.compiler == "" && (strings.Contains(line, "error:") || strings.HasPrefix(line, "[ERROR]")) {
		if m := compileError().FindStringSubmatch(line); m != nil {
			s.compiler = m[1]
		}
	}
	if s.exact == "" && (strings.Contains(line, "ail") || strings.Contains(line, ": exit ") ||
		line[0] == 'F' || line[0] == 'C') {
		if m := toolFailure().FindStringSubmatch(line); m != nil {
			s.exact = s.explained(cmp.Or(m[1:]...))
		}
	}
}

func (s *steps) explained(step string) string {
	if s.compiler == "" {
		return step
	}
	return step + ": " + s.compiler
}

// around names the smallest step that is known to hold the failure. part is the suite's command that failed.
func (s *steps) around(part string) string {
	if part != "" && !runsScripts().MatchString(part) { // an earlier part announced it
		s.script = ""
	}
	return cmp.Or(s.target, s.script, s.explained(cmp.Or(part, s.command)))
}

func readLast(r report, last *string) error {
	return eachLine(r, func(line string) error {
		*last = clip(line, maxName)
		return nil
	})
}

// marked makes a chain of && record each command that it reaches, and `bash -e -c` the one that ends it.
func (s Site) marked(command string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil || len(file.Stmts) != 1 {
		return command
	}
	record := func(word string) string {
		return "printf '%s\\n' " + word + " 2>/dev/null >>" + shell.Quote(s.Reports+"/all.parts") + " || :"
	}
	insert := func(before syntax.Node, text string) {
		command = command[:before.Pos().Offset()] + text + command[before.Pos().Offset():]
	}
	whole, rest := command, file.Stmts[0]
	if call, ok := rest.Cmd.(*syntax.CallExpr); ok && strictBash().MatchString(command) {
		script := slices.IndexFunc(call.Args, func(w *syntax.Word) bool { return w.Lit() == "-c" }) + 1
		insert(call.Args[script], shell.Quote("trap "+shell.Quote(record(`"$BASH_COMMAND"`))+" ERR; "))
		return command
	}
	for rest != nil { // from the end, so that the offsets hold
		part := rest
		if chain, ok := rest.Cmd.(*syntax.BinaryCmd); ok && chain.Op == syntax.AndStmt {
			part, rest = chain.Y, chain.X
		} else if rest = nil; part == file.Stmts[0] {
			break
		}
		words := strings.Join(strings.Fields(whole[part.Pos().Offset():part.End().Offset()]), " ")
		insert(part, "{ "+record(shell.Quote(words))+"; } && ")
	}
	return command
}
