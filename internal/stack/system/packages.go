package system

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// MaxPackages is the most that a user, or a repository, can name.
const MaxPackages = 64

var (
	dockerfiles   = []string{"Dockerfile", "Dockerfile.dev", "Dockerfile.test", ".devcontainer/Dockerfile"}
	devcontainers = []string{".devcontainer/devcontainer.json", ".devcontainer.json"}

	packageName = lazy.Regexp(`^[a-z0-9][a-z0-9+.-]{0,98}[a-z0-9+]$`)
	// notForTests matches what a base has in its own version, a server, and what
	// serves another platform, a report or a release.
	notForTests = lazy.Regexp(`^((clang|llvm|lld|gcc|g\+\+|gfortran|libc\+\+|libstdc\+\+|libclang|binutils|crossbuild|` +
		`mingw|musl|qemu|wine|texlive|latex|fonts|python|pypy|nodejs|npm|yarn|golang|rustc|cargo|openjdk|default-j|maven|` +
		`gradle|docker|podman|google|chromium|firefox|linux|mysql-server|mariadb-server|redis-server|mongodb).*|` +
		`postgresql(-\d+|-contrib)?|build-essential|valgrind|gdb|lcov|gcovr|doxygen|graphviz|cppcheck|ccache|shellcheck|` +
		`codespell|abi-.*|sudo|apt-.*|lsb-release|software-properties-common|ca-certificates|gnupg2?|tzdata|locales|tini|` +
		`dumb-init|gosu|vim|nano|nginx|supervisor|rpm|debhelper|devscripts|.*-(cross|multilib|i386|dbg|doc))$`)
	otherSystem = lazy.Regexp(`(?i)^(macos|windows)`)
	// dockerSyntax matches what keeps each of a Dockerfile's commands from being one line of shell.
	dockerSyntax = lazy.Regexp(`(?m)^[ \t]*#.*\n|\\[ \t]*\n([ \t]*\n)*|^[ \t]*RUN( +--\S+)*`)
)

// IsPackageName reports whether apt would take name for one package and nothing else.
func IsPackageName(name string) bool { return packageName().MatchString(name) }

func addPackages(r *stack.Repo) {
	defer func() { slices.Sort(r.Plan.Packages) }()
	stated, isStated := r.Settings.Apt()
	for i, s := range stated {
		if !IsPackageName(s.Value) || i == MaxPackages {
			r.Refuse(s.From, fmt.Errorf("apt takes up to %d names of packages, such as libpq-dev (got %.80q)",
				MaxPackages, s.Value))
		}
		addPackage(r, s.Value, s.From)
	}
	if !isStated {
		findPackages(r)
	}
}

func addPackage(r *stack.Repo, name, from string) {
	if len(r.Plan.Packages) < MaxPackages && !slices.Contains(r.Plan.Packages, name) {
		r.Plan.Packages = append(r.Plan.Packages, name)
		r.Decide("apt", name, from)
	}
}

func findPackages(r *stack.Repo) {
	take := func(from string, names []string) {
		for _, name := range names {
			if IsPackageName(name) && !notForTests().MatchString(name) {
				addPackage(r, name, from)
			}
		}
	}
	for _, job := range r.TestJobs() {
		if otherSystem().MatchString(job.Get("runs-on").Text()) {
			continue
		}
		for _, script := range job.Commands() {
			take(job.File, installedBy(script))
		}
	}
	for _, file := range dockerfiles {
		for line := range strings.Lines(dockerSyntax().ReplaceAllString(r.HintText(file), "")) {
			take(file, installedBy(line))
		}
	}
	for _, file := range devcontainers {
		config := readDevcontainer(r, file)
		if image := config.Get("image").Text(); image != "" {
			r.Note("%s names the image %.100q, which is not used; if you trust it, pass it as --image", file, image)
		}
		for _, key := range []string{"onCreateCommand", "updateContentCommand", "postCreateCommand"} {
			for _, command := range append(config.Get(key).Values(), config.Get(key)) {
				take(file, installedBy(strings.Join(command.Texts(), " ")))
			}
		}
		for _, feature := range config.Get("features").Keys() {
			if strings.Contains(feature, "/apt") {
				list := config.Get("features", feature, "packages").Text()
				take(file, strings.Fields(strings.ReplaceAll(list, ",", " ")))
			}
		}
	}
}

func readDevcontainer(r *stack.Repo, file string) *markup.Node {
	src := r.HintText(file)
	plain, _ := text.StandardJSON([]byte(src)) // after an error there is no document
	config := markup.Lenient(markup.JSON, string(plain))
	if config == nil && src != "" {
		r.Note("%s cannot be read, so its packages are not installed; name them with --apt", file)
	}
	return config
}

// installedBy returns the words that a script gives to apt's install, without their versions.
func installedBy(src string) (names []string) {
	if !strings.Contains(src, "apt") {
		return nil
	}
	for _, c := range stack.ParseStep(src).Calls() {
		isApt, installs := false, false
		for i, word := range c.Words {
			switch {
			case i > 0 && c.Words[i-1] == "-c": // a shell's own script
				names = append(names, installedBy(word)...)
			case !isApt:
				isApt = path.Base(word) == "apt" || path.Base(word) == "apt-get"
			case !installs:
				installs = word == "install"
			case c.Words[i-1] != "-o" && c.Words[i-1] != "-t":
				name, _, _ := strings.Cut(word, "=")
				names = append(names, name)
			}
		}
	}
	return names
}
