#!/bin/sh
# cargo's RUSTDOC: doc tests do not go through the target runner.
case " $* " in *" --test "*) exec "${0%/*}/cargo-test.sh" rustdoc "$@" ;; esac
exec rustdoc "$@"
