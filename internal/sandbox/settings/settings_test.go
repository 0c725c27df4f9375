package settings

import (
	"encoding/binary"
	"fmt"
	"math/rand"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/quick"
	"unicode/utf16"
)

func TestMistakesNameTheirLineAndNoValue(t *testing.T) {
	for src, want := range map[string]string{
		"\nserivces = []":                        `line 2: unknown key "serivces"; did you mean "services"?`,
		"[folder.a]\ncommand = 'x'":              `line 1: unknown key "folder"; did you mean "folders"?`,
		"[folders.a]\n\nset_up = 'x'":            `line 3: unknown key "set_up"; did you mean "setup"?`,
		"packages = ['a']":                       `line 1: unknown key "packages"; did you mean "apt"?`,
		"[environment]\nA = 'hunter2'":           `line 1: unknown key "environment"; did you mean "env"?`,
		"command = ['a', 'b']":                   "line 1: this takes text in quotes",
		"apt = 'hunter2'":                        "line 1: this takes a list",
		"env = ['A=hunter2']":                    "line 1: this takes a table",
		"env.A = ['hunter2']":                    "line 1: this takes text in quotes",
		"env.A = hunter2":                        "line 1: ",
		"env.'A B' = 'hunter2'":                  `env has "A B"`,
		`command = "a\u0000"`:                    "a command or a variable cannot hold a NUL",
		"secrets = ['A@a.test']":                 `line 1: a repository cannot set "secrets"`,
		"ca_file = '/etc/passwd'":                `line 1: a repository cannot set "ca_file"`,
		"[limits]\nmemory = '9g'":                `line 1: a repository cannot set "limits"`,
		"[folders.a]\n[folders.'a/']":            `the folder "a" is named twice`,
		"[folders.'./']":                         "the top folder's settings go at the top",
		"runtimes.go=1\nfolders.a.runtimes.go=2": "its folders ask for two versions",
		strings.Repeat("#", MaxBytes+1):          "it is larger than the limit",
	} {
		_, err := ParseRepository([]byte(src))
		if got := fmt.Sprint(err); !strings.HasPrefix(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%.50q: got %q, want %q", src, got, want)
		}
	}
}

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	const src = "command = '''\na\nb'''\n[runtimes]\npython = 3.10\n"
	wide := binary.LittleEndian.AppendUint16(nil, 0xFEFF)
	for _, unit := range utf16.Encode([]rune(src)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	want := Project{Command: "a\nb", Runtimes: map[string]Value{"python": "3.10"}}
	for _, saved := range []string{src, "\uFEFF" + strings.ReplaceAll(src, "\n", "\r\n"), string(wide)} {
		if got, err := ParseRepository([]byte(saved)); err != nil || !reflect.DeepEqual(got.Project, want) {
			t.Errorf("%q: got %+v, %v", saved, got.Project, err)
		}
	}
}

func TestNoFolderLeadsOutOfTheRepository(t *testing.T) {
	parts := []string{"..", ".", "/", "a", `\`, "C:", "~", "b/", "../"}
	accepted := 0
	staysWithin := func(picks [4]uint8) bool {
		var name string
		for _, pick := range picks {
			name += parts[int(pick)%len(parts)]
		}
		layer, err := ParseRepository(fmt.Appendf(nil, "[folders.%q]", name))
		for dir := range layer.Folders {
			if accepted++; !filepath.IsLocal(dir) || dir != filepath.ToSlash(filepath.Clean(dir)) {
				return false
			}
		}
		return err != nil || len(layer.Folders) == 1
	}
	err := quick.Check(staysWithin, &quick.Config{MaxCount: 2000, Rand: rand.New(rand.NewSource(1))})
	if err != nil || accepted == 0 {
		t.Error(err, accepted)
	}
}

func TestAHigherLayerReplacesWhatIsInItsFolder(t *testing.T) {
	repo, err := ParseRepository([]byte("command = 'top'\napt = ['a']\nenv = {A = 1, B = 1}\n" +
		"folders.web = {command = 'web', apt = ['b']}\nfolders.webs.command = 'webs'\nfolders.'web/ui'.command = 'ui'"))
	if err != nil {
		t.Fatal(err)
	}
	own := Layer{From: "own"}
	own.Folders = map[string]Project{"web": {Command: "mine", Env: map[string]Value{"A": "2"}}}
	layers := Layers{own, repo}
	var commands []string
	for _, s := range layers.Commands() {
		commands = append(commands, s.Value)
	}
	apt, _ := layers.Apt()
	if got := fmt.Sprint(commands, len(apt), layers.Env("web/ui"), layers.Env("webs")); got !=
		"[mine top webs] 2 [A=1 B=1 A=2] [A=1 B=1]" {
		t.Error(got)
	}
}
