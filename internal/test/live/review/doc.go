// Package review tests `sandbox test` with a base, with settings and with many sources.
package review
