package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sandbox/sandbox/box"
)

func listCommand() *command {
	var (
		o      box.ListOptions
		asJSON bool
	)
	return &command{
		name: "list", synopsis: "[--json] [--size]",
		summary: "Show the sandboxes",
		about: "Shows stopped boxes, kept volumes and leaked objects too, newest first, and when\n" +
			"those with a TTL expire.",
		examples: []string{"sandbox list", "sandbox list --json | jq -r '.[] | select(.state == \"stopped\") | .id'"},
		flags: []flag{
			jsonFlag(&asJSON),
			switchFlag("size", &o.DiskUse, "also the disk that each uses beyond its image; this can take seconds"),
			providerFlag(&o.Provider, "only this provider (default docker and local)"),
		},
		run: func(ctx context.Context, s *session) error {
			entries, err := s.List(ctx, o)
			if err != nil || asJSON {
				return printResult(entries, err)
			}
			return printEntries(entries, o.DiskUse)
		},
	}
}

func printEntries(entries []box.Info, sizes bool) error {
	const sourceWidth = 40
	rows := [][]string{{"ID", "NAME", "SOURCE", "COMMIT", "STATE", "NETWORK", "AGE"}}
	expiries := slices.ContainsFunc(entries, func(e box.Info) bool { return !e.Expires.IsZero() })
	if expiries {
		rows[0] = append(rows[0], "EXPIRES")
	}
	if sizes {
		rows[0] = append(rows[0], "SIZE")
	}
	for _, e := range entries {
		source := e.Source
		if runes := []rune(source); len(runes) > sourceWidth {
			source = "..." + string(runes[len(runes)-sourceWidth+3:])
		}
		row := []string{e.ID, e.Name, source, fmt.Sprintf("%.7s", e.Commit), e.State, e.Network, age(e.Created)}
		if expiries {
			row = append(row, expiry(e))
		}
		if sizes {
			row = append(row, size(e.DiskBytes))
		}
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
		rows = append(rows, row)
	}
	return printTable(rows)
}

func age(created time.Time) string {
	if created.IsZero() {
		return ""
	}
	return roughly(max(0, time.Since(created)))
}

func expiry(e box.Info) string {
	switch left := time.Until(e.Expires); {
	case e.Expires.IsZero():
		return ""
	case left > 0:
		return "in " + roughly(left)
	}
	return age(e.Expires) + " ago; kept " + roughly(max(0, time.Until(e.KeptUntil))) + " more"
}

func roughly(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", int(d.Seconds()))
	case d < time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	}
	return fmt.Sprintf("%dd", int(d.Hours()/24))
}

// size is in the units that our flags take.
func size(bytes *int64) string {
	if bytes == nil {
		return ""
	}
	n, units := float64(*bytes)/1024, "kmgt"
	for ; n >= 1024 && len(units) > 1; units = units[1:] {
		n /= 1024
	}
	return fmt.Sprintf("%.1f%c", n, units[0])
}

func cacheCommand() *command {
	var asJSON bool
	return &command{
		name: "cache", synopsis: "[--json]",
		summary:  "Show the cached images, with their size and last use",
		about:    "Shows the most recently used first. A size leaves out the image below, so the sizes add up.",
		examples: []string{"sandbox cache"},
		flags:    []flag{jsonFlag(&asJSON)},
		run: func(ctx context.Context, s *session) error {
			cache, err := s.Cache(ctx)
			if err != nil || asJSON {
				return printResult(cache, err)
			}
			rows := [][]string{{"IMAGE", "SIZE", "LAST USED"}}
			var total int64
			for _, image := range cache {
				used := age(image.LastUsed) + " ago"
				if image.InUse {
					used = "in use"
				}
				rows, total = append(rows, []string{image.Image, size(&image.DiskBytes), used}), total+image.DiskBytes
				if total += image.SharedBytes; image.SharedBytes > 0 {
					rows = append(rows, []string{"  its shared layers", size(&image.SharedBytes), used})
				}
			}
			return printTable(append(rows, []string{"total", size(&total)}))
		},
	}
}
