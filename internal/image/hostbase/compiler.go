package hostbase

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

// buildTools are the compilers, and the programs that drive them.
var buildTools = strings.Fields(`
	gcc g++ c++ cpp c89 c99 gcov gcc-ar gcc-nm gcc-ranlib as ld ld.bfd ld.gold ar ranlib nm objcopy objdump readelf strip
	strings size addr2line c++filt gmake pkg-config pkgconf cmake ctest cpack ninja m4 bison yacc flex
	autoconf autoheader autom4te autoreconf autoupdate automake aclocal libtool libtoolize
	pg_config mysql_config mariadb_config xml2-config xslt-config curl-config krb5-config ncursesw6-config`)

// The libraries to build against are those of buildpack-deps, on which the
// official images stand, less ImageMagick and GTK.
var (
	// packages are names for pkg-config, whose files name the libraries.
	packages = strings.Fields(`
		zlib libffi openssl libcrypt libxcrypt liblzma libzstd bzip2 sqlite3 readline ncurses ncursesw panelw tinfo
		yaml-0.1 expat libxml-2.0 libxslt libexslt libcurl libpq mariadb mysqlclient libevent gmp gmpxx krb5 krb5-gssapi
		glib-2.0 libmaxminddb libjpeg libpng libpng16 libwebp libtiff-4 freetype2 uuid libmagic libtirpc libnsl gtest
		gtest_main`)
	// bareLibraries have no such file everywhere.
	bareLibraries = strings.Fields(`
		pthread dl rt util resolv crypt z ffi ssl crypto bz2 gdbm gdbm_compat db history curses termcap magic ltdl`)
	headerFolders = strings.Fields(`
		arpa asm asm-generic bits c++ gnu linux misc mtd net netinet netpacket nfs protocols rdma rpc rpcsvc scsi sound
		sys video openssl lzma readline ncursesw libxml2 libxslt libexslt unicode curl postgresql mariadb mysql event2
		mit-krb5 krb5 gssapi glib-2.0 libpng libpng16 webp freetype2 brotli uuid tirpc gtest`)
)

var gccVersion = lazy.Regexp(`gcc-(\d+)$`)

// addCompiler takes gcc and g++, the build systems and the common libraries.
func addCompiler(r *rootFS) {
	gcc := realPath(systemProgram("gcc"))
	if gcc == "" {
		return
	}
	version := "*"
	if match := gccVersion().FindStringSubmatch(gcc); match != nil {
		version = match[1]
		r.programs("gcc-"+version, "g++-"+version)
	}
	r.file(gcc, "/usr/bin/cc")
	r.programs(buildTools...)
	r.keep(slices.Concat(under("/usr/bin", "automake-*"), under("/usr/bin", "aclocal-*"),
		under("/usr/share/misc", "config.*"))...)
	for _, data := range strings.Fields("cmake cmake-* autoconf automake-* aclocal aclocal-* libtool bison") {
		r.keepTrees(named("Help"), under("/usr/share", data)...)
	}
	unused := named("f951", "gnat1", "go1", "d21", "cc1obj*", "plugin", "ada*", "32", "x32", "lib*san.a", "lib[lt]san*",
		"libhwasan*", "libgfortran*", "libcc1*")
	for _, dir := range append(under("/usr/lib/gcc", "*/"+version), under("/usr/libexec/gcc", "*/"+version)...) {
		triple := path.Base(path.Dir(dir))
		r.keepTrees(unused, dir)
		r.programs(triple+"-gcc", triple+"-g++", triple+"-ar")
		r.keepTrees(named("python*"), "/usr/include/"+triple)
	}
	addLibraries(r)
}

func addLibraries(r *rootFS) {
	r.keep(under("/usr/include", "*.h")...)
	for _, name := range headerFolders {
		r.keepTrees(nil, "/usr/include/"+name)
	}
	r.keepTrees(nil, r.libs.home+"/glib-2.0/include")
	r.besideLibc("*crt[1in].o", "libc.so", "libc.a", "lib*_nonshared.a", "libm.so", "libm.a", "libm-*.a", "libmvec.*",
		"libstdc++.so", "libgcc_s.so", "libatomic.so.1", "libgomp.so.1", "libasan.so.*", "libubsan.so.*",
		"libpthread.a", "libdl.a", "librt.a", "libutil.a")
	for _, name := range bareLibraries {
		r.besideLibc("lib" + name + ".so*")
	}
	for _, name := range packages {
		addPackage(r, name)
	}
}

// addPackage takes a pkg-config file, its libraries and the packages that it
// requires, without which pkg-config refuses it.
func addPackage(r *rootFS, name string) {
	file := firstExisting(r.libs.home+"/pkgconfig/"+name+".pc", "/usr/share/pkgconfig/"+name+".pc")
	if file == "" || r.taken[file] {
		return
	}
	r.keep(file)
	for line := range strings.Lines(head(file, 64<<10)) {
		field, value, _ := strings.Cut(line, ":")
		for word := range strings.FieldsSeq(strings.ReplaceAll(value, ",", " ")) {
			library, isLibrary := strings.CutPrefix(word, "-l")
			switch {
			case strings.HasPrefix(field, "Requires"):
				addPackage(r, word) // a version or an operator names no file
			case field == "Libs" && isLibrary && exists(r.libs.home+"/lib"+library+".so"):
				r.besideLibc("lib" + library + ".so*")
			case field == "Libs" && isLibrary:
				r.besideLibc("lib" + library + ".a")
			}
		}
	}
}
