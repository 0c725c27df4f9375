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
	// What cannot be read is passed over.
	_ = filepath.WalkDir(t.Prefix, func(file string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type()&fs.ModeSymlink != 0 && !mayHoldLogins(file) {
			if target := realPath(file); strings.HasPrefix(target, "/etc/java") || path.Base(target) == "cacerts" {
				r.file(target, home+strings.TrimPrefix(file, t.Prefix))
			}
		}
		return nil
	})
}

// javaManager accepts Maven or Gradle inside its own distribution.
func javaManager(pm *manager) bool {
	pm.root = path.Dir(path.Dir(pm.program))
	return len(under(pm.root, "lib/maven-core*.jar"))+len(under(pm.root, "lib/gradle-launcher*.jar")) > 0
}

// addBuildTool takes Maven or Gradle, without the settings that its owner edits.
func (pm manager) addBuildTool(r *rootFS, command string) {
	home := map[string]string{"mvn": "/usr/share/maven", "gradle": "/opt/gradle"}[pm.name]
	r.tree(pm.root, home, named("conf", "init.d", "man", "docs", "src", "gradle.properties"))
	for _, file := range []string{"bin/m2.conf", "conf/logging/simplelogger.properties"} {
		r.file(path.Join(pm.root, file), path.Join(home, file))
	}
	r.link(command, path.Join(home, "bin", pm.name))
}
