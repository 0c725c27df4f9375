// Package census tests which of a repository's commands `sandbox test` runs, and what it says of the rest.
package census
