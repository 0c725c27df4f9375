package installlog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/sandbox"
)

func logOf(text string) *Log {
	l := New()
	for line := range strings.SplitSeq(text, "\n") {
		if l.Add(line); line == "again" {
			l.Begin()
		}
	}
	return l
}

func TestEachFailureGetsItsOwnCause(t *testing.T) {
	const version, build = "the registry has no such", "a package's own build"
	denied := []sandbox.Contact{{Endpoint: "a.test:443", Verdict: sandbox.Denied, Advice: "allow it"}}
	unreached := []sandbox.Contact{{Endpoint: "a.test:443", Verdict: sandbox.Failed}}
	for _, c := range []struct {
		log, hint string
		contacts  []sandbox.Contact
	}{
		{log: "npm error notarget No matching version found for a@9.", hint: version},
		{log: `error Couldn't find any versions for "a" that matches "9"`, hint: version},
		{log: "Because there is no version of a==9 and you require a==9", hint: version},
		{log: "ERROR: No matching distribution found for pytest-timeout==9", hint: version},
		{log: "go: a.test/m@v9.0.0: reading https://a.test/m/@v/v9.0.0.mod: 404 Not Found", hint: version},
		{log: "error: failed to select a version for the requirement `a = \"^9\"`", hint: version},
		{log: "[ERROR] Could not find artifact a:b:jar:9 in central", hint: version},
		{log: "> Could not find a:b:9.", hint: version},
		{log: "a.c:1:10: fatal error: b.h: No such file or directory", hint: build},
		{log: "No matching distribution found for uv\nagain\nFailed building wheel for a", hint: build},
		{log: "Max retries exceeded with url: /a\nNo matching distribution found for a", hint: "a download failed"},
		{log: "getaddrinfo EAI_AGAIN a.test\ngyp ERR! stack", hint: "a program of the install ignores the proxy"},
		{log: "Could not resolve host: a.test", hint: "a download failed", contacts: unreached},
		{log: "npm error 403 Forbidden - GET https://a.test/a.tgz", hint: "allow it", contacts: denied},
		{log: "gyp ERR! build error", hint: build, contacts: denied},
		{log: "a.test: 502 Bad Gateway\nsigned by unknown authority", hint: "a server's certificate"},
		{log: "something new", hint: "read the log"},
	} {
		line, hint := logOf(c.log).Diagnose(Ending{Code: 1, Guarded: true, Contacts: c.contacts})
		if !strings.HasPrefix(hint, c.hint) || !strings.Contains(c.log, line) || line == "" && c.hint != "read the log" {
			t.Errorf("%q gives %q and the hint %q", c.log, line, hint)
		}
	}
}

func TestLogsAreBoundedInSizeAndNumber(t *testing.T) {
	env := hostenv.Env{"CA_SANDBOX_STATE_DIR=" + t.TempDir()}
	long := logOf("first\n" + strings.Repeat(strings.Repeat("x", 999)+"\n", 10_000) + "last")
	file := strings.TrimPrefix(long.Save(env, "a"), "the whole log is in ")
	data, err := os.ReadFile(file)
	if text := string(data); err != nil || len(text) > 2*maxEnd+2000 || !strings.HasPrefix(text, "first\n") ||
		!strings.HasSuffix(text, "last\n") || !strings.Contains(text, "left out") {
		t.Errorf("the log has %d bytes: %v", len(data), err)
	}
	for i := range maxFiles + 2 {
		logOf("short").Save(env, fmt.Sprint("b", i))
	}
	Clear(append(env, "CA_SANDBOX_NAMESPACE=other"), 0)
	for _, c := range []struct {
		age  time.Duration
		left int
	}{{24 * time.Hour, maxFiles}, {0, 0}} {
		Clear(env, c.age)
		if files, _ := os.ReadDir(filepath.Dir(file)); len(files) != c.left {
			t.Errorf("%d logs are left of those younger than %v, want %d", len(files), c.age, c.left)
		}
	}
}
