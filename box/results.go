package box

import "context"

func (o TestOptions) check() error {
	return Command{Argv: append([]string{"test"}, o.Args...), Env: o.Env, Timeout: o.Timeout}.check()
}

// complete adds what is owed however the suites ended.
func (b *Box) complete(_ context.Context, _ TestOptions, result *TestResult) error {
	for _, s := range result.Suites {
		result.Counts.Passed += s.Counts.Passed
		result.Counts.Failed += s.Counts.Failed
		result.Counts.Skipped += s.Counts.Skipped
	}
	return nil
}
