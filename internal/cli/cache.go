package cli

import (
	"context"

	"github.com/sandbox/sandbox/box"
)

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
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cache)
			}
			return printCache(cache)
		},
	}
}

func printCache(cache []box.CachedImage) error {
	rows := [][]string{{"IMAGE", "SIZE", "LAST USED"}}
	var total int64
	for _, image := range cache {
		used := age(image.LastUsed) + " ago"
		if image.InUse {
			used = "in use"
		}
		rows, total = append(rows, []string{image.Image, size(&image.DiskBytes), used}), total+image.DiskBytes
	}
	return printTable(append(rows, []string{"total", size(&total)}))
}
