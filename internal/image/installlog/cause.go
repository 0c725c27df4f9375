package installlog

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// A cause is a kind of failure, known by what the managers print for it.
type cause struct {
	// signs are in order of how much their line tells a user.
	signs []func() *regexp.Regexp
	hint  string
}

func known(hint string, signs ...string) cause {
	c := cause{hint: hint}
	for _, sign := range signs {
		c.signs = append(c.signs, lazy.Regexp(sign))
	}
	return c
}

const noRoute = `\b(ENETUNREACH|EAI_AGAIN|ENOTFOUND)\b|[Nn]etwork is unreachable|Could not resolve host|` +
	`failure in name resolution|UnknownHostException`

var (
	memory = known("it ran out of memory: pass a --memory above 4g",
		`heap out of memory|fatal error: .*out of memory|OutOfMemoryError|^MemoryError|Killed signal terminated`)
	certificate = known("a server's certificate is not trusted; if it comes from your own CA, pass --ca-file FILE",
		`CERTIFICATE_VERIFY_FAILED|unable to (get local issuer|verify the first) certificate|UnknownIssuer|`+
			`self.signed certificate|signed by unknown authority|PKIX path`)
	refused = known("", `\bE?403\b|Forbidden|is denied|[Tt]unnel`)
	// A guarded installer has no route and no resolver, and so only a program that goes round the proxy misses them.
	direct = known("a program of the install ignores the proxy variables, so it has no network; "+
		"if you trust the repository, pass --install-net open", noRoute)
	network = known("a download failed: try again, and check your network, proxy and mirror", noRoute,
		`\b(ECONN(REFUSED|RESET)|ETIMEDOUT|ESOCKETTIMEDOUT|E50[0-4]|E429)\b|socket hang up|dial tcp|`+
			`[Cc]onnection (refused|reset|timed out)|Read timed out|error sending request|Max retries exceeded|`+
			`Bad Gateway|Service Unavailable|Too Many Requests|tunnel failed`)

	// causes are in order: a manager that cannot reach an index also says that it found no version there.
	causes = []cause{
		certificate,
		network,
		known("a registry wants a login, or refused yours: it goes in the address of your mirror",
			`\bE401\b|401 \(?Unauthorized|401 Client Error|FETCH_401|YN0041|got 401`),
		known("a download does not match the lockfile's hash: find out which of the two has changed",
			`EINTEGRITY|TARBALL_INTEGRITY|[Ii]ntegrity check failed|YN0018|Hash mismatch|DO NOT MATCH THE HASHES|`+
				`checksum mismatch|checksum for .* changed|not found in known hashes`),
		known("the registry has no such package or version for this toolchain: correct the manifest or the lockfile",
			`No matching version found|Couldn't find any versions|No version matching|No candidates found|`+
				`No matching distribution|there is no version of|not found in the package registry|`+
				`doesn't match any versions|failed to select a version for the requirement|no matching package named|`+
				`unknown revision|Could not find artifact|Could not find \S+:\S+:\S+|Unable to find candidates`,
			`404 \(?Not Found|Not Found - 404|FETCH_404|(GET|GET:) \S+ - 404|: Not found`),
		known("the dependencies' versions conflict: correct the manifest",
			`ERESOLVE|ResolutionImpossible|No solution found|version solving failed|failed to select a version`),
		known("a package's own build or install script failed; if it lacks a library or a program, add it with --apt",
			`fatal error: |: error: |: (command )?not found$`,
			`Failed to build \S|Failed building wheel|npm (error|ERR!) path .*node_modules|YN0009|`+
				`node_modules/.*(install: Failed|Command failed)|install script from .* exited`,
			`gyp ERR!|ELIFECYCLE|subprocess-exited-with-error|metadata-generation-failed|PEP ?517 build|`+
				`Command errored out`),
	}
)

func (l *Log) find(c cause) string {
	for _, sign := range c.signs {
		if i := slices.IndexFunc(l.recent, sign().MatchString); i >= 0 {
			return fmt.Sprintf("%.200s", strings.TrimSpace(l.recent[i]))
		}
	}
	return ""
}

// An Ending is how an install failed.
type Ending struct {
	Code     int
	Guarded  bool
	Contacts []sandbox.Contact
}

// Diagnose returns the line that gives the cause, if one does, and the user's next step.
func (l *Log) Diagnose(end Ending) (line, hint string) {
	const killed = 137
	if line = l.find(memory); line != "" || end.Code == killed {
		return line, memory.hint
	}
	line = l.find(refused)
	for _, c := range end.Contacts {
		if line != "" && c.Verdict == sandbox.Denied && l.names(c) {
			return line, c.Advice
		}
	}
	line, hint = l.cause(end)
	// A script may fail in silence over a denial, or may not have cared.
	if len(end.Contacts) > 0 && end.Contacts[0].Verdict == sandbox.Denied {
		hint += ". If it was for want of " + end.Contacts[0].Endpoint + ": " + end.Contacts[0].Advice
	}
	return line, hint
}

func (l *Log) cause(end Ending) (line, hint string) {
	var unreached bool
	for _, c := range end.Contacts {
		// Where the guard ends TLS, only it has seen the certificate.
		if certificate.signs[0]().MatchString(c.Reason) && l.names(c) {
			return c.Reason, certificate.hint
		}
		unreached = unreached || c.Verdict == sandbox.Failed
	}
	if line = l.find(direct); line != "" && end.Guarded && !unreached {
		return line, direct.hint
	}
	for _, c := range causes {
		if line = l.find(c); line != "" {
			return line, c.hint
		}
	}
	return "", "read the log; --builder none gives a box without dependencies"
}

func (l *Log) names(c sandbox.Contact) bool {
	host, _, _ := net.SplitHostPort(c.Endpoint)
	return slices.ContainsFunc(l.recent, func(line string) bool { return strings.Contains(line, host) })
}
