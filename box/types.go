package box

import (
	"github.com/sandbox/sandbox/internal/codemode"
	"github.com/sandbox/sandbox/internal/run"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/testrun"
	"github.com/sandbox/sandbox/internal/stack/testrun/compare"
	"github.com/sandbox/sandbox/internal/stack/testrun/grade"
)

// Each of these is declared once, where it is made. `go doc` on the name at the right shows its fields.
type (
	Provider    = sandbox.ProviderName // a place where boxes live
	Progress    = sandbox.Listener     // hears how a long call is going
	Info        = sandbox.Entry        // one row of a listing
	Result      = sandbox.Outcome      // how a command ended
	Job         = sandbox.Job          // a command that runs in the background, and outlives its caller
	ToolServers = codemode.ToolServers // MCP servers on the host, whose tools a Command may call
	ToolCall    = sandbox.ToolCall     // one call that a command asked for
	Discarded   = sandbox.Discarded    // what a Reset has put back or removed
	Exported    = sandbox.Exported     // an ordinary image of a box
	Synced      = sandbox.Synced       // a box after a Sync or an Add

	Teardown    = sandbox.Teardown    // what a removal did, and what a last look still found
	Failure     = sandbox.Failure     // one step of a removal that did not work
	CachedImage = sandbox.CachedImage // a base, or a repository's dependencies, that is kept on the engine

	Contact     = sandbox.Attempt     // counts an install's connections to one host and port that had one verdict
	EgressLog   = sandbox.EgressLog   // what a box's allowlist has let out and denied
	EgressEntry = sandbox.EgressEntry // counts the connections with one host, port and verdict

	Plan     = sandbox.InstallPlan // what a Create would install
	Runtime  = sandbox.Runtime     // a toolchain that a box gets
	Step     = sandbox.Step        // one shell script of a Plan
	Suite    = sandbox.Suite       // one test command
	Decision = sandbox.Decision    // a choice in a Plan, and where it came from

	TestStatus  = testrun.Status // the verdict on one test, on one suite, or on all
	SuiteResult = testrun.Result // how one suite ended
	TestCase    = testrun.Test   // one test, as its runner reported it
	Counts      = testrun.Counts // numbers of tests
	LeftOut     = stack.LeftOut  // a project or a test file that was not run

	Change         = compare.Change    // what a change does to the tests and the dependencies of its base
	Verdict        = compare.Verdict   // the word on a Change as a whole
	ComparedTest   = compare.Test      // one test of a Change, on both sides
	CommandEdit    = stack.CommandEdit // how one file's word on the tests differs
	PackageChanges = compare.Packages  // what a Change does to the install
	Package        = compare.Package   // a dependency that it adds, removes or changes

	Contents = sandbox.Contents // the runtimes, the install and the test commands of a new box

	Task   = grade.Task   // a commit, and the tests that a patch for it must pass
	Grade  = grade.Grade  // the word on one patch for a Task
	Reason = grade.Reason // why a Task is resolved, or is not

	RunOptions       = run.Options          // describe a Run
	RunResult        = run.Ran              // a command that Run ran
	Profile          = run.Profile          // what would protect the host in a Run
	ContainerProfile = run.ContainerProfile // the container of a Run
)
