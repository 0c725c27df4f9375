//go:build unix

package shell

import (
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestAShellReadsBackWhatWeQuote(t *testing.T) {
	pieces := []string{
		"'", `"`, `\`, "$HOME", "`id`", "$(id)", "\n", " ", "*", "~", "#", ";", "a=b", "-n", "é", "\xff", "{a,b}", "!",
	}
	random := rand.New(rand.NewPCG(3, 4))
	words := make([]string, 500)
	for i := range words {
		for range random.IntN(5) {
			words[i] += pieces[random.IntN(len(pieces))]
		}
	}
	out, err := exec.Command("sh", "-c", Export("V="+words[1])+`printf '%s\0' "$V" `+Join(words...)).Output()
	if got := strings.Split(string(out), "\x00"); err != nil ||
		!slices.Equal(got, slices.Concat(words[1:2], words, []string{""})) {
		t.Errorf("got %q, %v", got, err)
	}
}
