package box

import (
	"github.com/sandbox/sandbox/internal/codemode"
	"github.com/sandbox/sandbox/internal/run"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/testrun"
)

// Each of these is declared once, where it is made. `go doc` on the name at the right shows its fields.
type (
	// Provider is a place where boxes live.
	Provider = sandbox.ProviderName
	// Progress hears how a long call is going.
	Progress = sandbox.Listener
	// Info is one row of a listing.
	Info = sandbox.Entry
	// Result is how a command ended. A cancel and a timeout are results, not errors.
	Result = sandbox.Outcome
	// Job is a command that runs in the background, and outlives its caller.
	Job = sandbox.Job
	// ToolServers are MCP servers on the host, whose tools a Command may call.
	ToolServers = codemode.ToolServers
	// ToolCall is one call that a command asked for.
	ToolCall = sandbox.ToolCall
	// Synced is a box after a Sync or an Add.
	Synced = sandbox.Synced

	// Teardown is what a removal did, and what a last look still found.
	Teardown = sandbox.Teardown
	// Failure is one step of a removal that did not work.
	Failure = sandbox.Failure
	// CachedImage is a base, or a repository's dependencies, that is kept on the engine.
	CachedImage = sandbox.CachedImage

	// EgressLog is what a box's allowlist has let out and denied.
	EgressLog = sandbox.EgressLog
	// EgressEntry counts the connections with one host, port and verdict.
	EgressEntry = sandbox.EgressEntry

	// Plan is what a Create would install.
	Plan = sandbox.InstallPlan
	// Runtime is a toolchain that a box gets.
	Runtime = sandbox.Runtime
	// Step is one shell script of a Plan.
	Step = sandbox.Step
	// Suite is one test command.
	Suite = sandbox.Suite

	// TestStatus is the verdict on one test, on one suite, or on all.
	TestStatus = testrun.Status
	// SuiteResult is how one suite ended.
	SuiteResult = testrun.Result
	// TestCase is one test, as its runner reported it.
	TestCase = testrun.Test
	// Counts are numbers of tests.
	Counts = testrun.Counts
	// LeftOut is a project or a test file that was not run.
	LeftOut = stack.LeftOut

	// RunOptions describe a Run.
	RunOptions = run.Options
	// RunResult is a command that Run ran.
	RunResult = run.Ran
	// Profile is what would protect the host in a Run.
	Profile = run.Profile
	// ContainerProfile is the container of a Run.
	ContainerProfile = run.ContainerProfile
)
