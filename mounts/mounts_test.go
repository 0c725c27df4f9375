package mounts_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/mounts"
)

func ExampleArgs() {
	fmt.Println(mounts.Args(mounts.Volume("src", "/work/repo"), mounts.Tmpfs("/tmp", 1024)))
	args, err := mounts.Args(mounts.Volume("/home/me", "/work/repo"))
	fmt.Println(args, strings.Replace(err.Error(), ": ", ":\n", 1))
	// Output:
	// [--mount type=volume,source=src,target=/work/repo --tmpfs /tmp:exec,nosuid,nodev,mode=1777,size=1024] <nil>
	// [] refusing to mount "/home/me" at "/work/repo":
	// a volume's name is two or more letters, digits, '_', '.' or '-', and never a path
}

func TestOneBadMountRefusesAll(t *testing.T) {
	for _, bad := range []mounts.Mount{
		{Type: "bind", Source: "src", Target: "/a"},
		{Source: "src", Target: "/a"},
		{Type: mounts.TypeTmpfs, Source: "src", Target: "/a"},
		{Type: mounts.TypeVolume, Target: "/a", Labels: []string{"a=b,volume-opt=o=bind"}},
		mounts.Volume("./src", "/a"),
		mounts.Volume(`C:\src`, "/a"),
		mounts.Volume("src\n", "/a"),
		mounts.Volume("src", "/a,type=bind,source=/"),
		mounts.Volume("src", "/a\n"),
		mounts.Volume("src", `/"a"`),
		mounts.Volume("src", "a"),
		mounts.Volume("src", "/a/.."),
		mounts.Volume("src", "/good"),
		mounts.Tmpfs("/a:suid", 0),
	} {
		args, err := mounts.Args(mounts.Volume("good", "/good"), bad)
		if args != nil || !errors.As(err, new(*mounts.BindError)) {
			t.Errorf("%+v gave %q, %v", bad, args, err)
		}
	}
}

// FuzzArgs checks that docker, reading what is accepted as CSV, finds just the
// fields that were meant.
func FuzzArgs(f *testing.F) {
	pieces := []string{"/", "a", "bc", "/d", ",", `"`, "\n", "=", "type=bind", " ", ".."}
	random := rand.New(rand.NewPCG(1, 2))
	word := func() (s string) {
		for range 1 + random.IntN(3) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for range 300 {
		f.Add("v"+word(), "/"+word(), word())
	}
	f.Fuzz(func(t *testing.T, name, target, label string) {
		args, err := mounts.Args(mounts.Mount{
			Type: mounts.TypeVolume, Source: name, Target: target, ReadOnly: true, Labels: []string{label},
		})
		if err != nil || name == "" {
			return
		}
		got, err := csv.NewReader(strings.NewReader(args[1])).Read()
		if want := []string{"type=volume", "source=" + name, "target=" + target, "readonly",
			"volume-label=" + label}; !slices.Equal(got, want) {
			t.Errorf("docker reads %q as %q, %v", args[1], got, err)
		}
	})
}
