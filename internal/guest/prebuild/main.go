// Prebuild compiles the programs that run in containers into the folder that it
// is given, for a release to embed.
package main

import (
	"context"
	"log"
	"os"

	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/guest"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: prebuild FOLDER GOARCH...")
	}
	for _, program := range []guest.Program{guest.Agent(), egress.Proxy()} {
		for _, arch := range os.Args[2:] {
			if err := program.Prebuild(context.Background(), os.Environ(), os.Args[1], arch); err != nil {
				log.Fatal(err)
			}
		}
	}
}
