package source

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/archive/gitfile"
	"github.com/sandbox/sandbox/internal/host/hostenv"
)

// userGit is the user's own git set-up. Unlike a repository's, it is trusted to
// name files on this machine.
type userGit struct {
	config   gitfile.Config
	excludes string
}

// readUserGit reads it as it holds for the folder dir.
func readUserGit(env hostenv.Env, dir string) userGit {
	home, _ := env.Home()
	xdg := filepath.Join(cmp.Or(env.Get("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	files := []string{filepath.Join(xdg, "config"), filepath.Join(home, ".gitconfig")}
	if named, ok := env.Lookup("GIT_CONFIG_GLOBAL"); ok {
		files = []string{named}
	}
	if env.Get("GIT_CONFIG_NOSYSTEM") == "" {
		files = append([]string{cmp.Or(env.Get("GIT_CONFIG_SYSTEM"), "/etc/gitconfig")}, files...)
	}
	var user userGit
	for _, file := range files {
		user.config = append(user.config, readUserConfig(file, home, dir, 0)...)
	}
	excludes, ok := user.config.Get("core.excludesfile")
	if !ok {
		excludes = filepath.Join(xdg, "ignore")
	}
	user.excludes = readUserFile(expandHome(excludes, home))
	return user
}

// readUserConfig follows the includes that hold for dir.
func readUserConfig(file, home, dir string, depth int) gitfile.Config {
	const maxDepth = 5
	var config gitfile.Config
	for _, setting := range gitfile.ParseConfig(readUserFile(file)) {
		config = append(config, setting)
		if setting.Includes() && depth < maxDepth && includeHolds(setting, file, home, dir) {
			included := gitfile.Resolve(filepath.Dir(file), expandHome(setting.Value, home))
			config = append(config, readUserConfig(included, home, dir, depth+1)...)
		}
	}
	return config
}

// includeHolds evaluates an [includeIf] on gitdir. One on a branch or a remote is taken
// to hold: a file that is left out by mistake costs less than a secret that is copied.
func includeHolds(include gitfile.Setting, file, home, dir string) bool {
	_, quoted, _ := strings.Cut(include.Section, `"`)
	kind, pattern, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(quoted), `"`), ":")
	if kind != "gitdir" && kind != "gitdir/i" {
		return true
	}
	switch {
	case strings.HasPrefix(pattern, "~/"):
		pattern = filepath.ToSlash(gitfile.RealPath(home)) + pattern[1:]
	case strings.HasPrefix(pattern, "./"):
		pattern = filepath.ToSlash(gitfile.RealPath(filepath.Dir(file))) + pattern[1:]
	case !filepath.IsAbs(pattern):
		pattern = "**/" + pattern
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	steps := int64(firstSteps)
	rules := (*gitfile.Rules)(nil).With("", pattern, kind == "gitdir/i")
	return rules.Ignored(strings.TrimPrefix(filepath.ToSlash(dir), "/")+"/.git", true, &steps)
}

func expandHome(path, home string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	return path
}

// readUserFile is empty for a file that cannot be read. It is also empty for a
// relative path, which could lead into the repository that we were started in.
func readUserFile(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	data, _ := os.ReadFile(path)
	return decode(data)
}
