package cli

import (
	"context"
	"embed"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/provider/names"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// The scripts only pass the words so far to `sandbox completion`, so they never
// fall behind the binary.
//
//go:embed completion/*
var completionScripts embed.FS

// offerFiles is the answer that has the shell complete a path itself.
const offerFiles = ":files"

func completionCommand() *command {
	var (
		shell string
		typed []string
	)
	const choices = "(one of: bash, zsh, fish)"
	shells := []string{"bash", "zsh", "fish"}
	return &command{
		name: "completion", synopsis: "bash|zsh|fish",
		summary: "Print a shell's completion script",
		about:   "It completes commands, flags, and the ids and names of your sandboxes.",
		examples: []string{
			"source <(sandbox completion bash)",
			"source <(sandbox completion zsh)",
			"sandbox completion fish | source",
		},
		params:   []param{{value: &shell, missing: "a shell " + choices, completes: completion{words: shells}}},
		trailing: &typed,
		run: func(ctx context.Context, s *session) error {
			if !slices.Contains(shells, shell) {
				return sandbox.Usagef("unknown shell '%s' %s", shell, choices)
			}
			if len(typed) > 0 {
				return printBytes([]byte(strings.Join(append(s.complete(ctx, typed), ""), "\n")))
			}
			script, err := completionScripts.ReadFile("completion/sandbox." + shell)
			if err != nil {
				return err
			}
			return printBytes(script)
		},
	}
}

// complete returns what the last of the typed words could become.
func (s *session) complete(ctx context.Context, typed []string) []string {
	before, current := typed[:len(typed)-1], typed[len(typed)-1]
	offer := completionAfter(before, strings.HasPrefix(current, "-"))
	if offer.files {
		return []string{offerFiles}
	}
	words := slices.Clone(offer.words)
	for _, kind := range provider.Kinds() {
		if !offer.ids || kind.Distance == provider.Remote {
			continue
		}
		entries, _ := s.List(ctx, box.ListOptions{Provider: kind.Name}) // a Tab is no place for an error
		for _, e := range entries {
			words = append(words, e.ID, e.Name)
		}
	}
	return slices.DeleteFunc(words, func(word string) bool {
		// A label could hold anything, and these words go to a shell.
		return !strings.HasPrefix(word, current) || offer.ids && !names.Plain(word)
	})
}

func completionAfter(before []string, wantsFlag bool) (offer completion) {
	all := commands()
	if len(before) == 0 {
		for _, c := range all {
			offer.words = append(offer.words, c.name)
		}
		return offer
	}
	i := slices.IndexFunc(all, func(c *command) bool { return c.name == before[0] })
	if i < 0 || slices.Contains(before, "--") {
		return offer
	}
	flags, params := all[i].allFlags(new(commonFlags)), all[i].allParams()
	for rest := before[1:]; len(rest) > 0; rest = rest[1:] {
		f := slices.IndexFunc(flags, func(f flag) bool { return rest[0] == "--"+f.name || rest[0] == "--"+f.alias })
		switch takesValue := f >= 0 && flags[f].placeholder != ""; {
		case takesValue && len(rest) == 1:
			return flags[f].completes
		case takesValue:
			rest = rest[1:]
		case !strings.HasPrefix(rest[0], "--") && len(params) > 0:
			params = params[1:]
		}
	}
	if !wantsFlag && len(params) > 0 {
		return params[0].completes
	}
	for _, f := range flags {
		offer.words = append(offer.words, "--"+f.name)
	}
	return offer
}
