package fakedocker

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

func look(dir, ref string) (found container, err error) {
	err = update(dir, func(e *engine) error {
		c, err := e.container(ref)
		if err == nil {
			found = *c
		}
		return err
	})
	return found, err
}

// execute plays the guest program's end of a session. It records each command
// that it was released to run in the file "ran".
func execute(dir string, c call, loseEnd bool) (int, error) {
	box, err := look(dir, c.operands[0])
	if err != nil {
		return 0, err
	}
	if !box.Running {
		return 0, failure("Error response from daemon: Container " + box.ID + " is not running")
	}
	fmt.Print(wire.Hello)
	wire.Serve(os.Stdin, os.Stdout, func(s wire.Stream, req wire.Request) {
		_ = wire.Send(s, wire.Reply{Vitals: wire.Vitals{Boot: int64(box.Boots)}})
		if req.Op != wire.OpRun {
			return
		}
		if _, err := io.ReadFull(s, make([]byte, 1)); err != nil {
			return
		}
		if kind, _ := req.Token.Parts(); kind == wire.Command {
			_ = appendLine(filepath.Join(dir, "ran"), req.Argv[0])
		}
		_ = wire.Send(s, wire.Reply{})
		ending := guest{dir, box, s, req}.run()
		if loseEnd {
			os.Exit(1)
		}
		_ = wire.Send(s, wire.Reply{Ending: &ending})
	})
	return 0, nil
}

type guest struct {
	dir    string
	box    container
	stream wire.Stream
	req    wire.Request
}

func (g guest) print(tag wire.Tag, text string) error {
	return wire.WriteRecord(g.stream, tag, []byte(text))
}

// run knows these commands:
//
//	say OUT ERR CODE   print the two, with Go's escapes, and exit
//	repeat TEXT N      print TEXT N times, or for ever if N is -1
//	sleep              print a line, and wait until the box stops
//	cat, sh            copy stdin to stdout
//	setup              print the working directory and the variables
//	oom                die for want of memory
func (g guest) run() (ending wire.Ending) {
	switch argv := g.req.Argv; argv[0] {
	case "say":
		_, _ = g.print(wire.Stdout, unescape(argv[1])), g.print(wire.Stderr, unescape(argv[2]))
		code, _ := strconv.Atoi(argv[3])
		ending.Code = uint8(code)
	case "repeat":
		n, _ := strconv.Atoi(argv[2])
		for block := strings.Repeat(argv[1], 1<<16); n < 0 && g.print(wire.Stdout, block) == nil; {
		}
		_ = g.print(wire.Stdout, strings.Repeat(argv[1], max(n, 0)))
	case "sleep":
		_ = g.print(wire.Stdout, "so far\n")
		_ = hang(g.dir, func() bool {
			now, err := look(g.dir, g.box.ID)
			return err != nil || !now.Running || now.Boots != g.box.Boots
		})
		os.Exit(137)
	case "cat", "sh":
		input, _ := io.ReadAll(g.stream)
		_ = g.print(wire.Stdout, string(input))
	case "setup":
		_ = g.print(wire.Stdout, fmt.Sprintf("%q %q", g.req.Dir, g.req.Env))
	case "oom":
		ending.Code, ending.OOMKilled = 137, true
	case "/bin/sh": // a script of the product's own
		_, _ = io.Copy(io.Discard, g.stream)
	default:
		_ = g.print(wire.Stderr, "ca-sandbox: "+argv[0]+": command not found\n")
		ending.Code = 127
	}
	return ending
}

func unescape(s string) string {
	if unquoted, err := strconv.Unquote(`"` + s + `"`); err == nil {
		return unquoted
	}
	return s
}

// copyFiles swallows what is copied in. Every container has the same files to
// copy out: the account files, and a setuid /work/repo/out/tool beside a link
// that leads out of its folder.
func copyFiles(dir string, c call) error {
	if c.operands[0] == "-" {
		_, err := io.Copy(io.Discard, os.Stdin)
		return err
	}
	ref, source, _ := strings.Cut(c.operands[0], ":")
	if _, err := look(dir, ref); err != nil {
		return err
	}
	var entries []tar.Header
	switch name := path.Base(source); source {
	case "/etc/passwd", "/etc/group", "/work/repo/out/tool":
		entries = []tar.Header{{Name: name, Mode: 0o644}}
	case "/work/repo/out":
		entries = []tar.Header{
			{Name: "out/", Mode: 0o755, Typeflag: tar.TypeDir},
			{Name: "out/tool", Mode: 0o4755},
			{Name: "out/escape", Linkname: "../../secret", Typeflag: tar.TypeSymlink},
		}
	default:
		return failure("Error response from daemon: Could not find the file " + source + " in container " + ref)
	}
	w := tar.NewWriter(os.Stdout)
	for _, entry := range entries {
		if err := w.WriteHeader(&entry); err != nil {
			return errors.Join(err, w.Close())
		}
	}
	return w.Close()
}
