// Package fakedocker is a docker client with a pretend engine, for the golden
// scripts. It runs nothing, keeps its objects in a file, can be told to fail,
// hang or lose a reply, and refuses any call that it does not know.
package fakedocker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/host/state"
)

// DirVariable names the folder that holds the engine. The fake also keeps there
// "calls", a line for each call, and "hanging", made when a call starts to wait.
const DirVariable = "FAKE_DOCKER"

// A Fault spoils each call whose arguments start with Prefix.
type Fault struct {
	Prefix string
	// Action is "fail" (exit 1 with Text on stderr), "print" (exit 0 with Text on
	// stdout), "hang", "lose" (do the work, then fail), or "add" (append the
	// words of Text to the call's flags).
	Action string
	Text   string
	Once   bool
}

type engine struct {
	Containers []*container
	Volumes    []*object
	Images     []*image
	Faults     []Fault
	Made       int
}

type object struct {
	Name    string
	Labels  map[string]string
	Created time.Time
}

// failure is docker's way to say no.
type failure string

func (f failure) Error() string { return string(f) }

// Main is the fake's entry point.
func Main() {
	code, err := run(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		if code = 1; !errors.As(err, new(failure)) {
			code = 99
		}
	}
	os.Exit(code)
}

// SetFault adds a fault to the engine in dir, or with no Action clears them all.
func SetFault(dir string, fault Fault) error {
	return update(dir, func(e *engine) error {
		if e.Faults = append(e.Faults, fault); fault.Action == "" {
			e.Faults = nil
		}
		return nil
	})
}

func run(args []string) (code int, err error) {
	dir := os.Getenv(DirVariable)
	var fault Fault
	err = update(dir, func(e *engine) error {
		line := strings.Join(strings.Fields(strings.Join(args, " ")), " ")
		if i := slices.IndexFunc(e.Faults, func(f Fault) bool { return strings.HasPrefix(line, f.Prefix) }); i >= 0 {
			if fault = e.Faults[i]; fault.Once {
				e.Faults = slices.Delete(e.Faults, i, i+1)
			}
		}
		return appendLine(filepath.Join(dir, "calls"), line)
	})
	switch {
	case err != nil:
		return 0, err
	case fault.Action == "fail":
		return 0, failure(fault.Text)
	case fault.Action == "print":
		fmt.Println(fault.Text)
		return 0, nil
	case fault.Action == "hang":
		return 0, hang(dir, func() bool { return false })
	case fault.Action == "add":
		args = slices.Insert(args, 1, strings.Fields(fault.Text)...)
	}
	if code, err = dispatch(dir, args, fault.Action == "lose"); fault.Action == "lose" {
		return 0, failure(fault.Text)
	}
	return code, err
}

func dispatch(dir string, args []string, mute bool) (code int, err error) {
	name, rest := args[0], args[1:]
	if name == "volume" || name == "image" || name == "container" {
		name, rest = name+" "+rest[0], rest[1:]
	}
	c := parse(rest, name == "create" || name == "exec")
	switch name {
	case "exec":
		return execute(dir, c, mute)
	case "cp":
		return 0, copyFiles(dir, c)
	}
	handler := handlers[name]
	if handler == nil {
		return 0, fmt.Errorf("fake docker: unexpected call %q", args)
	}
	var failed error
	err = update(dir, func(e *engine) error {
		var lines []string
		if lines, failed = handler(e, c); len(lines) > 0 && !mute {
			fmt.Println(strings.Join(lines, "\n"))
		}
		return nil
	})
	return 0, errors.Join(failed, err)
}

// A call is a subcommand's flags and operands.
type call struct {
	flags    map[string][]string
	operands []string
}

var switches = []string{"--all", "--no-trunc", "--quiet", "-f", "-v", "--read-only", "--no-healthcheck",
	"--interactive", "--attach", "--privileged"}

func parse(args []string, hasCommand bool) call {
	c := call{flags: make(map[string][]string)}
	for ; len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case arg == "-" || !strings.HasPrefix(arg, "-") || hasCommand && len(c.operands) > 0:
			c.operands = append(c.operands, arg)
		case slices.Contains(switches, arg):
			c.flags[arg] = []string{""}
		default:
			c.flags[arg], args = append(c.flags[arg], args[1]), args[1:]
		}
	}
	return c
}

func (c call) has(flag string) bool { return c.flags[flag] != nil }

func (c call) last(flag string) string {
	if values := c.flags[flag]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// update changes the engine under a lock, since calls come side by side.
func update(dir string, change func(*engine) error) error {
	claim, err := state.TryClaim(filepath.Join(dir, "engine.lock"))
	for try := 0; claim == nil && try < 10000; try++ { // on Windows, contention can be an error
		time.Sleep(2 * time.Millisecond)
		claim, err = state.TryClaim(filepath.Join(dir, "engine.lock"))
	}
	if claim == nil {
		return fmt.Errorf("fake docker: no lock: %v", err)
	}
	defer claim.Release()
	var e engine
	path := filepath.Join(dir, "engine.json")
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &e)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := change(&e); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", []byte(encode(e)), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func encode[T any](value T) string {
	data, _ := json.Marshal(value) // plain data
	return string(data)
}

func appendLine(path, line string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, line)
	return errors.Join(err, f.Close())
}

// hang waits to be killed or released, but does not outlive a failed test for long.
func hang(dir string, released func() bool) error {
	if err := appendLine(filepath.Join(dir, "hanging"), ""); err != nil {
		return err
	}
	for range 6000 {
		if released() {
			return nil
		}
		time.Sleep(20 * time.Millisecond)
	}
	return errors.New("fake docker: nothing ended a hanging call")
}
