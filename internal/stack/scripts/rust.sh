# rust_toolchain CHANNEL puts the toolchain's own programs ahead of rustup's
# proxies. CHANNEL is a nightly or a beta, or empty for the base's toolchain.
rust_toolchain() {
	root=$(rustc --print sysroot)
	if [ -n "$1" ]; then
		export RUSTUP_HOME=/deps/rustup
		if rustup toolchain install --no-self-update --profile minimal "$1"; then
			root=$(rustup run "$1" rustc --print sysroot)
		else
			note "Rust $1 could not be installed, so the base's toolchain is used"
		fi
	fi
	mkdir -p /deps/cargo/bin
	for name in cargo rustc rustdoc rustfmt cargo-fmt cargo-clippy clippy-driver; do
		[ ! -x "$root/bin/$name" ] || ln -s "$root/bin/$name" /deps/cargo/bin/
	done
}

# cargo_vendor SETTINGS copies the crates to /deps. Unlike Cargo's cache, a vendor
# folder does not depend on the mirror that it came from.
cargo_vendor() {
	export CARGO_HOME="$HOME/.cargo" RUSTC_WRAPPER='' RUSTC_WORKSPACE_WRAPPER=''
	mkdir -p "$CARGO_HOME" /deps/cargo
	if [ -n "${CARGO_REGISTRIES_CRATES_IO_INDEX-}" ]; then
		printf '[source.crates-io]\nreplace-with = "user-mirror"\n[source.user-mirror]\nregistry = "%s"\n' \
			"$(printf '%s' "$CARGO_REGISTRIES_CRATES_IO_INDEX" | sed 's/["\\]/\\&/g; /^sparse+/s,/*$,/,')" >"$CARGO_HOME/config.toml"
	fi
	unset CARGO_REGISTRIES_CRATES_IO_INDEX
	locked=$(grep -E '^(name|version) = "' Cargo.lock 2>/dev/null || true)
	cargo vendor --respect-source-config --no-delete --versioned-dirs /deps/cargo/vendor >>/tmp/cargo-sources
	printf '\n%s' "$1" >>/tmp/cargo-sources
	awk 'BEGIN { RS = ""; ORS = "\n\n" } !seen[$0]++' /tmp/cargo-sources >/deps/cargo/config.toml
	if [ -z "$locked" ]; then
		keep Cargo.lock
	elif [ "$locked" != "$(grep -E '^(name|version) = "' Cargo.lock)" ]; then
		stale Cargo.lock
	fi
}
