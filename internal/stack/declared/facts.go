package declared

import (
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// parse takes a malformed document for an empty one. Planning reports it.
func parse(format markup.Format, src string) *markup.Node {
	doc, err := format(src, new(markup.Budget))
	if err != nil {
		return nil
	}
	return doc
}

// leaves returns a fact for each scalar within n: the keys that lead to it, and its text.
func leaves(prefix string, n *markup.Node) (facts []string) {
	const maxPrefix = 1000 // each leaf repeats it
	switch prefix = prefix[:min(len(prefix), maxPrefix)]; n.Kind() {
	case markup.Table:
		for _, key := range n.Keys() {
			facts = append(facts, leaves(prefix+" "+key, n.Get(key))...)
		}
	case markup.List:
		for _, item := range n.Items() {
			facts = append(facts, leaves(prefix, item)...)
		}
	case markup.Scalar:
		facts = []string{prefix + " " + squeeze(n.Text())}
	case markup.Missing:
	}
	return facts
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), "") }

// pick returns the leaves at dotted paths, in which * is any key.
func pick(doc *markup.Node, paths ...string) (facts []string) {
	var follow func(prefix string, n *markup.Node, keys []string)
	follow = func(prefix string, n *markup.Node, keys []string) {
		if len(keys) == 0 {
			facts = append(facts, leaves(prefix, n)...)
			return
		}
		for _, key := range n.Keys() {
			if keys[0] == "*" || keys[0] == key {
				follow(prefix+" "+key, n.Get(key), keys[1:])
			}
		}
	}
	for _, dotted := range paths {
		follow("", doc, strings.Split(dotted, "."))
	}
	return facts
}

// search returns the leaves of those keys, at any depth.
func search(n *markup.Node, keys ...string) (facts []string) {
	for _, key := range n.Keys() {
		if slices.Contains(keys, key) {
			facts = append(facts, leaves(key, n.Get(key))...)
		} else {
			facts = append(facts, search(n.Get(key), keys...)...)
		}
	}
	return facts
}

func fields(format markup.Format, paths ...string) reader {
	return func(_ *repository, src string) []string { return pick(parse(format, src), paths...) }
}

func anywhere(format markup.Format, keys ...string) reader {
	return func(_ *repository, src string) []string { return search(parse(format, src), keys...) }
}

// matching is for code, and for lockfiles, which can be far larger than a parser takes.
func matching(pattern string) reader {
	compiled := lazy.Regexp(pattern)
	return func(_ *repository, src string) (facts []string) {
		for _, match := range compiled().FindAllString(src, -1) {
			facts = append(facts, squeeze(match))
		}
		return facts
	}
}

var comment = lazy.Regexp(`(^|\s)#.*`)

func lines(_ *repository, src string) (facts []string) {
	for line := range strings.Lines(src) {
		if line = squeeze(comment().ReplaceAllString(line, "")); line != "" {
			facts = append(facts, line)
		}
	}
	return facts
}

var lockedField = lazy.Regexp(`(?m)^(?:name|version|source|url|resolved_reference|revision) = .*`)

// lockedPackages reads a lockfile in TOML, and leaves out the repository's own packages.
func lockedPackages(src string, isOwn func(entry string) bool) (facts []string) {
	for _, entry := range strings.Split(src, "[[package]]\n")[1:] {
		if !isOwn(entry) {
			facts = append(facts, strings.Join(lockedField().FindAllString(entry, -1), " "))
		}
	}
	return facts
}
