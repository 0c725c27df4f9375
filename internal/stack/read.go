package stack

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text"
)

// Limits on what planning reads.
const (
	maxManifestBytes = 16 << 20  // a file that we parse
	maxInputBytes    = 128 << 20 // any other: a lockfile, a local package
	maxTotalBytes    = 384 << 20
	maxLinkHops      = 8
)

// settingsFiles are read along with the manifests of a folder.
var settingsFiles = []string{
	".nvmrc", ".node-version", ".python-version", "runtime.txt", ".go-version", "rust-toolchain", "rust-toolchain.toml",
	".tool-versions", "mise.toml", ".mise.toml", ".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", "tox.ini",
	"package-lock.json", "pnpm-lock.yaml", "yarn.lock", "uv.lock", "poetry.lock", "Pipfile.lock", "go.sum", "Cargo.lock",
	"requirements.txt", "requirements-dev.txt",
}

// prefetch reads in one call what an ordinary plan will need.
func (p *planner) prefetch() {
	dirs := slices.DeleteFunc(p.candidates(projectFiles...), isAside)
	files := inEach(append(dirs[:min(len(dirs), maxProjects)], "."), slices.Concat(projectFiles, settingsFiles)...)
	p.load(slices.DeleteFunc(files, func(file string) bool {
		e, _ := p.entry(file)
		return e.Size > maxManifestBytes
	})...)
}

// load reads, in one call, those of the files that exist and are not read yet.
func (p *planner) load(files ...string) {
	var wanted []string
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		e, exists := p.entry(file)
		if _, done := p.files[file]; done || !exists {
			continue
		}
		if p.readBytes += e.Size; e.Size > maxInputBytes {
			p.fail(file, "larger than the limit of %d MiB", maxInputBytes>>20)
		} else if p.readBytes > maxTotalBytes {
			p.fail(file, "the manifests and local packages pass the limit of %d MiB in all", maxTotalBytes>>20)
		}
		wanted = append(wanted, file)
	}
	if p.err = cmp.Or(p.err, p.ctx.Err()); len(wanted) == 0 || p.err != nil {
		return
	}
	var read []File
	read, p.err = p.tree.Read(p.ctx, wanted)
	for _, f := range read {
		p.files[f.Path] = f
	}
}

// content returns a file, or the file in the tree that a link leads to.
func (p *planner) content(file string, limit int64) (File, bool) {
	target := file
	for range maxLinkHops {
		e, exists := p.entry(target)
		if e.Size > limit {
			p.fail(file, "larger than the limit of %d MiB", limit>>20)
		}
		p.load(target)
		f := p.files[target]
		if p.err != nil || !exists && target == file {
			return File{}, false
		}
		if exists && !f.Link {
			f.Path = file
			return f, true
		}
		var inside bool
		if target, inside = within(path.Dir(target), string(f.Data)); !exists || !inside {
			break
		}
	}
	p.fail(file, "a link that does not lead to a file in the repository")
	return File{}, false
}

func (p *planner) decoded(file string, limit int64) string {
	f, _ := p.content(file, limit)
	return string(text.Decode(f.Data))
}

// text returns a manifest as clean UTF-8, or "" if there is none.
func (p *planner) text(file string) string { return p.decoded(file, maxManifestBytes) }

// parse returns a manifest's document, or nil if there is none.
func (p *planner) parse(file string, read func(string) (*markup.Node, error)) *markup.Node {
	if !p.has(file) {
		return nil
	}
	doc, err := read(p.text(file))
	if err != nil {
		p.fail(file, "%v", err)
	}
	return doc
}

// put gives the installer a file with that content.
func (p *planner) put(file, content string) {
	p.inputs[file] = File{Path: file, Data: []byte(content)}
}

// addText gives the installer clean copies of those of the files that exist.
func (p *planner) addText(files ...string) {
	p.load(files...)
	for _, file := range files {
		if p.has(file) {
			p.put(file, p.decoded(file, maxInputBytes))
		}
	}
}

// addExact is addText for files whose every byte counts: archives, patches, source.
func (p *planner) addExact(files ...string) {
	p.load(files...)
	for _, file := range files {
		if f, ok := p.content(file, maxInputBytes); ok {
			p.inputs[file] = f
		}
	}
}

// stub gives the installer a stand-in for a source file that a tool only looks
// for, unless the path is taken or leads through a file.
func (p *planner) stub(file, content string) {
	folders := ancestors(path.Dir(file))
	_, taken := p.inputs[file]
	if taken || p.stubDirs[file] || len(p.under(file)) > 0 || strings.HasPrefix(file, ownDir) || slices.ContainsFunc(folders, func(dir string) bool {
		_, given := p.inputs[dir]
		return given || p.has(dir)
	}) {
		return
	}
	for _, dir := range folders {
		p.stubDirs[dir] = true
	}
	p.put(file, content)
}

// local resolves a path that manifest gives relative to dir.
func (p *planner) local(manifest, dir, name string) (string, bool) {
	target, inside := within(dir, name)
	if !inside {
		p.fail(manifest, "the path %.200q leads out of the repository", name)
	}
	return target, inside
}
