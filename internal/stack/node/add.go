package node

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// addCommands change the manifest and the lockfile, and do as little else as each manager can.
var addCommands = map[string]string{
	npm:   "npm_add",
	pnpm:  "pnpm add --lockfile-only --ignore-scripts --ignore-workspace-root-check",
	yarn:  "yarn add --non-interactive --ignore-scripts --ignore-engines --ignore-workspace-root-check",
	berry: "yarn add --mode=update-lockfile",
	bun:   "bun add --ignore-scripts",
}

func (p *project) addAdders() {
	for _, dir := range append([]string{p.dir}, p.members...) {
		p.AddAdder(dir, func(packages []string, dev bool) stack.Addition {
			command := addCommands[p.manager.kind()] + stack.DevFlag(dev, "-D") + " " + shell.Join(packages...)
			manifest := stack.Edit{File: path.Join(dir, manifestName), Apply: takeDependencies}
			return stack.Addition{
				Script: installScript + "export CI=false\n" + command,
				Edits:  append(stack.Rewritten(p.dir, p.manager.lockfile), manifest),
			}
		})
	}
}

// takeDependencies gives a manifest the dependencies of the installer's copy, which
// lacks some of its other fields. All else in it keeps its place and its spacing.
func takeDependencies(old, made []byte) []byte {
	var before, after map[string]json.RawMessage
	document, err := hujson.Parse(old)
	object, isObject := document.Value.(*hujson.Object)
	if err != nil || !isObject || json.Unmarshal(old, &before) != nil || json.Unmarshal(made, &after) != nil {
		return old
	}
	indent := "  "
	if len(object.Members) == 0 {
		object.AfterExtra = hujson.Extra("\n")
	} else if _, own, lined := bytes.Cut(object.Members[0].Name.BeforeExtra, []byte("\n")); lined {
		indent = strings.TrimLeft(string(own), "\n")
	}
	for _, field := range dependencyFields {
		i := slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool { return nameOf(m) == field })
		text := render(after[field], indent)
		switch {
		case bytes.Equal(text, render(before[field], indent)):
		case text == nil:
			object.Members = slices.Delete(object.Members, i, i+1)
		case i >= 0:
			object.Members[i].Value.Value = hujson.Literal(text)
		default:
			object.Members = append(object.Members, hujson.ObjectMember{
				Name:  hujson.Value{BeforeExtra: hujson.Extra("\n" + indent), Value: hujson.String(field)},
				Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal(text)},
			})
		}
	}
	return document.Pack()
}

func nameOf(m hujson.ObjectMember) string {
	name, _ := m.Name.Value.(hujson.Literal)
	return name.String()
}

// render lays out a table of dependencies one level in, and is nil for none.
func render(table json.RawMessage, indent string) []byte {
	var versions map[string]string
	if json.Unmarshal(table, &versions) != nil || len(versions) == 0 {
		return nil
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent, indent)
	_ = encoder.Encode(versions) // strings always encode
	return bytes.TrimSpace(out.Bytes())
}
