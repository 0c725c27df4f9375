package script_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/stack/script"
	"github.com/sandbox/sandbox/internal/text/shell"
)

func TestCalls(t *testing.T) {
	for src, want := range map[string]string{
		`A=1 env B=2 timeout 5m go test -run 'a b' "$X"`: `.:[go test -run a b $X]>`,
		"cd a && make # c\n(cd b; ls >out)\nls":          `.:[cd a]> a:[make]> a:[cd b]> a/b:[ls]>out a:[ls]>`,
		"if a; then b | c; fi; echo $(d)":                `.:[a]> .:[b]> .:[c]> .:[echo $(d)]>`,
		"echo 'open":                                     ``,
		strings.Repeat("(", 1<<20):                       ``,
	} {
		var got []string
		for _, c := range script.Parse(src).Calls() {
			got = append(got, fmt.Sprintf("%s:%v>%s", c.Dir, c.Words, c.Output))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%.40s: got %s", src, got)
		}
	}
}

func TestDrop(t *testing.T) {
	for src, want := range map[string]string{
		"x && cd a && x >log && b\nx": "cd a && b true",
		"x || b":                      "true || b false",
		"a\nx | x\nb >log":            "a; true | true; b >log false",
		"source a && b":               "source a && b false",
	} {
		parsed := script.Parse(src)
		for _, c := range parsed.Calls() {
			if c.Program() == "x" {
				c.Drop()
			}
		}
		if got := fmt.Sprint(parsed, " ", parsed.IsChain()); got != want {
			t.Errorf("%q: got %q", src, got)
		}
	}
}

func TestQuotedWordsStayWords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	scraps := []string{"a", " ", "$(b)", ";", `"`, "\n", "&&", "#", "*", "`", "é"}
	for range 500 {
		words := []string{"run"}
		for range random.IntN(4) {
			words = append(words, scraps[random.IntN(len(scraps))]+scraps[random.IntN(len(scraps))])
		}
		calls := script.Parse(script.Parse(shell.Join(words...)).String()).Calls()
		if len(calls) != 1 || !slices.Equal(calls[0].Words, words) {
			t.Fatalf("%q came back as %v", words, calls)
		}
	}
}
