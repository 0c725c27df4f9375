package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/text"
)

// writeChange ends the summary of a review.
func writeChange(b *strings.Builder, c *box.Change) {
	row := func(colour ink, label, line string) {
		fmt.Fprintf(b, "%s  %s\n", colour.on(os.Stdout, fmt.Sprintf("%-8s", label)), fmt.Sprintf("%.300s", text.Line(line)))
	}
	row(dim, "base", fmt.Sprintf("%s at %.7s: %s, %s", c.Base.Ref, c.Base.Commit, c.Base.Status, c.Base.Counts.Tally()))
	writeMessage(b, c.Base.Error)
	inks := map[string]ink{"broken": red, "fixed": green, "added": dim}
	for _, group := range c.Groups() {
		colour, shown := cmp.Or(inks[group.Label], yellow), min(len(group.Lines), shownLeftOut)
		for _, line := range group.Lines[:shown] {
			row(colour, group.Label, line.Subject+" "+line.Remark)
			writeMessage(b, line.Message)
		}
		if more := len(group.Lines) - shown; more > 0 {
			row(colour, group.Label, fmt.Sprintf("%d more, which --json lists", more))
		}
	}
	verdicts := map[box.Verdict]ink{box.Intact: green, box.Broken: red, box.Unknown: yellow}
	row(verdicts[c.Verdict], string(c.Verdict), c.Tally())
}
