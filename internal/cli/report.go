package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

// reportResult is the JSON of report.
type reportResult struct {
	ID string `json:"id"`
	box.InstallReport
}

func reportCommand() *command {
	var (
		ref    string
		asJSON bool
	)
	return &command{
		name: "report", synopsis: "<id> [--json]",
		summary:  "Show what the repository did while it was set up",
		about:    "The packages that ran install scripts, the hosts that they asked for, the tracked files\nthat changed and the bait that was read. It gives no verdict of safety.",
		examples: []string{"sandbox report work", "sandbox report work --json | jq .installScripts"},
		params:   []param{idParam(&ref)},
		flags:    []flag{jsonFlag(&asJSON)},
		run: withBox(&ref, func(ctx context.Context, _ *session, b *box.Box) error {
			report, err := b.Report(ctx)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(reportResult{b.ID, report})
			}
			return printTable(slices.Concat(
				[][]string{{"Install", cmp.Or(string(report.InstallNet), "none is on record")}},
				reportRows(report, func(names []string) string { return strings.Join(names, ", ") }),
				[][]string{{"Caution", "a hostile repository could hide any of this but the hosts"}}))
		}),
	}
}

const none, notObserved = "none", "not observed"

// reportRows gives each kind of fact a title, and join's wording of its list.
func reportRows(r box.InstallReport, join func([]string) string) (rows [][]string) {
	var reached, denied, bait []string
	for _, c := range r.Hosts {
		if c.Verdict == sandbox.Denied {
			denied = append(denied, c.Host+byPackages(c.Packages))
		} else if !slices.Contains(r.Denied(), c.Host) {
			reached = text.AppendNew(reached, c.Host)
		}
	}
	for _, file := range r.BaitRead {
		bait = append(bait, file+byPackages(r.BaitReadBy[file]))
	}
	for _, kind := range []struct {
		title, key string
		names      []string
	}{
		{"Scripts run", "installScripts", r.InstallScripts}, {"Scripts blocked", "blockedScripts", r.BlockedScripts},
		{"Hosts allowed", "hosts", reached}, {"Hosts denied", "hosts", denied},
		{"Files changed", "changedFiles", r.ChangedFiles}, {"Bait read", "baitRead", bait},
	} {
		said := join(kind.names)
		switch partial := slices.Contains(r.NotObserved, kind.key); {
		case partial && said != "":
			said += ", and perhaps others"
		case partial:
			said = notObserved
		}
		rows = append(rows, []string{kind.title, cmp.Or(said, none)})
	}
	return rows
}

func byPackages(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return " (" + strings.Join(names, ", ") + ")"
}
