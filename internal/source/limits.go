package source

import (
	"fmt"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// The most that a source may hold, with its history and its submodules.
const (
	maxBytes = 10 << 30
	maxFiles = 1_000_000
)

// maxReadBytes bounds the memory of one Read, and of one file that we parse.
const maxReadBytes = 512 << 20

var (
	errTooManyBytes = fmt.Errorf("it is larger than the limit of %d GiB", maxBytes>>30)
	errTooManyFiles = fmt.Errorf("it has more than the limit of %d files", maxFiles)
	errReadTooLarge = sandbox.WithHint(
		fmt.Errorf("the files to read come to more than the limit of %d MiB", maxReadBytes>>20),
		"`--builder none` makes a box without reading manifests")
)
