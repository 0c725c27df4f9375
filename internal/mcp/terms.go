package mcp

import (
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	// toolFor has the commands that a tool stands for, and argumentFor the flags that are a tool's arguments.
	toolFor = map[string]string{
		"create": "create", "plan": "create", "test": "test", "exec": "exec", "stop": "cancel", "cancel": "cancel",
		"jobs": "jobs", "logs": "wait", "cp": "read_file", "put": "write_file", "diff": "diff", "fork": "fork",
		"reset": "reset", "add": "add", "sync": "add", "list": "list", "destroy": "destroy",
	}
	argumentFor = map[string]string{
		"command": "sandbox_test's command", "ref": "sandbox_create's ref", "runtime-version": "sandbox_create's runtimes",
		"timeout": "timeoutSeconds", "env": "env", "workdir": "workdir", "stack": "stack", "dir": "dir",
	}
	// shellTerm matches a quotation, or a flag with the word that may go before it.
	shellTerm = lazy.Regexp("`[^`\n]*`" + `|(?:\b(an?|higher|longer|smaller|the) |\B)--([a-z][a-z-]*)`)
)

// inToolTerms rewords a message of the library, which is written for the command line.
// Flags and commands that are not ours stay as they are.
func (s *server) inToolTerms(message string) string {
	var limits []string
	flag := func(before, name, otherwise string) string {
		switch {
		case argumentFor[name] != "":
			return before + argumentFor[name]
		case !slices.Contains(s.Flags, name):
			return otherwise
		case before == "":
			before = "the "
		}
		limits = text.AppendNew(limits, "only the user can change a setting of this server")
		return before + `"` + name + `" setting`
	}
	message = shellTerm().ReplaceAllStringFunc(message, func(term string) string {
		words := strings.Fields(strings.Trim(term, "`"))
		switch m := shellTerm().FindStringSubmatch(term); {
		case m[2] != "":
			return flag(term[:strings.Index(term, "--")], m[2], term)
		case len(words) > 0 && strings.HasPrefix(words[0], "--"):
			return flag("", words[0][2:], term)
		case len(words) < 2 || words[0] != "sandbox":
			return term
		case toolFor[words[1]] == "":
			return "the user's " + words[1] + " command"
		case toolFor[words[1]] == "add" && !s.AllowAdd:
			limits = text.AppendNew(limits, "sandbox_add is offered only if the user allows it")
		}
		return "sandbox_" + toolFor[words[1]]
	})
	if limits == nil {
		return message
	}
	return message + " (" + strings.Join(limits, "; ") + ")"
}

func (s *server) allInToolTerms(messages []string) (reworded []string) {
	for _, message := range messages {
		reworded = append(reworded, s.inToolTerms(message))
	}
	return reworded
}
