package declared

import (
	"encoding/xml"
	"io"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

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

type pomFile struct {
	project element
	// artifacts are the elements that name one: dependencies, plugins, the parent.
	artifacts  []element
	properties []element
}

func readPom(src string) (p pomFile) {
	const maxBytes = 1 << 20
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(src[:min(len(src), maxBytes)], "?")))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	_ = decoder.Decode(&p.project) // planning reports a malformed one
	var walk func(element)
	walk = func(parent element) {
		for _, e := range parent.Children {
			if e.child("artifactId") != "" {
				p.artifacts = append(p.artifacts, e)
			}
			if e.XMLName.Local == "properties" && parent.XMLName.Local != "configuration" {
				p.properties = append(p.properties, e.Children...)
			}
			walk(e)
		}
	}
	walk(p.project)
	return p
}

var propertyUse = lazy.Regexp(`\$\{([^}]+)\}`)

func (r *repository) isModule(artifact element) bool {
	return r.own[ownPackage{stack.Java, artifact.child("artifactId")}]
}

func (r *repository) addPoms(poms []pomFile) {
	for _, p := range poms {
		r.own[ownPackage{stack.Java, p.project.child("artifactId")}] = true
	}
	for _, p := range poms {
		for _, artifact := range append(p.artifacts, p.project) {
			for _, use := range propertyUse().FindAllStringSubmatch(artifact.child("version"), -1) {
				if r.isModule(artifact) {
					r.releasing[use[1]] = true
				} else {
					r.pinning[use[1]] = true
				}
			}
		}
	}
}

func pom(r *repository, src string) (facts []string) {
	p := readPom(src)
	for _, artifact := range p.artifacts {
		if !r.isModule(artifact) {
			var fact []string
			for _, part := range []string{"groupId", "artifactId", "version", "classifier", "type"} {
				fact = append(fact, artifact.child(part))
			}
			facts = append(facts, strings.Join(fact, ":"))
		}
	}
	for _, property := range p.properties {
		// A parent from a registry may take a version from a property that nothing here uses.
		name := property.XMLName.Local
		if r.pinning[name] || strings.HasSuffix(name, ".version") && !r.releasing[name] {
			facts = append(facts, name+"="+squeeze(property.Text))
		}
	}
	return facts
}

var (
	gradleComment = lazy.Regexp(`(?m)^\s*(//|/?\*).*`)
	// gradleFacts finds coordinates, as one string or as a map; plugins; entries of a catalog;
	// and versions in variables.
	gradleFacts = matching(`["'][\w-]+(?:\.[\w-]+)*:[A-Za-z][\w.-]*(?::[^"'\s]+)?["']|` +
		`\bgroup\s*[:=].*\bname\s*[:=].*|` +
		`\b(?:id|kotlin)\b.*\bversion\b.*|\blibs\.[\w.]+|\w+[vV]ersion\s*=\s*["'][^"'\n]*`)
	gradleProperties = matching(`(?m)^(?:[\w.-]+[vV]ersion|versions?[._]\w[\w.-]*|distributionUrl)\s*=.*`)
)

func gradleScript(r *repository, src string) []string {
	return gradleFacts(r, gradleComment().ReplaceAllString(src, ""))
}
