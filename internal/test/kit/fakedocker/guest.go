package fakedocker

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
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

// execute plays the wrapper that runs each command in a box. It records each
// command that it was released to run in the file "ran".
func execute(dir string, c call, loseEnd bool) (int, error) {
	box, err := look(dir, c.operands[0])
	if err != nil {
		return 0, err
	}
	if !box.Running {
		return 0, failure("Error response from daemon: Container " + box.ID + " is not running")
	}
	var token string
	for _, pair := range c.flags["--env"] {
		if value, ok := strings.CutPrefix(pair, "CA_SANDBOX_EXEC="); ok {
			token = value
		}
	}
	fmt.Fprintf(os.Stderr, "\x1e%s begin 7 100 %d 0\n", token, box.Boots)
	stdin := bufio.NewReader(os.Stdin)
	setup, err := stdin.ReadString('\n')
	if err != nil {
		return 125, nil //nolint:nilerr // The wrapper exits so when it is not released.
	}
	g := guest{dir: dir, box: box, stdin: stdin, setup: setup}
	words := shellWords(setup)
	argv := words[slices.Index(words, "set")+2:]
	if strings.HasPrefix(token, "command-") {
		err = appendLine(filepath.Join(dir, "ran"), argv[0])
	}
	code := g.run(argv)
	if !loseEnd && !g.stopped {
		fmt.Fprintf(io.MultiWriter(os.Stdout, os.Stderr), "\x1e%s end %d %d\n", token, code, g.ooms)
	}
	return code, err
}

var shellWord = regexp.MustCompile(`(?:'[^']*'|\\'|[^\s'])+`)

// shellWords splits and unquotes the wrapper's set-up line.
func shellWords(line string) []string {
	words := shellWord.FindAllString(line, -1)
	for i, word := range words {
		words[i] = strings.NewReplacer(`'\''`, "'", `'"$_nl"'`, "\n", "'", "").Replace(word)
	}
	return words
}

type guest struct {
	dir     string
	box     container
	stdin   io.Reader
	setup   string
	ooms    int
	stopped bool
}

// run knows these commands:
//
//	say OUT ERR CODE   print the two, with Go's escapes, and exit
//	repeat TEXT N      print TEXT N times, or for ever if N is -1
//	sleep              print a line, and wait until the box stops
//	cat, sh            copy stdin to stdout
//	setup              print the wrapper's set-up line
//	oom                die for want of memory
func (g *guest) run(argv []string) (code int) {
	switch argv[0] {
	case "say":
		fmt.Print(unescape(argv[1]))
		fmt.Fprint(os.Stderr, unescape(argv[2]))
		code, _ = strconv.Atoi(argv[3])
	case "repeat":
		n, _ := strconv.Atoi(argv[2])
		for block := bytes.Repeat([]byte(argv[1]), 1<<16); n < 0; {
			_, _ = os.Stdout.Write(block)
		}
		fmt.Print(strings.Repeat(argv[1], n))
	case "sleep":
		fmt.Println("so far")
		g.stopped = true
		_ = hang(g.dir, func() bool {
			now, err := look(g.dir, g.box.ID)
			return err != nil || !now.Running || now.Boots != g.box.Boots
		})
		return 137
	case "cat", "sh":
		_, _ = io.Copy(os.Stdout, g.stdin)
	case "setup":
		fmt.Print(g.setup)
	case "oom":
		g.ooms, code = 1, 137
	case "/bin/sh": // a script of the product's own
		if len(argv) > 2 && strings.Contains(argv[2], `echo "$boot`) {
			fmt.Println(g.box.Boots, 0, 0)
		}
	default:
		fmt.Fprintf(os.Stderr, "ca-sandbox: exec: %s: not found\n", argv[0])
		return 127
	}
	return code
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
