package testrun

// Runner names a test runner whose own results we read.
type Runner string

// The runners.
const (
	Pytest   Runner = "pytest"
	Unittest Runner = "unittest" // Django's runner too
	Jest     Runner = "jest"
	Vitest   Runner = "vitest"
	Mocha    Runner = "mocha"
	AVA      Runner = "ava"
	NodeTest Runner = "node:test"
	Bun      Runner = "bun"
	TAP      Runner = "tap"
	Go       Runner = "go"
	Cargo    Runner = "cargo"
	Maven    Runner = "maven"
	Gradle   Runner = "gradle"
	CTest    Runner = "ctest"
	Meson    Runner = "meson"
	Automake Runner = "automake"
)

// A Place is where a runner reported a test from, or an error in collecting or building one.
type Place struct {
	Runner Runner
	// Path is relative to the repository: the test file for Python and JavaScript, and the folder of
	// the Go package, the crate, or the Maven or Gradle module. Else it is where the runner ran.
	Path string
}

// An Account is what the runners of one suite reported.
type Account struct {
	// Seen is whole even when the list of tests is cut.
	Seen []Place
	// Lacked is set if the output shows that the box lacked a program, a tool's module or the network.
	Lacked bool
}
