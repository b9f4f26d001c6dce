#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The fuzz targets under ASan and UBSan, on the inputs that once broke them, on their seeds, and
# on the same mutants of those every time.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"
# shellcheck source=tests/fuzz/seeds.sh
. "$KHPROF_SOURCE/tests/fuzz/seeds.sh"

# tests/check has built all but the targets themselves there.
build=${O%/*}/sanitize

# replay TARGET MUTANTS FILE...
replay() {
	if ! "$build/tests/fuzz/$1" "${@:2}" >stdout 2>stderr; then
		cp last-input "$build/failed-$1"
		grep -av '^khprof-dump: cannot read' stderr | tail -n 60
		fail "the input is in $build/failed-$1"
	fi
	expect_line stdout "^$((($# - 2) * ($2 + 1))) inputs$"
}

# survives TARGET MUTANTS_OF_EACH_SEED
survives() {
	local regressions

	shopt -s nullglob
	regressions=("$KHPROF_SOURCE/tests/fuzz/regressions/$1"-*)
	[ ${#regressions[@]} = 0 ] || replay "$1" 0 "${regressions[@]}"
	copy_seeds "$KHPROF_SOURCE/tests" "$1" seeds
	replay "$1" "$2" seeds/*
}

test_region_decoder() {
	survives region 150
}

test_snapshot_decoder() {
	survives snapshot 100
}

test_record_readers() {
	survives record 30
}

test_perf_ring_reader() {
	survives perf_ring 20000
}

if ! make -s -j"$(nproc)" -C "$KHPROF_SOURCE" O="$build" SANITIZE=1 WERROR=1 fuzz-programs; then
	echo "Bail out! the targets could not be built"
	exit 1
fi
run_tests "$@"
