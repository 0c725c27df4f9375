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
cd "$out" && mkdir go || exit
for entry in go-build/??/*; do
	short=go/${entry#go-build/??/????????????????????????????????}
	mv "$entry" "$short" && ln -s "/opt/sandbox/$short" "$entry" || :
done
find go -exec touch -t 210001010000 {} +
