package java

import (
	"encoding/xml"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/declared"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	propertyUse   = lazy.Regexp(`\$\{([^}]+)\}`)
	gradleComment = lazy.Regexp(`(?m)^\s*(//|/?\*).*`)
	// gradleFacts finds coordinates, as one string or as a map; plugins; entries of a catalog;
	// and versions in variables.
	gradleFacts = declared.Matching(`["'][\w-]+(?:\.[\w-]+)*:[A-Za-z][\w.-]*(?::[^"'\s]+)?["']|` +
		`\bgroup\s*[:=].*\bname\s*[:=].*|` +
		`\b(?:id|kotlin)\b.*\bversion\b.*|\blibs\.[\w.]+|\w+[vV]ersion\s*=\s*["'][^"'\n]*`)
	gradleProperties = declared.Matching(`(?m)^(?:[\w.-]+[vV]ersion|versions?[._]\w[\w.-]*|distributionUrl)\s*=.*`)
)

func readers(manifests []stack.File) declared.Readers {
	gradleScript := func(src string) []string { return gradleFacts(gradleComment().ReplaceAllString(src, "")) }
	return declared.Readers{
		pomName:                 pomReader(stack.TextsOf(manifests, pomName)),
		"*.gradle *.gradle.kts": gradleScript,
		"*.versions.toml":       declared.Fields(markup.TOML, "versions", "libraries", "plugins", "bundles"),
		"gradle.lockfile":       declared.List,

		"gradle.properties gradle-wrapper.properties maven-wrapper.properties": gradleProperties,
	}
}

// An element is any part of a POM.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

func (e element) child(name string) string {
	for _, child := range e.Children {
		if child.XMLName.Local == name {
			return strings.TrimSpace(child.Text)
		}
	}
	return ""
}

// parts returns the elements in e that name an artifact, as a dependency or a plugin does, and the properties.
func (e element) parts() (artifacts, properties []element) {
	var walk func(parent element)
	walk = func(parent element) {
		for _, e := range parent.Children {
			if e.child("artifactId") != "" {
				artifacts = append(artifacts, e)
			}
			if e.XMLName.Local == "properties" && parent.XMLName.Local != "configuration" {
				properties = append(properties, e.Children...)
			}
			walk(e)
		}
	}
	walk(e)
	return artifacts, properties
}

// pomReader leaves out the repository's modules, whose versions a release changes in each other's POMs.
func pomReader(poms []string) declared.Reader {
	var all element
	modules := map[string]bool{}
	for _, src := range poms {
		project, _ := decodePom[element](src)
		all.Children, modules[project.child("artifactId")] = append(all.Children, project), true
	}
	// These hold the properties that give a dependency its version, and those that give a module its own.
	pinning, releasing := map[string]bool{}, map[string]bool{}
	artifacts, _ := all.parts()
	for _, artifact := range artifacts {
		for _, use := range propertyUse().FindAllStringSubmatch(artifact.child("version"), -1) {
			if modules[artifact.child("artifactId")] {
				releasing[use[1]] = true
			} else {
				pinning[use[1]] = true
			}
		}
	}
	return func(src string) (facts []string) {
		project, _ := decodePom[element](src)
		artifacts, properties := project.parts()
		for _, a := range artifacts {
			if name := a.child("artifactId"); !modules[name] {
				fact := []string{a.child("groupId"), name, a.child("version"), a.child("classifier"), a.child("type")}
				facts = append(facts, strings.Join(fact, ":"))
			}
		}
		for _, property := range properties {
			// A parent from a registry may take a version from a property that nothing here uses.
			name := property.XMLName.Local
			if pinning[name] || strings.HasSuffix(name, ".version") && !releasing[name] {
				facts = append(facts, name+"="+strings.TrimSpace(property.Text))
			}
		}
		return facts
	}
}
