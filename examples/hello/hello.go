// Package hello is a small repository to try sandbox on.
package hello

// Greet returns a greeting for name.
func Greet(name string) string { return "Hello, " + name + "!" }
