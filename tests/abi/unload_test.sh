#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# dlopen() and dlclose(), with threads that have recorded still running. See unloader.c.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

built=$O/tests/abi

unload_plugin() {
	expect_status 0 "$built/unloader" finished "$built/$1"
	expect_line stdout '^unloaded 3 times$'
	expect_status 0 "$built/unloader" unfinished "$built/$1"
}

test_plugin_that_uses_the_shared_library() {
	unload_plugin shared_plugin.so
}

test_plugin_that_holds_the_static_library() {
	unload_plugin static_plugin.so
}

test_library_itself_while_threads_are_in_it() {
	expect_status 0 "$built/unloader" library "$O/libkhprof.so"
	expect_line stdout '^unloaded 3 times$'
}

if ! make -s -j"$(nproc)" -C "$KHPROF_SOURCE" O="$O" WERROR=1 \
	"$built"/{unloader,shared_plugin.so,static_plugin.so}; then
	echo "Bail out! the plug-ins could not be built"
	exit 1
fi
run_tests "$@"
