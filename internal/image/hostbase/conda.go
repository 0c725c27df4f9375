package hostbase

import (
	"path/filepath"
	"slices"
	"strings"
)

// inConda finds a program in the environments of conda, mamba and micromamba:
// those that they registered, and those in their usual folders.
func (m machine) inConda(program string) []string {
	roots := []string{m.env.Get("MAMBA_ROOT_PREFIX"), m.env.Get("CONDA"), "/opt/conda"}
	for _, name := range strings.Fields(".conda .local/share/mamba micromamba miniforge3 miniconda3 anaconda3") {
		roots = append(roots, m.home(name))
	}
	var found []string
	for _, root := range roots {
		found = slices.Concat(found, under(root, program), under(root, "envs/*/"+program))
	}
	for prefix := range strings.Lines(head(m.home(".conda/environments.txt"), 64<<10)) {
		found = append(found, under(strings.TrimSpace(prefix), program)...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// addCondaData points the paths that conda compiles into its own OpenSSL,
// ncurses and Python at the system's data.
func addCondaData(r *rootFS, t Toolchain) {
	if !exists(t.in("conda-meta")) {
		return
	}
	r.link(t.in("ssl/cert.pem"), caBundles[0])
	r.link(t.in("ssl/openssl.cnf"), opensslConfigs[0])
	r.link(t.in("share/zoneinfo"), "/usr/share/zoneinfo")
	r.link(t.in("share/terminfo"), "/usr/share/terminfo")
}

// addCondaNodeHeaders takes the headers of the libraries that conda's Node
// shares, to where an official Node has its own copies.
func addCondaNodeHeaders(r *rootFS, t Toolchain) {
	if !exists(t.in("conda-meta")) {
		return
	}
	dst := t.home + "/include/node"
	r.file(t.in("include/uv.h"), filepath.Join(dst, "uv.h"))
	for _, dir := range []string{"uv", "openssl"} {
		r.tree(t.in("include", dir), filepath.Join(dst, dir), nil)
	}
}

// condaJDK returns the version of a JDK from conda, which has no file of its own that says it.
func condaJDK(t Toolchain) string {
	for _, record := range under(strings.TrimSuffix(t.Prefix, "/lib/jvm"), "conda-meta/openjdk-[0-9]*.json") {
		return strings.Split(filepath.Base(record), "-")[1]
	}
	return ""
}
