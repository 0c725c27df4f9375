package box

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/sandbox/settings"
	"github.com/sandbox/sandbox/internal/source"
)

// UserSettings returns the settings file that the command reads in this environment, for Config.Settings.
func UserSettings(env []string) string {
	if name, set := hostenv.Env(env).Lookup("CA_SANDBOX_CONFIG"); set {
		return name
	}
	if dir := hostenv.Env(env).ConfigDir(); filepath.IsAbs(dir) { // or it could lie in the repository
		return filepath.Join(dir, "ca-sandbox", "config.toml")
	}
	return ""
}

// A section is a part of the user's file that applies to a source.
type section struct {
	settings.Section
	from string
}

// sectionsFor reads the user's file, and returns what it says of one source and then of all.
// Only the name that the user gave counts: a folder's own remotes are not to be trusted.
func (c *Client) sectionsFor(origin string) (sections []section, err error) {
	if c.settingsFile == "" {
		return nil, nil
	}
	user, err := settings.ReadUser(c.settingsFile)
	for _, name := range slices.Sorted(maps.Keys(user.Sources)) {
		if source.IsSame(c.pathIn(name), origin) {
			sections = append(sections, section{user.Sources[name], c.settingsFile + ", for this source"})
		}
	}
	return append(sections, section{user.Section, c.settingsFile}), err
}

// pathIn resolves a path that the user's file names. It leaves a URL as it is.
func (c *Client) pathIn(name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		home, _ := c.env.Home()
		return filepath.Join(home, rest)
	}
	if name == "" || filepath.IsAbs(name) || strings.Contains(name, ":") {
		return name
	}
	return filepath.Join(filepath.Dir(c.settingsFile), name)
}

// stated reads what the user says of a source's build and tests.
func (c *Client) stated(origin string, given sandbox.Overrides) (settings.Layers, error) {
	sections, err := c.sectionsFor(origin)
	return rank(given, sections), err
}

// rank puts the user's flags above their file.
func rank(given sandbox.Overrides, sections []section) settings.Layers {
	runtimes := map[string]settings.Value{}
	for name, version := range given.Runtimes {
		runtimes[name] = settings.Value(version)
	}
	layers := settings.Layers{settings.OfFlag("--runtime-version", settings.Project{Runtimes: runtimes})}
	layers[0].NoRepoFile = given.NoRepoFile
	if given.HasSetup {
		layers = append(layers, settings.OfFlag("--setup", settings.Project{Setup: settings.Done}))
	}
	for _, s := range sections {
		layers = append(layers, settings.Layer{Repository: s.Repository, From: s.from, Own: true})
	}
	return layers
}

// withCommand puts the user's --command, if there is one, above all other settings.
func withCommand(command string, stated settings.Layers) settings.Layers {
	return append(settings.Layers{settings.OfFlag("--command", settings.Project{Command: command})}, stated...)
}
