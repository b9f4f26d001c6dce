#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# dlopen() and dlclose(), with threads that have recorded still running. See unloader.c.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

built=$O/tests/abi

unload_plugin() {
	expect_status 0 "$built/unloader" finished "$built/$1"
	expect_line stdout '^unloaded 4 times$'
	expect_status 0 "$built/unloader" unfinished "$built/$1"
}

test_plugin_that_uses_the_shared_library() {
	unload_plugin shared_plugin.so
}

test_plugin_that_holds_the_static_library() {
	unload_plugin static_plugin.so
}

test_static_plugin_leaves_no_memory_behind() {
	expect_status 0 env MALLOC_ARENA_MAX=1 "$built/unloader" finished "$built/static_plugin.so"
	expect_line stdout '^the last load left 0 pages$'
}

test_reloaded_plugin_keeps_its_earlier_records() {
	mkdir records
	expect_status 0 env KHPROF_OUTPUT=records/run "$built/unloader" finished "$built/static_plugin.so"
	expect_status 0 sh -c 'find records -type f -size +0 | wc -l'
	expect_line stdout '^4$'
}

test_two_plugins_share_a_run_after_the_first_is_closed() {
	local other

	for other in "$built/shared_plugin.so" "$O/tests/programs/hidden_plugin.so"; do
		expect_status 0 "$built/unloader" pair "$other" "$built/static_plugin.so"
		expect_line stdout '^unloaded 4 times$'
	done
}

# It is loaded first, so every other copy would forward to it.
test_heap_profiler_is_no_copy_of_the_library() {
	expect_status 0 sh -c "readelf -SW '$O/libkhprof.so' '$O/libkhprof-heap.so' | grep -c ' .note.khprof '"
	expect_line stdout '^1$'
}

test_library_itself_while_threads_are_in_it() {
	expect_status 0 "$built/unloader" library "$O/libkhprof.so"
	expect_line stdout '^unloaded 4 times$'
}

if ! make -s -j"$(nproc)" -C "$KHPROF_SOURCE" O="$O" WERROR=1 \
	"$built"/{unloader,shared_plugin.so,static_plugin.so} "$O/tests/programs/hidden_plugin.so" \
	"$O/libkhprof-heap.so"; then
	echo "Bail out! the plug-ins could not be built"
	exit 1
fi
run_tests "$@"
