package nixpacks

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// maxSource bounds the files of an install that needs the whole source.
const maxSource = 512 << 20

// npmPrefix is where `npm install -g` can write.
const npmPrefix = sandbox.DepsDir + "/npm"

// Install turns the plan's commands into steps for the installer. whole reports
// that they see all of the source, not just some manifests.
func (p *Plan) Install(ctx context.Context, tree stack.Tree) (plan stack.Plan, whole bool, err error) {
	plan.Env, plan.Path = p.boxEnv(), p.path()
	var patterns []string
	for _, name := range p.installPhases(true) {
		phase := p.Phases[name]
		if len(phase.Cmds) > 0 {
			patterns = append(patterns, phase.OnlyIncludeFiles...)
			whole = whole || phase.OnlyIncludeFiles == nil && kind(name) != "setup"
		}
		for _, command := range phase.Cmds {
			plan.Install = append(plan.Install, p.step(command))
		}
	}
	plan.Inputs, err = inputs(ctx, tree, func(name string) bool { return whole || matches(patterns, name) })
	return plan, whole, err
}

// installPhases are those that fetch dependencies, in order. Some providers
// have no install phase, and fetch while they build.
func (p *Plan) installPhases(orBuild bool) []string {
	ofKind := func(wanted string) []string {
		return slices.DeleteFunc(p.phaseNames(), func(name string) bool { return kind(name) != wanted })
	}
	names := slices.Concat(ofKind("setup"), ofKind("install"))
	if orBuild && len(ofKind("install")) == 0 {
		names = append(names, ofKind("build")...)
	}
	return p.inOrder(names)
}

var productionOnly = strings.NewReplacer(" --no-dev", "", " --only prod", "")

func (p *Plan) step(command string) stack.Step {
	command = productionOnly.Replace(relocate(command))
	var script strings.Builder
	script.WriteString(shell.Export(append(p.env(), "npm_config_prefix="+npmPrefix)...))
	script.WriteString("echo 'ca-sandbox-report: unwatched'\n") // we do not know its manager
	// A command may leave settings for the next ones in the profile.
	fmt.Fprintf(&script, "exec bash -c %s", shell.Quote("if [ -f ~/.profile ]; then . ~/.profile; fi\n"+command))
	return stack.Step{Name: command, Dir: ".", Script: script.String()}
}

// places maps where nixpacks installs as root to where uid 1000 can.
var places = map[string]string{
	"/app": sandbox.RepoDir, "/root": sandbox.HomeDir,
	"/opt/venv": sandbox.DepsDir + "/venv", "/usr/local/rvm": sandbox.DepsDir + "/rvm",
	"/var/log": "/tmp/log", "/var/cache": "/tmp/cache", // PHP's plan makes folders for nginx
}

var absolutePath = lazy.Regexp(`(^|[\s=:'"<>(;&|])(/[\w./-]+)`)

func relocate(s string) string {
	return absolutePath().ReplaceAllStringFunc(s, func(match string) string {
		start := strings.IndexByte(match, '/')
		for from, to := range places {
			if strings.HasPrefix(match[start:]+"/", from+"/") {
				return match[:start] + to + match[start+len(from):]
			}
		}
		return match
	})
}

// dropped are variables that are ours to set, or that make tools leave out what
// tests need.
var dropped = strings.Fields("PATH HOME NODE_ENV NPM_CONFIG_PRODUCTION MIX_ENV RAILS_ENV APP_ENV CGO_ENABLED")

func (p *Plan) env() []string {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(p.Variables)) {
		if !slices.Contains(dropped, name) && !strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			env = append(env, name+"="+relocate(p.Variables[name]))
		}
	}
	return env
}

func (p *Plan) boxEnv() []string {
	return slices.DeleteFunc(p.env(), func(pair string) bool { return strings.HasPrefix(pair, "NIXPACKS_") })
}

func (p *Plan) path() []string {
	dirs := []string{npmPrefix + "/bin"}
	for _, name := range p.installPhases(true) {
		for _, dir := range p.Phases[name].Paths {
			dir = relocate(strings.Replace(dir, "$HOME", sandbox.HomeDir, 1))
			if rbenv, ok := strings.CutSuffix(dir, "/.rbenv/bin"); ok {
				dirs = append(dirs, rbenv+"/.rbenv/shims") // otherwise only a login shell has it
			}
			if path.IsAbs(dir) && !strings.ContainsAny(dir, ":\n") {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// matches reads patterns as COPY does: each names files, or folders of them.
func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		for at := name; ; at = path.Dir(at) {
			if matched, _ := path.Match(path.Clean(pattern), at); matched || at == "." {
				return matched
			}
		}
	})
}

func inputs(ctx context.Context, tree stack.Tree, wanted func(string) bool) ([]stack.File, error) {
	var entries []stack.Entry
	var size int64
	for _, entry := range tree.Entries() {
		if !entry.Link && wanted(entry.Path) {
			entries, size = append(entries, entry), size+entry.Size
		}
	}
	if size > maxSource {
		err := fmt.Errorf("the nixpacks install needs %d MiB of the source, and the limit is %d", size>>20, maxSource>>20)
		return nil, sandbox.WithHint(err, "name the files that it needs in nixpacks.toml, as onlyIncludeFiles of the phase")
	}
	var files []stack.File
	err := readAll(ctx, tree, entries, func(file stack.File) error {
		files = append(files, file)
		return nil
	})
	return files, err
}
