#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Short of memory, show gives the whole result or says that memory ran out. A sanitizer's
# build can neither run under a limit nor see an allocation fail, so this uses the plain one.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

dump=$O/khprof-dump
cases=(
	"json run-v1.json"
	"text run-v1.khprof"
	"html formats/json-v1.json.gz"
	"keyhog-v2 formats/json-v1.json.gz"
	"json keyhog-v2.json"
)

# limited KIB COMMAND...
limited() (
	ulimit -v "$1"
	exec "${@:2}"
)

# attempt CASE PREFIX...: sets "status", and fails unless show gave the whole result or said that
# memory ran out.
attempt() {
	status=0
	echo before >out
	"${@:2}" "$dump" show -o out --format "${1% *}" "$KHPROF_FIXTURES/${1#* }" 2>stderr ||
		status=$?
	case $status in
	0) cmp out whole ;;
	2) [ "$(<stderr) $(<out)" = "khprof-dump: out of memory before" ] ;;
	*) false ;;
	esac || fail "$*: status $status, $(<stderr)"
}

test_any_limit_on_the_address_space() {
	local case kib least=4096 status refusals

	# Find the least limit under which the dynamic loader still succeeds.
	until limited "$least" "$dump" --version &>/dev/null; do
		least=$((least + 64))
	done
	for case in "${cases[@]}"; do
		"$dump" show -o whole --format "${case% *}" "$KHPROF_FIXTURES/${case#* }"
		refusals=0
		for ((kib = least; ; kib += 64)); do
			attempt "$case" limited "$kib"
			[ "$status" != 0 ] || break
			refusals=$((refusals + 1))
		done
		[ "$refusals" != 0 ] || fail "$case never ran out of memory"
	done
}

# A tree of these 12 MiB of rows would take about three times the limit.
test_rows_are_read_one_at_a_time() {
	python3 - "$KHPROF_FIXTURES/run-v1.json" >long.json <<-'EOF'
		import json, sys
		record = json.load(open(sys.argv[1]))
		rows = [["q", i, i, i, 1, 2] for i in range(350000)]
		names = "queue item enqueue_ns dequeue_ns producer_tid consumer_tid".split()
		record["timeline"] = {"links": dict(kept=rows, columns=names, emitted=len(rows), dropped=0)}
		json.dump(record, sys.stdout)
	EOF
	limited $((80 << 10)) "$dump" show --all long.json >out
	grep -q 'queue links  *350,000' out || fail "the report lacks the rows"
}

test_any_one_allocation_that_fails() {
	local case number status

	cc -shared -fPIC -o failing.so "$KHPROF_SOURCE/tests/install/failing_malloc.c"
	for case in "${cases[@]}"; do
		"$dump" show -o whole --format "${case% *}" "$KHPROF_FIXTURES/${case#* }"
		for ((number = 1; ; number += 1 + number / 8)); do
			attempt "$case" env LD_PRELOAD="$PWD/failing.so" FAIL_AT="$number"
			rm failed 2>/dev/null || break
		done
		[ "$number" -gt 50 ] || fail "$case: only $number allocations were seen"
	done
}

if ! make -s -j"$(nproc)" -C "$KHPROF_SOURCE" O="$O" WERROR=1 "$dump"; then
	echo "Bail out! khprof-dump could not be built"
	exit 1
fi
run_tests "$@"
