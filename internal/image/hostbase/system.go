package hostbase

import (
	"path"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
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

// systemProgram ignores PATH, which differs between shells and may lead into a
// home folder.
func systemProgram(name string) string {
	return firstExisting("/usr/bin/"+name, "/bin/"+name, "/usr/local/bin/"+name)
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
	r.tree("/usr/lib/locale/C.utf8", "/usr/lib/locale/C.utf8", nil)
	r.tree("/usr/lib/locale/C.UTF-8", "/usr/lib/locale/C.UTF-8", nil)
	for _, dir := range []string{"/lib/terminfo", "/usr/share/terminfo"} {
		for _, terminal := range []string{"d/dumb", "v/vt100", "x/xterm", "x/xterm-256color", "s/screen-256color", "t/tmux-256color"} {
			r.keep(path.Join(dir, terminal))
		}
	}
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
	r.dir(path.Join("/", prefix, "share/git-core/templates/info"))
}

var gccVersion = lazy.Regexp(`gcc-(\d+)$`)

// addCompiler takes gcc and g++, with what it takes to build against the C
// library, zlib, libffi and OpenSSL.
func addCompiler(r *rootFS) {
	gcc := realPath(systemProgram("gcc"))
	if gcc == "" {
		return
	}
	version := "*"
	if match := gccVersion().FindStringSubmatch(gcc); match != nil {
		version = match[1]
	}
	r.file(gcc, "/usr/bin/cc")
	r.programs("gcc", "g++", "c++", "cpp", "as", "ld", "ld.bfd", "ld.gold", "ar", "ranlib", "nm", "objcopy", "objdump", "readelf", "strip", "pkg-config")
	unused := named("lto1", "f951", "gnat1", "go1", "d21", "cc1obj*", "plugin", "ada*", "32", "x32", "lib*san*", "libgfortran*", "libcc1*")
	for _, dir := range append(under("/usr/lib/gcc", "*/"+version), under("/usr/libexec/gcc", "*/"+version)...) {
		triple := path.Base(path.Dir(dir))
		r.tree(dir, dir, unused)
		r.programs(triple+"-gcc", triple+"-g++", triple+"-ar")
		r.tree("/usr/include/"+triple, "/usr/include/"+triple, named("python*"))
	}
	r.keep(under("/usr/include", "*.h")...)
	for _, name := range strings.Fields("arpa asm asm-generic bits c++ gnu linux net netinet netpacket openssl protocols rpc scsi sys") {
		r.tree("/usr/include/"+name, "/usr/include/"+name, nil)
	}
	r.besideLibc("*crt[1in].o", "libc.so", "libc.a", "lib*_nonshared.a", "libm.so", "libm.a", "libm-*.a", "libmvec.*", "libstdc++.so",
		"libgcc_s.so", "libatomic.so.1", "libgomp.so.1")
	for _, name := range strings.Fields("pthread dl rt util resolv") {
		r.besideLibc("lib"+name+".a", "lib"+name+".so")
	}
	for _, name := range strings.Fields("crypt z ffi ssl crypto") {
		r.besideLibc("lib"+name+".so*", "pkgconfig/lib"+name+".pc")
	}
	r.besideLibc("pkgconfig/zlib.pc", "pkgconfig/openssl.pc")
}
