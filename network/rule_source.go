package network

import _ "embed" // for ruleSource

//go:embed rule.go
var ruleSource string

// RuleSource returns the Go source of Rule and Endpoint, one file that needs
// only the standard library. With it a binary can compile a program for another
// machine that reads and matches rules exactly as the binary itself does.
func RuleSource() string { return ruleSource }
