package source_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/provider/provision/changes"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/test/kit/gittest"
)

const token = `t0k'en $x\n"%`

// A server offers the repositories in a folder over https. Those whose name
// starts with "private" want the token, and /moved/PORT/… redirects there.
type server struct {
	gittest.Dir
	url        string
	net        netconfig.Config
	authorized *atomic.Int32 // requests that came with a credential
	edit       []string      // old and new text, for the script
}

func serve(d gittest.Dir) server {
	git, err := exec.LookPath("git")
	gittest.Check(d.T, err)
	s := server{Dir: d, authorized: new(atomic.Int32)}
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + d.Path, "GIT_HTTP_EXPORT_ALL=1"},
		Stderr: new(strings.Builder),
	}
	listener := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, ok := r.BasicAuth()
		if ok {
			s.authorized.Add(1)
		}
		if rest, ok := strings.CutPrefix(r.RequestURI, "/moved/"); ok {
			http.Redirect(w, r, "https://127.0.0.1:"+rest, http.StatusFound)
		} else if strings.HasPrefix(r.URL.Path, "/private") && password != token {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			backend.ServeHTTP(w, r)
		}
	}))
	d.T.Cleanup(listener.Close)
	d.T.Setenv("no_proxy", "*")
	d.T.Setenv("CA_SANDBOX_GIT_TOKEN", "")
	d.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listener.Certificate().Raw})))
	s.url = listener.URL
	s.net, err = netconfig.FromEnv(os.Environ(), d.In("ca.pem").Path)
	gittest.Check(d.T, err)
	return s
}

type cloned struct {
	gittest.Dir
	commit string
	notes  []string
	err    error
}

func (s server) clone(url string, req source.CloneRequest) cloned {
	s.T.Helper()
	var err error
	req.Source, err = source.Parse(url)
	gittest.Check(s.T, err)
	req.Net = s.net
	req.Env = os.Environ()
	cloner, err := source.NewCloner(req)
	gittest.Check(s.T, err)
	c, tmp := cloned{Dir: s.Fresh()}, s.Fresh()
	c.Env = append([]string{"TMPDIR=" + tmp.Path}, s.Env...)
	c.commit, c.notes, c.err = cloner.Result(c.Run(strings.NewReplacer(s.edit...).Replace(cloner.Script())))
	if left := tmp.Files(); len(left) > 0 {
		s.T.Errorf("%d temporary files were left", len(left))
	}
	return c
}

func (c cloned) want(script, want string) {
	c.T.Helper()
	gittest.Check(c.T, c.err)
	if got := c.Sh(script); got != want {
		c.T.Errorf("%s gives %q, want %q", script, got, want)
	}
}

func (c cloned) wantError(part string) {
	c.T.Helper()
	if c.err == nil || !strings.Contains(c.err.Error(), part) || strings.Contains(c.err.Error(), "t0k") {
		c.T.Errorf("want %q, got %v", part, c.err)
	}
}

func TestCloneRefs(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		s := serve(gittest.New(t))
		s.Sh(`git init -q r; cd r; for n in 1 2 3 4; do echo $n >n; commit; done; git init -q ../empty
			git tag -a -m v1 v1 HEAD~2; git branch 'fix/#1' HEAD~1; git update-ref refs/pull/7/head HEAD~1
			git branch cafe HEAD~2`)
		s.Env = env
		first := s.Sh("git -C r rev-parse HEAD~3")
		for ref, want := range map[string]string{
			"": "4", "v1": "2", "fix/#1": "3", "cafe": "2", "refs/pull/7/head": "3", first: "1", first[:8]: "1",
		} {
			c := s.clone(s.url+"/r", source.CloneRequest{Ref: ref})
			c.want("cat n; git status --short; git rev-parse HEAD", want+"\n"+c.commit)
		}
		for _, ref := range []string{"nope", "abcdef12", strings.Repeat("a", 40), "refs/heads/nope"} {
			s.clone(s.url+"/r", source.CloneRequest{Ref: ref}).wantError(fmt.Sprintf("no branch, tag or commit named %q", ref))
		}
		all, two := 0, 2
		for depth, want := range map[*int]string{nil: "1", &two: "2", &all: "4"} {
			s.clone(s.url+"/r", source.CloneRequest{Depth: depth}).want("git rev-list --count HEAD", want)
		}
		s.clone(s.url+"/absent", source.CloneRequest{}).wantError("no such repository")
		wantNote(t, s.clone(s.url+"/empty", source.CloneRequest{}).notes, "no commits")
	})
}

func TestCloneCredentials(t *testing.T) {
	s := serve(gittest.New(t))
	s.Sh(`git init -q private; cd private; echo yes >f; commit`)
	const noToken = `cat f; ! grep -r t0k .git`
	inURL := strings.Replace(s.url, "//", `//me:t0k'en%20$x\n"%25@`, 1)
	s.clone(inURL+"/private", source.CloneRequest{}).want(noToken, "yes")
	s.clone(s.url+"/private", source.CloneRequest{}).wantError("private, or does not exist")
	t.Setenv("CA_SANDBOX_GIT_TOKEN", "t0k-wrong")
	s.clone(s.url+"/private", source.CloneRequest{Ref: "main"}).wantError("authentication failed")
	t.Setenv("CA_SANDBOX_GIT_TOKEN", token+"\r\n")
	s.clone(s.url+"/private", source.CloneRequest{}).want(noToken, "yes")

	// Neither a redirect nor a submodule takes the token to another server.
	other := serve(s.Dir)
	t.Setenv("CA_SANDBOX_GIT_TOKEN", token)
	s.Sh(withSubmodule("parent", other.url+"/private", "private"))
	s.clone(s.url+"/parent", source.CloneRequest{}).
		wantError(`"a sub" of ` + s.url + "/parent: another server wants a credential")
	port := other.url[strings.LastIndex(other.url, ":")+1:]
	s.clone(s.url+"/moved/"+port+"/private", source.CloneRequest{}).wantError("another server wants a credential")
	if n := other.authorized.Load(); n != 0 {
		t.Errorf("the other server got %d credentials", n)
	}

	s.net = netconfig.Config{}
	s.clone(s.url+"/private", source.CloneRequest{}).wantError("certificate is not trusted")
}

func TestTheTokenReachesOnlySubmodulesOfTheSameOwner(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		s := serve(gittest.New(t))
		s.Sh("git init -q secret; (cd secret; echo yes >f; commit)\n" +
			withSubmodule("own", "../secret", "secret") + withSubmodule("named", "git@127.0.0.1:private/secret", "secret") +
			withSubmodule("relative", "../../private/secret", "secret") +
			withSubmodule("climbing", s.url+"/stranger/../private/secret", "secret") +
			withSubmodule("nested", "../../stranger/named", "named") +
			"mkdir private stranger; mv secret own nested private; mv named relative climbing stranger")
		s.Env = env
		t.Setenv("CA_SANDBOX_GIT_TOKEN", token)
		s.clone(s.url+"/private/own", source.CloneRequest{}).want("cat 'a sub/f'", "yes")
		for _, name := range []string{
			"stranger/named", "stranger/relative", "stranger/climbing", "private/nested",
			"private/../stranger/named",
		} {
			s.clone(s.url+"/"+name, source.CloneRequest{}).wantError("only to repositories of the owner")
		}
		t.Setenv("CA_SANDBOX_GIT_OWNERS", "other, Private")
		s.clone(s.url+"/stranger/named", source.CloneRequest{}).want("cat 'a sub/f'", "yes")
	})
}

// withSubmodule makes a repository whose submodule "a sub" is at target's HEAD.
func withSubmodule(name, url, target string) string {
	return fmt.Sprintf(`(git init -q %[1]s; cd %[1]s
		git config -f .gitmodules submodule.s.path 'a sub'; git config -f .gitmodules -- submodule.s.url '%[2]s'
		git add .gitmodules
		git update-index --add --cacheinfo "160000,$(git -C ../%[3]s rev-parse HEAD),a sub"; git commit -qm parent)
		`, name, url, target)
}

func TestCloneSubmodules(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		s := serve(gittest.New(t))
		s.Sh(`git init -q private; (cd private; echo old >f; commit)
			` + withSubmodule("middle", "git@127.0.0.1:private", "private") + withSubmodule("top", "../middle", "middle") +
			`cd private; echo new >f; commit`)
		s.Env = env
		t.Setenv("CA_SANDBOX_GIT_TOKEN", token)
		c := s.clone(s.url+"/top", source.CloneRequest{})
		c.want(`cat 'a sub/a sub/f'; git status --short; git submodule status --recursive | cut -c1`, "old\n \n ")
		c.want(changes.Baseline+"\necho x >>'a sub/a sub/f'\n"+changes.Diff(changes.Stat),
			" a sub/a sub/f | 1 +\n 1 file changed, 1 insertion(+)")
	})
}

func TestSubmoduleURLsPassTheSameCheck(t *testing.T) {
	s := serve(gittest.New(t))
	s.Sh(`git init -q r; cd r; commit`)
	for i, url := range append(refusedURLs, s.Path+"/r") {
		if strings.HasPrefix(url, "../") {
			continue // relative to the parent's URL
		}
		name := fmt.Sprint("p", i)
		s.Sh(withSubmodule(name, url, "r"))
		s.clone(s.url+"/"+name, source.CloneRequest{}).wantError("refusing to clone")
	}
}

func TestCloneRunsNothingAndKeepsDiffTrue(t *testing.T) {
	s := serve(gittest.New(t))
	s.Sh(`git init -q r; cd r; printf '* filter=lfs\nf text eol=crlf\n' >.gitattributes; echo a >f; commit 2>/dev/null
		mkdir -p ~/t/hooks; printf '#!/bin/sh\ntouch ran\n' >~/t/hooks/post-checkout; chmod +x ~/t/hooks/*
		git config --global init.templateDir ~/t; git config --global filter.lfs.smudge 'touch ran'`)
	c := s.clone(s.url+"/r", source.CloneRequest{})
	c.want("ls; test ! -e .git/hooks\n"+changes.Baseline+"\n"+changes.Diff(changes.Patch), "f")
	wantNote(t, c.notes, "LFS")
}

// A few objects make a tree of a billion files, or of many GiB.
func TestCloneRefusesAVastTreeBeforeWritingIt(t *testing.T) {
	s := serve(gittest.New(t))
	const bomb = `bomb() {
		git init -q $1; cd $1; entry="100644 blob $(head -c $2 /dev/zero | git hash-object -w --stdin)"
		for level in 1 2 3; do entry="040000 tree $(seq 1000 | sed "s/^/$entry	/" | git mktree)"; done
		git update-ref HEAD "$(git commit-tree -m bomb "${entry##* }")"; cd ..
	}
	`
	s.Sh(bomb + "bomb bytes 1000000; bomb files 0")
	for name, limit := range map[string]string{"bytes": "limit of 10 GiB", "files": "limit of 1000000 files"} {
		c := s.clone(s.url+"/"+name, source.CloneRequest{})
		c.wantError(limit)
		if files := c.Files(); len(files) > 0 {
			t.Errorf("%d files were written", len(files))
		}
	}
}

func TestCloneStopsDownloadingAtTheLimit(t *testing.T) {
	s := serve(gittest.New(t))
	s.Sh(`git init -q r; cd r; head -c 3000000 /dev/urandom >f; commit`)
	s.edit = []string{"max_bytes=10737418240", "max_bytes=500000"}
	c := s.clone(s.url+"/r", source.CloneRequest{})
	c.wantError("larger than the limit")
	c.Sh("test ! -e .git")
}

func TestNewClonerRefuses(t *testing.T) {
	for _, ref := range []string{"-x", "+a", "a:b", "a b", "a*", "main~1", "a\nb", "a..b"} {
		if _, err := source.NewCloner(source.CloneRequest{Ref: ref}); err == nil {
			t.Errorf("--ref %q was accepted", ref)
		}
	}
	d := gittest.New(t)
	d.Write("public", "ssh-ed25519 AAAA")
	d.Write("locked", string(pem.EncodeToMemory(&pem.Block{
		Type: "OPENSSH PRIVATE KEY", Bytes: []byte("openssh-key-v1\x00\x00\x00\x00\x0aaes256-ctr"),
	})))
	for name, why := range map[string]string{
		"public": "not a private key", "locked": "passphrase", "absent": "no such file",
	} {
		if _, err := source.NewCloner(source.CloneRequest{SSHKey: d.In(name).Path}); err == nil ||
			!strings.Contains(err.Error(), why) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
