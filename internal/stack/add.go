package stack

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// An Adder adds packages from a registry to one project's manifests.
type Adder struct {
	Stack   Name
	Dir     string
	Package func() *regexp.Regexp
	Add     func(packages []string, dev bool) Addition
}

// AddAdder says how the stack's project in dir gets new packages.
func (r *Repo) AddAdder(dir string, add func(packages []string, dev bool) Addition) {
	r.Plan.Adders = append(r.Plan.Adders, Adder{r.current().Name, dir, r.current().PackageName, add})
}

// An Addition is how the manifests get new packages.
type Addition struct {
	// Script, if set, runs in the project's folder on the box's image, with the
	// network up and the plan's Inputs. It needs to install nothing.
	Script string
	Edits  []Edit
}

// An Edit is a file that an Addition rewrites.
type Edit struct {
	File string
	// Create has it written even if the repository has none.
	Create bool
	// Apply, if set, makes the new text from the repository's and the Script's. Both have LF line ends.
	Apply func(old, made []byte) []byte
}

// Rewritten are the edits that take those of a project's files as the Script leaves them.
func Rewritten(dir string, names ...string) (edits []Edit) {
	for _, name := range names {
		if name != "" {
			edits = append(edits, Edit{File: path.Join(dir, name)})
		}
	}
	return edits
}

// DevFlag is the words of a command that follow from dev.
func DevFlag(dev bool, flag string) string {
	if dev {
		return " " + flag
	}
	return ""
}

// Addition picks the outermost project that fits stack and dir, either of which
// may be empty, and returns its folder and its way to add the packages.
func (p Plan) Addition(stack, dir string, packages []string, dev bool) (string, Addition, error) {
	var all []string
	fitting := slices.DeleteFunc(slices.Clone(p.Adders), func(a Adder) bool {
		all = append(all, fmt.Sprintf("--stack %s --dir %s", a.Stack, a.Dir))
		return stack != "" && stack != string(a.Stack) || dir != "" && path.Clean(dir) != a.Dir
	})
	slices.SortStableFunc(fitting, func(a, b Adder) int { return cmp.Compare(Depth(a.Dir), Depth(b.Dir)) })
	switch {
	case len(all) == 0:
		err := errors.New("the box has no Node, Python, Go or Rust project to add to")
		return "", Addition{}, sandbox.WithHint(err, "edit the manifest, and run `sandbox sync`")
	case len(fitting) == 0, len(fitting) > 1 && Depth(fitting[0].Dir) == Depth(fitting[1].Dir):
		return "", Addition{}, sandbox.Usagef("say which project gets the packages: %.500s", strings.Join(all, ", or "))
	}
	adder := fitting[0]
	for _, name := range packages {
		if !adder.Package().MatchString(name) {
			return "", Addition{}, sandbox.Usagef("%.80q is not the name of a %s package in a registry; "+
				"for a path or a URL, edit the manifest and run `sandbox sync`", name, adder.Stack)
		}
	}
	addition := adder.Add(packages, dev)
	for i, edit := range addition.Edits {
		if part := p.withheld[edit.File]; part != nil && edit.Apply == nil {
			addition.Edits[i].Apply = part.Restore
		}
	}
	return adder.Dir, addition, nil
}

// Exposed is all of the repository that the plan lets out of the box: the Inputs,
// but for our own scripts, and then its steps and packages as one more file.
func (p Plan) Exposed() []File {
	files := slices.DeleteFunc(slices.Clone(p.Inputs), File.IsOurScript)
	var commands bytes.Buffer
	for _, name := range p.Packages {
		fmt.Fprintln(&commands, "system package", name)
	}
	for _, step := range p.Install {
		fmt.Fprintf(&commands, "cd %s\n%s\n", step.Dir, step.Script)
	}
	for _, line := range slices.Concat(p.Env, p.Path) {
		fmt.Fprintln(&commands, "#", line)
	}
	return append(files, File{Path: OwnDir + "/commands", Data: commands.Bytes()})
}
