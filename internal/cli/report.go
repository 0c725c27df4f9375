package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/network"
)

// reportResult is the JSON of report.
type reportResult struct {
	ID string `json:"id"`
	box.InstallReport
}

func reportCommand() *command {
	var asJSON bool
	return &command{
		name: "report", synopsis: "<id> [--json]",
		summary: "Show what the repository did while it was set up",
		about: "The packages that ran install scripts, the hosts that they asked for, the tracked files\n" +
			"that changed and the bait that was read. It gives no verdict of safety.",
		examples: []string{"sandbox report work", "sandbox report work --json | jq .installScripts"},
		flags:    []flag{jsonFlag(&asJSON)},
		onBox: func(ctx context.Context, _ *session, b *box.Box) error {
			report, err := b.Report(ctx)
			if err != nil || asJSON {
				return printResult(reportResult{b.ID, report}, err)
			}
			return printTable(slices.Concat(
				[][]string{{"Install", cmp.Or(string(report.InstallNet), "none is on record")}},
				reportRows(report, func(names []string) string { return strings.Join(names, ", ") }),
				[][]string{{"Caution", "a hostile repository could hide any of this but the hosts"}}))
		},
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

// egressResult is the JSON of egress.
type egressResult struct {
	ID string `json:"id"`
	box.EgressLog
}

func egressCommand() *command {
	var asJSON bool
	return &command{
		name: "egress", synopsis: "<id> [--json]",
		summary: "Show what a sandbox's allowlist let out and denied",
		about:   "One row for each host, port and verdict. It works on a stopped sandbox too.",
		examples: []string{
			"sandbox egress work",
			"sandbox egress work --json | jq -r '.entries[] | select(.verdict == \"denied\") | .host'",
		},
		flags: []flag{jsonFlag(&asJSON)},
		onBox: func(ctx context.Context, _ *session, b *box.Box) error {
			log, err := b.Egress(ctx)
			if err != nil || asJSON {
				return printResult(egressResult{b.ID, log}, err)
			}
			rows := [][]string{{"HOST", "VERDICT", "COUNT", "LAST", "REASON"}}
			for _, e := range log.Entries {
				host := network.Endpoint{Host: e.Host, Port: e.Port}.String()
				rows = append(rows, []string{host, e.Verdict, fmt.Sprint(e.Count), age(e.Last) + " ago", e.Reason})
			}
			if log.Dropped > 0 {
				fmt.Fprintf(os.Stderr, "ca-sandbox: the log is full; %d more connection(s) are not listed\n", log.Dropped)
			}
			return printTable(rows)
		},
	}
}
