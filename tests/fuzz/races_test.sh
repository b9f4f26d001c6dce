#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The library under ThreadSanitizer, on its atomic path.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

build=$O/threads
export GLIBC_TUNABLES=glibc.pthread.rseq=0 TSAN_OPTIONS=exitcode=66

# gcc 12's runtime cannot start where addresses have more than 28 random bits.
races=("$build/tests/fuzz/races")
! setarch -R true 2>/dev/null || races=(setarch -R "${races[@]}")

test_recording_races_with_no_snapshot_or_thread_exit() {
	expect_status 0 "${races[@]}" one-run
	expect_line stdout '^done$'
}

test_recording_races_with_no_start_or_finish() {
	expect_status 0 "${races[@]}" many-runs
	expect_line stdout '^done$'
}

test_planted_race_is_reported() {
	expect_status 66 "${races[@]}" planted
	expect_line stderr 'ThreadSanitizer: data race'
	expect_line stderr ' lib/record/run\.c:'
}

# The sanitizer does not follow fences, and says so. What they order is all accessed atomically.
if ! make -s -j"$(nproc)" -C "$KHPROF_SOURCE" O="$build" WERROR=1 \
	CFLAGS='-O1 -g -fsanitize=thread -Wno-tsan' "$build/tests/fuzz/races"; then
	echo "Bail out! the program could not be built"
	exit 1
fi
run_tests "$@"
