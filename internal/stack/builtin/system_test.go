package builtin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/plantest"
)

func TestOnlyNamesOfPackagesAreTaken(t *testing.T) {
	plan := plantest.Plan(t, plantest.Files{
		"Dockerfile": "RUN apt-get -q install -y -o a=b \\\n # why\n" +
			" one=1.2 'two' $MORE ./local.deb three- gcc-13 \\\n && rm -rf lists\n",
		".github/workflows/a.yml": `jobs:
  test: {steps: [{run: "sudo apt install -t backports four ${{ matrix.x }} $(cat list); make test"}]}
  release: {steps: [{run: apt install unwanted}]}`,
		".devcontainer/devcontainer.json": `{"features": {"x/apt-packages:1": {"packages": "five, six"}}, ` +
			`"postCreateCommand": {"a": ["apt", "install", "seven"]}}`,
	})
	plantest.WantEqual(t, strings.Join(plan.Packages, " "), "five four one seven six two")
}

func TestADockerfilesCommandsAreReadAsShell(t *testing.T) {
	plan := plantest.Plan(t, plantest.Files{"Dockerfile": `FROM debian
# RUN apt-get install commented
RUN --mount=type=cache,target=/var/cache/apt if true; then \

	DEBIAN_FRONTEND=noninteractive apt-get install -y one >log; fi
RUN sed -i 's/ # en/en/' locale.gen && sudo sh -c "apt-get update && apt-get install two"
RUN echo "do not apt install quoted"
`})
	plantest.WantEqual(t, strings.Join(plan.Packages, " "), "one two")
}

func TestServicesAreOfficialImagesAndKeepNoRealPassword(t *testing.T) {
	for want, tree := range map[string]plantest.Files{
		"[{postgres:15 5433 [db] [{app }] [app_test] [] true false}]": {".github/workflows/a.yml": `jobs:
  test:
    services:
      db: {image: "postgres:15", env: {POSTGRES_USER: app, POSTGRES_DB: app_test}, ports: ["5433:5432"]}
      theirs: {image: someone/postgres}
    steps: [{run: make test}]`, "compose.yaml": "services: {a: {image: redis}}"},
		"[{mysql 0 [] [{me } {root example}] [shop] [DATABASE_URL] false false}]": {
			".env": "DATABASE_URL=mysql://me:real@localhost/shop\nDB_NAME=\n",
			"docker-compose.yml": `services: {"a b": {image: "mysql:${V}", ` +
				`environment: {MYSQL_ROOT_PASSWORD: "${P:-example}", MYSQL_DATABASE: "x'y"}}}`,
		},
		"[{pgvector/pgvector:pg16 0 [db] [] [] [] false false}]": {
			"compose.yaml": "services: {db: {image: 'pgvector/pgvector:pg16'}}",
		},
		"[{postgis/postgis:16-3.4 0 [db] [] [] [] false false}]": {
			"compose.yaml": "services: {db: {image: 'postgis/postgis:16-3.4'}}",
		},
		"[]": {"compose.yaml": "services: ["},
	} {
		plantest.WantEqual(t, fmt.Sprint(plantest.Plan(t, tree).Services), want)
	}
}

func TestJavaVersionAndInputs(t *testing.T) {
	pom := func(inner string) plantest.Files {
		return plantest.Files{"pom.xml": "<project>" + inner + "</project>"}
	}
	for want, tree := range map[string]plantest.Files{
		"17": pom("<properties><maven.compiler.source>1.8</maven.compiler.source></properties>"),
		"21": pom("<properties><maven.compiler.release>21</maven.compiler.release></properties>"),
		"11": pom("<build><plugins><plugin><artifactId>maven-compiler-plugin</artifactId><configuration>" +
			"<source>1.6</source></configuration></plugin></plugins></build>"),
		"8":  pom("").With(plantest.Files{".java-version": "1.8\n"}),
		"25": {"build.gradle.kts": "java { toolchain { languageVersion = JavaLanguageVersion.of(25) } }"},
	} {
		plantest.WantEqual(t, plantest.Plan(t, tree).Runtimes[0].Version, want)
	}
	plan := plantest.Plan(t,
		pom("<packaging>pom</packaging><modules><module>a</module><module>../out</module></modules>"+
			"<x>${basedir}/rules.xml</x>").With(plantest.Files{
			"a/pom.xml": "<project/>", "a/src/main/java/A.java": "", "rules.xml": "", "other.xml": "", "it/pom.xml": "broken",
			".mvn/maven.config": "",
		}))
	plantest.WantEqual(t, plantest.Inputs(plan),
		".mvn/maven.config a/pom.xml a/src/main/java/sandbox/Stub.java a/src/test/java/sandbox/StubTest.java pom.xml "+
			"rules.xml")
	plantest.WantEqual(t, plantest.Suites(plan), ".: mvn --batch-mode test")
}

func TestGradleGetsAJDKThatRunsItAndItsToolchain(t *testing.T) {
	for _, c := range []struct{ gradle, build, pinned, want string }{
		{"9.1.0", "kotlin { jvmToolchain(11) }", "", "17 [11]"},
		{"9.1.0", "kotlin { jvmToolchain(21) }", "", "21 []"},
		{"9.0.0", "", "11", "17 []"},
		{"8.4", "kotlin { jvmToolchain(21) }", "", "17 [21]"},
		{"8.5", "kotlin { jvmToolchain(21) }", "", "21 []"},
		{"8.5", "kotlin { jvmToolchain(8) }", "21", "21 [8]"},
		{"7.3", "sourceCompatibility = 1.8", "", "17 []"},
		{"7.2", "sourceCompatibility = 1.8", "", "11 []"},
		{"4.10.3", "", "", "8 []"},
	} {
		tree := plantest.Files{
			"build.gradle": c.build, ".java-version": c.pinned,
			"gradle/wrapper/gradle-wrapper.properties": `distributionUrl=https\://gradle.test/gradle-` + c.gradle + "-bin.zip",
		}
		if r := plantest.Plan(t, tree).Runtimes[0]; fmt.Sprint(r.Version, " ", r.Others) != c.want {
			t.Errorf("%+v: got %+v", c, r)
		}
	}
}

func TestCIsPlannedUnlessAnotherStackBuildsIt(t *testing.T) {
	c := plantest.Files{"a.c": "", "CMakeLists.txt": "project(a)", "Makefile": "check:", "tool.py": ""}
	plantest.WantEqual(t, plantest.Suites(plantest.Plan(t, c)), ".: make check")
	c = c.With(plantest.Files{"tests/CMakeLists.txt": "add_test(a a)"})
	plantest.WantIn(t, plantest.Suites(plantest.Plan(t, c)), "ctest")
	node := plantest.Files{"package.json": `{"scripts":{"test":"node t"}}`}
	plantest.WantIn(t, plantest.Suites(plantest.Plan(t, c.With(node))), ".: npm test; .: cmake")
	nested := plantest.Files{
		"native/a.c": "", "native/CMakeLists.txt": "add_test(a a)", "deps/z/CMakeLists.txt": "add_test(z z)",
	}
	if suites := plantest.Plan(t, nested.With(node)).Suites; len(suites) != 2 || suites[1].Dir != "native" {
		t.Errorf("got %+v", suites)
	}
	extension := plantest.Files{
		"pyproject.toml": "project.name = 'a'\nbuild-system.requires = ['scikit-build-core']",
		"test_a.py":      "def test_a(): pass",
	}
	plantest.WantEqual(t, plantest.Suites(plantest.Plan(t, c.With(extension))), ".: python -m pytest")
}

func TestMarkersOfMavenProfilesReachTheInstaller(t *testing.T) {
	plan := plantest.Plan(t, plantest.Files{
		"pom.xml": "<project><packaging>pom</packaging><profiles><profile><activation><file><exists>on</exists></file>" +
			"</activation></profile></profiles></project>",
		"on": "", "src/site/resources/profile.cover": "", "src/site/index.md": "",
	})
	plantest.WantEqual(t, plantest.Inputs(plan), "on pom.xml src/site/resources/profile.cover")
}

func TestABrokenComposeFileGetsANote(t *testing.T) {
	plan := plantest.Plan(t, plantest.Files{"compose.yaml": "services:\n\tdb:\n\t\timage: postgres\n"})
	plantest.WantIn(t, strings.Join(plan.Notes, "\n"), "compose.yaml cannot be read")
}
