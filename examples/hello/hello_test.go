package hello

import "testing"

func TestGreet(t *testing.T) {
	if got, want := Greet("sandbox"), "Hello, sandbox!"; got != want {
		t.Errorf("Greet = %q, want %q", got, want)
	}
}
