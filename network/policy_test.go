package network_test

import (
	"fmt"

	"github.com/sandbox/sandbox/network"
)

func ExampleParsePolicy() {
	var unset network.Policy
	fmt.Println(unset)
	fmt.Println(network.ParsePolicy("clone-then-cut"))
	fmt.Println(network.ParsePolicy("Allowlist"))
	// Output:
	// offline
	// clone-then-cut <nil>
	// offline unknown network policy "Allowlist" (one of: offline, clone-then-cut, allowlist)
}
