// Package stacks tests the built-in planners on real package managers, against
// registries that the tests generate.
package stacks
