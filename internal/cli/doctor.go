package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/text"
)

func doctorCommand() *command {
	var asJSON bool
	return &command{
		name: "doctor", synopsis: "[--json]",
		summary:  "Check that this machine can run sandboxes",
		about:    "Each problem comes with its fix. Exits 1 if a create could not work.",
		examples: []string{"sandbox doctor"},
		flags:    []flag{jsonFlag(&asJSON)},
		run: func(ctx context.Context, s *session) error {
			report, err := s.Doctor(ctx)
			if err != nil {
				return err
			}
			show := printChecks
			if asJSON {
				show = printJSON[box.Report]
			}
			if err := show(report); err != nil || report.OK {
				return err
			}
			return exit(exitFailure)
		},
	}
}

func printChecks(report box.Report) error {
	inks := map[string]ink{"ok": green, "warn": yellow, "fail": red}
	var b strings.Builder
	for _, check := range report.Checks {
		status := inks[check.Status].on(os.Stdout, fmt.Sprintf("%-4s", check.Status))
		fmt.Fprintf(&b, "%s  %-10s  %s\n", status, check.Name, text.Line(check.Detail))
		if check.Fix != "" {
			fmt.Fprintf(&b, "%18sfix: %s\n", "", text.Line(check.Fix))
		}
	}
	return printBytes([]byte(b.String()))
}
