package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/sandbox/sandbox/"

// libraries may be imported anywhere outside the core.
var libraries = []string{
	"golang.org/x/", "mvdan.cc/sh/v3/syntax", "go.yaml.in/", "github.com/pelletier/go-toml/",
	"github.com/tailscale/hujson", "github.com/rogpeppe/go-internal/diff", "github.com/creack/pty",
}

// layer ranks a package: it may import its own rank and below.
func layer(pkg string) int {
	switch {
	case pkg == "box":
		return 4
	case pkg == "box/mcptools":
		return 5
	case !strings.Contains(pkg, "/") && pkg != ".":
		return 0 // the core
	case pkg == "." || strings.HasPrefix(pkg, "cmd/") || pkg == "internal/cli" || pkg == "internal/mcp":
		return 5
	case pkg == "internal/run":
		return 3
	case strings.HasPrefix(pkg, "internal/provider"):
		return 2
	}
	return 1
}

func TestImportsRunOneWay(t *testing.T) {
	testOnly := []string{"internal/test", "examples"}
	err := filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		name = filepath.ToSlash(name)
		if err == nil && (slices.Contains(testOnly, name) || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if target := strings.Trim(spec.Path.Value, `"`); !mayImport(path.Dir(name), target) {
				t.Errorf("%s imports %s", name, target)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func mayImport(pkg, target string) bool {
	ours, isOurs := strings.CutPrefix(target, module)
	switch {
	case isOurs:
		return layer(ours) <= layer(pkg) && !strings.HasPrefix(ours, "internal/test/kit")
	case strings.HasPrefix(target, "github.com/modelcontextprotocol/go-sdk/"),
		strings.HasPrefix(target, "github.com/google/jsonschema-go/"):
		return pkg == "internal/mcp" || pkg == "internal/codemode/mcpclient"
	case target == "github.com/urfave/cli/v2", target == "github.com/xrash/smetrics":
		return pkg == "internal/cli"
	case slices.ContainsFunc(libraries, func(prefix string) bool { return strings.HasPrefix(target, prefix) }):
		return layer(pkg) > 0
	}
	first, _, _ := strings.Cut(target, "/")
	return !strings.Contains(first, ".")
}
