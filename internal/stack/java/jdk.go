package java

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/version"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var wrappedGradle = lazy.Regexp(`(?m)^\s*distributionUrl\b.*gradle-(\d+\.\d+)`)

// runsGradle holds the JDKs that run each Gradle, from Gradle's compatibility matrix.
var runsGradle = []struct{ since, jdks string }{
	{"9.4", ">=17"}, {"9.1", ">=17 <=25"}, {"9.0", ">=17 <=24"},
	{"8.14", "<=24"}, {"8.10", "<=23"}, {"8.8", "<=22"}, {"8.5", "<=21"}, {"8.3", "<=20"},
	{"7.6", "<=19"}, {"7.5", "<=18"}, {"7.3", "<=17"}, {"5.0", "<=11"}, {"0", "<=8"},
}

func (all *builds) readWrapper(root string) {
	file := path.Join(root, "gradle/wrapper/gradle-wrapper.properties")
	if !all.IsInput(file) {
		return
	}
	m := wrappedGradle().FindStringSubmatch(all.Text(file))
	for _, row := range runsGradle {
		if m != nil && version.Compare(m[1], row.since) >= 0 {
			all.wrappers = append(all.wrappers, stack.Requirement{From: file, Text: row.jdks})
			return
		}
	}
}

// runtime is the JDK on PATH, with the other toolchains that Gradle will look for.
func (all *builds) runtime() stack.Runtime {
	const maxOthers, leastForGradle9 = 3, "17"
	r := all.Runtime(all.dirs, slices.Concat(all.versions, all.wrappers, all.toolchains)...)
	r.Version = version.Major(r.Version) // the images have only major versions
	// A pinned JDK that is too new mostly works. One that is too old never does.
	for _, wrapper := range all.wrappers {
		if strings.HasPrefix(wrapper.Text, ">=") && version.Compare(r.Version, leastForGradle9) < 0 {
			r = stack.Runtime{Stack: stack.Java, Version: leastForGradle9, From: wrapper.From, Range: wrapper.Text}
		}
	}
	for _, wanted := range all.toolchains {
		if wanted.Text != r.Version && len(r.Others) < maxOthers {
			r.Others = text.AppendNew(r.Others, wanted.Text)
		}
	}
	return r
}
