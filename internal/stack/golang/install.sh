# shellcheck shell=sh

# go_download GOWORK SUMS... fills the module cache for the module or workspace here.
go_download() {
	export GOWORK="$1" GOPATH="$HOME/go" GOCACHE=/tmp/go-build GOTOOLCHAIN=local GOFLAGS=-modcacherw
	shift
	go mod download
	# `go mod tidy` and `go list -m all` need more than a build does: the whole
	# module graph, and the tests of the dependencies, which go.sum names.
	more=$(cat "$@" 2>/dev/null | awk 'NF == 3 && $1 !~ /^-/ && $2 !~ /\/go\.mod$/ { print $1 "@" $2 }' | sort -u)
	if ! attempt download_more && network_fault /tmp/attempt.log; then
		degraded "some modules that only \`go mod tidy\` needs could not be fetched"
	fi
	# Go unpacks a module from its download when a build needs it, so a box copies only those.
	find "$GOPATH/pkg/mod" -mindepth 1 -maxdepth 1 ! -name cache -exec rm -rf {} +
	rm -rf "$GOPATH/pkg/mod/cache/vcs" "$GOPATH/pkg/mod/cache/download/sumdb" "$HOME/.config/go"
}

download_more() {
	go list -m all >/dev/null && printf '%s\n' "$more" | xargs -r go mod download
}
