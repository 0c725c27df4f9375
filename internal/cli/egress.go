package cli

import (
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/network"
)

// egressResult is the JSON of egress.
type egressResult struct {
	ID string `json:"id"`
	box.EgressLog
}

func egressCommand() *command {
	var (
		ref    string
		asJSON bool
	)
	return &command{
		name: "egress", synopsis: "<id> [--json]",
		summary:  "Show what a sandbox's allowlist let out and denied",
		about:    "One row for each host, port and verdict. It works on a stopped sandbox too.",
		examples: []string{"sandbox egress work", "sandbox egress work --json | jq -r '.entries[] | select(.verdict == \"denied\") | .host'"},
		params:   []param{idParam(&ref)},
		flags:    []flag{jsonFlag(&asJSON)},
		run: withBox(&ref, func(ctx context.Context, _ *session, b *box.Box) error {
			log, err := b.Egress(ctx)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(egressResult{b.ID, log})
			}
			return printEgress(log)
		}),
	}
}

func printEgress(log box.EgressLog) error {
	rows := [][]string{{"HOST", "VERDICT", "COUNT", "LAST", "REASON"}}
	for _, e := range log.Entries {
		endpoint := network.Endpoint{Host: e.Host, Port: e.Port}
		rows = append(rows, []string{endpoint.String(), e.Verdict, strconv.FormatUint(e.Count, 10), age(e.Last) + " ago", e.Reason})
	}
	if log.Dropped > 0 {
		fmt.Fprintf(os.Stderr, "ca-sandbox: the log is full; %d more connection(s) are not listed\n", log.Dropped)
	}
	return printTable(rows)
}
