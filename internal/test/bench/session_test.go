//go:build linux

package bench

import (
	"io"
	"net"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// hold opens a new box of a repository through the library.
func (r rig) hold(b *testing.B, repo string) (held *box.Box, containerID string) {
	made := r.create(repo)
	client, err := box.New(box.Config{Env: r.Environ()})
	live.Check(b, err)
	b.Cleanup(client.Close)
	held, err = client.Open(b.Context(), made.ID)
	live.Check(b, err)
	return held, made.ContainerID
}

func echo(b *testing.B, held *box.Box, word string) {
	if result, err := held.Exec(b.Context(), box.Command{Argv: []string{"echo", word}}); err != nil ||
		result.Stdout != word+"\n" {
		b.Errorf("echo %s: %+v, %v", word, result, err)
	}
}

func BenchmarkWarmExec(b *testing.B) {
	r := newRig(b)
	held, container := r.hold(b, r.repo)
	compare(b,
		func() time.Duration { return timed(func() { echo(b, held, "word") }) },
		func() time.Duration { return timed(func() { r.docker("exec", container, "echo", "word") }) })
}

func BenchmarkWarmRead(b *testing.B) {
	r := newRig(b)
	held, container := r.hold(b, r.repo)
	compare(b, func() time.Duration {
		return timed(func() { live.Check(b, held.ReadFile(b.Context(), "README.md", io.Discard)) })
	}, func() time.Duration { return timed(func() { r.docker("exec", container, "cat", "README.md") }) })
}

func BenchmarkWarmExec50(b *testing.B) {
	r := newRig(b)
	held, container := r.hold(b, r.repo)
	fifty := func(one func(word string)) trial {
		return func() time.Duration {
			var all sync.WaitGroup
			return timed(func() {
				for i := range 50 {
					all.Go(func() { one(strconv.Itoa(i)) })
				}
				all.Wait()
			})
		}
	}
	compare(b, fifty(func(word string) { echo(b, held, word) }),
		fifty(func(word string) { r.docker("exec", container, "echo", word) }))
}

// BenchmarkForward reports the speed each way, and the most heap that we held.
func BenchmarkForward(b *testing.B) {
	const size = 512 << 20
	const server = `const block = Buffer.alloc(1 << 20), net = require('net')
		net.createServer(c => require('stream').Readable.from(Array(512).fill(block)).pipe(c)).listen(4001)
		net.createServer(c => c.resume()).listen(4002, () => require('fs').writeFileSync('/tmp/listening', ''))`
	r := newRig(b)
	held, _ := r.hold(b, r.Repo(live.Files{"package.json": "{}"}))
	_, err := held.StartJob(b.Context(), box.Command{Argv: []string{"node", "-e", server}})
	live.Check(b, err)
	r.Sh(held.ID, "until [ -e /tmp/listening ]; do sleep 0.05; done")

	for name, port := range map[string]int{"out": 4001, "in": 4002} {
		b.Run(name, func(b *testing.B) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			live.Check(b, err)
			go func() { _ = held.Forward(b.Context(), listener, port) }()
			b.SetBytes(size)
			for block := make([]byte, 1<<20); b.Loop(); {
				conn, err := net.Dial("tcp", listener.Addr().String())
				live.Check(b, err)
				if name == "out" {
					_, err = io.CopyN(io.Discard, conn, size)
				} else {
					for sent := 0; sent < size && err == nil; sent += len(block) {
						_, err = conn.Write(block)
					}
					_ = conn.(*net.TCPConn).CloseWrite()
					_, _ = conn.Read(block) // the server ends once it has it all
				}
				live.Check(b, err)
				_ = conn.Close()
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapSys)/(1<<20), "heap-MiB")
		})
	}
}
