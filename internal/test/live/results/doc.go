// Package results checks the account that is given of a suite, with the real runners.
package results
