package testrun

import (
	"cmp"
	"strings"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	// refusedNone matches a runner's word that it fails because it found nothing to run.
	refusedNone = lazy.Regexp(`(?i)^(\[\w+\])?\W*(no tests ran|` +
		`\d+ (deselected|skipped|warnings?)(, \d+ (deselected|skipped|warnings?))* in \d|` +
		`(Error: )?No tests? (files )?(were )?(found|specified)|Couldn.t find any files to test|Could not find '.*'$|` +
		`Failed to execute goal .*(No tests were executed|No tests matching|No tests to run))`)
	// foundNone matches its word that it had nothing to run, in all or in one package.
	foundNone = lazy.Regexp(`(?i)^(\[\w+\])?\W*(No tests defined|Task .*:test (NO-SOURCE|SKIPPED)|` +
		`Ran 0 tests|Found 0 test|No test suites? found|` +
		`0 passing|tests 0$|running 0 tests|No tests to run|` +
		`Tests are skipped|Tests run: 0,|.*\[no (test files|tests to run)\]$)`)
	// ranSome matches the word of a runner without a report that it ran some, or failed to build them.
	ranSome = lazy.Regexp(`(?i)^(\[\w+\])?\W*((ok|FAIL)\s.*[^\]]$|Task .*:test( FAILED| UP-TO-DATE)?$|` +
		`Ran [1-9]\d* test|running [1-9]\d* test|` +
		`tests [1-9]\d*$|Tests run: [1-9])|\b[1-9]\d* (tests? )?((pass|fail)(ed|ing)?|errors?)\b`)

	// forwards matches a command that runs the script of each member that has one.
	forwards = lazy.Regexp(`^(> |\$ )?(npm|pnpm|yarn) [^&;|]*` +
		`(--if-present|--recursive|-r\b|--filter|workspaces foreach)[^&;|]*$`)
	// idle matches the word of make or of a script runner that it had nothing to do.
	idle = lazy.Regexp(`^g?make(\[\d+\])?: (.* is up to date|Nothing to be done for)|` +
		`^None of the selected packages has|^No projects matched`)
	// chatter matches what they print whatever they do.
	chatter = lazy.Regexp(`^(> |\$ |npm (warn|notice|WARN)|Scope: |yarn run v|Done in |` +
		`g?make(\[\d+\])?: (Entering|Leaving) |\S*make -C )`)
)

// words are what the output says of whether any test ran.
type words struct {
	refused, none, some bool
	forwards            bool // the last command that was announced does
	idle, busy          bool // busy is for any output that is neither idle nor chatter
}

func (w *words) read(line string) {
	switch {
	case w.busy:
	case idle().MatchString(line):
		w.idle = true
	case !chatter().MatchString(line):
		w.busy = true
	case line[0] == '>' || line[0] == '$':
		w.forwards = forwards().MatchString(line)
	}
	switch {
	case w.some:
	case strings.HasSuffix(line, "exiting with code 0"):
		w.none = true
	case refusedNone().MatchString(line):
		w.refused = true
	case foundNone().MatchString(line):
		w.none = true
	case ranSome().MatchString(line):
		w.some = true
	}
}

func (w *words) nothingRan() bool {
	return !w.some && (w.none || w.refused) || !w.busy && (w.idle || w.forwards)
}

// Account gives the verdict on a suite that has ended with exitCode, after Collect.
func (r *Reader) Account(exitCode int) Account {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := r.ledger
	for _, s := range r.streams {
		s.endLine()
		for _, p := range s.printouts {
			if p, ends := p.(interface{ end() }); ends {
				p.end()
			}
		}
	}
	if exitCode != 0 && l.unbuiltCrate != "" && l.Counts.Failed == 0 {
		l.broke(Place{"cargo", l.dir}, l.unbuiltCrate, "")
	}
	l.Status, l.Cut = Failed, l.Cut || l.cut != ""
	switch {
	case l.Counts.Failed > 0 || l.broken != "":
		l.FailedStep = l.broken
	case l.cut != "":
		l.FailedStep = l.cut
		if exitCode != 0 && l.step != "" {
			l.FailedStep += ": " + l.step
		}
	case exitCode != 0 && l.Counts.Passed == 0 && r.words.refused && !r.words.some:
		l.Status = NoTests
	case exitCode != 0:
		l.FailedStep = clip(cmp.Or(r.steps.exact, l.step, r.steps.around(l.part)), maxName)
	case l.Counts.Passed > 0:
		l.Status = Passed
	case len(l.Runners) > 0 || r.words.nothingRan():
		l.Status = NoTests
	default:
		l.Status = Passed
	}
	l.FailedStep = strings.ReplaceAll(l.FailedStep, l.root+"/", "")
	return l.Account
}
