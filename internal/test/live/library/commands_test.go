package library

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

type job struct {
	ID, Job, State string
	ExitCode       *int
}

// echoServer answers each connection, once it has ended, with its length.
const echoServer = `import socket
s = socket.create_server(("127.0.0.1", 7000))
print("listening", flush=True)
while True:
    c, _ = s.accept()
    with c:
        c.sendall(str(len(c.makefile("rb").read())).encode())`

func TestWorkingInABox(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	id := e.Create(e.Repo(live.Files{
		"a.txt": "a\n", "src/b.txt": "b\n", "it's $(x).txt": "c\n", ".python-version": "3\n", "requirements.txt": "",
	})).ID
	run := func(name string, test func(t *testing.T, e *live.Env)) {
		t.Run(name, func(t *testing.T) { test(t, e.With(t)) })
	}

	run("diff of some paths", func(t *testing.T, e *live.Env) {
		e.Sh(id, "for f in *.txt src/b.txt; do echo more >>\"$f\"; done; echo new >src/new.txt")
		patch := e.Must("diff", id, "--", "src", "it's $(x).txt").
			WantStdout("a/src/b.txt", "b/src/new.txt", "a/it's $(x).txt").Stdout
		if strings.Contains(patch, "a/a.txt") {
			t.Errorf("a.txt was not asked for:\n%s", patch)
		}
	})

	run("put", func(t *testing.T, e *live.Env) {
		dir := filepath.Join(e.TempDir(), "kit")
		live.Write(t, dir, live.Files{"run": "#!/bin/sh\necho ran\n", "sub/data": "data"})
		live.Check(t, os.Symlink("/etc/hostname", filepath.Join(dir, "link")))
		for _, args := range [][2]string{
			{dir + "/run", "/tmp/p/renamed"}, {dir + "/run", "/tmp/p"}, {dir + "/run", "/tmp/p/new/"},
			{dir, "/tmp/p/as"}, {dir, "/tmp/p"}, {dir + "/sub/.", "/tmp/p"},
		} {
			e.Must("put", id, args[0], args[1])
		}
		piped := e.Command("put", id, "-", "/tmp/p/deep/piped")
		piped.Cmd.Stdin = strings.NewReader("\x00\xff")
		piped.Run().Want(0)
		got := e.Sh(id, `cd /tmp/p
			echo $(find . ! -type d | sort) $(./renamed) $(kit/run) $(readlink as/link) $(od -An -tx1 deep/piped)`)
		const want = "./as/link ./as/run ./as/sub/data ./data ./deep/piped ./kit/link ./kit/run ./kit/sub/data " +
			"./new/run ./renamed ./run " +
			"ran ran /etc/hostname 00 ff"
		if got != want {
			t.Errorf("the box has %s", got)
		}
		e.Run("put", id, dir+"/run", "/usr/run").Want(1).WantStderr("/usr/run")
	})

	run("jobs and ports", func(t *testing.T, e *live.Env) {
		detach := func(argv ...string) string {
			return live.Decode[job](e.Must(append([]string{"exec", id, "--detach", "--"}, argv...)...)).Job
		}
		failing, server := detach("sh", "-c", "echo out; echo err >&2; exit 3"), detach("python3", "-c", echoServer)
		e.Must("logs", id, failing, "--follow").WantStdout("out\nerr\n")
		follower := e.Start("logs", id, server, "--follow")
		follower.AwaitOutput("listening")
		follower.Signal(os.Interrupt)
		follower.Wait().Want(130)

		forward := e.Start("forward", id, "0:7000")
		forward.AwaitOutput("\n")
		var local int
		_, err := fmt.Sscanf(forward.Stdout(), `{"id":"`+id+`","local":%d,"port":7000}`, &local)
		live.Check(t, err)
		conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: local})
		live.Check(t, err)
		defer conn.Close()
		_, err = conn.Write(make([]byte, 3_000_000))
		live.Check(t, errors.Join(err, conn.CloseWrite(), conn.SetDeadline(time.Now().Add(live.Patience))))
		if answer, err := io.ReadAll(conn); string(answer) != "3000000" {
			t.Errorf("the server answered %q, %v", answer, err)
		}
		e.Run("forward", id, fmt.Sprint(local, ":7000")).Want(1).WantStderr("in use", "0:7000")
		forward.Signal(os.Interrupt)
		forward.Wait().Want(130)

		e.Must("cancel", id, "--job", server).WantStdout(`"state":"cancelled","exitCode":130`)
		jobs := live.Decode[[]job](e.Must("jobs", id, "--json"))
		if len(jobs) != 2 || jobs[0].Job != failing || *jobs[0].ExitCode != 3 {
			t.Errorf("the jobs are %+v", jobs)
		}
		e.Must("jobs", id).WantStdout("JOB", "exited", "cancelled")
		e.Run("logs", id, "absent").Want(1).WantStderr("no job 'absent'")
		e.Run("forward", "0123456789ab", "0:80").Want(1).WantStderr("no running container")
	})

	run("fork, and list with sizes", func(t *testing.T, e *live.Env) {
		fork := live.Decode[live.Box](e.Must("fork", id, "--name", "copy", "--ttl", "1h"))
		defer e.Must("destroy", "copy")
		e.Sh("copy", "grep -q more a.txt; head -c 5000000 /dev/urandom >big")
		infos := live.Decode[[]box.Info](e.Must("list", "--json", "--size"))
		i := slices.IndexFunc(infos, func(info box.Info) bool { return info.ID == fork.ID })
		if i < 0 || infos[i].DiskBytes == nil || *infos[i].DiskBytes < 5_000_000 || infos[i].Expires.IsZero() ||
			!infos[1-i].Expires.IsZero() {
			t.Errorf("the listing is %+v", infos)
		}
		e.Must("list", "--size").WantStdout("EXPIRES  SIZE")
	})

	run("one client in many goroutines, across a restart of the box", func(t *testing.T, e *live.Env) {
		client, err := box.New(box.Config{Env: e.Environ()})
		live.Check(t, err)
		defer client.Close()
		b, err := client.Open(t.Context(), id)
		live.Check(t, err)
		for range 2 {
			var all sync.WaitGroup
			for i := range 10 {
				all.Go(func() {
					word := fmt.Sprint("word", i)
					r, err := b.Exec(t.Context(), box.Command{Argv: []string{"cat"}, Stdin: strings.NewReader(word)})
					if err != nil || r.Stdout != word {
						t.Errorf("%s came back as %+v, %v", word, r, err)
					}
				})
			}
			all.Wait()
			e.Must("stop", id)
		}
	})
}

// A client must not remember that Docker was down.
func TestDockerComesBack(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	shim := e.Shim(`[ ! -e "$dir/down" ] || { echo 'Cannot connect to the Docker daemon' >&2; exit 1; }`)
	client, err := box.New(box.Config{Env: e.Environ()})
	live.Check(t, err)
	defer client.Close()
	source := e.Folder(live.Files{"f": ""})
	try := func() error {
		return client.Try(t.Context(), box.CreateOptions{Source: source}, time.Minute, func(*box.Box) error { return nil })
	}
	for range 2 {
		live.Write(t, shim.Dir, live.Files{"down": ""})
		if err := try(); !errors.As(err, new(*dockerexec.UnavailableError)) {
			t.Errorf("with Docker down: %v", err)
		}
		live.Check(t, os.Remove(filepath.Join(shim.Dir, "down")))
		var err error
		live.Eventually(t, "the client to notice", func() bool {
			err = try()
			return !errors.As(err, new(*dockerexec.UnavailableError))
		})
		live.Check(t, err)
	}
}
