package box

import (
	"bytes"
	"math/rand"
	"regexp"
	"strings"
	"testing"
	"testing/quick"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/sandbox/sandbox/internal/stack/testrun/compare"
)

// summaries are a test's and a review's, with s wherever a repository can choose the text.
func summaries(s string, n int) (all []string) {
	test := ComparedTest{Name: s, File: s, Message: s, Change: compare.Failed, Base: compare.Passed}
	pkg := Package{Stack: s, Name: s, Change: s, Source: s, Hosts: []Contact{{Host: s}}, BaitRead: []string{s}}
	change, suite := &Change{Packages: PackageChanges{Observed: true}}, SuiteResult{FailedStep: s}
	change.Verdict, change.Base.Ref, change.Base.Error = Broken, s, s
	result := TestResult{Status: Failed, Source: s, Error: s}
	for range n {
		change.Broken, change.Packages.Changed = append(change.Broken, test), append(change.Packages.Changed, pkg)
		change.Commands = append(change.Commands, CommandEdit{File: s, Added: []string{s}})
		suite.Tests = append(suite.Tests, TestCase{Name: s, File: s, Message: s, Status: Failed})
		result.LeftOut, result.Hints = append(result.LeftOut, LeftOut{Path: s, Reason: s}), append(result.Hints, s)
	}
	change.Flaky, change.Fixed, change.StillFailing = change.Broken, change.Broken, change.Broken
	change.Added, change.Removed, change.Skipped = change.Broken, change.Broken, change.Broken
	result.Suites = []SuiteResult{suite}
	for _, result.Change = range []*Change{nil, change} {
		var b strings.Builder
		_ = result.WriteMarkdown(&b) // into memory
		all = append(all, b.String())
	}
	return all
}

func TestAGuestsTextStaysCodeInMarkdown(t *testing.T) {
	parts := []string{"`", "``", "```", "\n", "\r", "\n\n", " ", "\t", "~~~", "\\",
		"<b>", "[x](y)", "@x", "|", "\u2028", "#"}
	code := regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)
	staysCode := func(picks [8]uint8) bool {
		var s string
		for _, pick := range picks {
			s += parts[int(pick)%len(parts)] + []string{"", "GUEST"}[pick>>7]
		}
		for _, summary := range summaries(s, 2) {
			var html bytes.Buffer
			err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(summary), &html)
			outside := code.ReplaceAllString(html.String(), "")
			if err != nil || strings.Contains(outside, "GUEST") || strings.ContainsAny(outside, "`@[|") {
				t.Logf("%s\n%s", summary, outside)
				return false
			}
		}
		return true
	}
	if err := quick.Check(staysCode, &quick.Config{MaxCount: 300, Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

func TestASummaryFitsAComment(t *testing.T) {
	for _, s := range []string{"a", strings.Repeat(strings.Repeat("`", 500)+"\n", 20)} {
		for _, summary := range summaries(s, 1000) {
			if len(summary) > 65_536 {
				t.Errorf("it has %d bytes", len(summary))
			}
		}
	}
}
