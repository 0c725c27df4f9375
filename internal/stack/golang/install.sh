# shellcheck shell=sh

# link_cache starts a build cache of this container's own, with links to the
# standard library's. Go adds files beside them, and changes none.
link_cache() {
	cache=$HOME/.cache/go-build
	mkdir -p "$cache"
	unlink_cache # HOME outlives a move to another toolchain
	cp -RPf /opt/sandbox/go-build/?? "$cache" 2>/dev/null || :
	date +%s >"$cache/trim.txt"
}

unlink_cache() { find "$cache" -type l -exec rm -f {} +; }

# go_download GOWORK SUMS... fills the module cache for the module or workspace
# here, and compiles its dependencies.
go_download() {
	export GOWORK="$1" GOPATH="$HOME/go" GOTOOLCHAIN=local GOFLAGS=-modcacherw
	link_cache
	shift
	go mod download
	# `go mod tidy` and `go list -m all` need more than a build does: the whole
	# module graph, and the tests of the dependencies, which go.sum names.
	more=$(cat "$@" 2>/dev/null | awk 'NF == 3 && $1 !~ /^-/ && $2 !~ /\/go\.mod$/ { print $1 "@" $2 }' | sort -u)
	if ! attempt download_more && network_fault /tmp/attempt.log; then
		degraded "some modules that only \`go mod tidy\` needs could not be fetched"
	fi
	(compile_dependencies) || :
	unlink_cache # a box makes them again in less time than it would unpack them
	# Go unpacks a module from its download when a build needs it, so a box copies only those.
	find "$GOPATH/pkg/mod" -mindepth 1 -maxdepth 1 ! -name cache -exec rm -rf {} +
	rm -rf "$GOPATH/pkg/mod/cache/vcs" "$GOPATH/pkg/mod/cache/download/sumdb" "$HOME/.config/go"
}

download_more() {
	go list -m all >/dev/null && printf '%s\n' "$more" | xargs -r go mod download
}

# Without the source, what it imports is a guess: the packages of each direct
# dependency, or of a large one those near its top.
compile_dependencies() {
	export GOPROXY=off
	direct='and (not .Indirect) (not .Main) .Version (or (not .Replace) .Replace.Version)'
	library='and (not .Incomplete) (ne .Name "main") .GoFiles'
	for module in $(go list -m -f "{{if $direct}}{{.Path}}{{end}}" all); do
		go list -e -f "{{if $library}}{{.ImportPath}}{{end}}" "$module/..." 2>/dev/null |
			grep -Ev '/(internal|vendor|examples?|testdata)(/|$)' | awk -v module="$module" '
				{ all[NR] = $0; if (substr($0, length(module) + 2) !~ /\//) top[++tops] = $0 }
				END { if (NR <= 12) for (i in all) print all[i]; else for (i = 1; i <= tops && i <= 24; i++) print top[i] }'
	done >/tmp/imports
	[ -s /tmp/imports ] || return 0
	# A test, since `go test` also has vet read each dependency. None of it is run.
	dir=$(go list -m -f '{{.Dir}}' | head -n 1)/sandbox-warm
	mkdir "$dir" && cd "$dir" || return
	trap 'rm -rf "$dir"' EXIT
	{ echo 'package warm' && sed 's/.*/import _ "&"/' /tmp/imports; } >warm_test.go
	timeout 300 go test -exec true
}
