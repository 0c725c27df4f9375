package java

import (
	_ "embed"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	//go:embed fetch.gradle
	fetchScript string
	//go:embed mirror.gradle
	mirrorScript string

	// gradleFile matches what a build is made of. Its own plugins count, source and all.
	gradleFile = lazy.Regexp(`^(gradlew|VERSION|version\.(txt|properties)|(gradle|buildSrc|build-logic)/.*|` +
		`(.*/)?([^/]*\.gradle(\.kts)?|gradle\.(properties|lockfile)))$`)
	buildScript  = lazy.Regexp(`(^|/)build\.gradle(\.kts)?$`)
	gradleTools  = lazy.Regexp(`(?:JavaLanguageVersion\.of|jvmToolchain)\((\d{1,2})\)`)
	gradleTarget = lazy.Regexp(`sourceCompatibility\s*=?\s*(?:JavaVersion\.VERSION_|['"])?([\d._]+)`)
)

func (all *builds) addGradle(root string) {
	isData := func(file string) bool { return strings.Contains(file, "/resources/") && !inOwnPlugin(root, file) }
	files := slices.DeleteFunc(all.FilesUnder(root, gradleFile()), isData)
	all.addSmallSettings(files...)
	all.readWrapper(root)
	from := ""
	for _, file := range files {
		if !buildScript().MatchString(file) || !all.IsInput(file) || inOwnPlugin(root, file) {
			continue
		}
		dir, src := path.Dir(file), all.Text(file)
		if from == "" || dir == root {
			from = file
		}
		all.stubSources(path.Join(dir, "src/main/java"), path.Join(dir, "src/test/java"))
		// The compiler is fetched only when it has work.
		if kotlin := path.Join(dir, "src/main/kotlin"); len(all.Under(kotlin)) > 0 {
			all.Stub(kotlin+"/sandbox/KotlinStub.kt", "package sandbox\n\ninternal class KotlinStub\n")
		}
		if m := gradleTools().FindStringSubmatch(src); m != nil {
			all.toolchains = append(all.toolchains, stack.Requirement{From: file, Text: m[1]})
		} else if m := gradleTarget().FindStringSubmatch(src); m != nil {
			all.compilesFor(file, m[1])
		}
	}
	all.Generate("fetch.gradle", fetchScript)
	all.Generate("mirror.gradle", mirrorScript)
	all.Install("gradle test", root, "gradle_fetch")
	if from != "" {
		all.addSuite(root, "gradle --console=plain cleanTest test", from)
	}
	all.Hide("Gradle's state", ".gradle/")
}

func inOwnPlugin(root, file string) bool {
	name := stack.Relative(root, file)
	return strings.HasPrefix(name, "buildSrc/") || strings.HasPrefix(name, "build-logic/")
}
