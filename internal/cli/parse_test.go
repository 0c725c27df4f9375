package cli

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// FuzzParse checks that any arguments parse or are a usage error, that a user's
// command is taken verbatim, and that completion copes with them.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"a --timeout=1s -- --help --", "--env = --max-bytes 1e9", "--allow * --memory 9999999999999999999999g", "--=",
		"a b c", "--net",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		for _, c := range commands() {
			if _, err := c.parse(args); err != nil && !errors.As(err, new(*sandbox.UsageError)) {
				t.Errorf("%s %q: %v is not a usage error", c.name, args, err)
			}
			if i := slices.Index(args, "--"); i >= 0 && c.trailing != nil && !slices.Equal(*c.trailing, args[i+1:]) {
				t.Errorf("%s %q: the command is %q", c.name, args, *c.trailing)
			}
			completionAfter(append([]string{c.name}, args...), false)
		}
	})
}

func TestSizesAndDurations(t *testing.T) {
	for value, want := range map[string]int64{
		"0": 0, "4096": 4096, "2k": 2048, "1.5G": 3 << 29, "512MiB": 512 << 20, "1gb": 1 << 30,
	} {
		if got, err := sizeFrom(0, "a size")(value); got != want || err != nil {
			t.Errorf("size %q = %d, %v", value, got, err)
		}
	}
	for value, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1h30m": 90 * time.Minute, "1.5d": 36 * time.Hour, "0s": 0, "-1s": 0, "NaNd": 0, "1e9d": 0,
	} {
		if got, err := parseDuration(value); got != want || (err != nil) != (want == 0) {
			t.Errorf("duration %q = %v, %v", value, got, err)
		}
	}
}
