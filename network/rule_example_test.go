package network_test

import (
	"fmt"

	"github.com/sandbox/sandbox/network"
)

func ExampleParseRule() {
	rule, _ := network.ParseRule("*.Example.COM.")
	fmt.Println(rule)
	for _, asked := range []string{"CDN.example.com:443", "cdn.example.com:22", "example.com:443", "badexample.com:443"} {
		endpoint, _ := network.ParseEndpoint(asked)
		fmt.Println(endpoint, rule.Matches(endpoint))
	}

	_, err := network.ParseRule("https://example.com:8443/packages")
	fmt.Println(err)
	// Output:
	// *.example.com
	// cdn.example.com:443 true
	// cdn.example.com:22 false
	// example.com:443 false
	// badexample.com:443 false
	// a rule is HOST[:PORT], not a URL: write example.com:8443
}
