#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The crate's own tests, and how it builds for those who depend on it.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

cargo() {
	"$KHPROF_SOURCE/tests/cargo" "$@"
}

# make_user DEPENDENCY: a program that has only the crate, and is built as KeyHog's scanner is.
make_user() {
	mkdir src
	cat >Cargo.toml <<-END
		[package]
		name = "user"
		version = "0.1.0"
		edition = "2021"

		[dependencies]
		khprof = { $1 }

		[profile.release]
		panic = "abort"
		strip = true
		lto = true

		[workspace]
	END
	cat >src/main.rs <<-END
		fn main() {
		    let run = khprof::Options::new().label_keys(&["tenant"]).start().unwrap();

		    drop(khprof::Stage::DECODE.labelled_span([("tenant", "blue")]));
		    khprof::Counter::INPUT_UNITS.add(42);
		    if std::env::args().len() == 1 {
		        run.finish(khprof::Status::Completed).unwrap();
		    }
		}
	END
}

# Nothing of the repository is beside the unpacked crate.
test_passes_its_tests_when_packaged() {
	expect_status 0 cargo package -p khprof --allow-dirty --no-verify --target-dir "$PWD"
	tar -xf package/khprof-*.crate --strip-components 1
	[ -z "$(find . -type l)" ]
	expect_line LICENSE '^Permission is hereby granted'
	echo '[workspace]' >>Cargo.toml
	expect_status 0 cargo test --manifest-path "$PWD/Cargo.toml"
	expect_line stdout '^test sys::structs_match_the_header \.\.\. ok'
	expect_line stdout '^test futures::.* ok'
	expect_status 0 cargo test --manifest-path "$PWD/Cargo.toml" --test sessions -- --test-threads 8
	expect_line stdout '^test sessions_come_and_go \.\.\. ok'
}

test_passes_its_tests_as_a_no_op() {
	expect_status 0 cargo test -p khprof --features noop
	expect_line stdout '^test a_run_succeeds_and_has_no_figures \.\.\. ok'
}

test_tracing_layer_passes_its_tests() {
	expect_status 0 cargo test -p khprof-tracing
	expect_line stdout '^test a_future_polled_four_times.* ok'
}

test_compiles_for_another_system_without_a_c_compiler() {
	CC=false expect_status 0 cargo check -p khprof --all-targets --target wasm32-unknown-unknown
}

test_compiles_from_a_checkout_without_links() {
	local link

	mkdir -p lib/rust/c
	cp -R "$KHPROF_SOURCE"/lib/include lib
	cp -R "$KHPROF_SOURCE"/lib/rust/{Cargo.toml,build,src} lib/rust
	for link in "$KHPROF_SOURCE"/lib/rust/c/*; do
		readlink -n "$link" >"lib/rust/c/${link##*/}"
	done
	echo '[workspace]' >>lib/rust/Cargo.toml
	expect_status 0 cargo check --features noop --manifest-path "$PWD/lib/rust/Cargo.toml"
}

test_has_the_version_of_the_project() {
	local manifest

	for manifest in "$KHPROF_SOURCE"/lib/rust/{,tracing/}Cargo.toml; do
		expect_line "$manifest" \
			"^version = $(sed -n 's/^PACKAGE_VERSION=//p' "$KHPROF_SOURCE/dkms.conf")\$"
	done
}

test_works_as_a_git_dependency_and_is_vendored_whole() {
	local part

	mkdir -p khprof/{kmod,docs}
	cp -R "$KHPROF_SOURCE/lib" khprof
	cp -R "$KHPROF_SOURCE/docs/licenses" khprof/docs
	cp -R "$KHPROF_SOURCE/kmod/uapi" khprof/kmod
	export GIT_CONFIG_GLOBAL=/dev/null
	git -C khprof init -q
	git -C khprof add .
	git -C khprof -c user.name=test -c user.email= commit -q -m test
	make_user "git = \"file://$PWD/khprof\""

	# Cargo's offline mode refuses even a repository on this machine.
	O=$PWD expect_status 0 cargo build --release --config net.offline=false \
		--manifest-path "$PWD/Cargo.toml"
	[ "$(grep -c '^name = ' Cargo.lock)" = 2 ]

	KHPROF_OUTPUT=run.khprof target/release/user
	expect_status 0 khprof-dump show --format json run.khprof
	expect_line stdout '"input-units": ?42\b'
	expect_line stdout '"tenant": ?"blue"'
	expect_line stdout '"status": ?"completed"'

	KHPROF_OUTPUT=run.khprof target/release/user drop-the-run
	expect_status 0 khprof-dump show --format json run.khprof
	expect_line stdout '"status": ?"failed"'

	O=$PWD expect_status 0 cargo vendor --config net.offline=false \
		--manifest-path "$PWD/Cargo.toml" "$PWD/vendor"
	[ -z "$(find vendor -type l)" ]
	for part in build c src; do
		diff -r "$KHPROF_SOURCE/lib/rust/$part" "vendor/khprof/$part"
	done
}

test_uses_the_compiler_and_flags_of_the_target() {
	local check=(cargo check --manifest-path "$PWD/Cargo.toml") target

	target=$(cargo -Vv | sed -n 's/^host: //p')
	make_user "path = \"$KHPROF_SOURCE/lib/rust\""

	CC=no-such-compiler expect_status 101 "${check[@]}"
	expect_line stderr 'cannot run no-such-compiler'

	# shellcheck disable=SC2016 # for the script
	printf '#!/bin/sh\necho "$*" >%q\nexit 1\n' "$PWD/arguments" >compiler
	export CC=no-such-compiler "CC_${target//-/_}=sh $PWD/compiler" CFLAGS=-DMINE
	expect_status 101 "${check[@]}"
	expect_line arguments ' -DKHPROF_VERSION="[0-9.]+" .* -ftls-model=initial-exec .* -DMINE '
}

run_tests "$@"
