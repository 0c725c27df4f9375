package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/xrash/smetrics"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// MaxBytes bounds a file, since the decoder's time grows with the square of its keys.
const MaxBytes = 128 << 10

const maxFolders = 64

var (
	// otherWords are what people call our keys.
	otherWords = map[string]string{
		"test": "command", "tests": "command", "run": "command", "script": "command", "cmd": "command",
		"environment": "env", "variables": "env", "packages": "apt", "system": "apt", "system-packages": "apt",
		"toolchains": "runtimes", "versions": "runtimes", "python": "runtimes", "node": "runtimes",
		"projects": "folders", "dirs": "folders", "prepare": "setup", "network": "net", "secret": "secrets",
	}
	// hostWords ask for something of the host, and are keys of no file.
	hostWords = []string{"mounts", "mount", "volumes", "privileged", "ssh-key", "provider", "unconfined", "limits", "out"}
)

// ParseRepository reads a repository's file. Its errors start with the line, where there is one.
func ParseRepository(data []byte) (Layer, error) {
	layer := Layer{From: RepoFile}
	if err := decode(data, &layer.Repository); err != nil {
		return layer, err
	}
	return layer, layer.check()
}

// decode's errors show no value, which may be a secret.
func decode[T any](data []byte, into *T) error {
	if len(data) > MaxBytes {
		return fmt.Errorf("it is larger than the limit of %d KiB", MaxBytes>>10)
	}
	err := toml.NewDecoder(bytes.NewReader(text.Decode(data))).DisallowUnknownFields().Decode(into)
	if unknown := (*toml.StrictMissingError)(nil); errors.As(err, &unknown) {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: %w", line, unknownKey(reflect.TypeFor[T](), unknown.Errors[0].Key()))
	}
	if malformed := (*toml.DecodeError)(nil); errors.As(err, &malformed) {
		line, _ := malformed.Position()
		return fmt.Errorf("line %d: %s", line, text.Line(wrongType(strings.TrimPrefix(err.Error(), "toml: "))))
	}
	return err
}

// wrongType puts the decoder's word on Go's types into the file's terms.
func wrongType(message string) string {
	_, wanted, isAboutType := strings.Cut(message, " of type ")
	switch {
	case !isAboutType:
		return message
	case wanted == "string" || wanted == reflect.TypeFor[Value]().String():
		return "this takes text in quotes"
	case strings.HasPrefix(wanted, "[]"):
		return `this takes a list, such as ["a", "b"]`
	case strings.HasPrefix(wanted, "map"):
		return `this takes a table, such as { name = "value" }`
	}
	return "this takes a number"
}

// keysOf returns the type of each key of a table.
func keysOf(table reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(table) {
		if key := field.Tag.Get("toml"); key != "" {
			keys[key] = field.Type
		}
	}
	return keys
}

// unknownKey explains the first part of a dotted key that the file's type lacks.
func unknownKey(file reflect.Type, dotted []string) error {
	table, key := file, ""
	for _, key = range dotted {
		if table.Kind() == reflect.Map {
			table = table.Elem()
		} else if inner := keysOf(table)[key]; inner != nil && inner.Kind() == reflect.Map {
			table = inner
		} else {
			break
		}
	}
	known := slices.Sorted(maps.Keys(keysOf(table)))
	word := strings.ReplaceAll(strings.ToLower(fmt.Sprintf("%.40s", key)), "_", "-")
	word = cmp.Or(otherWords[word], word)
	if file == reflect.TypeFor[Repository]() && (keysOf(reflect.TypeFor[Box]())[word] != nil ||
		slices.Contains(hostWords, word)) {
		return sandbox.WithHint(
			fmt.Errorf("a repository cannot set %.40q: the network, limits, secrets and host paths are yours to choose", key),
			"remove that line, and say it with a flag or in your own settings file")
	}
	nearest := slices.MinFunc(known, func(a, b string) int {
		return cmp.Compare(smetrics.WagnerFischer(word, a, 1, 1, 2), smetrics.WagnerFischer(word, b, 1, 1, 2))
	})
	return sandbox.WithHint(fmt.Errorf("unknown key %.40q; did you mean %q?", key, nearest),
		"the keys there are "+strings.Join(known, ", "))
}

// check also gives each folder its one spelling.
func (r *Repository) check() error {
	if len(r.Folders) > maxFolders {
		return fmt.Errorf("it names more than the limit of %d folders", maxFolders)
	}
	given, versions := r.Folders, map[string]Value{}
	r.Folders = map[string]Project{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		dir := path.Clean(name)
		_, repeated := r.Folders[dir]
		switch {
		case !fs.ValidPath(dir) || strings.ContainsAny(dir, `:\`) || dir[0] == '~':
			return fmt.Errorf("the folder %.80q is not within the repository, and no host path can be named", name)
		case dir == ".":
			return errors.New("the top folder's settings go at the top of the file, and not under folders")
		case repeated:
			return fmt.Errorf("the folder %.80q is named twice", dir)
		}
		r.Folders[dir] = given[name]
	}
	return cmp.Or(r.Project.check(versions), checkEach(r.Folders, versions))
}

func checkEach(folders map[string]Project, versions map[string]Value) (err error) {
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		err = cmp.Or(err, folders[dir].check(versions))
	}
	return err
}

// check adds the project's runtimes to the versions of the file's other folders.
func (p Project) check(versions map[string]Value) error {
	texts := p.Command + p.Setup
	for _, s := range pairs(p.Env) {
		if texts += s.Value; !shell.IsName(s.Name) {
			return fmt.Errorf("env has %.40q, and a variable's name is of letters, digits and '_'", s.Name)
		}
	}
	for _, s := range pairs(p.Runtimes) {
		if other, named := versions[s.Name]; named && other != Value(s.Value) {
			return fmt.Errorf("its folders ask for two versions of %.40q, and a box has one", s.Name)
		}
		versions[s.Name] = Value(s.Value)
	}
	if strings.ContainsRune(texts, 0) {
		return errors.New("a command or a variable cannot hold a NUL byte")
	}
	return nil
}
