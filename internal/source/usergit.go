package source

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/hostenv"
	"github.com/sandbox/sandbox/internal/source/gitfile"
)

// userGit is the user's own git set-up. Unlike a repository's, it is trusted to
// name files on this machine.
type userGit struct {
	config   gitfile.Config
	excludes string
}

func readUserGit(env hostenv.Env) userGit {
	home, _ := env.Home()
	xdg := filepath.Join(cmp.Or(env.Get("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	files := []string{filepath.Join(xdg, "config"), filepath.Join(home, ".gitconfig")}
	if named, ok := env.Lookup("GIT_CONFIG_GLOBAL"); ok {
		files = []string{named}
	}
	var user userGit
	for _, file := range files {
		user.config = append(user.config, readUserConfig(file, home, 0)...)
	}
	excludes, ok := user.config.Get("core.excludesfile")
	if !ok {
		excludes = filepath.Join(xdg, "ignore")
	}
	user.excludes = readUserFile(expandHome(excludes, home))
	return user
}

// readUserConfig follows [include], but not [includeIf].
func readUserConfig(file, home string, depth int) gitfile.Config {
	const maxDepth = 5
	var config gitfile.Config
	for _, setting := range gitfile.ParseConfig(readUserFile(file)) {
		config = append(config, setting)
		if setting.Is("include.path") && depth < maxDepth {
			included := expandHome(setting.Value, home)
			if !filepath.IsAbs(included) {
				included = filepath.Join(filepath.Dir(file), included)
			}
			config = append(config, readUserConfig(included, home, depth+1)...)
		}
	}
	return config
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
