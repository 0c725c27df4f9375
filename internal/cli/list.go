package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
)

func listCommand() *command {
	var (
		provider string
		asJSON   bool
	)
	return &command{
		name: "list", synopsis: "[--json]",
		summary:  "Show the sandboxes",
		about:    "Shows stopped boxes, kept volumes and leaked objects too, newest first.",
		examples: []string{"sandbox list", "sandbox list --json | jq -r '.[] | select(.state == \"stopped\") | .id'"},
		flags: []flag{
			jsonFlag(&asJSON),
			providerFlag(&provider, "only this provider (default docker and local)"),
		},
		run: func(ctx context.Context, s *session) error {
			entries, err := s.list(ctx, provider)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(list(entries))
			}
			return printEntries(entries)
		},
	}
}

func (s *session) list(ctx context.Context, provider string) (all []sandbox.Entry, err error) {
	listers, err := s.listers(provider)
	if err != nil {
		return nil, err
	}
	for _, lister := range listers {
		entries, err := lister.List(ctx)
		if unavailable := (*dockerexec.UnavailableError)(nil); errors.As(err, &unavailable) && provider == "" {
			return nil, sandbox.WithHint(err, unavailable.Hint()+"; `sandbox list --provider local` needs no Docker")
		}
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	slices.SortFunc(all, func(a, b sandbox.Entry) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID)) })
	return all, nil
}

func printEntries(entries []sandbox.Entry) error {
	const sourceWidth, commitWidth = 40, 7
	rows := [][]string{{"ID", "NAME", "SOURCE", "COMMIT", "STATE", "NETWORK", "AGE"}}
	for _, e := range entries {
		source := e.Source
		if runes := []rune(source); len(runes) > sourceWidth {
			source = "..." + string(runes[len(runes)-sourceWidth+3:])
		}
		row := []string{e.ID, e.Name, source, e.Commit[:min(len(e.Commit), commitWidth)], string(e.State), e.Network, age(e.Created)}
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
		rows = append(rows, row)
	}
	return printTable(rows)
}

func age(created time.Time) string {
	switch since := max(0, time.Since(created)); {
	case created.IsZero():
		return ""
	case since < time.Minute:
		return fmt.Sprintf("%ds", int(since.Seconds()))
	case since < time.Hour:
		return fmt.Sprintf("%dm", int(since.Minutes()))
	case since < 48*time.Hour:
		return fmt.Sprintf("%dh", int(since.Hours()))
	default:
		return fmt.Sprintf("%dd", int(since.Hours()/24))
	}
}
