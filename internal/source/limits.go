package source

import (
	"errors"
	"fmt"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// The most that a source may hold, with its history and its submodules.
const (
	maxBytes = 10 << 30
	maxFiles = 1_000_000
)

// What bounds our own memory and time.
const (
	maxNameBytes   = 64 << 20 // every path together
	maxDepth       = 256
	maxReadBytes   = 96 << 20 // one Read
	maxIgnoreBytes = 4 << 20  // one ignore file
	maxRuleBytes   = 1 << 20  // the patterns of those in a folder and above it
	maxParsedBytes = 1 << 30  // every ignore file, config and index together

	// Each pattern is tried on each path. The paths of a real repository take a
	// tenth of this at most.
	firstSteps, stepsPerPath = 1 << 26, 1 << 18
)

var (
	errTooManyBytes = fmt.Errorf("it is larger than the limit of %d GiB", maxBytes>>30)
	errTooManyFiles = fmt.Errorf("it has more than the limit of %d files, or of %d MiB in their paths", maxFiles,
		maxNameBytes>>20)
	errTooDeep      = fmt.Errorf("it has more than the limit of %d nested folders", maxDepth)
	errTooManyRules = fmt.Errorf("the ignore files that apply there hold more than the limit of %d MiB of patterns",
		maxRuleBytes>>20)
	errSlowRules  = errors.New("its ignore patterns take too long to match")
	errTooMuchGit = fmt.Errorf("its ignore files, git configs and indexes come to more than the limit of %d GiB",
		maxParsedBytes>>30)
	errReadTooLarge = sandbox.WithHint(
		fmt.Errorf("the files to read come to more than the limit of %d MiB", maxReadBytes>>20),
		"`--builder none` makes a box without reading manifests")
)
