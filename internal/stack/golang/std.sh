# shellcheck shell=sh
# Fills a build cache with all that `go test` makes of the standard library. A
# failure costs only time.
out=$PWD
export GOCACHE="$out/go-build" GOFLAGS='' GOTOOLCHAIN=local GOPROXY=off
cd "$(mktemp -d)" || exit
{
	echo 'package std'
	go list std | grep -Ev '(^|/)(internal|vendor)(/|$)|^plugin$' | sed 's/.*/import _ "&"/'
} >std_test.go
go mod init warm && go test || :

# Each box copies thousands of links to the entries. A link with a short target takes no
# block of the disk, so the entries get short names. Go drops what has not been used for
# days, and cannot note a use in a read-only file, so they get a late date too.
mkdir link "$out/go"
cat >link/main.go <<'GO'
package main

import (
	"os"
	"path/filepath"
	"time"
)

func main() {
	entries, _ := filepath.Glob("go-build/??/*")
	late := time.Now().AddDate(100, 0, 0)
	for _, entry := range entries {
		short := "go/" + entry[len(entry)-34:]
		if os.Chtimes(entry, late, late) == nil && os.Rename(entry, short) == nil {
			os.Symlink("/opt/sandbox/"+short, entry)
		}
	}
}
GO
go build -o link/main ./link && link=$PWD/link/main && cd "$out" && "$link" || rm -rf "$GOCACHE"
