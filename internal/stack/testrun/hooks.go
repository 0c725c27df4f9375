package testrun

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/sandbox/sandbox/internal/text/shell"
)

var (
	//go:embed hooks/*.sh hooks/*.awk hooks/node hooks/python/*.py hooks/python/*/*.py
	hookFiles embed.FS

	// CollectScript takes a Site's Reports, and prints what Reader.Collect reads.
	//
	//go:embed collect.sh
	CollectScript string
)

// installScript keeps the hooks at one path, since a build may remember it. The lists in which
// that path goes cannot hold every character, so an odd TMPDIR gives way to /tmp.
const installScript = `set -e
base=${TMPDIR:-/tmp}
case $base in *[!A-Za-z0-9_./+-]*) base=/tmp odd=1 ;; *) odd= ;; esac
base=$(cd "$base" && pwd -P)
reports=$(mktemp -d "$base/.ca-sandbox-reports-XXXXXXXX")
[ -z "$odd" ] || base=$reports
hooks=$base/.ca-sandbox-hooks-%x
if [ ! -e "$hooks/enter.sh" ]; then
	draft=$reports/draft/${hooks##*/}
	mkdir -p "$draft"
	(
		cd "$draft"
		%s
		chmod +x ./*.sh
	)
	[ ! -e "$hooks" ] || [ -e "$hooks/enter.sh" ] || rm -rf "$hooks"
	mv "$draft" "$base" 2>/dev/null || [ -e "$hooks/enter.sh" ]
fi
: >"$reports/began"
printf '%%s\n' "$hooks" "$reports" "$(pwd -P)"
`

// InstallScript is for the stdin of a shell in the repository's folder. It puts the hooks in the
// box's temporary folder, and prints what ParseSite reads.
func InstallScript() string {
	var writes strings.Builder
	_ = fs.WalkDir(hookFiles, "hooks", func(name string, entry fs.DirEntry, _ error) error { // in memory
		// Coverage tools and transpilers leave node_modules alone.
		target := "." + strings.TrimPrefix(strings.Replace(name, "hooks/node", "hooks/node_modules", 1), "hooks")
		if entry.IsDir() {
			fmt.Fprintf(&writes, "mkdir -p %s\n", target)
			return nil
		}
		content, _ := hookFiles.ReadFile(name)
		fmt.Fprintf(&writes, "printf %%s %s >%s\n", shell.Quote(string(content)), target)
		return nil
	})
	sum := sha256.Sum256([]byte(writes.String()))
	return fmt.Sprintf(installScript, sum[:6], writes.String())
}

// A Site is where one run of a suite keeps its things, by the box's own paths.
type Site struct {
	Hooks, Reports, Repository string
}

// ParseSite reads what InstallScript printed.
func ParseSite(printed string) (Site, error) {
	paths := strings.SplitN(strings.TrimSuffix(printed, "\n"), "\n", 3)
	if len(paths) != 3 || !strings.HasPrefix(path.Base(paths[1]), ".ca-sandbox-reports-") {
		return Site{}, fmt.Errorf("preparing for the test reports: the box answered %.200q", printed)
	}
	return Site{Hooks: paths[0], Reports: paths[1], Repository: paths[2]}, nil
}

func (s Site) enter() string {
	return shell.Export("CA_SANDBOX_REPORTS="+s.Reports) + "_hooks=" + shell.Quote(s.Hooks) + "; . \"$_hooks/enter.sh\"\n"
}
