package node

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack/script"
)

var watchers = []string{"nodemon", "chokidar", "onchange", "watchexec"}

func isWatcher(c *script.Call) bool {
	return slices.Contains(watchers, c.Program()) || c.Program() == "cypress" && c.Has("open")
}

// watchWords returns the range of the first words that keep a runner waiting for changes, even with CI set.
func watchWords(c *script.Call) (from, to int) {
	program := ""
	for i, word := range c.Words {
		next := cmp.Or(c.Words[i+1:]...)
		flag, value, _ := strings.Cut(word, "=")
		switch isFlag := slices.Contains([]string{"--watch", "--watchAll", "--watch-all"}, flag); {
		case isFlag && word == flag && next == "true":
			return i, i + 2
		case isFlag && value != "false" && (word != flag || next != "false"),
			word == "-w" && program != "",
			program == "vitest" && (word == "--ui" || (word == "watch" || word == "dev") && path.Base(c.Words[i-1]) == program):
			return i, i + 1
		case slices.Contains([]string{"mocha", "ava", "vitest", "tsc"}, path.Base(word)):
			program = path.Base(word)
		}
	}
	return 0, 0
}

func (s scripts) watches(name string) bool {
	return slices.ContainsFunc(s.calls(name), func(c *script.Call) bool {
		_, to := watchWords(c)
		return to > 0 || isWatcher(c)
	})
}

// unwatched returns a script's text without its watch flags, or "" if it does nothing but watch.
// A script that only calls another is that one.
func (s scripts) unwatched(name string) string {
	const maxHops = 3
	parsed := script.Parse(s.Get(name).Text())
	for range maxHops {
		if calls := parsed.Calls(); len(calls) == 1 && s.Get(calledBy(calls[0])) != nil && !calls[0].Has("--") {
			parsed = script.Parse(s.Get(calledBy(calls[0])).Text())
		}
	}
	for _, c := range parsed.Calls() {
		if isWatcher(c) || s.watches(calledBy(c)) {
			return ""
		}
		for from, to := watchWords(c); from > 0; from, to = watchWords(c) {
			c.Replace(from, to)
		}
	}
	if parsed == nil {
		return ""
	}
	return parsed.String()
}
