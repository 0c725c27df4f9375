package images

import (
	"archive/tar"
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

var boxPrograms = strings.Fields(`
	sh bash env true dd sleep cat id whoami touch mkdir mktemp rm mv cp ln ls find sed awk grep tr git sort cut head
	wc xargs chmod dirname tar stat rmdir`)

// standIn makes an image that plays one from a registry: some host programs,
// and files on top.
func standIn(e *live.Env, files live.Files, dockerfile string) string {
	e.T.Helper()
	var context bytes.Buffer
	w := tar.NewWriter(&context)
	add := func(name, content string) {
		live.Check(e.T, w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, err := w.Write([]byte(content))
		live.Check(e.T, err)
	}
	add("Dockerfile", fmt.Sprintf("FROM %s\nCOPY root /\n%s\n", fixture.Image(e, boxPrograms...), dockerfile))
	for name, content := range files {
		add("root/"+name, content)
	}
	live.Check(e.T, w.Close())
	tag := live.Unique("sbx-stand-in") + ":latest"
	_, err := live.Docker(&context, "build", "--network", "none", "-t", tag, "-")
	live.Check(e.T, err)
	return tag
}

// failPulls makes every pull run script, and reach no registry.
func failPulls(e *live.Env, script string) *live.Shim {
	return e.Shim(`if [ "$1" = pull ]; then ` + script + `; exit 1; fi`)
}

// unpullable asks for a Node that no engine has.
var unpullable = live.Files{"package.json": `{"name":"app"}`, ".nvmrc": "97\n"}

func TestAutoPaysForAFailedPullOnce(t *testing.T) {
	for name, c := range map[string]struct{ script, reason string }{
		"refused": {`echo 'Error response from daemon:' \
			'proxyconnect http://me:pw-of-test@proxy.test: connection refused' >&2`,
			"connection refused"},
		"silent": {`exec sleep 600`, "no answer"},
	} {
		t.Run(name, func(t *testing.T) {
			e := live.New(t)
			e.Need("node")
			e.Setenv("CA_SANDBOX_BASE", "auto")
			live.Write(t, e.StateDir, live.Files{"image-failures.json": `{"*":{"reason":`})
			shim, dir := failPulls(e, c.script), e.Folder(unpullable)
			for range 2 {
				result := e.Must("create", dir).WantStderr("this machine's programs", c.reason, ".nvmrc asks for node 97").
					WantStdout(c.reason)
				e.Must("destroy", live.Decode[live.Box](result).ID)
				if strings.Contains(result.Stdout+result.Stderr, "pw-of-test") {
					t.Errorf("the proxy's password is shown: %s", result)
				}
			}
			if count(shim, "pull") != 1 {
				t.Errorf("want one pull:\n%s", shim)
			}
			shim = failPulls(e, c.script)
			if e.Must("try", dir, "--", "true"); count(shim, "image") != 1 {
				t.Errorf("a cache hit is not one look-up:\n%s", shim)
			}
			e.Run("doctor").WantStdout(c.reason)
		})
	}
}

func TestALongLivedClientTellsOfTheFallbackEveryTime(t *testing.T) {
	e := live.New(t)
	e.Need("node")
	e.Setenv("CA_SANDBOX_BASE", "auto")
	failPulls(e, ":")
	dir := e.Folder(unpullable)
	e.Must("try", dir, "--", "true")
	client, err := box.New(box.Config{Env: e.Environ()})
	live.Check(t, err)
	defer client.Close()
	for range 2 {
		planned, err := client.Plan(t.Context(), box.CreateOptions{Source: dir})
		if err != nil || !strings.Contains(strings.Join(planned.Notes, "\n"), "this machine's programs") {
			t.Errorf("planned %+v, %v", planned, err)
		}
	}
}

func TestPullModeNeverFallsBack(t *testing.T) {
	e := live.New(t)
	shim, dir := failPulls(e, `echo 'manifest unknown' >&2`), e.Folder(unpullable)
	e.Setenv("CA_SANDBOX_BASE", "pull")
	if d := plan(e, dir); d.Base != "node:97" || d.Hit || count(shim, "pull") > 0 {
		t.Errorf("planned %+v with\n%s", d, shim)
	}
	e.Run("create", dir).Want(1).WantStderr("could not pull node:97", "manifest unknown", "hint:")
	e.Setenv("CA_SANDBOX_BASE", "hots")
	e.Run("create", dir).Want(2).WantStderr("CA_SANDBOX_BASE")
}

// serveAsOfficial makes each name stand for nothing until its pull, and then for its stand-in.
func serveAsOfficial(e *live.Env, standIns map[string]string) *live.Shim {
	e.Setenv("CA_SANDBOX_BASE", "pull")
	var cases string
	for name, image := range standIns {
		cases += name + ") arg=" + image + " ;; "
	}
	e.T.Cleanup(func() {
		e.Must("prune", "--images")
		bases := e.Docker("images", "--format", "{{.Repository}}:{{.Tag}}", "--filter",
			"label=ca.sandbox.image="+e.Namespace, "ca-sbx-base")
		for base := range strings.FieldsSeq(bases) {
			e.Docker("rmi", base)
		}
	})
	// A stand-in may have no /usr/share, and the word that a folder there is missing comes late.
	return e.Shim(`
		case $1,$2 in cp,*:/usr/share/*) sleep 1 ;; esac
		if [ "$1" = pull ]; then echo "Pulling from $2"; : >"$dir/$2"; exit; fi
		for arg; do
			shift
			case $arg in ` + strings.Join(slices.Collect(maps.Keys(standIns)), "|") + `)
				if [ -e "$dir/$arg" ]; then case $arg in ` + cases + `esac; else arg=sbx-not-pulled; fi ;;
			esac
			set -- "$@" "$arg"
		done`)
}

func TestPulledToolchainsAreLayeredIntoOneBase(t *testing.T) {
	e := live.New(t)
	node := standIn(e, live.Files{
		"usr/local/bin/node": "#!/bin/sh\necho node 97",
		"etc/passwd":         "root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\n",
	}, "ENTRYPOINT [\"false\"]")
	golang := standIn(e, live.Files{"usr/local/go/bin/go": "#!/bin/sh\necho go $GOTOOLCHAIN"},
		"ENV PATH=/usr/local/go/bin:/bin GOTOOLCHAIN=local")
	shim := serveAsOfficial(e, map[string]string{"node:97": node, "golang:1.97": golang})
	files := live.Files{"go.mod": "module app\n\ngo 1.97\n"}
	maps.Copy(files, unpullable)
	dir := e.Folder(files)
	for range 2 {
		e.Must("try", dir, "--builder", "none", "--", "sh", "-c",
			`node; go; whoami; touch a ~/b; grep -c . /etc/passwd; echo $LANG`).
			WantStdout("node 97\ngo local\nsbx\n2\nC.UTF-8\n")
	}
	if count(shim, "pull") != 2 || count(shim, "commit") != 2 {
		t.Errorf("want two pulls, a base and an image:\n%s", shim)
	}
}

func TestGoAndJavaStandOnTheImageWithLibraries(t *testing.T) {
	e := live.New(t)
	const temurin = "ENV JAVA_HOME=/opt/java/openjdk PATH=/opt/java/openjdk/bin:/bin " +
		"LANG=en_US.UTF-8 LANGUAGE=en_US:en LC_ALL=en_US.UTF-8"
	maven := standIn(e, live.Files{"opt/java/openjdk/bin/java": "#!/bin/sh\necho 17", "usr/share/maven/bin/mvn": `#!/bin/sh
		echo mvn $MAVEN_CONFIG "$@"`}, temurin+" MAVEN_HOME=/usr/share/maven MAVEN_CONFIG=/root/.m2")
	serveAsOfficial(e, map[string]string{
		"buildpack-deps:bookworm": standIn(e, live.Files{"usr/share/libraries": "zlib\n"}, ""),
		"golang:1.26": standIn(e, live.Files{"usr/local/go/bin/go": "#!/bin/sh\necho go"},
			"ENV PATH=/usr/local/go/bin:/bin"),
		"maven:3-eclipse-temurin-17": maven,
		"eclipse-temurin:11":         standIn(e, live.Files{"opt/java/openjdk/bin/java": "#!/bin/sh\necho 11"}, temurin),
	})
	try := func(files live.Files, script string, flags ...string) live.Result {
		args := slices.Concat([]string{"try", e.Folder(files), "--builder", "none"}, flags,
			[]string{"--", "sh", "-ec", script})
		return e.Must(args...)
	}
	try(live.Files{"go.mod": "module app\n\ngo 1.22\n"}, "go; cat /usr/share/libraries").WantStdout("go\nzlib\n")
	gradle := live.Files{"build.gradle": "jvmToolchain(11)",
		"gradle/wrapper/gradle-wrapper.properties": "distributionUrl=gradle-9.1.0-bin.zip"}
	try(gradle, `cat /usr/share/libraries; java; /usr/lib/jvm/*/bin/java; mvn test; echo "$LANG,$LC_ALL,$LANGUAGE"`).
		WantStdout("zlib\n17\n11\nmvn test\nC.UTF-8,,\n")
	try(gradle, "/usr/share/maven/bin/mvn test", "--image", maven).WantStdout("mvn test\n")
}

func TestANamedImageIsMadeReadyAndIsInTheKey(t *testing.T) {
	e := live.New(t)
	name := standIn(e, live.Files{"edition": "first"}, "USER 0\nWORKDIR /elsewhere")
	dir := e.Folder(live.Files{"Gemfile": "", "app.rb": ""})
	const script = `cat /edition; whoami; touch a ~/b`
	e.Must("try", dir, "--image", name, "--", "sh", "-ec", script).WantStdout("firstsbx").WantStderr("Gemfile")

	shim := failPulls(e, ":")
	if e.Must("try", dir, "--image", name, "--", "true"); count(shim, "image") != 1 {
		t.Errorf("a cache hit is not one look-up:\n%s", shim)
	}

	e.Docker("tag", standIn(e, live.Files{"edition": "second"}, ""), name)
	e.Must("try", dir, "--image", name, "--", "sh", "-ec", script).WantStdout("secondsbx")

	e.Run("create", dir, "--image", "absent.test/image").Want(1).WantStderr("absent.test/image", "hint:")
	e.Run("create", dir, "--image=--privileged").Want(2)
	removed := live.Decode[live.Teardown](e.Must("prune", "--images")).RemovedImages
	isBase := func(ref string) bool { return strings.HasPrefix(ref, "ca-sbx-base:") }
	if !slices.ContainsFunc(removed, isBase) || len(dangling(e))+len(e.Images())+count(shim, "pull") > 0 {
		t.Errorf("pruned %q, leaving %q:\n%s", removed, dangling(e), shim)
	}
}

func TestALoginShellKeepsTheBoxsPath(t *testing.T) {
	e := live.New(t)
	name := standIn(e, live.Files{
		"etc/profile":          "PATH=/usr/bin:/bin\nfor i in /etc/profile.d/*.sh; do . $i; done",
		"etc/profile.d/own.sh": "PATH=$PATH:/own", "usr/local/include/node/node_version.h": "#define NODE_MAJOR_VERSION 97",
	}, "ENV PATH=/tools:/usr/bin:/bin NODE_VERSION=97")
	const script = `PATH=/later:$PATH; for sh in sh bash; do test "$($sh -lc 'echo $PATH')" = "$PATH:/own"; done
		echo $PATH $npm_config_nodedir`
	e.Must("try", e.Folder(live.Files{"a": ""}), "--image", name, "--", "sh", "-ec", script).
		WantStdout("/tools:", " /usr/local")
}

func TestAGuardedInstallOnAnotherRuntime(t *testing.T) {
	runtime := os.Getenv("CA_SANDBOX_TEST_RUNTIME")
	if runtime == "" {
		t.Skip("CA_SANDBOX_TEST_RUNTIME is not set")
	}
	e := live.New(t)
	server := fixture.Start(e, fixture.Options{})
	e.Must("try", e.Folder(fixture.NodeApp(server.PutNodePackage())), "--runtime", runtime, "--install-net", "guarded",
		"--install-allow", server.Host,
		"--", "node", "-p", `require("dep")`).WantStdout("42")
}
