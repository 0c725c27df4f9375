package stack

import (
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/stack/script"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// This reads as much of GitHub's expressions as picks a job's steps. The libraries
// that read all of them come with a whole linter or runner.

var (
	embedded = lazy.Regexp(`(?s)\$\{\{(.*?)\}\}`)
	token    = lazy.Regexp(`'(?:[^']|'')*'|[\w.*-]+|[=!<>]=|&&|\|\||\S`)
)

const unknownValue = "${UNKNOWN}"

// A lookup gives the value of a name such as matrix.os, or says that only a real run has it.
type lookup func(name string) (value string, known bool)

// render fills in the expressions in text.
func (look lookup) render(text string) (rendered string, known bool) {
	const maxValueBytes = 4 << 10
	known = true
	return embedded().ReplaceAllStringFunc(text, func(match string) string {
		value, ok := look.evaluate(match[len("${{") : len(match)-len("}}")])
		if ok = ok && len(value) <= maxValueBytes; !ok {
			known, value = false, unknownValue
		}
		return value
	}), known
}

// ParseStep reads a step's text for any run of its job, so each expression is an unknown value.
func ParseStep(src string) *script.Script {
	return script.Parse(embedded().ReplaceAllLiteralString(src, unknownValue))
}

// holds evaluates an `if`. What is not known counts as empty, as it is in a first run.
func (look lookup) holds(condition string) (holds, known bool) {
	if condition == "" {
		return true, true
	}
	value, known := look.evaluate(embedded().ReplaceAllString(condition, "($1)"))
	return truthy(value), known
}

func (look lookup) evaluate(src string) (value string, known bool) {
	const maxBytes = 1000
	if len(src) > maxBytes {
		return "", false
	}
	e := evaluation{look: look, tokens: token().FindAllString(src, -1)}
	value = e.either()
	return value, !e.unknown && len(e.tokens) == 0
}

func truthy(value string) bool { return value != "" && value != "false" && value != "0" }

// An evaluation has one method for each level of precedence. All values are text.
type evaluation struct {
	look    lookup
	tokens  []string
	unknown bool
}

func (e *evaluation) take(token string) bool {
	found := len(e.tokens) > 0 && e.tokens[0] == token
	if found {
		e.tokens = e.tokens[1:]
	}
	return found
}

func (e *evaluation) either() string {
	value := e.both()
	for e.take("||") {
		if other := e.both(); !truthy(value) {
			value = other
		}
	}
	return value
}

func (e *evaluation) both() string {
	value := e.comparison()
	for e.take("&&") {
		if other := e.comparison(); truthy(value) {
			value = other
		}
	}
	return value
}

func (e *evaluation) comparison() string {
	switch value := e.operand(); {
	case e.take("=="):
		return strconv.FormatBool(strings.EqualFold(value, e.operand()))
	case e.take("!="):
		return strconv.FormatBool(!strings.EqualFold(value, e.operand()))
	default:
		return value
	}
}

func (e *evaluation) operand() string {
	switch {
	case len(e.tokens) == 0:
		e.unknown = true
		return ""
	case e.take("!"):
		return strconv.FormatBool(!truthy(e.operand()))
	case e.take("("):
		defer e.take(")")
		return e.either()
	case e.take("null"):
		return ""
	}
	word := e.tokens[0]
	switch e.tokens = e.tokens[1:]; {
	case len(word) > 1 && word[0] == '\'':
		return strings.ReplaceAll(word[1:len(word)-1], "''", "'")
	case word == "true", word == "false", '0' <= word[0] && word[0] <= '9':
		return word
	case e.take("("):
		var args []string
		for len(e.tokens) > 0 && !e.take(")") {
			args = append(args, e.either())
			e.take(",")
		}
		return e.call(strings.ToLower(word), args)
	}
	value, known := e.look(word)
	e.unknown = e.unknown || !known
	return value
}

func (e *evaluation) call(function string, args []string) string {
	tests := map[string]func(text, part string) bool{
		"contains": strings.Contains, "startswith": strings.HasPrefix, "endswith": strings.HasSuffix,
	}
	switch {
	case function == "always", function == "success":
		return "true"
	case function == "failure", function == "cancelled":
		return "false"
	case tests[function] != nil && len(args) == 2:
		return strconv.FormatBool(tests[function](strings.ToLower(args[0]), strings.ToLower(args[1])))
	case function == "format" && len(args) > 0:
		var pairs []string
		for i, arg := range args[1:] {
			pairs = append(pairs, "{"+strconv.Itoa(i)+"}", arg[:min(len(arg), 200)])
		}
		return strings.NewReplacer(pairs...).Replace(args[0][:min(len(args[0]), 200)])
	}
	e.unknown = true
	return ""
}
