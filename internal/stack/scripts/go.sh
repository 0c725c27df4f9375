# go_download GOWORK fills the module cache for the module or workspace here.
go_download() {
	export GOWORK="$1" GOMODCACHE=/deps/go/pkg/mod GOTOOLCHAIN=local GOFLAGS=-modcacherw
	go mod download
	# Tools that list the whole module graph need more than a build does.
	go list -m -e all >/dev/null 2>&1 || true
	# Both can hold the address of a mirror, and a build needs neither.
	rm -rf "$GOMODCACHE/cache/vcs" "$GOMODCACHE/cache/download/sumdb"
}
