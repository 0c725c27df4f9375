# shellcheck shell=sh disable=SC2154

# rust_toolchain CHANNEL COMPONENTS TARGETS puts the toolchain's own programs ahead
# of rustup's proxies. CHANNEL is a nightly or a beta, or empty for the base's
# version. The base's toolchain cannot be added to, so one that lacks a part is
# installed again.
rust_toolchain() {
	root=$(rustc --print sysroot)
	lacking=$1
	for part in $(echo "$2,$3" | tr , ' '); do
		grep -qs -e "$part" "$root/lib/rustlib/components" || [ -e "$root/bin/$part" ] || [ -e "$root/bin/cargo-$part" ] ||
			[ -e "$root/lib/rustlib/$part" ] || [ -e "$root/lib/rustlib/${part#rust-}" ] || lacking="${lacking:+$lacking, }$part"
	done
	if [ -n "$lacking" ]; then
		name=${1:-$(rustc --version | cut -d ' ' -f 2)}
		if ! command -v rustup >/dev/null; then
			note "the base has no rustup, so its toolchain is used without $lacking"
		elif RUSTUP_HOME=/deps/rustup attempt rustup toolchain install --no-self-update --profile minimal \
			${2:+"--component=$2"} ${3:+"--target=$3"} "$name"; then
			root=$(RUSTUP_HOME=/deps/rustup rustup run "$name" rustc --print sysroot)
		else
			degraded "Rust $name could not be installed, so the base's toolchain is used without $lacking"
		fi
	fi
	mkdir -p /deps/cargo/bin
	for name in cargo rustc rustdoc rustfmt cargo-fmt cargo-clippy clippy-driver cargo-miri miri rust-analyzer; do
		[ ! -x "$root/bin/$name" ] || ln -s "$root/bin/$name" /deps/cargo/bin/
	done
}

# configure_cargo writes down the user's registries, since Cargo files what it
# fetched under their addresses. Those have no password here.
configure_cargo() {
	export CARGO_HOME="$HOME/.cargo" RUSTC_WRAPPER='' RUSTC_WORKSPACE_WRAPPER=''
	mkdir -p "$CARGO_HOME"
	env | sed -n 's/^CARGO_REGISTRIES_\([A-Z0-9_]*\)_INDEX=/\1 /p' | while read -r name index; do
		index=$(printf '%s' "$index" | sed 's/["\\]/\\&/g; /^sparse+/s,/*$,/,')
		if [ "$name" = CRATES_IO ]; then
			name=USER_MIRROR
			printf '[source.crates-io]\nreplace-with = "user-mirror"\n'
		fi
		printf '[registries.%s]\nindex = "%s"\n' "$(echo "$name" | tr 'A-Z_' 'a-z-')" "$index"
	done >"$CARGO_HOME/config.toml"
	[ -z "${CARGO_REGISTRIES_CRATES_IO_TOKEN-}" ] ||
		export CARGO_REGISTRIES_USER_MIRROR_TOKEN="$CARGO_REGISTRIES_CRATES_IO_TOKEN"
	unset CARGO_REGISTRIES_CRATES_IO_INDEX CARGO_REGISTRIES_CRATES_IO_TOKEN
}

cargo_fetch() {
	configure_cargo
	locked=$(grep -E '^(name|version) = "' Cargo.lock 2>/dev/null || true)
	# The setting is not yet a stable one. It only chooses versions, for a lockfile that any Cargo reads.
	if [ -n "${day-}" ] && ! RUSTC_BOOTSTRAP=1 cargo generate-lockfile -Z unstable-options --publish-time "$day"; then
		undated "this Cargo could not resolve those"
	fi
	cargo fetch
	[ -z "$locked" ] || [ "$locked" = "$(grep -E '^(name|version) = "' Cargo.lock)" ] || stale Cargo.lock
}

# unbuilt_crate names a crate of the registry that the last attempt could not compile.
unbuilt_crate() {
	failed_with '/registry/src/' &&
		sed -n 's/^error: could not compile `\([^`]*\)`.*/\1/p' /tmp/attempt.log | head -n 1 | grep .
}

# compile_dependencies FLAG... builds the stand-ins as `cargo test` would, and keeps
# only what is not the repository's: a stand-in would look fresher than its source.
compile_dependencies() {
	export CARGO_TARGET_DIR="$PWD/target"
	build() { attempt timeout 900 cargo build --offline --profile test --all-targets "$@"; }
	if ! build "$@" && [ -n "$day" ] && name=$(unbuilt_crate); then
		undated "$name of that time does not compile with this Rust"
		rm Cargo.lock && cargo fetch
		build "$@" || :
	fi
	set --
	for own in $(awk -F '"' '/^name = /{ name = $2 } /^source = /{ name = "" }
		/^$/ && name { print name; name = "" } END { print name }' Cargo.lock); do
		set -- "$@" --package "$own"
	done
	cargo clean --quiet --offline --profile test "$@" || rm -rf target
	rm -rf target/debug/incremental target/.rustc_info.json
	# The libraries are most of the bytes. Cargo replaces one and never writes into it, so a box needs only links.
	libraries=/deps/cargo/libraries$PWD
	mkdir -p "$libraries"
	for kind in rlib rmeta; do
		set -- target/debug/deps/*."$kind"
		[ ! -f "$1" ] || { mv "$@" "$libraries" && ln -s "$libraries"/*."$kind" target/debug/deps; }
	done
	# Build scripts have run, whether or not they ended well, and so have procedural macros.
	find target -maxdepth 5 \( -path '*/build/*' -name invoked.timestamp -o -path '*/deps/lib*.so' \) 2>/dev/null |
		sed -E 's,.*/build/([^/]*).*,\1,; s,.*/lib([^/]*)\.so$,\1,; s/-[0-9a-f]{16}$//' >>/tmp/scripts-ran
}

# share_sources gives each box links to the unpacked crates. A build script may write
# beside its source, so Cargo unpacks a crate that has one again, in the box.
share_sources() {
	for crate in "$CARGO_HOME"/registry/src/*/*; do
		[ -d "$crate" ] && [ ! -L "$crate" ] || continue
		if [ -e "$crate/build.rs" ] || grep -qs '^build *= *"' "$crate/Cargo.toml"; then
			rm -rf "$crate"
		else
			shared=/deps/cargo/${crate#"$CARGO_HOME/registry/"}
			mkdir -p "${shared%/*}"
			mv "$crate" "$shared"
			ln -s "$shared" "$crate"
		fi
	done
}
