package stack

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
)

// files is a Tree in memory. Content that starts with "-> " is a link.
type files map[string]string

func (f files) Entries() []Entry {
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(f)) {
		entries = append(entries, Entry{Path: name, Size: int64(len(f[name])), Link: strings.HasPrefix(f[name], "-> ")})
	}
	return entries
}

func (f files) Read(_ context.Context, paths []string) ([]File, error) {
	var read []File
	for _, name := range paths {
		data, link := strings.CutPrefix(f[name], "-> ")
		read = append(read, File{Path: name, Data: []byte(data), Link: link})
	}
	return read, nil
}

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

func mustPlan(t *testing.T, tree Tree) Plan {
	t.Helper()
	plan, err := Builtin(t.Context(), tree)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// inputs lists the inputs that come from the repository.
func inputs(plan Plan) string {
	var names []string
	for _, f := range plan.Inputs {
		if !strings.HasPrefix(f.Path, ownDir) {
			names = append(names, f.Path)
		}
	}
	return strings.Join(names, " ")
}

func input(plan Plan, name string) string {
	if i := slices.IndexFunc(plan.Inputs, func(f File) bool { return f.Path == name }); i >= 0 {
		return string(plan.Inputs[i].Data)
	}
	return ""
}

func describe(steps []Step) string {
	var text strings.Builder
	for _, step := range steps {
		text.WriteString(step.Dir + ": " + step.Script + "\n")
	}
	return text.String()
}

func wantEqual(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func wantIn(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in:\n%s", part, got)
		}
	}
}
