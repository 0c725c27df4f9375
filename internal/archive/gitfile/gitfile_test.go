package gitfile_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/archive/gitfile"
	"github.com/sandbox/sandbox/internal/test/kit/gittest"
)

func plenty() *int64 {
	steps := int64(math.MaxInt64)
	return &steps
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func parseIndex(
	data []byte, hashSize int, read func(string) ([]byte, error),
) (entries []gitfile.IndexEntry, err error) {
	err = gitfile.ReadIndex(context.Background(), section(data), hashSize, func(name string) (*io.SectionReader, error) {
		shared, err := read(name)
		return section(shared), err
	}, func(e gitfile.IndexEntry) error {
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

func TestIgnored(t *testing.T) {
	for _, c := range []struct {
		rules, path string
		want        bool
	}{
		{"*.log", "a/b.log", true},
		{"*.log\n!keep.log", "keep.log", false},
		{"/a", "b/a", false},
		{"a/", "a", false},
		{"a/**", "a", false},
		{"a/**/b", "a/b", true},
		{"a/*/b", "a/x/y/b", false},
		{`\#a`, "#a", true},
		{`a\ `, "a ", true},
		{"a  \r\n", "a", true},
		{"[]-a]", "_", true},
		{"[![:digit:]]", "1", false},
		{"[a", "[a", false},
		{strings.Repeat("*a", 60) + "b", strings.Repeat("a", 250), false},
		{strings.Repeat("**/a/", 60) + "b", strings.Repeat("a/", 250) + "a", false},
	} {
		if got := new(gitfile.Rules).With("", c.rules, false).Ignored(c.path, false, plenty()); got != c.want {
			t.Errorf("%q ignores %q: %v", c.rules, c.path, got)
		}
	}
}

func TestIndexAgreesWithGit(t *testing.T) {
	const files = `mkdir -p d/e; for i in $(seq 140); do echo $i >d/e/file$i; done
		echo x >x; chmod +x x; ln -s x link; long=$(printf '%0200d' 0); echo l >"d/$long"; echo z >z; git add -A
		git update-index --add --cacheinfo "100644,$(git hash-object x),$(for i in $(seq 25); do printf %s/ $long; done)f"
		`
	for name, c := range map[string]struct {
		format, then string
		hashSize     int
	}{
		"version 2": {"sha1", "git write-tree", 20},
		"version 3": {"sha1", "git update-index --skip-worktree x", 20},
		"version 4": {"sha1", "git update-index --index-version 4", 20},
		"sha256":    {"sha256", "git update-index --index-version 4", 32},
		"split": {"sha1", `git config splitIndex.maxPercentChange 100; git update-index --split-index
			git rm -q --cached 'd/e/file1*' z; echo y >x; echo n >n; git add x n`, 20},
	} {
		t.Run(name, func(t *testing.T) {
			d := gittest.New(t)
			d.Sh("git init -q --object-format=" + c.format + "\n" + files + c.then)
			read := func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(d.Path, ".git", name)) }
			data, err := read("index")
			gittest.Check(t, err)
			entries, err := parseIndex(data, c.hashSize, read)
			gittest.Check(t, err)
			slices.SortFunc(entries, func(a, b gitfile.IndexEntry) int { return strings.Compare(a.Path, b.Path) })
			var got []string
			for _, e := range entries {
				got = append(got, fmt.Sprintf("%o %x 0\t%s", e.Mode, e.Hash, e.Path))
			}
			if want := strings.Split(d.Sh("git ls-files --stage"), "\n"); !slices.Equal(got, want) {
				t.Errorf("got  %q\nwant %q", got, want)
			}
			if _, err := parseIndex(data[:len(data)-1], c.hashSize, read); err == nil {
				t.Error("a cut index was accepted")
			}
		})
	}
}

const config = `# a comment = no
[Core] ExcludesFile = " ~/a b" c ; why
	bare
	long = one \
two\t"#" # comment
[remote "origin"]
	url=x
[core]
	empty =
`

func TestConfigAgreesWithGit(t *testing.T) {
	d := gittest.New(t)
	d.Write("config", config)
	parsed := gitfile.ParseConfig(config)
	for _, key := range []string{"core.excludesfile", "core.long", "core.empty"} {
		if got, ok := parsed.Get(key); !ok || got != d.Sh("git config -f config "+key) {
			t.Errorf("%s is %q", key, got)
		}
	}
	if !parsed.Bool("core.bare", false) || parsed.Bool("core.empty", true) || !parsed.Bool("core.url", true) ||
		len(parsed) != 5 {
		t.Errorf("misread: %q", parsed)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add([]byte(config), "a/b")
	f.Add([]byte("**/[[:alpha:]-z\\]]*\n!/a\\ /"), "a /b")
	entry := strings.Repeat("\x00", 60) + "\x00\x01"
	f.Add([]byte("DIRC\x00\x00\x00\x04\x00\x00\x00\x01"+entry+"\x00a\x00"+
		"link\x00\x00\x00\x2c"+strings.Repeat("\x01", 20)+strings.Repeat("\x00", 44)), "a")
	f.Fuzz(func(t *testing.T, data []byte, path string) {
		gitfile.ParseConfig(string(data))
		entries, _ := parseIndex(data, 20, func(string) ([]byte, error) { return data, nil })
		if len(entries) > len(data)/30 {
			t.Errorf("%d entries from %d bytes", len(entries), len(data))
		}
		rules := new(gitfile.Rules).With("", string(data), false)
		if rules.With("", "!*", false).Ignored(path, true, plenty()) ||
			!rules.With("", "*", true).Ignored(path, false, plenty()) {
			t.Error("the inner file did not win")
		}
	})
}
