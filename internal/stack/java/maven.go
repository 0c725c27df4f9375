package java

import (
	"cmp"
	"encoding/xml"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

const pomName = "pom.xml"

// pom is what we read of one. Maven reads the rest.
type pom struct {
	Packaging      string   `xml:"packaging"`
	Parent         string   `xml:"parent>relativePath"`
	Modules        []string `xml:"modules>module"`
	ProfileModules []string `xml:"profiles>profile>modules>module"`
	Sources        string   `xml:"build>sourceDirectory"`
	TestSources    string   `xml:"build>testSourceDirectory"`
	Release        string   `xml:"properties>maven.compiler.release"`
	Source         string   `xml:"properties>maven.compiler.source"`
	JavaVersion    string   `xml:"properties>java.version"`
	Markers        []string `xml:"profiles>profile>activation>file>exists"`
	Plugins        []struct {
		Name    string `xml:"artifactId"`
		Release string `xml:"configuration>release"`
		Source  string `xml:"configuration>source"`
	} `xml:"build>plugins>plugin"`
}

var (
	// mavenSettings has the marker files by which a parent's profiles are turned on.
	mavenSettings = lazy.Regexp(`^(mvnw|\.mvn/.*|(src/(site|conf|config)/(.*/)?)?\.?profile[.-][\w-]+)$`)
	declaration   = lazy.Regexp(`^<\?xml[^>]*>`)
	baseDir       = lazy.Regexp(`^\$\{[\w.]*([bB]ase[dD]ir|ProjectDirectory)\}/`)
	// namedFile matches an element whose text may be the path of a plugin's settings.
	namedFile = lazy.Regexp(`>\s*([^<>\s]{1,200}\.(?:xml|properties|txt|json|ya?ml|toml|conf|config|groovy|jar))\s*<`)
)

func (all *builds) addMaven(root string, claimed map[string]bool) {
	all.addSmallSettings(all.FilesUnder(root, mavenSettings())...)
	var modules []string
	all.Follow(path.Join(root, pomName), func(file string) []string {
		claimed[path.Dir(file)], modules = true, append(modules, path.Dir(file))
		return all.addPom(root, file)
	})
	phase := all.testPhase(modules)
	all.Install("mvn "+phase, root, "maven_fetch "+phase)
	all.addSuite(root, "mvn --batch-mode "+phase, path.Join(root, pomName))
	all.Hide("Maven's output", "target/")
}

// testPhase is package if a module's tests can need another's jar: ModiTect makes a Java module of the jar alone.
func (all *builds) testPhase(modules []string) string {
	addsDescriptor := func(dir string) bool {
		return strings.Contains(all.Text(path.Join(dir, pomName)), "<goal>add-module-info</goal>")
	}
	requiresModules := func(dir string) bool {
		return !addsDescriptor(dir) &&
			(all.Has(dir, "src/main/java/module-info.java") || all.Has(dir, "src/test/java/module-info.java"))
	}
	if len(modules) > 2 && slices.ContainsFunc(modules[1:], addsDescriptor) &&
		slices.ContainsFunc(modules[1:], requiresModules) {
		return "package"
	}
	return "test"
}

// decodePom takes src for UTF-8, whatever it declares.
func decodePom[T any](src string) (p T, err error) {
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(src[:min(len(src), stack.MaxParsedBytes)], "?")))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	err = decoder.Decode(&p)
	return p, err
}

// addPom gives the installer one module, and returns the POMs that Maven reads with it.
func (all *builds) addPom(root, file string) (reached []string) {
	dir, src := path.Dir(file), strings.ToValidUTF8(all.TextUpTo(stack.MaxParsedBytes, file), "?")
	p, err := decodePom[pom](src)
	if err != nil {
		all.Fail(file, "%.200v", err)
	}
	all.Put(file, declaration().ReplaceAllString(src, "")) // it is UTF-8 now, whatever that says
	local := func(name string) string {
		resolved, inside := stack.Within(dir, baseDir().ReplaceAllString(strings.TrimSpace(name), ""))
		if !inside || strings.Contains(resolved, "${") {
			return ""
		}
		return resolved
	}
	for _, name := range slices.Concat(p.Modules, p.ProfileModules, []string{cmp.Or(p.Parent, "..")}) {
		if target := local(name); target != "" {
			reached = append(reached, target, path.Join(target, pomName))
		}
	}
	var settings []string
	for _, m := range namedFile().FindAllStringSubmatch(src, -1) {
		settings = append(settings, local(m[1]), path.Join(root, baseDir().ReplaceAllString(m[1], "")))
	}
	for _, name := range p.Markers {
		settings = append(settings, local(name))
	}
	all.addSmallSettings(settings...)
	if strings.TrimSpace(p.Packaging) != "pom" {
		main, test := local(cmp.Or(p.Sources, "src/main/java")), local(cmp.Or(p.TestSources, "src/test/java"))
		all.stubSources(cmp.Or(main, dir), cmp.Or(test, dir))
		all.stubSchemas(dir)
	}
	releases := []string{p.Release, p.Source, p.JavaVersion}
	for _, plugin := range p.Plugins {
		if plugin.Name == "maven-compiler-plugin" {
			releases = append(releases, plugin.Release, plugin.Source)
		}
	}
	for _, release := range releases {
		all.compilesFor(file, release)
	}
	return reached
}
