package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// The exit codes of clone.sh.
const (
	exitMissingRef = 80 + iota
	exitRefusedURL
	exitTooManyBytes
	exitTooManyFiles
	exitNoGit
	exitTooDeep
)

const useFolder = "clone it yourself, and name the folder"

// A cloneLog is the end of what clone.sh wrote to stderr.
type cloneLog struct {
	submodule string // the one that was being cloned, if any
	detail    string
	lines     []string
}

var chatter = lazy.Regexp(`^(Cloning into|(remote: )?(\w+ (objects|deltas)|Total \d)|` +
	`Please make sure|and the repository exists)`)

func (c *Cloner) parseLog(stderr string) cloneLog {
	stderr = text.Mask(stderr, c.Secrets()...)
	var log cloneLog
	for line := range strings.FieldsFuncSeq(stderr, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(text.Clean(line))
		if name, ok := strings.CutPrefix(line, "ca-sandbox-submodule: "); ok {
			log.submodule = name
		} else if detail, ok := strings.CutPrefix(line, "ca-sandbox-detail: "); ok {
			log.detail = detail
		} else if line != "" && !chatter().MatchString(line) {
			log.lines = append(log.lines, line)
		}
	}
	log.lines = log.lines[max(0, len(log.lines)-8):]
	return log
}

func (c *Cloner) explain(code int, stderr string) error {
	log := c.parseLog(stderr)
	what := c.req.Source.String()
	if log.submodule != "" {
		what = fmt.Sprintf("the submodule %q of %s", log.submodule, what)
	}
	fail := func(cause error, hint string) error {
		return sandbox.WithHint(fmt.Errorf("cannot clone %s: %w", what, cause), hint)
	}
	switch code {
	case exitMissingRef:
		if log.submodule != "" {
			return fail(fmt.Errorf("it has no commit %s", log.detail), "push that commit, or use --ref to take another revision")
		}
		return fail(fmt.Errorf("it has no branch, tag or commit named %q", c.req.Ref), "check --ref against `git ls-remote`")
	case exitRefusedURL:
		return refusal(log.detail, "it is the URL of "+what+", and "+urlRule, useFolder)
	case exitTooManyBytes:
		return fail(errTooManyBytes, "use a smaller --depth, or "+useFolder+" that you need")
	case exitTooManyFiles:
		return fail(errTooManyFiles, useFolder+" that you need")
	case exitNoGit:
		return fail(errors.New("git is not installed where the clone runs"), useFolder)
	case exitTooDeep:
		return fail(errors.New("submodules are nested more than 10 deep"), useFolder)
	}
	said := strings.Join(log.lines, "\n  ")
	cause, hint := c.diagnose(said)
	cause = cmp.Or(cause, fmt.Sprintf("git exited with code %d", code))
	return fail(errors.New(strings.TrimSpace(cause+"\n  "+said)), hint)
}

// diagnose puts git's words into ours.
func (c *Cloner) diagnose(said string) (cause, hint string) {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(said, part) })
	}
	src := c.req.Source
	wantsLogin := has("could not read Username", "could not read Password")
	switch {
	case has("response 407", "code 407", "error: 407"):
		return "the proxy refused the credential", "check the user and password in HTTPS_PROXY, or in docker's client config"
	case wantsLogin && c.password == "":
		return "the repository is private, or does not exist", "check the URL; for a private one, set " + TokenVariable
	case wantsLogin && has("//"+src.Host()+"'", "@"+src.Host()+"'"):
		return "it wants a credential, and yours goes only to repositories of the owner that you named",
			"if the box may have it, list its owner in " + ownersVariable
	case wantsLogin:
		return "another server wants a credential, and yours goes only to " + src.Host(), useFolder
	case has("Authentication failed", "error: 401", "error: 403"):
		return "authentication failed", "check that the token, in " + TokenVariable + " or the URL, may read this repository"
	case has("Host key verification failed", "Permission denied (") && c.ssh.key == "":
		return "ssh needs a key", "pass --ssh-key FILE, or use an https URL"
	case has("Host key verification failed"):
		return "the server's key is not the one in your known_hosts",
			"connect once with ssh, check the key that it shows, and accept it"
	case has("Permission denied ("):
		return "authentication failed", "check that the --ssh-key may read this repository; it is offered only to " + src.host
	case has("certificate"):
		return "the server's certificate is not trusted", "if it comes from your own CA, pass --ca-file FILE"
	case has("not found", "does not appear to be a git repository"):
		return "there is no such repository", "check the URL, and that your credential may read it"
	}
	return "", "check the URL, and that a container can reach it; behind a proxy, set HTTPS_PROXY"
}
