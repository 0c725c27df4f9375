package hostbase

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

// addJava takes a JDK. A distribution keeps its stock settings in /etc, behind
// links, and it cannot start without them.
func addJava(r *rootFS, t Toolchain, home string) {
	mayHoldLogins := named("jmxremote.password", "net.properties")
	r.tree(t.Prefix, home, func(rel string) bool {
		return mayHoldLogins(rel) || named("man", "demo", "docs", "legal", "src.zip")(rel)
	})
	_ = filepath.WalkDir(t.Prefix, func(file string, entry fs.DirEntry, _ error) error { // what cannot be read is passed over
		if entry != nil && entry.Type()&fs.ModeSymlink != 0 && !mayHoldLogins(file) {
			if target := realPath(file); strings.HasPrefix(target, "/etc/java") || path.Base(target) == "cacerts" {
				r.file(target, home+strings.TrimPrefix(file, t.Prefix))
			}
		}
		return nil
	})
}

// javaHelper accepts Maven or Gradle inside its own distribution.
func javaHelper(h *helper) bool {
	h.root = path.Dir(path.Dir(h.program))
	return len(under(h.root, "lib/maven-core*.jar"))+len(under(h.root, "lib/gradle-launcher*.jar")) > 0
}

// addBuildTool takes Maven or Gradle, without the settings that its owner edits.
func (h helper) addBuildTool(r *rootFS, command string) {
	home := map[string]string{"mvn": "/usr/share/maven", "gradle": "/opt/gradle"}[h.name]
	r.tree(h.root, home, named("conf", "init.d", "man", "docs", "src", "gradle.properties"))
	for _, file := range []string{"bin/m2.conf", "conf/logging/simplelogger.properties"} {
		r.file(path.Join(h.root, file), path.Join(home, file))
	}
	r.link(command, path.Join(home, "bin", h.name))
}
