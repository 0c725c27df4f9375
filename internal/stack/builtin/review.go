package builtin

import (
	"context"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// Define reads what decides which tests a plan's suites run.
func Define(ctx context.Context, tree stack.Tree, plan stack.Plan) (stack.Definitions, error) {
	return stack.Define(ctx, tree, stacks, plan.Suites)
}

// KeepGoing returns a suite's command in the form that goes on after a failure, where its stack has one.
// Otherwise an old failure would hide what a change does to the tests after it.
func KeepGoing(suite stack.Suite) string {
	for _, planner := range stacks {
		for start, flag := range planner.KeepGoing {
			rest, starts := strings.CutPrefix(suite.Command+" ", start+" ")
			if starts && !suite.Own && !strings.Contains(rest, flag) {
				return strings.TrimSpace(start + " " + flag + " " + rest)
			}
		}
	}
	return suite.Command
}

// Inventory returns a script for a box. It prints the lines of each Planner's Inventory,
// with the stack and a tab before each, and fails if one of them does.
func Inventory(plan stack.Plan) string {
	var script strings.Builder
	for _, planner := range stacks {
		var dirs []string
		for _, p := range plan.Projects {
			if p.Stack == planner.Name {
				dirs = append(dirs, p.Dir)
			}
		}
		if planner.Inventory != "" && len(dirs) > 0 {
			const each = "listed=$(for dir in %s; do (cd \"./$dir\" || exit\n%s\n) </dev/null || exit; done) || exit\n" +
				"printf '%%s\\n' \"$listed\" | sort -u | sed '/^$/d; s/^/%s\t/'\n"
			fmt.Fprintf(&script, each, shell.Join(dirs...), planner.Inventory, planner.Name)
		}
	}
	return script.String()
}
