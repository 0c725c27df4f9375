package kept

import (
	"archive/tar"
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/capture"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

//go:embed survey.sh
var surveyScript string

// maxSurveyBytes is above the sum of what a plan and a listing may hold.
const maxSurveyBytes = 192 << 20

// A Survey is what has happened in a box since its install and its last build.
type Survey struct {
	// Stale are files of an earlier build that a failed one has left in place. They
	// were changed in between, and so are not ours to remove.
	Stale []string

	// Tree is the box's files as a new box would have them. That lacks the folders that git ignores,
	// such as an earlier test's output, apart from what the build made. Plan is that tree's.
	Tree stack.Tree
	Plan stack.Plan

	run           source.ScriptRunner
	given         stack.Given
	whole         stack.Tree
	ignored, made map[string]bool // an ignored folder ends in a slash
	changed, gone []string
	base          []string     // nil if none was recorded
	manifests     []stack.File // likewise
}

// Take surveys a box, and plans it. If nothing has been done in it since the create, it only plans.
func Take(ctx context.Context, run source.ScriptRunner, given stack.Given, untouched bool) (s *Survey, err error) {
	s = &Survey{run: run, given: given, ignored: map[string]bool{}, made: map[string]bool{}}
	if !untouched {
		err = archive.Pipe(func(w io.Writer) error { return run(ctx, buildFunctions+surveyScript, w) }, s.read)
	}
	if err == nil {
		s.whole, err = source.OpenBox(ctx, run)
	}
	if err != nil {
		return nil, err
	}
	s.Tree = subtree{s.whole, slices.DeleteFunc(slices.Clone(s.whole.Entries()), func(e stack.Entry) bool {
		return !s.made[e.Path] && s.inIgnoredFolder(e.Path)
	})}
	s.Plan, err = builtin.Plan(ctx, s.Tree, given)
	return s, err
}

func (s *Survey) read(printed io.Reader) error {
	if err := s.readLines(bufio.NewReader(io.LimitReader(printed, maxSurveyBytes))); err != nil {
		return fmt.Errorf("the box's record of its install is damaged, and `sandbox sync` or a new box mends that: %w", err)
	}
	return nil
}

func (s *Survey) readLines(r *bufio.Reader) error {
	for {
		line, err := r.ReadString('\n')
		if err != nil {
			return err
		}
		kind, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		switch name = strings.TrimPrefix(name, "./"); kind {
		case "base":
			s.base = strings.Split(name, ",")
		case "ignored":
			s.ignored[name] = true
		case "made":
			s.made[name] = true
		case "stale":
			s.Stale = append(s.Stale, name)
		case "changed":
			s.changed = append(s.changed, name)
		case "gone":
			s.gone = append(s.gone, name)
		case "":
			if rest, _ := r.Peek(1); len(rest) == 0 {
				return nil
			}
			return s.readManifests(tar.NewReader(r))
		}
	}
}

func (s *Survey) readManifests(r *tar.Reader) error {
	s.manifests = []stack.File{}
	content := map[string][]byte{}
	for left := int64(maxSurveyBytes); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if left -= header.Size; left < 0 { // a sparse file is larger than its stream
			return errors.New("it is too large")
		}
		if header.Typeflag == tar.TypeLink {
			content[header.Name] = content[header.Linkname]
		} else if content[header.Name], err = io.ReadAll(r); err != nil {
			return err
		}
		s.manifests = append(s.manifests, stack.File{Path: path.Clean(header.Name), Data: content[header.Name]})
	}
}

func (s *Survey) inIgnoredFolder(file string) bool {
	for i := range len(file) {
		if file[i] == '/' && s.ignored[file[:i+1]] {
			return true
		}
	}
	return s.ignored[file+"/"]
}

func (s *Survey) isIgnored(file string) bool { return s.ignored[file] || s.inIgnoredFolder(file) }

type subtree struct {
	stack.Tree
	entries []stack.Entry
}

func (t subtree) Entries() []stack.Entry { return t.entries }

// readByBackend matches the Python files that a build runs, or takes a version or a list of packages from.
var readByBackend = lazy.Regexp(`(?i)(setup|build|version|about|__init__)[^/]*$`)

// NeedsBuild reports whether the inputs of the plan's Scripts have changed: all the files that git does not ignore.
func (s *Survey) NeedsBuild() bool {
	steps := s.Plan.Scripts
	editable := !slices.ContainsFunc(steps, func(step stack.Step) bool { return !step.Editable })
	isInput := func(file string) bool {
		isModule := path.Ext(file) == ".py" && path.Dir(file) != "." && !readByBackend().MatchString(file)
		return !s.isIgnored(file) && !(editable && isModule)
	}
	// Git cannot say that it ignores a file that is gone.
	return len(steps) > 0 && (len(s.Stale) > 0 || slices.ContainsFunc(s.changed, isInput) ||
		slices.ContainsFunc(s.gone, func(file string) bool { return s.made[file] || isInput(file) }))
}

// HasManifests reports whether the box has recorded what it was installed from.
func (s *Survey) HasManifests() bool { return s.manifests != nil }

// Outdated says what the box's files now ask for that only an install can give, or nothing.
// A box with no base of its own has the same toolchains whatever they ask.
func (s *Survey) Outdated(ctx context.Context, hasBase bool) (string, error) {
	if s.manifests == nil {
		return "", nil
	}
	if changed, err := s.changedDependencies(ctx); err != nil || len(changed) > 0 {
		return "the dependencies in " + text.Line(text.Some(changed)), err
	}
	changed := s.changedBase(s.Plan)
	if len(changed) == 0 || !hasBase {
		return "", nil
	}
	// A sync plans the leftovers too, so it may already have given all that it can.
	if synced, err := builtin.Plan(ctx, s.whole, s.given); err == nil && len(s.changedBase(synced)) == 0 {
		return "", nil
	}
	return "the runtimes or system packages (" + text.Line(text.Some(changed)) + ")", nil
}

// changedBase returns what only the plan's Base has, and then what only the install's had.
func (s *Survey) changedBase(plan stack.Plan) []string {
	return slices.DeleteFunc(slices.Concat(plan.Base, s.base), func(item string) bool {
		return s.base == nil || item == "" || slices.Contains(plan.Base, item) && slices.Contains(s.base, item)
	})
}

// changedDependencies names the files that ask for other dependencies than were installed.
func (s *Survey) changedDependencies(ctx context.Context) ([]string, error) {
	changed := slices.DeleteFunc(builtin.Changed(s.manifests, s.Plan.Manifests), s.isIgnored)
	// A file that only one of the two plans read may yet be as it always was.
	const maxChecked = 100
	const asInBaseline = "git cat-file blob refs/ca-sandbox/baseline:%[1]s 2>/dev/null | cmp -s - %[1]s"
	var script strings.Builder
	for _, file := range changed[:min(len(changed), maxChecked)] {
		is := func(f stack.File) bool { return f.Path == file }
		switch name := shell.Quote("./" + file); {
		case !slices.ContainsFunc(s.Plan.Manifests, is):
			fmt.Fprintf(&script, "[ ! -e %[1]s ] || echo %[1]s//\n", name)
		case !slices.ContainsFunc(s.manifests, is):
			fmt.Fprintf(&script, "! "+asInBaseline+" || echo %[1]s//\n", name)
		}
	}
	if script.Len() == 0 {
		return changed, nil
	}
	printed := &capture.Buffer{Limit: script.Len()}
	err := s.run(ctx, script.String(), printed)
	same, _ := printed.Text()
	return slices.DeleteFunc(changed, func(file string) bool { return strings.Contains(same, "./"+file+"//") }), err
}
