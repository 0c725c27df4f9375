package source_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/source"
)

var acceptedURLs = []struct{ arg, clean, name string }{
	{"https://example.test/a/r.git", "https://example.test/a/r.git", "r"},
	{"HTTPS://Example.test:8443/a/R/", "https://example.test:8443/a/R/", "R"},
	{"https://me:s3cret@example.test/r/.git", "https://example.test/r/.git", "r"},
	{"https://s3cret@example.test/r@1", "https://example.test/r@1", "r@1"},
	{"https://me@corp:s3cret@[::1]:1/r", "https://[::1]:1/r", "r"},
	{"SSH://git@example.test:2222/~me/r.git", "ssh://git@example.test:2222/~me/r.git", "r"},
	{"ssh://example.test/r", "ssh://example.test/r", "r"},
	{"git@example.test:r.git", "git@example.test:r.git", "r"},
}

var refusedURLs = []string{
	"http://example.test/r.git", "git://example.test/r.git", "file:///srv/r.git", "-x", "--upload-pack=x@h:p",
	"https://example.test/a b", "u@host::addr", "ext::sh", "example.test:r", "https://", "https:///r",
	"ssh://-oProxyCommand=x/r", "ssh://-u@example.test/r", "ssh://%2Du@example.test/r", "u@-h:r", "u@h:-r",
	"https://*.test/r", "https://example.test/r\x1b[2J", "/no/such/folder", "../no/such",
}

func TestParseAcceptsURLs(t *testing.T) {
	for _, c := range acceptedURLs {
		src, err := source.Parse(c.arg)
		if err != nil || src.IsFolder() || src.String() != c.clean || src.Name() != c.name ||
			source.NameOf(c.clean) != c.name {
			t.Errorf("%q gives %q named %q, %v", c.arg, src, src.Name(), err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, arg := range append(refusedURLs, "", "https://example.test:99999/r", "source.go") {
		shown := strings.NewReplacer("//-u@", "//***@", "//%2Du@", "//***@").Replace(arg)
		if _, err := source.Parse(arg); err == nil ||
			!strings.HasPrefix(err.Error(), "refusing to clone "+strconv.Quote(shown)) {
			t.Errorf("%q gives %v", arg, err)
		}
	}
}

func TestRefusalHidesCredentials(t *testing.T) {
	for _, arg := range []string{
		"http://me:s3cret@example.test/r", "http://s3cret@example.test/r", "https://me:s3/cret@example.test/r",
		"ssh://me:s3cret@example.test/r", "me:s3cret@example.test/r", "https://me:s3cret%0a@example.test/r",
		"https://me:s3 cret@example.test/r",
	} {
		if _, err := source.Parse(arg); err == nil || strings.Contains(err.Error(), "s3") ||
			strings.Contains(err.Error(), "cret") {
			t.Errorf("%q gives %v", arg, err)
		}
	}
}

func TestParseFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my repo")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	if src, err := source.Parse("."); err != nil || !src.IsFolder() || src.Name() != "my repo" || src.String() != dir ||
		source.NameOf(dir+".git") != "my repo.git" {
		t.Errorf("got %q named %q, %v", src, src.Name(), err)
	}
}

// What is accepted keeps no credential, cannot pass for a flag, and is stable.
func FuzzParse(f *testing.F) {
	for _, c := range acceptedURLs {
		f.Add(c.arg)
	}
	for _, arg := range refusedURLs {
		f.Add(arg)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		src, err := source.Parse(arg)
		if err != nil || src.IsFolder() {
			return
		}
		clean := src.String()
		if u, err := url.Parse(clean); err == nil && u.Scheme == "https" && u.User != nil {
			t.Errorf("%q keeps a credential", clean)
		}
		if again, err := source.Parse(clean); err != nil || again.String() != clean || clean[0] == '-' {
			t.Errorf("%q gives %q, and then %q, %v", arg, clean, again, err)
		}
	})
}
