# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For the tests of the build and of the runner, which are all commands. A test
# is a function named test_*, which fails when any command in it does.

fail() {
	echo "$*" >&2
	return 1
}

# expect_status STATUS COMMAND...: leaves what it printed in ./stdout and ./stderr.
expect_status() {
	local status=0

	"${@:2}" >stdout 2>stderr || status=$?
	[ "$status" = "$1" ] || fail "'${*:2}' gave $status, not $1: $(cat stdout stderr)"
}

# expect_line FILE EXTENDED_REGEXP
expect_line() {
	grep -qE -- "$2" "$1" || fail "nothing in $1 matches '$2': $(cat "$1")"
}

# Runs each test in a directory of its own. Like the C harness, takes -t NAME.
run_tests() {
	local names name number=0 result=0 status

	mapfile -t names < <(compgen -A function test_ | sed 's/^test_//')
	if [ $# -gt 0 ]; then
		mapfile -t names < <(printf '%s\n' "${names[@]}" | grep -xFf <(printf '%s\n' "$@"))
	fi
	echo "TAP version 13"
	echo "1..${#names[@]}"
	for name in "${names[@]}"; do
		number=$((number + 1))
		# The test must not run as a condition, where the shell would ignore "set -e".
		(
			set -eEuo pipefail
			trap 'echo "line $LINENO: $BASH_COMMAND"' ERR
			mkdir "$TMPDIR/$name"
			cd "$TMPDIR/$name"
			"test_$name"
		) 2>&1 | sed 's/^/# /'
		status=${PIPESTATUS[0]}
		if [ "$status" = 0 ]; then
			echo "ok $number $name"
		else
			echo "not ok $number $name"
			result=1
		fi
	done
	return $result
}
