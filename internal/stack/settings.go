package stack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/sandbox/settings"
	"github.com/sandbox/sandbox/internal/stack/version"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// Given is what a user says of a repository, beside its files.
type Given struct {
	// AsOf, if set, is the time, in RFC 3339, whose runtimes and releases stand in for what nothing pins.
	AsOf string
	// Settings outrank the repository's own file, which a Repo adds as the last of them.
	Settings settings.Layers
	// Focus, if set, narrows the suites.
	Focus *Focus
}

// readSettings adds the repository's file, and checks all the layers against its folders and our stacks.
func (r *Repo) readSettings() {
	if r.Has(settings.RepoFile) && !slices.ContainsFunc(r.Settings, func(l settings.Layer) bool { return l.NoRepoFile }) {
		layer, err := settings.ParseRepository([]byte(r.Text(settings.RepoFile)))
		if err != nil {
			r.Refuse(layer.From, err)
			return
		}
		r.Settings = append(slices.Clip(r.Settings), layer)
	}
	for _, layer := range r.Settings {
		for dir := range layer.Folders {
			if len(r.Under(dir)) == 0 {
				r.Refuse(layer.From, fmt.Errorf("the repository has no folder %.80q", dir))
			}
		}
	}
	for _, asked := range r.Settings.Runtimes() {
		if _, err := ReadRuntime(r.planners, asked); err != nil {
			r.Refuse(asked.From, err)
		}
	}
}

// Refuse is Fail for a fault in the settings.
func (r *Repo) Refuse(from string, err error) {
	hint := cmp.Or(sandbox.HintOf(err), "correct that setting")
	if from == settings.RepoFile {
		hint += "; --no-sandbox-toml passes over the file"
	}
	r.err = cmp.Or(r.err, sandbox.WithHint(fmt.Errorf("%s: %w", from, err), hint))
}

// ReadRuntime reads a setting's version of a stack.
func ReadRuntime(planners []Planner, asked settings.Statement) (Runtime, error) {
	var names []string
	for _, p := range planners {
		if p.Toolchain.Image == "" {
			continue
		}
		if names = append(names, string(p.Name)); string(p.Name) != asked.Name {
			continue
		}
		runtime := Runtime{Stack: p.Name, From: asked.From}
		switch exact, versions := p.Toolchain.read(asked.Value); {
		case exact != "" && p.Toolchain.MajorOnly:
			runtime.Version = version.Major(exact)
		case exact != "":
			runtime.Version = exact
		case versions != "":
			runtime.Version, runtime.Range = p.Toolchain.pick(versions), versions
		default:
			return runtime, fmt.Errorf("%.40q is no version of %s, such as %s", asked.Value, p.Name, p.Toolchain.Lines[0])
		}
		return runtime, nil
	}
	return Runtime{}, fmt.Errorf("%.40q is no runtime (one of: %s)", asked.Name, strings.Join(names, ", "))
}

// statedRuntime returns the version that the settings give for a stack, if they give one.
func (r *Repo) statedRuntime(name Name) (Runtime, bool) {
	for _, asked := range r.Settings.Runtimes() {
		if runtime, err := ReadRuntime(r.planners, asked); err == nil && runtime.Stack == name {
			return runtime, true
		}
	}
	return Runtime{}, false
}

// Decide records where something that is no runtime and no test command came from.
func (r *Repo) Decide(key, value, from string) {
	r.Plan.Decisions = append(r.Plan.Decisions, sandbox.Decision{Key: key, Value: value, From: from})
}

// ApplySettings is the planner that follows AddStated. The settings' word replaces what was found.
func ApplySettings(r *Repo) {
	for _, asked := range r.Settings.Runtimes() {
		runtime, stated := r.statedRuntime(Name(asked.Name))
		if i := slices.IndexFunc(r.Plan.Runtimes, func(found Runtime) bool { return found.Stack == runtime.Stack }); i >= 0 {
			runtime.Others = r.Plan.Runtimes[i].Others
			r.Plan.Runtimes[i] = runtime
		} else if stated {
			r.Plan.Runtimes = append(r.Plan.Runtimes, runtime)
		}
	}
	r.replaceSuites(r.Settings.Commands())
	for _, setup := range r.Settings.Setups() {
		r.addSetup(setup)
	}
	for i := range r.Plan.Suites {
		r.Plan.Suites[i].Stated = r.Settings.Env(r.Plan.Suites[i].Dir)
	}
	for _, variable := range r.Settings.Variables() {
		r.Decide("env", variable.Name+inFolder(variable.Dir), variable.From)
	}
}

func inFolder(dir string) string {
	if dir == "." {
		return ""
	}
	return " (in " + dir + ")"
}

// inProjects returns a suite in dir, with the variables and the programs of each stack's project there.
func (r *Repo) inProjects(dir string) Suite {
	suite, projectAt := Suite{Dir: dir, Meaning: Meaning{Target: dir}}, r.Plan.ProjectFinder()
	for _, planner := range r.planners {
		if i := projectAt(planner.Name, dir); i >= 0 {
			p := r.Plan.Projects[i]
			suite.Env, suite.Path = text.AppendNew(suite.Env, p.Env...), text.AppendNew(suite.Path, p.Path...)
			suite.Stack = cmp.Or(suite.Stack, p.Stack)
		}
	}
	return suite
}

// replaceSuites gives each command the place of all that was found in its folder and below.
func (r *Repo) replaceSuites(commands []settings.Statement) {
	covered := func(dir string) bool {
		return slices.ContainsFunc(commands, func(c settings.Statement) bool { return c.Covers(dir) })
	}
	var stated []Suite
	for _, command := range commands {
		suite := r.inProjects(command.Dir)
		suite.Command, suite.From, suite.Own = strings.TrimSpace(command.Value), command.From, command.Own
		r.borrowSetup(&suite)
		stated = append(stated, suite)
	}
	found := slices.DeleteFunc(r.Plan.Suites, func(s Suite) bool { return covered(s.Target) })
	r.Plan.Suites = append(stated, found...)
	r.Plan.LeftOut = slices.DeleteFunc(r.Plan.LeftOut, func(l LeftOut) bool { return covered(l.Path) })
}

// addSetup puts a set-up after the project's own build, and in the place of a workflow's preparing steps.
func (r *Repo) addSetup(setup settings.Statement) {
	there := r.inProjects(setup.Dir)
	script := shell.Export(slices.Concat(there.Env, r.Settings.Env(setup.Dir))...) + there.PathScript() +
		"eval " + shell.Quote(setup.Value) + " </dev/null"
	name := "the setup of " + setup.From + inFolder(setup.Dir)
	r.Plan.Scripts = append(r.Plan.Scripts, Step{Name: name, Dir: setup.Dir, Script: script, Required: true})
	r.Decide("setup", setup.Value+inFolder(setup.Dir), setup.From)
	for i, s := range r.Plan.Suites {
		if setup.Covers(s.Target) {
			r.Plan.Suites[i].Prepare = nil
		}
	}
}
