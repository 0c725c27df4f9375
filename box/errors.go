package box

import "github.com/sandbox/sandbox/internal/sandbox"

// The kinds of failure that errors.Is tells apart. When Docker cannot be used,
// errors.As finds a *dockerexec.UnavailableError.
var (
	// ErrInvalid is a mistake in the options or the environment.
	ErrInvalid = sandbox.ErrUsage
	// ErrNotFound is an id or a name that stands for no box.
	ErrNotFound = sandbox.ErrNotFound
	// ErrUnsupported is a provider's refusal of what it cannot do or enforce.
	ErrUnsupported = sandbox.ErrUnsupported
	// ErrIncomplete is a removal that may have left something behind.
	ErrIncomplete = sandbox.ErrIncomplete
)

// Hint returns a user's next step after err, or nothing.
func Hint(err error) string { return sandbox.HintOf(err) }
