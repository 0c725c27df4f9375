// Prebuild compiles the guest program into the folder that it is given, for a release to embed.
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/guest"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: prebuild FOLDER GOARCH...")
	}
	for _, arch := range os.Args[2:] {
		executable, err := container.CompileOnHost(context.Background(), os.Environ(), arch, "-trimpath")
		if err == nil {
			err = os.WriteFile(filepath.Join(os.Args[1], guest.FileName(arch)), executable, 0o600)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
