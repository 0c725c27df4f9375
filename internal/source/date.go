package source

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/archive/gitfile"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// dateRecord outranks HEAD in a kept volume, where a guest may have made commits since.
const dateRecord = ".git/ca-sandbox-date"

// RecordDate is shell text that keeps a box's date, which is in RFC 3339 or empty, with its files.
func RecordDate(date string) string {
	at, _ := time.Parse(time.RFC3339, date) // the zero time reads back as no date
	return fmt.Sprintf("[ ! -d .git ] || echo %d >%s\n", at.Unix(), dateRecord)
}

// DayOf returns the end of the day, in UTC, on which a tree's commit was made. It is in
// RFC 3339, or empty if there is no commit. A day's commits so share an install.
func DayOf(ctx context.Context, tree stack.Tree) (day string, err error) {
	const command = "if [ -f " + dateRecord + " ]; then head -c 20 " + dateRecord + "; elif [ -f .git/HEAD ]; then\n" +
		"GIT_DIR=.git timeout -s KILL 5 git rev-list -1 --timestamp HEAD --; fi 2>/dev/null </dev/null; echo"
	var printed string
	switch tree := tree.(type) {
	case *Folder:
		printed = tree.committed()
	case *Checkout:
		if tree.commit != "" {
			printed, err = output(ctx, tree.ask, command)
		}
	case *shellTree:
		printed, err = output(ctx, tree.ask, command)
	}
	seconds, _, _ := strings.Cut(strings.TrimSpace(printed), " ")
	n, _ := strconv.ParseUint(seconds, 10, 36)
	// An earlier time is made up: git is no older.
	if at := time.Unix(int64(n), 0).UTC(); at.Year() >= 2005 && at.Year() < 3000 {
		return at.Format(time.DateOnly) + "T23:59:59Z", err
	}
	return "", err
}

var committer = lazy.Regexp(`(?m)^committer .* (\d+) [-+]\d+$`)

// committed returns the time of HEAD in seconds, or nothing. We read it ourselves, since git never runs on the host.
func (f *Folder) committed() string {
	const maxPacks = 1000
	if f.git == nil {
		return ""
	}
	var files []*os.File
	defer func() {
		for _, file := range files {
			file.Close()
		}
	}()
	folder := f.git.path + "/objects/"
	objects := gitfile.Objects{Open: func(name string) (*io.SectionReader, error) {
		file, info, err := openRegular(f.git.root, folder+name)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
		return io.NewSectionReader(file, 0, info.Size()), nil
	}}
	var entries []fs.DirEntry
	if packs, err := openDir(f.git.root, folder+"pack"); err == nil {
		entries, _ = fs.ReadDir(packs.FS(), ".")
		packs.Close()
	}
	for _, entry := range entries {
		if name, isIndex := strings.CutSuffix(entry.Name(), ".idx"); isIndex && len(objects.Packs) < maxPacks {
			objects.Packs = append(objects.Packs, "pack/"+name)
		}
	}
	commit, _ := objects.Commit(f.git.head()) // one that cannot be read has no date
	header, _, _ := strings.Cut(string(commit), "\n\n")
	if m := committer().FindStringSubmatch(header); m != nil {
		return m[1]
	}
	return ""
}
