# shellcheck shell=sh
# Fills a build cache with all that `go test` makes of the standard library. A
# failure costs only time.
export GOCACHE="$PWD/go-build" GOFLAGS='' GOTOOLCHAIN=local GOPROXY=off
cd "$(mktemp -d)" || exit
{
	echo 'package std'
	go list std | grep -Ev '(^|/)(internal|vendor)(/|$)|^plugin$' | sed 's/.*/import _ "&"/'
} >std_test.go
go mod init warm && go test || :
# Go drops what has not been used for days, and cannot note a use in a read-only file.
find "$GOCACHE" -type f -exec touch -t 209901010000 {} + || :
