package source

import (
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/source/gitfile"
)

// maxSettingsBytes bounds an ignore file or a config.
const maxSettingsBytes = 4 << 20

// A gitDir is what we learn from a repository's .git.
type gitDir struct {
	root    *os.Root
	path    string // within root
	config  gitfile.Config
	index   []gitfile.IndexEntry
	exclude string
	// unusable is why the directory cannot travel, or nil. The fields above then
	// hold as much as could be read.
	unusable error
}

var errOutside = errors.New("it points outside the folder")

// openGitDir reads the .git in dir, which is empty or ends in a slash. It
// returns nil if there is none.
func openGitDir(root *os.Root, dir string, user userGit) *gitDir {
	info, err := root.Lstat(dir + ".git")
	if err != nil {
		return nil
	}
	g := &gitDir{root: root, path: dir + ".git", config: user.config}
	if !info.IsDir() {
		if g.path, g.unusable = followGitFile(root, dir, info); g.unusable != nil {
			return g
		}
	}
	g.unusable = g.load()
	return g
}

// followGitFile resolves a .git that is a link or a "gitdir:" file.
func followGitFile(root *os.Root, dir string, info fs.FileInfo) (string, error) {
	target, err := root.Readlink(dir + ".git")
	if info.Mode()&fs.ModeSymlink == 0 {
		var data []byte
		data, err = readRegular(root, dir+".git", 8<<10)
		target = strings.TrimPrefix(strings.TrimRight(string(data), "\r\n"), "gitdir: ")
	}
	if err != nil {
		return "", errors.New("it is not a repository")
	}
	if filepath.IsAbs(target) {
		if target, err = filepath.Rel(root.Name(), target); err != nil {
			return "", errOutside
		}
		dir = ""
	}
	if target = path.Join(dir, filepath.ToSlash(target)); !filepath.IsLocal(target) {
		return "", errOutside
	}
	return target, nil
}

func (g *gitDir) load() error {
	g.config = slices.Concat(g.config, gitfile.ParseConfig(g.text("config")))
	g.exclude = g.text("info/exclude")
	index, err := g.read("index")
	if err == nil {
		g.index, err = gitfile.ParseIndex(index, g.newHash().Size(), g.read)
	}
	switch {
	case g.text("commondir") != "":
		return errors.New("it is a linked work tree")
	case g.text("HEAD") == "" || !g.hasDir("objects") || !g.hasDir("refs"):
		return errors.New("it is not a complete repository")
	case strings.TrimSpace(g.text("objects/info/alternates")) != "":
		return errors.New("it borrows objects from another repository")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return nil
}

func (g *gitDir) read(name string) ([]byte, error) {
	return readRegular(g.root, g.path+"/"+name, maxReadBytes)
}

// text is empty for a file that cannot be read.
func (g *gitDir) text(name string) string {
	data, _ := readRegular(g.root, g.path+"/"+name, maxSettingsBytes)
	return decode(data)
}

func (g *gitDir) hasDir(name string) bool {
	info, err := g.root.Lstat(g.path + "/" + name)
	return err == nil && info.IsDir()
}

func (g *gitDir) newHash() hash.Hash {
	if g.config.Is("extensions.objectformat", "sha256") {
		return sha256.New()
	}
	return sha1.New()
}

func (g *gitDir) foldsCase() bool { return g.config.Bool("core.ignorecase", false) }

// trustsModes reports whether the executable bits on disk mean anything.
func (g *gitDir) trustsModes() bool {
	return runtime.GOOS != "windows" && g.config.Bool("core.filemode", true)
}

// rules are the ignore rules at the top of the work tree, before its .gitignore.
func (g *gitDir) rules(dir string, user userGit) *gitfile.Rules {
	var none *gitfile.Rules
	return none.With(dir, user.excludes, g.foldsCase()).With(dir, g.exclude, g.foldsCase())
}

var objectName = lazy.Regexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// head is the commit that is checked out. It is empty before the first commit,
// and where refs are kept in a reftable.
func (g *gitDir) head() string {
	value := strings.TrimSpace(g.text("HEAD"))
	if ref, ok := strings.CutPrefix(value, "ref: "); ok && fs.ValidPath(ref) {
		if value = strings.TrimSpace(g.text(ref)); value == "" {
			packed, _ := g.read("packed-refs")
			before, _, found := strings.Cut(string(packed), " "+ref+"\n")
			if found {
				value = before[strings.LastIndex(before, "\n")+1:]
			}
		}
	}
	if !objectName().MatchString(value) {
		return ""
	}
	return value
}

// safeConfig replaces the repository's config. It keeps only what says how the
// files are stored, and copies no text.
func (g *gitDir) safeConfig() string {
	var core, extensions string
	// Git for Windows turns autocrlf on in a file that we do not read.
	if g.config.Bool("core.autocrlf", runtime.GOOS == "windows") {
		core = "\tautocrlf = input\n"
	}
	for _, e := range [][2]string{{"objectformat", "sha256"}, {"refstorage", "reftable"}} {
		if g.config.Is("extensions."+e[0], e[1]) {
			extensions += "\t" + e[0] + " = " + e[1] + "\n"
		}
	}
	version := 0
	if extensions != "" {
		version, extensions = 1, "[extensions]\n"+extensions
	}
	return fmt.Sprintf("[core]\n\trepositoryformatversion = %d\n\tbare = false\n%s%s[submodule]\n\tactive = .\n",
		version, core, extensions)
}

// travelling matches what is copied from a git directory: history, the index, a
// merge in progress and the stash. Config, hooks, alternates, other reflogs and
// FETCH_HEAD can name programs, paths or credentials, and stay behind.
var travelling = lazy.Regexp(`(?s)^(HEAD|(ORIG|MERGE|CHERRY_PICK|REVERT)_HEAD|MERGE_(MSG|MODE)|index|sharedindex\.\w+|` +
	`packed-refs|shallow|info(/exclude)?|logs(/refs(/stash)?)?|(refs|reftable)(/.*)?|objects(/(pack|[0-9a-f]{2})(/.*)?)?)$`)

func travels(name string) bool {
	return travelling().MatchString(name) && !strings.HasSuffix(name, ".lock") && name != "refs/ca-sandbox"
}
