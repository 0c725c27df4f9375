package sandbox

// A Listener hears how a long call is going. Any of its functions may be nil. The
// text may come from the repository.
type Listener struct {
	Phase func(name string) // ends the current phase, and begins the next
	Line  func(line string) // the latest output of the current phase
	End   func(ok bool)     // ends the current phase, if there is one
	Note  func(note string) // a note of the new box that is not a warning
}

// Progress tells a Listener as much as it wants to hear. The zero value tells no one.
type Progress struct{ To Listener }

// Phase ends the current phase and begins the next.
func (p Progress) Phase(name string) { tell(p.To.Phase, name) }

// Line reports the latest output of the current phase.
func (p Progress) Line(line string) { tell(p.To.Line, line) }

// End ends the current phase, if there is one.
func (p Progress) End(ok bool) { tell(p.To.End, ok) }

// Fail ends the current phase as one that did not work, though the call may go on.
func (p Progress) Fail() { p.End(false) }

// Note reports a note of the new box.
func (p Progress) Note(note string) { tell(p.To.Note, note) }

func tell[T any](hear func(T), news T) {
	if hear != nil {
		hear(news)
	}
}
