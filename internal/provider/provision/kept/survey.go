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
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/declared"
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

	run           source.ScriptRunner
	ignored, made map[string]bool // an ignored folder ends in a slash
	changed, gone []string
	manifests     []stack.File // nil if none were recorded
}

// Take surveys a box.
func Take(ctx context.Context, run source.ScriptRunner) (*Survey, error) {
	s := &Survey{run: run, ignored: map[string]bool{}, made: map[string]bool{}}
	script := "manifests=" + manifestsFile + "\n" + buildFunctions + surveyScript
	return s, archive.Pipe(func(w io.Writer) error { return run(ctx, script, w) }, func(r io.Reader) error {
		if err := s.read(bufio.NewReader(io.LimitReader(r, maxSurveyBytes))); err != nil {
			return fmt.Errorf("the box's record of its install is damaged, and `sandbox sync` makes a new one: %w", err)
		}
		return nil
	})
}

func (s *Survey) read(r *bufio.Reader) error {
	for {
		line, err := r.ReadString('\n')
		if err != nil {
			return err
		}
		kind, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		switch name = strings.TrimPrefix(name, "./"); kind {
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

// HasLeftovers reports whether WithoutLeftovers may change a plan.
func (s *Survey) HasLeftovers() bool {
	for name := range s.ignored {
		if strings.HasSuffix(name, "/") && !neverPlanned().MatchString(name) {
			return true
		}
	}
	return false
}

var neverPlanned = lazy.Regexp(`(^|/)(node_modules|\.venv|__pycache__|\.pytest_cache)/$`)

// WithoutLeftovers returns the tree that a new box would have. That lacks the folders
// that git ignores, such as an earlier test's output, apart from what the build made.
func (s *Survey) WithoutLeftovers(tree stack.Tree) stack.Tree {
	return subtree{tree, slices.DeleteFunc(slices.Clone(tree.Entries()), func(e stack.Entry) bool {
		return !s.made[e.Path] && s.inIgnoredFolder(e.Path)
	})}
}

type subtree struct {
	stack.Tree
	entries []stack.Entry
}

func (t subtree) Entries() []stack.Entry { return t.entries }

// readByBackend matches the Python files that a build runs, or takes a version or a list of packages from.
var readByBackend = lazy.Regexp(`(?i)(setup|build|version|about|__init__)[^/]*$`)

// NeedsBuild reports whether the steps' inputs have changed. Those are all the files that git does not ignore.
func (s *Survey) NeedsBuild(steps []stack.Step) bool {
	editable := !slices.ContainsFunc(steps, func(step stack.Step) bool { return !step.Editable })
	isInput := func(file string) bool {
		isModule := path.Ext(file) == ".py" && path.Dir(file) != "." && !readByBackend().MatchString(file)
		return !s.isIgnored(file) && !(editable && isModule)
	}
	// Git cannot say that it ignores a file that is gone.
	return len(steps) > 0 && (len(s.Stale) > 0 || slices.ContainsFunc(s.changed, isInput) ||
		slices.ContainsFunc(s.gone, func(file string) bool { return s.made[file] || isInput(file) }))
}

// ChangedDependencies names the files that ask for other dependencies than were installed.
func (s *Survey) ChangedDependencies(ctx context.Context, plan stack.Plan) ([]string, error) {
	if s.manifests == nil {
		return nil, nil
	}
	changed := slices.DeleteFunc(declared.Changed(s.manifests, plan.Manifests), s.isIgnored)
	// A file that only one of the two plans read may yet be as it always was.
	const maxChecked = 100
	var script strings.Builder
	for i, file := range changed[:min(len(changed), maxChecked)] {
		is := func(f stack.File) bool { return f.Path == file }
		switch name := shell.Quote("./" + file); {
		case !slices.ContainsFunc(plan.Manifests, is):
			fmt.Fprintf(&script, "[ ! -e %s ] || echo %d\n", name, i)
		case !slices.ContainsFunc(s.manifests, is):
			fmt.Fprintf(&script, "! git cat-file blob refs/ca-sandbox/baseline:%[1]s 2>/dev/null | cmp -s - %[1]s || echo %d\n",
				name, i)
		}
	}
	if script.Len() == 0 {
		return changed, nil
	}
	printed := &capture.Buffer{Limit: 1 << 10}
	err := s.run(ctx, script.String(), printed)
	same, _ := printed.Text()
	for field := range strings.FieldsSeq(same) {
		if i, notNumber := strconv.Atoi(field); notNumber == nil && i >= 0 && i < len(changed) {
			changed[i] = ""
		}
	}
	return slices.DeleteFunc(changed, func(file string) bool { return file == "" }), err
}
