package testrun

import (
	"cmp"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
)

var (
	makeFailure = lazy.Regexp(`^g?make(?:\[\d+\])?: \*\*\* \[(?:.*:\d+: )?(.+)\] `)
	// toolFailure matches a tool that names its own failed step.
	toolFailure = lazy.Regexp(`^\[ERROR\] Failed to execute goal (?:[\w.-]+:)?(.+? on project [\w.-]+)|^Execution failed for (task '.+')|` +
		`^\S+: exit [1-9]\d* \(.*?\) .*?> (.+?)(?: pid=\d+)?$|^FAILED: (?:\[code=\d+\] )?(\S+)$|^(CMake Error.*?):?$`)
	compileError = lazy.Regexp(`^(?:\[ERROR\] |e: )?(\S+:(?:\[\d+,\d+\]|\d+(?::\d+)?:? (?:fatal )?error:) .+)`)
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
	if s.exact == "" && (strings.Contains(line, "ail") || strings.Contains(line, ": exit ") || line[0] == 'F' || line[0] == 'C') {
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

// around names the smallest part that is known to hold the failure.
func (s *steps) around() string { return cmp.Or(s.target, s.script, s.explained(s.command)) }

// readSteps reads the programs that failed, one to a line.
func readSteps(l *ledger, r report) error {
	return eachLine(r, func(line string) error {
		l.step = clip(line, maxName)
		return nil
	})
}
