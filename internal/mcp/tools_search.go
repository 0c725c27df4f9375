package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// searchScript takes a pattern, a path, a glob, and flags that git grep and grep share. Git passes over what it
// ignores, so a path in which it sees no file is left to grep. Either may have been built without Perl's syntax.
const searchScript = `pattern=$1 path=$2 glob=$3 && shift 3
[ -e "$path" ] || { echo "$path does not exist" >&2; exit 2; }
if git --literal-pathspecs ls-files -co --exclude-standard -- "$path" 2>/dev/null | read -r _; then
	[ -z "$glob" ] || [ ! -d "$path" ] && spec=":(literal)$path" || spec=":(glob)$path/**/$glob"
	git grep -qP '' -- :/ca-sandbox-none 2>/dev/null; [ $? = 1 ] && syntax=-P || syntax=-E
	set -- git -c core.quotePath=false grep --untracked --no-color -In $syntax "$@" -e "$pattern" -- "$spec"
else
	echo | grep -qP '' 2>/dev/null && syntax=-P || syntax=-E
	set -- grep -rsHIn $syntax ${glob:+"--include=${glob##*/}"} "$@" -e "$pattern" -- "$path"
fi
exec 3>&1
exit "$({ { "$@"; echo $? >&4; } | cut -b 1-400 >&3; } 4>&1)"`

type searchInput struct {
	inBox
	Pattern    string `json:"pattern,omitempty" jsonschema:"a regular expression; without one, files are listed"`
	Path       string `json:"path,omitempty" jsonschema:"a file or folder; default the repository"`
	Glob       string `json:"glob,omitempty" jsonschema:"only such files, as in *.py"`
	IgnoreCase bool   `json:"ignoreCase,omitempty"`
	Context    int    `json:"context,omitempty" jsonschema:"lines around each match"`
	sized
}

type matches struct {
	Matches   string `json:"matches"`
	Truncated bool   `json:"truncated"`
	Hint      string `json:"hint,omitempty"`
}

func (s *server) search(ctx context.Context, in searchInput) (matches, error) {
	b, err := s.find(in.inBox)
	if err != nil {
		return matches{}, err
	}
	args := []string{in.Pattern, cmp.Or(in.Path, "."), in.Glob}
	if in.IgnoreCase {
		args = append(args, "-i")
	}
	if in.Pattern == "" {
		args = append(args, "-l")
	} else if in.Context > 0 {
		args = append(args, "-C", strconv.Itoa(in.Context))
	}
	// A search that has found enough need not go on.
	searching, stop := context.WithCancel(ctx)
	defer stop()
	w := window{limit: in.budget(), full: stop}
	result, err := b.Exec(searching, box.Command{Argv: shell.Script(searchScript, args...), Stdout: &w})
	switch {
	case ctx.Err() != nil:
		return matches{}, context.Cause(ctx)
	case w.more:
	case err != nil:
		return matches{}, err
	case result.ExitCode > 1 && len(w.kept) == 0:
		return matches{}, errors.New(cmp.Or(strings.TrimSpace(result.Stderr), fmt.Sprint("exit ", result.ExitCode)))
	}
	return fit(in.budget(), func(room int) (m matches) {
		page := firstPart(w.kept, room, 0)
		if m.Matches, m.Truncated = string(page), w.more || len(page) < len(w.kept); m.Truncated {
			m.Hint = "there are more: narrow pattern, path or glob, or raise maxBytes"
		}
		return m
	}), nil
}
