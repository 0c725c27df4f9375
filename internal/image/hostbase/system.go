package hostbase

import (
	"path"
	"slices"
	"strings"
)

// everyday are the programs of every base, where the machine has them.
var everyday = strings.Fields(`
	sh bash dash [ arch base32 base64 basename cat chgrp chmod chown cksum comm cp csplit cut date dd df dirname du
	echo env expand expr false fmt fold groups head id install join link ln ls md5sum mkdir mkfifo mknod mktemp mv nice nl
	nohup nproc od paste printenv printf pwd readlink realpath rm rmdir seq sha1sum sha256sum sha512sum shuf sleep sort
	split stat stty sum sync tac tail tee test timeout touch tr true truncate tty uname uniq unlink wc whoami yes
	grep egrep fgrep sed awk find xargs diff cmp diff3 patch tar gzip gunzip zcat bzip2 xz unzip
	ps kill pgrep pkill free setsid flock getopt hostname which less clear tput getent getconf ldd
	make curl git git-upload-pack git-receive-pack git-upload-archive ssh ssh-keygen`)

const terminals = `ansi dumb linux vt100 vt220 xterm xterm-color xterm-256color
	screen screen-256color tmux tmux-256color`

// systemProgram ignores PATH, which differs between shells and may lead into a
// home folder.
func systemProgram(name string) string {
	return firstExisting("/usr/bin/"+name, "/bin/"+name, "/usr/local/bin/"+name)
}

func systemPrograms(lists ...[]string) (files []string) {
	for _, name := range slices.Concat(lists...) {
		files = append(files, systemProgram(name))
	}
	return files
}

func firstExisting(files ...string) string {
	for _, file := range files {
		if exists(file) {
			return file
		}
	}
	return ""
}

// caBundles are where the TLS libraries of common distributions look.
var caBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/ssl/cert.pem", "/etc/pki/tls/cert.pem", "/usr/lib/ssl/cert.pem",
}

func caBundle() string { return firstExisting(caBundles...) }

func (r *rootFS) programs(names ...string) {
	for _, name := range names {
		r.file(systemProgram(name), "/usr/bin/"+name)
	}
}

func addSystem(r *rootFS) {
	r.programs(everyday...)
	addGitHelpers(r)
	for _, bundle := range caBundles {
		r.file(caBundle(), bundle)
	}
	// The C library loads these by name, at run time.
	r.besideLibc("libnss_files.so.2", "libnss_dns.so.2", "libresolv.so.2", "libgcc_s.so.1",
		"libpthread.so.0", "libdl.so.2", "librt.so.1", "libutil.so.1", "libm.so.6", "libstdc++.so.6")
	r.text("/etc/nsswitch.conf", 0o644, "passwd: files\ngroup: files\nhosts: files dns\n")
	r.keep("/etc/os-release", "/etc/protocols", "/etc/services")
	r.keepTrees(nil, "/usr/lib/locale/C.utf8", "/usr/lib/locale/C.UTF-8")
	for terminal := range strings.FieldsSeq(terminals) {
		name := path.Join("terminfo", terminal[:1], terminal)
		r.file(firstExisting("/lib/"+name, "/usr/share/"+name), "/usr/share/"+name)
	}
	r.link("/usr/lib/terminfo", "/usr/share/terminfo")
	r.text("/etc/shells", 0o644, "/bin/sh\n/bin/bash\n/usr/bin/sh\n/usr/bin/bash\n")
	r.text("/etc/profile", 0o644, "# A login shell keeps the box's PATH.\n")
	for dir := range strings.FieldsSeq("/run /opt /mnt /srv /var/lib /var/log /var/cache /usr/local/bin") {
		r.dir(dir)
	}
	r.link("/var/run", "/run")
	r.link("/var/tmp", "/tmp") // the root is read-only
}

// addGitHelpers takes the transports and the shell scripts. The other programs
// there are built into git, or are servers and mail tools.
func addGitHelpers(r *rootFS) {
	prefix := path.Dir(path.Dir(realPath(systemProgram("git"))))
	wanted := named("git-remote-http", "git-remote-https", "git-http-backend", "git-sh-i18n--envsubst")
	for _, dir := range []string{prefix + "/lib/git-core", prefix + "/libexec/git-core"} {
		for _, file := range under(dir, "git-*") {
			if wanted(file) || !isELF(file) {
				r.keep(file)
			}
		}
	}
	for _, dir := range []string{"info", "hooks"} { // the machine's own templates are settings
		r.dir(path.Join("/", prefix, "share/git-core/templates", dir))
	}
	r.text(path.Join("/", prefix, "share/git-core/templates/info/exclude"), 0o644, "")
}
