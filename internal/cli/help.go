package cli

import (
	"cmp"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	urfave "github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"
)

// release is the version of a release archive, set by the linker.
var release string

// version names the commit too. Go's own version of an untagged build ends with it.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = new(debug.BuildInfo)
	}
	name := cmp.Or(release, info.Main.Version, "(devel)")
	for _, setting := range info.Settings {
		if commit := fmt.Sprintf("%.12s", setting.Value); setting.Key == "vcs.revision" && !strings.Contains(name, commit) {
			return name + "+" + commit
		}
	}
	return name
}

// usage opens with the TypeScript tool's seven lines.
func usage() string {
	var b strings.Builder
	b.WriteString("usage: sandbox <subcommand> ...\n")
	for _, c := range commands() {
		fmt.Fprintf(&b, "  %s\n", c.line())
	}
	b.WriteString("\n`sandbox <subcommand> --help` gives flags and examples; `sandbox --version` the version.\n")
	return b.String()
}

func (c *command) line() string { return strings.TrimSpace(c.name + " " + c.synopsis) }

// groups has each command once, by what it is for.
var groups = []struct{ title, commands string }{
	{"Run something once", "test eval try run"},
	{"Keep a sandbox", "create fork reset export list stop start destroy prune cache"},
	{"Work in it", "exec shell put cp diff add sync forward jobs logs cancel"},
	{"See what a repository does", "plan report egress"},
	{"Set up", "mcp serve doctor completion"},
}

func overview() string {
	var b strings.Builder
	b.WriteString(usage())
	b.WriteString("\nRun a repository that you do not trust in a throwaway, offline container.\n")
	summaries := map[string]string{}
	for _, c := range commands() {
		summaries[c.name] = c.summary
	}
	for _, group := range groups {
		fmt.Fprintf(&b, "\n%s:\n", group.title)
		for name := range strings.FieldsSeq(group.commands) {
			fmt.Fprintf(&b, "  %-11s %s\n", name, summaries[name])
		}
	}
	b.WriteString("\nExample:\n  sandbox test .\n")
	return b.String()
}

// describe is the command as the library knows it.
func (c *command) describe() *urfave.Command {
	var details strings.Builder
	fmt.Fprintf(&details, "%s\n\nFlags:\n", c.about)
	const column = 22
	for _, f := range c.allFlags(new(commonFlags)) {
		form := strings.TrimSpace("--" + f.name + " " + f.placeholder)
		if f.alias != "" {
			f.usage += "; also --" + f.alias
		}
		if len(form) > column {
			form += "\n" + strings.Repeat(" ", 2+column)
		}
		fmt.Fprintf(&details, "  %-*s %s\n", column, form, f.usage)
	}
	fmt.Fprintf(&details, "\nExamples:\n  %s", strings.Join(c.examples, "\n  "))
	return &urfave.Command{
		Name: c.name, Usage: c.summary, UsageText: c.line(), Description: details.String(),
		SkipFlagParsing: true, HideHelp: true, HideHelpCommand: true,
	}
}

func showHelp(w io.Writer, c *urfave.Command) {
	urfave.HelpPrinter(w, "usage: sandbox {{.UsageText}}\n\n{{.Usage}}.\n{{.Description}}\n", c)
}

// suggest returns the command that a mistyped or a borrowed name most likely means.
func suggest(typed string) string {
	borrowed := map[string]string{
		"ls": "list", "ps": "list", "rm": "destroy", "delete": "destroy",
		"new": "create", "kill": "cancel", "copy": "cp", "sh": "shell",
	}
	typed = strings.ToLower(typed)
	if meant := borrowed[typed]; meant != "" || len(typed) > 20 {
		return meant
	}
	meant, least := "", min(3, len(typed))
	for _, c := range commands() {
		distance := smetrics.WagnerFischer(typed, c.name, 1, 1, 1)
		if len(typed) > 2 && strings.HasPrefix(c.name, typed) {
			distance = 0
		}
		if distance < least {
			meant, least = c.name, distance
		}
	}
	return meant
}
