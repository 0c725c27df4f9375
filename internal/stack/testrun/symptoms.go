package testrun

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// MemoryHint is for a command that the kernel killed, or that says that it ran out.
const MemoryHint = "the tests ran out of memory: pass a higher --memory"

// OfflineHint is for a package manager that needed the network.
const OfflineHint = "the box is offline, and this needs a package that it does not have. `sandbox add` adds one, and " +
	"`sandbox sync` installs what the manifests now name"

// A symptom is a kind of line that points at the box.
type symptom struct {
	// phrases, one of which the line holds, keep most lines from any pattern.
	phrases []string
	// subject, if set, must match too. Its group takes the place of %s in the hint.
	subject func() *regexp.Regexp
	hint    string
	// lack is set if the box is without something that a command needs.
	lack bool
}

// managerOffline is how the package managers refuse when they are set to offline.
var managerOffline = symptom{hint: OfflineHint, lack: true, phrases: []string{
	"ENOTCACHED", "ERR_PNPM_NO_OFFLINE", "in offline mode", "in our cache", "because of your configuration settings",
	"downloading package manifest", "network was disabled", "Network connectivity is disabled", "offline mode (",
	"disabled by GOPROXY=off", "--offline was specified", "(from versions: none)", "available for offline mode",
	"Assertion failed: Expected an error to have been set", // all that `yarn add` says
}}

// BrowserHint is for tests that drive a browser.
const BrowserHint = "the box has no browser for these tests: name an image that has one with --image"

var symptoms = []symptom{
	managerOffline,
	{hint: BrowserHint, lack: true, phrases: []string{
		"Executable doesn't exist at", "No version of Cypress is installed", "No binary for Chrome", "Could not find Chrome",
	}},
	{
		phrases: []string{
			"EAI_AGAIN", "ENETUNREACH", "etwork is unreachable", "failure in name resolution", "Could not resolve host",
			"dial udp", "no such host", "getaddrinfo ENOTFOUND", "failed to lookup address", "UnknownHostException",
			"NameResolutionError",
		},
		lack: true,
		hint: "some tests need the network, and the box has none: " +
			"allow their hosts with `--net allowlist --allow HOST --experimental`",
	},
	{
		phrases: []string{"not found", "ENOENT", "No such file or directory"},
		subject: lazy.Regexp(`(?:sh: |(?:sh|^\S+): (?:line )?\d+: )([\w.+-]+): (?:command )?not found$|` +
			`exec: "([\w.+-]+)": executable file not found|spawn(?:Sync)? ([\w.+-]+) ENOENT|` +
			`^(?:make(?:\[\d+\])?|(?:/usr/bin/)?env): ['‘]?([\w.+-]+)['’]?: (?:No such file|Command not found)`),
		lack: true,
		hint: "the box has no program `%s`: " +
			"name its system package with --apt, or add the package that brings it to the manifest",
	},
	{
		phrases: []string{"/bin/"},
		subject: lazy.Regexp(`^(?:\S*sh|g?make(?:\[\d+\])?): (?:(?:line )?\d+: )?(?:\.: (?:cannot open|Can't open) )?` +
			`(\S*/bin/[\w.+-]+)(?:: not found|: No such file|$)`),
		lack: true,
		hint: "the command expects `%s`, which the box does not have",
	},
	{
		phrases: []string{": No module named ", "no such command: "},
		subject: lazy.Regexp(`^\S*python[\d.]*: No module named '?([\w.]+)|^error: no such command: .([\w-]+)`),
		lack:    true,
		hint:    "the box has no tool `%s`: add the package that brings it to the manifest, or install it with --setup",
	},
	{
		phrases: []string{": error: unrecognized arguments: "},
		subject: lazy.Regexp(`^(?:pytest|py\.test|__main__\.py|\S* ?-m pytest): error: unrecognized arguments: (-[\w-]+)`),
		lack:    true,
		hint:    "pytest does not know `%s`: add the plugin that brings it to the manifest",
	},
	{
		phrases: []string{".h: No such file", ".h' file not found", "cannot open shared object", "cannot find -l",
			"pkg-config search path"},
		subject: lazy.Regexp(`([\w./+-]+\.h)(?:: No such|' file)|(lib[\w.+-]+): cannot open|cannot find (-l[\w.+-]+)|` +
			`Package '?([\w.+-]+)'? was not found`),
		lack: true,
		hint: "the box lacks the system header or library `%s`: name its system package with --apt",
	},
	{
		phrases: []string{"ECONNREFUSED", "onnection refused"},
		subject: lazy.Regexp(`(?:port |:)(5432|3306|6379|27017)\b`),
		hint:    "the tests look for a server on port %s: start one with --service postgres, mysql, redis or mongo",
	},
	{
		phrases: []string{"heap out of memory", "runtime: out of memory", "Cannot allocate memory", "SIGKILL: kill"},
		hint:    MemoryHint,
	},
	{
		phrases: []string{"pthread_create", "Cannot fork", "can't start new thread", "failed to create new OS thread",
			"spawn EAGAIN", "fork: retry"},
		hint: "the tests reached the limit on processes and threads: pass a higher --pids",
	},
	{
		phrases: []string{"No space left on device", "ENOSPC"},
		hint:    "the tests ran out of room. /tmp holds half the memory limit: pass a higher --memory",
	},
	{
		phrases: []string{
			"EBADENGINE", "EBADDEVENGINES", "UNSUPPORTED_ENGINE", "requires Node", "requires at least Node",
			"node: bad option", "ERR_UNKNOWN_BUILTIN_MODULE", "requires a different Python", "requires Python",
			"requires go >=", "requires rustc", "may not be used on the stable release channel",
			"UnsupportedClassVersionError",
		},
		lack: true,
		hint: "the code wants another version of its runtime. " +
			"`sandbox plan` shows the one that was chosen: name another with --runtime-version, or an image with --image",
	},
}

func (s symptom) hintFor(line string) string {
	if !slices.ContainsFunc(s.phrases, func(phrase string) bool { return strings.Contains(line, phrase) }) {
		return ""
	}
	if s.subject == nil {
		return s.hint
	}
	if m := s.subject().FindStringSubmatch(line); m != nil {
		return fmt.Sprintf(s.hint, text.Line(fmt.Sprintf("%.80s", cmp.Or(m[1:]...))))
	}
	return ""
}

// NeededNetwork reports whether the output of a failed command is that of a
// package manager which is set to offline.
func NeededNetwork(output string) bool { return managerOffline.hintFor(output) != "" }
