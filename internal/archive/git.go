package archive

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/archive/gitfile"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// Why an entry is held back from the host's git.
const (
	notHistory = "held back, since git on this machine would obey it; only history leaves a git folder"
	makesGit   = "held back, since git would take its folder for a repository, and obey the files beside it"
	badIndex   = "held back, since it could make git write outside the work tree; `git reset` makes a new one"
	ownHistory = "held back, since it would change a git history that you have; " +
		"for the box's commits, copy to a new folder and `git fetch` from there"
	gitRuns = "held back, since your repository's git config or hooks lead to it; " +
		"if the guest added it to git, do not check it out"
)

// fold spells a name as every file system that we run on may read it: without
// case, the code points that HFS+ ignores, and what NTFS drops from its end.
func fold(name string) string {
	name, _, _ = strings.Cut(name, ":")
	return strings.ToLower(strings.ToUpper(strings.TrimRight(strings.Map(func(r rune) rune {
		if r >= 0x200c && r <= 0x200f || r >= 0x202a && r <= 0x202e || r >= 0x206a && r <= 0x206f || r == 0xfeff {
			return -1
		}
		return r
	}, name), ". ")))
}

// isDotGit is true of each spelling of ".git", with its short name on Windows.
func isDotGit(name string) bool {
	name = fold(name)
	return name == ".git" || name == "git~1"
}

// gitMarks are the names by which git knows a git folder, whatever it is called.
var gitMarks = []string{"HEAD", "objects", "refs", "commondir"}

func isGitMark(name string) bool {
	return slices.ContainsFunc(gitMarks, func(mark string) bool { return strings.EqualFold(mark, fold(name)) })
}

func isGitDir(has func(mark string) bool) bool {
	return has("HEAD") && (has("commondir") || has("objects") && has("refs"))
}

var (
	// history matches what a git folder holds that names no program and no path.
	history = lazy.Regexp(`(?s)^([A-Z_]*HEAD|AUTO_MERGE|MERGE_(MSG|MODE|RR)|(COMMIT|TAG)_EDITMSG|SQUASH_MSG|description|` +
		`index|sharedindex\.[0-9a-f]+|packed-refs|shallow|info(/(exclude|refs))?|logs(/HEAD|/refs(/.*)?)?|refs(/.*)?|` +
		`reftable(/(tables\.list|[-0-9a-fx]+\.(ref|log)))?|lfs(/objects(/[0-9a-f]+)*)?|` +
		`objects(/[0-9a-f]{2}(/[0-9a-f]+)?|/pack(/(pack-|multi-pack-index)[-\w.]*)?|/info(/(packs|commit-graph))?)?)$`)
	indexName = lazy.Regexp(`^(index|sharedindex\..*)$`)
)

// isHistory reports whether a path within a git folder may be copied out. No
// such paths together make a second git folder within the first.
func isHistory(name string) bool {
	parts := elements(name)
	nested := func(part string) bool { return fold(part) == "objects" || fold(part) == "commondir" || isDotGit(part) }
	return history().MatchString(name) && (parts[0] == "lfs" || !slices.ContainsFunc(parts[1:], nested))
}

// checkIndex fails for an index with a path that git would not have put there.
// Git does not look again, and `git restore .` would write such a file as a hook.
func checkIndex(ctx context.Context, index *io.SectionReader, hashSize int) error {
	return gitfile.CheckIndex(ctx, index, hashSize, func(e gitfile.IndexEntry) error {
		parts := strings.FieldsFunc(e.Path, func(r rune) bool { return r == '/' || r == '\\' })
		climbs := func(part string) bool { return strings.HasPrefix(part, "..") && fold(part) == "" }
		if strings.IndexAny(e.Path, `/\`) == 0 || strings.Index(e.Path, ":") == 1 ||
			slices.ContainsFunc(parts, climbs) || slices.ContainsFunc(parts, isDotGit) {
			return errors.New(badIndex)
		}
		return nil
	})
}

// inDotGit returns the part of a path that lies below its first .git.
func inDotGit(name string) (below string, ok bool) {
	parts := elements(name)
	at := slices.IndexFunc(parts, isDotGit)
	return path.Join(parts[at+1:]...), at >= 0
}
