package hostbase

import (
	"fmt"
	"path"
	"strings"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

// aptSources are the files in which a distribution names its own archive.
var aptSources = []string{"/etc/apt/sources.list", "/etc/apt/sources.list.d/debian.sources",
	"/etc/apt/sources.list.d/ubuntu.sources", "/etc/apt/apt-mirrors.txt"}

// addApt lets a container of the base download the distribution's packages. It
// comes last, since it lists the packages that the base has.
func addApt(r *rootFS) {
	if systemProgram("apt-get") == "" {
		return
	}
	r.programs("apt-get", "apt-config", "apt-key", "dpkg", "dpkg-deb", "sqv")
	for method := range strings.FieldsSeq("http https gpgv sqv store copy file mirror mirror+file") {
		r.keep("/usr/lib/apt/methods/" + method)
	}
	r.keep(under("/usr/share/dpkg", "*table")...)
	for _, maker := range []string{"debian", "ubuntu"} {
		r.keep(under("/usr/share/keyrings", maker+"-archive-*")...)
		r.keep(under("/etc/apt/trusted.gpg.d", maker+"-*")...)
	}
	for _, file := range append(under("/etc/apt/mirrors", "*.list"), aptSources...) {
		sources := commentLine().ReplaceAllString(head(file, 64<<10), "")
		if sources != "" && !strings.Contains(sources, "@") { // a login
			r.text(file, 0o644, sources)
		}
	}
	for dir := range strings.FieldsSeq("apt.conf.d preferences.d sources.list.d") {
		r.dir("/etc/apt/" + dir)
	}
	r.text("/var/lib/dpkg/status", 0o644, r.packagesTaken())
}

var commentLine = lazy.Regexp(`(?m)^[ \t]*#.*\n?`)

// packagesTaken is dpkg's record of the packages whose namesake program the base
// has, or all of whose programs, headers and libraries. It names no dependencies,
// so apt adds none for them.
func (r *rootFS) packagesTaken() string {
	var status strings.Builder
	for record := range strings.SplitSeq(head("/var/lib/dpkg/status", 64<<20), "\n\n") {
		var name, arch, kept string
		for line := range strings.Lines(record + "\n") {
			switch field, value, _ := strings.Cut(strings.TrimSpace(line), ": "); field {
			case "Package":
				name = value
			case "Architecture":
				arch = value
			case "Status", "Version", "Provides", "Multi-Arch":
				if line[0] != ' ' {
					kept += line
				}
			}
		}
		list := firstExisting("/var/lib/dpkg/info/"+name+".list", "/var/lib/dpkg/info/"+name+":"+arch+".list")
		if r.hasPackage(name, head(list, 8<<20)) {
			fmt.Fprintf(&status, "Package: %s\nArchitecture: %s\n%s\n", name, arch, kept)
		}
	}
	return status.String()
}

func (r *rootFS) hasPackage(name, files string) (has bool) {
	missing := false
	for file := range strings.SplitSeq(files, "\n") {
		file = canonical(file)
		dir := path.Dir(file)
		switch {
		case file == "/usr/bin/"+name && r.taken[file]:
			return true
		case dir == "/usr/bin" || strings.HasPrefix(file, "/usr/include/"):
			has, missing = true, missing || !r.taken[file]
		case dir == r.libs.home && strings.Contains(file, ".so"): // a library goes in under the name that programs ask for
			has, missing = true, missing || !r.taken[file] && realPath(file) != file
		}
	}
	return has && !missing
}
