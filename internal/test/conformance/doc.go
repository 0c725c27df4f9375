// Package conformance holds the one suite that every provider must pass,
// driven through the built binary, and the tests of what is particular to the
// two HTTP services.
package conformance
