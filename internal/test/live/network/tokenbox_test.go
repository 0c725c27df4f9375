package network_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

const dummyToken = "dummy-token-4f9a1c"

// A tokenRig runs claude-inside with a dummy token, a fixture image and a new
// home volume.
type tokenRig struct {
	*live.Env
	image, home string
}

func newTokenRig(t *testing.T) tokenRig {
	e := live.New(t)
	e.Need("curl")
	r := tokenRig{Env: e, image: fixture.Image(e, "sh", "sleep", "cat", "curl"), home: live.Unique("home")}
	t.Cleanup(func() { e.Docker("volume", "rm", "-f", r.home) })
	return r
}

func (r tokenRig) command(args ...string) *live.Process {
	p := r.Program(live.Binary(r.T, "claude-inside"), args...)
	p.Cmd.Env = append(p.Cmd.Env, "CLAUDE_CODE_OAUTH_TOKEN="+dummyToken)
	return p
}

func (r tokenRig) box(flags ...string) *live.Process {
	return r.command(append([]string{"--image", r.image, "--home-volume", r.home}, flags...)...)
}

// start returns the id that was printed, and stderr.
func (r tokenRig) start(flags ...string) (id, stderr string) {
	r.T.Helper()
	result := r.box(flags...).Run().Want(0)
	if !regexp.MustCompile(`^[0-9a-f]{64}\n$`).MatchString(result.Stdout) {
		r.T.Fatalf("want a container id: %s", result)
	}
	return strings.TrimSpace(result.Stdout), result.Stderr
}

func TestTokenBoxKeepsItsHome(t *testing.T) {
	t.Parallel()
	r := newTokenRig(t)
	id, stderr := r.start()
	equal(t, "stderr", stderr, "")
	wantHardened(r.Env, 1)
	equal(t, "inside", r.Sh(id, `echo kept >note; echo $CLAUDE_CODE_OAUTH_TOKEN $HOME $PWD $DISABLE_AUTOUPDATER`),
		dummyToken+" /home/sbx /home/sbx 1")
	equal(t, "network and mounts", r.Docker("inspect", "--format",
		"{{.HostConfig.NetworkMode}}{{range .Mounts}}{{if ne .Destination \"/run/sandbox-init\"}} {{.Name}}{{end}}{{end}}",
		id), "none "+r.home)
	r.Must("destroy", id)
	r.WantNothingLeft()

	id, _ = r.start()
	shell := r.Command("shell", id)
	shell.Cmd.Stdin = strings.NewReader("cat note\n")
	shell.Run().Want(0).WantStdout("kept")
	r.Must("prune")
	r.WantNothingLeft()
	r.Docker("volume", "inspect", r.home)
}

func TestAnthropicOnlyStartsAndKeepsTheTokenToItself(t *testing.T) {
	t.Parallel()
	r := newTokenRig(t)
	server := serveHello(r.Env, fixture.Options{})
	shim := r.Shim("")
	id, stderr := r.start("--net", "anthropic-only")
	contains(t, "stderr", stderr, "EXPERIMENTAL")
	wantHardened(r.Env, 2)
	_, rules, _ := strings.Cut(r.Docker("inspect", "--format", `{{join .Args " "}}`, sidecar(r.Env)), "serve ")
	equal(t, "rules", rules, "api.anthropic.com console.anthropic.com platform.claude.com statsig.anthropic.com")

	for range 2 {
		wantDenied(t, r.Exec(id, "curl", "-sS", server.HTTPURL("hello")), server.Host+":80")
		r.Must("stop", id)
	}
	equal(t, "the log", egressLog(r.Env, id), "denied "+server.Host+":80 x2")

	for place, text := range map[string]string{
		"stderr":             stderr,
		"docker's arguments": shim.String(),
		"the listing":        r.Must("list", "--json").Stdout,
		"the sidecar":        r.Docker("inspect", sidecar(r.Env)),
		"the box's labels":   r.Docker("inspect", "--format", "{{.Config.Labels}} {{.Args}}", id),
	} {
		if strings.Contains(text, dummyToken) {
			t.Errorf("the token is in %s", place)
		}
	}
	r.Must("destroy", id)
}

func TestTokenBoxIsRemovedWhenItCannotBeFinished(t *testing.T) {
	t.Parallel()
	r := newTokenRig(t)
	const atTheLastStep = `if [ "$1" = exec ]; then %s; fi`

	r.Shim(strings.Replace(atTheLastStep, "%s", "echo no answer >&2; exit 1", 1))
	equal(t, "stdout", r.box("--net", "anthropic-only").Run().Want(1).WantStderr("no answer").Stdout, "")
	r.WantNothingLeft()

	shim := r.Shim(strings.Replace(atTheLastStep, "%s", "exec sleep 600", 1))
	p := r.box("--net", "anthropic-only").Start()
	p.Await("the last step", func() bool { return strings.Contains(shim.String(), "CA_SANDBOX_EXEC=") })
	p.Signal(os.Interrupt)
	equal(t, "stdout", p.Wait().Want(130).WantStderr("ca-sandbox: cancelling").Stdout, "")
	r.WantNothingLeft()
	r.Docker("volume", "inspect", r.home)
}

func TestSourceVolumeIsNoHome(t *testing.T) {
	t.Parallel()
	r := newTokenRig(t)
	// Whatever it is called, and in whichever namespace.
	r.Docker("volume", "create", "--label", "ca.sandbox.id=0123456789ab", r.home)
	r.box().Run().Want(1).WantStderr("belongs to sandbox 0123456789ab", "hint: ")
	r.WantNothingLeft()
}

// The real base and package are on public registries, so the shim puts a
// fixture in the base's place, whose npm only takes notes.
func TestBuildImage(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	tools := e.Folder(live.Files{"npm": "#!/bin/sh\necho \"$@\" >>/npm.log\n"})
	base, standIn := fixture.Image(e, "sh", "cat", filepath.Join(tools, "npm")), live.Unique("claude")
	shim := e.Shim(`if [ "$1" = build ]; then
		tee "$dir/Dockerfile" | sed 's/^FROM .*/FROM ` + base + `/' |
			"$real" build --force-rm --network none --label ` + e.Label() + ` -t ` + standIn + ` -
		exit
	fi`)
	tag := e.Program(live.Binary(t, "claude-inside"), "--build-image").Run().Want(0).Stdout

	equal(t, "stdout", tag, "ca-sbx-claude:2.1.183\n")
	contains(t, "docker's arguments", shim.String(), "--tag "+strings.TrimSpace(tag))
	contains(t, "the Dockerfile", live.ReadFile(t, filepath.Join(shim.Dir, "Dockerfile")),
		"FROM node:22-slim@sha256:6c74791e557ce11fc957704f6d4fe134a7bc8d6f5ca4403205b2966bd488f6b3\n")
	run := append([]string{"run", "--rm", "--network", "none", "--label", e.Label()}, live.Hardening...)
	contains(t, "npm's arguments", e.Docker(append(run, standIn, "cat", "/npm.log")...),
		"@anthropic-ai/claude-code@2.1.183")
}
