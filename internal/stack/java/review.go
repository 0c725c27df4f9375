package java

import "github.com/sandbox/sandbox/internal/stack/declared"

// inventory lists the jars in Maven's store and in Gradle's, and so the plugins too.
const inventory = `(cd "$HOME/.m2/repository" && find . -name '*.jar') 2>/dev/null | awk -F/ '{
	group = $2
	for (i = 3; i < NF - 2; i++) group = group "." $i
	print group ":" $(NF - 2) "\t" $(NF - 1)
}'
(cd "$HOME/.gradle/caches/modules-2/files-2.1" && find . -name '*.jar') 2>/dev/null |
	awk -F/ '{ print $2 ":" $3 "\t" $4 }'`

var testSettings = declared.Readers{
	"pom.xml": declared.Matching(
		`<(skipTests|maven\.test\.\w+[\w.]*|testFailureIgnore|excludedGroups|groups|(in|ex)clude)>[^<]*</[\w.]+>`),
	"build.gradle build.gradle.kts": declared.Matching(`(ignoreFailures|(in|ex)clude(TestsMatching|Tags)).*`),
}

var keepGoing = map[string]string{
	"mvn": "-Dmaven.test.failure.ignore", "./mvnw": "-Dmaven.test.failure.ignore",
	"gradle": "--continue", "./gradlew": "--continue",
}
