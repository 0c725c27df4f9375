package hostbase

import (
	_ "embed"
	"os"
	"path"
	"strings"
)

// ordinary are the programs that test suites take for granted, beyond the
// everyday ones.
var ordinary = strings.Fields(`
	b2sum basenc dir dircolors factor hostid logname numfmt pathchk pr ptx sha224sum sha384sum shred stdbuf tsort
	users vdir who bunzip2 bzcat unxz xzcat lzma zstd unzstd zip zipinfo zgrep zdiff cpio sdiff mawk gawk ed bc rev
	column hexdump xxd more script tset reset infocmp taskset ionice prlimit unshare lscpu mountpoint findmnt namei
	top uptime vmstat watch pidof pwdx pmap locale iconv zdump run-parts lsb_release gettext envsubst msgfmt openssl
	file wget scp sftp ssh-add ssh-agent ssh-keyscan gpg gpgv gpg-agent gpgconf gpg-connect-agent rsync jq sqlite3
	perl prove shasum pod2man pod2text`)

// opensslConfig stands in for the machine's, which is its owner's to edit.
//
//go:embed openssl.cnf
var opensslConfig string

// opensslConfigs are where the OpenSSL of common distributions looks.
var opensslConfigs = []string{"/etc/ssl/openssl.cnf", "/usr/lib/ssl/openssl.cnf", "/etc/pki/tls/openssl.cnf"}

// addOrdinary takes the programs and the data of an ordinary machine. Settings
// are written afresh; only tables that nobody keeps a secret in come from /etc.
func addOrdinary(r *rootFS) {
	r.programs(ordinary...)
	for _, file := range opensslConfigs {
		r.text(file, 0o644, opensslConfig)
	}
	r.link("/usr/lib/ssl/certs", "/etc/ssl/certs")
	r.besideLibc("ossl-modules/legacy.so")
	r.keep("/etc/mime.types", "/etc/debian_version", "/usr/lib/os-release", "/usr/libexec/coreutils/libstdbuf.so")
	r.keep("/usr/share/misc/magic.mgc", "/usr/share/file/magic.mgc", "/usr/share/file/misc/magic.mgc",
		"/usr/lib/file/magic.mgc")
	r.keep(under("/usr/share/dict", "*")...)
	r.keepTrees(named("right", "posix", "localtime"), "/usr/share/zoneinfo")
	r.link("/etc/localtime", "/usr/share/zoneinfo/UTC")
	r.text("/etc/timezone", 0o644, "Etc/UTC\n")
	addLocales(r)
	addPerl(r)
}

func addLocales(r *rootFS) {
	const maxArchive = 32 << 20 // one with every language is 200 MB
	if info, err := os.Stat("/usr/lib/locale/locale-archive"); err == nil && info.Size() <= maxArchive {
		r.keep("/usr/lib/locale/locale-archive")
	}
	r.keepTrees(nil, under("/usr/lib/locale", "en_US*")...)
	r.keepTrees(nil, path.Join(r.libs.home, "gconv"))
}

func addPerl(r *rootFS) {
	for _, dir := range []string{"/usr/share", "/usr/lib", r.libs.home} {
		r.keepTrees(named("*.pod", "CORE"), dir+"/perl", dir+"/perl5", dir+"/perl-base")
	}
}
