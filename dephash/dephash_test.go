package dephash_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/dephash"
)

func Example() {
	sum, _ := dephash.Sum([]dephash.File{{Path: "package.json", Data: []byte("{}\n")}}, "1.39.0")
	fmt.Println(dephash.Tag("My App", sum))
	// Output: ca-sbx:my-app-45e4fe5f3be8
}

func TestVectors(t *testing.T) {
	module, sums := dephash.File{Path: "go.mod", Data: []byte("module m\n")}, dephash.File{Path: "go.sum"}
	for _, c := range []struct {
		want  string
		files []dephash.File
	}{
		{"6a42003dffd0", nil},
		{"b679823f4b86", []dephash.File{{Path: "package.json", Data: []byte("{}\n")}}},
		{"b3c4b72f1cd1", []dephash.File{sums, module}},
		{"b3c4b72f1cd1", []dephash.File{module, sums}},
		{"0324a3da0c6d", []dephash.File{{Path: "sub/go.mod", Data: module.Data}}},
	} {
		if got, err := dephash.Sum(c.files, ""); got != c.want {
			t.Errorf("Sum(%q) = %s, %v; want %s", c.files, got, err, c.want)
		}
	}
	for _, ambiguous := range [][]dephash.File{{module, module}, {{Path: "a\x00b"}}} {
		if got, err := dephash.Sum(ambiguous, ""); err == nil {
			t.Errorf("Sum(%q) = %s", ambiguous, got)
		}
	}
}

func TestTag(t *testing.T) {
	for repo, want := range map[string]string{
		"a_b.C": "a_b.c", "a -+- b": "a-b", "._-a-_.": "a", "": "repo", "日本": "repo",
		strings.Repeat("a", 300): strings.Repeat("a", 115),
	} {
		if got := dephash.Tag(repo, "0123456789ab"); got != "ca-sbx:"+want+"-0123456789ab" {
			t.Errorf("Tag(%q) = %s", repo, got)
		}
	}
}
