package box

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/testrun"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/capture"
)

// runSuite runs one suite once. The account has only the hints that bear on how it ended.
func (t *testRun) runSuite(ctx context.Context, suite stack.Suite, args []string, timeout time.Duration) (
	testrun.Account, error,
) {
	const keptOutput = 16 << 10
	o, shown := t.options, shown(suite, args)
	if o.Starting != nil {
		o.Starting(shown)
	}
	suite.Env, suite.Defaults = convert(suite.Env, t.relocate), convert(suite.Defaults, t.relocate)
	if suite.Path = convert(suite.Path, t.relocate); strings.Contains(suite.Command, sandbox.DepsDir) {
		suite.Command = t.relocate(suite.Command) // it is ours
	}
	suite.Env = slices.DeleteFunc(suite.Env, func(pair string) bool { // what people have said outranks our own
		name, _, _ := strings.Cut(pair, "=")
		return slices.ContainsFunc(suite.Stated, func(said string) bool { return strings.HasPrefix(said, name+"=") })
	})
	site, err := t.box.installHooks(ctx)
	reader := testrun.NewReader(site, suite.Dir, shown.Command)
	tail, log := &capture.Buffer{Limit: keptOutput, Tail: true}, &oneAtATime{w: cmp.Or(o.Log, io.Discard)}
	var r Result
	if err == nil {
		fmt.Fprintf(log, "$ %s (in %s)\n", shown.Command, suite.Dir)
		r, err = t.box.Exec(ctx, Command{
			Argv: testrun.Argv(suite, args, site), Env: slices.Concat(suite.Stated, o.Env), Dir: suite.Dir, Timeout: timeout,
			Stdout: io.MultiWriter(cmp.Or(o.Stdout, io.Discard), tail, log, reader.Stream()),
			Stderr: io.MultiWriter(cmp.Or(o.Stderr, io.Discard), tail, log, reader.Stream()),
		})
	}
	if err == nil && (r.KilledBy == "" || r.KilledBy == dockerexec.Timeout) {
		err = t.box.collect(ctx, site, reader)
	}
	if err != nil && ctx.Err() != nil { // a cancel is a result
		r.KilledBy, r.ExitCode, err = dockerexec.Abort, dockerexec.Abort.ExitCode(), nil
	}
	a := reader.Account(r.ExitCode)
	output, _ := tail.Text()
	a.Suite, a.ExitCode, a.Output = shown, r.ExitCode, text.Plain(output)
	a.Duration, a.DurationMs = r.Duration, r.Duration.Milliseconds()
	a.KilledBy, a.TimedOut, a.Aborted = r.KilledBy, r.KilledBy == dockerexec.Timeout, r.KilledBy == dockerexec.Abort
	switch {
	case a.TimedOut:
		a.Status, a.Hints = Errored, append(a.Hints, "the tests did not end in time: pass a longer --timeout")
	case r.KilledBy != "":
		a.Status, a.Hints = Errored, nil
	case r.DiskExceeded:
		a.Status, a.Hints = Errored, []string{"the disk limit ended the tests: pass a higher --disk"}
	case r.OOMKilled:
		a.Status, a.Hints = Failed, []string{testrun.MemoryHint}
	case a.Status != Failed:
		a.Hints = nil
	}
	if a.Status == Errored {
		a.FailedStep = ""
	} else if a.Status == Failed && len(r.DeniedHosts) > 0 {
		a.Hints = append(a.Hints, "the allowlist denied "+text.Some(r.DeniedHosts)+": add --allow for what the tests need")
	}
	return a, cmp.Or(err, log.err)
}

func (b *Box) installHooks(ctx context.Context) (testrun.Site, error) {
	printed := &capture.Buffer{Limit: 3 * maxPath}
	script := strings.NewReader(testrun.InstallScript())
	if err := b.runScriptOn(ctx, "preparing for the test reports", script, printed, "exec sh"); err != nil {
		return testrun.Site{}, err
	}
	site, _ := printed.Text()
	return testrun.ParseSite(site)
}

func (b *Box) collect(ctx context.Context, site testrun.Site, reader *testrun.Reader) error {
	return archive.Pipe(func(w io.Writer) error {
		return b.runScript(ctx, "reading the test reports", w, testrun.CollectScript, site.Reports)
	}, func(r io.Reader) error {
		reader.Collect(r)
		return nil
	})
}

// oneAtATime lets two streams share a writer. A failure to write does not end the tests.
type oneAtATime struct {
	mu  sync.Mutex
	w   io.Writer
	err error
}

func (o *oneAtATime) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil {
		if _, err := o.w.Write(p); err != nil {
			o.err = fmt.Errorf("writing the log: %w", err)
		}
	}
	return len(p), nil
}
