package source

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/archive/gitfile"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// A gitDir is what we learn from a repository's .git.
type gitDir struct {
	root    *os.Root
	path    string // within root
	linked  string // within root: where a linked work tree keeps what is its alone
	outside bool   // root is not the folder
	config  gitfile.Config
	indexed int   // entries in the index
	parsed  int64 // bytes read
	exclude string
	// unusable is why the directory cannot travel, or nil. The fields above then
	// hold as much as could be read.
	unusable error
}

var errOutside = errors.New("it points outside the folder, to no repository that has this work tree")

// openGitDir reads the .git in dir, which is empty or ends in a slash. It
// returns nil if there is none. The caller closes it.
func openGitDir(root *os.Root, dir string, user userGit) *gitDir {
	info, err := root.Lstat(dir + ".git")
	if err != nil {
		return nil
	}
	g := &gitDir{root: root, path: dir + ".git", config: user.config}
	if !info.IsDir() {
		if g.unusable = g.follow(dir, info); g.unusable != nil {
			g.path = ""
			return g
		}
	}
	g.unusable = g.load()
	return g
}

// follow resolves a .git that is a link or a "gitdir:" file.
func (g *gitDir) follow(dir string, info fs.FileInfo) error {
	target, err := g.root.Readlink(dir + ".git")
	if info.Mode()&fs.ModeSymlink == 0 {
		var data []byte
		data, err = readRegular(g.root, dir+".git", 8<<10)
		target = strings.TrimPrefix(strings.TrimRight(string(data), "\r\n"), "gitdir: ")
	}
	if err != nil {
		return errors.New("it is not a repository")
	}
	workTree := filepath.Join(g.root.Name(), dir)
	target = gitfile.Resolve(workTree, target)
	if inside, err := filepath.Rel(g.root.Name(), target); err == nil && filepath.IsLocal(inside) {
		g.path = filepath.ToSlash(inside)
	} else if !g.claimedBy(target, workTree) {
		return errOutside
	}
	return nil
}

func (g *gitDir) load() error {
	g.config = slices.Concat(g.config, gitfile.ParseConfig(g.read("config", gitfile.MaxConfigBytes)))
	g.exclude = g.text("info/exclude")
	switch {
	case g.text("commondir") != "", g.linked != "" && g.config.Is("extensions.refstorage", "reftable"):
		return errors.New("it is a linked work tree")
	case g.text("HEAD") == "" || !g.hasDir("objects") || !g.hasDir("refs"):
		return errors.New("it is not a complete repository")
	case strings.TrimSpace(g.text("objects/info/alternates")) != "":
		return errors.New("it borrows objects from another repository")
	}
	return nil
}

// readIndex visits nothing where there is no index.
func (g *gitDir) readIndex(ctx context.Context, visit func(gitfile.IndexEntry) error) error {
	var files []*os.File
	defer func() {
		for _, file := range files {
			file.Close()
		}
	}()
	open := func(name string) (*io.SectionReader, error) {
		file, info, err := openRegular(g.root, g.place(name))
		if err != nil {
			return nil, err
		}
		files, g.parsed = append(files, file), g.parsed+min(info.Size(), maxParsedBytes/2)
		return io.NewSectionReader(file, 0, info.Size()), nil
	}
	index, err := open("index")
	if g.path == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return gitfile.ReadIndex(ctx, index, g.config.NewHash().Size(), open, visit)
}

// perWorkTree matches what linked work trees do not share.
var perWorkTree = lazy.Regexp(`(?s)^(gitdir|[A-Z_]+|index|sharedindex\..*|refs/(bisect|worktree|rewritten)(/.*)?)$`)

// place is where in root g keeps a file.
func (g *gitDir) place(name string) string {
	if g.linked != "" && perWorkTree().MatchString(name) {
		return g.linked + "/" + name
	}
	return g.path + "/" + name
}

// read is empty for a file that cannot be read.
func (g *gitDir) read(name string, limit int64) string {
	data, _ := readRegular(g.root, g.place(name), limit)
	g.parsed += int64(len(data))
	return decode(data)
}

func (g *gitDir) text(name string) string { return g.read(name, maxIgnoreBytes) }

func (g *gitDir) hasDir(name string) bool {
	info, err := g.root.Lstat(g.path + "/" + name)
	return err == nil && info.IsDir()
}

func (g *gitDir) foldsCase() bool { return g.config.Bool("core.ignorecase", false) }

// trustsModes reports whether the executable bits on disk mean anything.
func (g *gitDir) trustsModes() bool {
	return runtime.GOOS != "windows" && g.config.Bool("core.filemode", true)
}

var objectName = lazy.Regexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// head is the commit that is checked out. It is empty before the first commit,
// and where refs are kept in a reftable.
func (g *gitDir) head() string {
	value := strings.TrimSpace(g.text("HEAD"))
	if ref, ok := strings.CutPrefix(value, "ref: "); ok && fs.ValidPath(ref) {
		if value = strings.TrimSpace(g.text(ref)); value == "" {
			value = g.packed(ref)
		}
	}
	if !objectName().MatchString(value) {
		return ""
	}
	return value
}

func (g *gitDir) packed(ref string) string {
	const maxPackedBytes = 256 << 20
	file, _, err := openRegular(g.root, g.path+"/packed-refs")
	if err != nil {
		return ""
	}
	defer file.Close()
	for lines := bufio.NewScanner(io.LimitReader(file, maxPackedBytes)); lines.Scan(); {
		if value, name, _ := strings.Cut(lines.Text(), " "); name == ref {
			return value
		}
	}
	return ""
}

// safeConfig replaces the repository's config. It keeps only what says how the
// files are stored, and copies no text.
func (g *gitDir) safeConfig() string {
	config := g.config.Format() + "\tbare = false\n"
	// Git for Windows turns autocrlf on in a file that we do not read.
	if g.config.Bool("core.autocrlf", runtime.GOOS == "windows") {
		config += "\tautocrlf = input\n"
	}
	return config + "[submodule]\n\tactive = .\n"
}

// travelling matches what is copied from a git directory: history, the index, a
// merge in progress and the stash. Config, hooks, alternates, other reflogs and
// FETCH_HEAD can name programs, paths or credentials, and stay behind.
var travelling = lazy.Regexp(`(?s)^(HEAD|(ORIG|MERGE|CHERRY_PICK|REVERT)_HEAD|MERGE_(MSG|MODE)|` +
	`index|sharedindex\.\w+|packed-refs|shallow|info(/exclude)?|logs(/refs(/stash)?)?|` +
	`(refs|reftable)(/.*)?|objects(/(pack|[0-9a-f]{2})(/.*)?)?)$`)

func travels(name string) bool {
	return travelling().MatchString(name) && !strings.HasSuffix(name, ".lock") && name != "refs/ca-sandbox"
}
