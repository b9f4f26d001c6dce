#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# make check can fail: run-programs, read-tap and validate-records on planted faults.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

tests=$KHPROF_SOURCE/tests
planted=$TMPDIR/planted

# judge HARNESS_ARGUMENTS PROGRAM
judge() {
	TEST_ARGS=$1 "$tests/run-programs" "$PWD/scratch" "$2" | V=0 "$tests/read-tap" here log verdicts
}

# judge_script COMMANDS
judge_script() {
	printf '#!/bin/sh\n%s\n' "$1" >script
	chmod +x script
	judge '' "$PWD/script"
}

validate() {
	echo '{"type": "object", "required": ["id"]}' >schema
	"$tests/validate-records" schema .
}

test_passing_test_passes() {
	expect_status 0 judge '-t passes' "$planted"
	diff <(echo pass) verdicts
}

test_failing_test_fails() {
	expect_status 1 judge '-t passes -t fails' "$planted"
	expect_line stdout 'Expected 1 \(1\) == 2 \(2\)'
	expect_line verdicts '^fail .*global\.fails$'
	[ "$(wc -l <verdicts)" = 2 ]
}

test_skip_fails() {
	expect_status 1 judge '-t skips' "$planted"
	expect_line verdicts '^fail .*SKIP planted'
}

test_every_other_directive_fails() {
	local directive

	for directive in 'skip for a reason' XFAIL XPASS TODO; do
		expect_status 1 judge_script "echo 1..1; echo 'ok 1 a # $directive'"
	done
}

test_time_out_fails() {
	TEST_TIMEOUT=1 expect_status 1 judge '-t hangs' "$planted"
	expect_line verdicts '^fail .*timed out'
}

test_missing_plan_fails() {
	expect_status 1 judge_script 'echo ok 1 a'
	expect_line verdicts '^fail .*no plan'
}

test_empty_plan_fails() {
	expect_status 1 judge_script 'echo 1..0'
	expect_line verdicts '^fail .*has no tests'
}

test_short_count_fails() {
	expect_status 1 judge_script 'echo 1..2; echo ok 1 a'
	expect_line verdicts '^fail .*1 of 2'
}

test_bad_status_after_good_results_fails() {
	expect_status 1 judge_script 'echo 1..1; echo ok 1 a; exit 3'
	expect_line verdicts '^fail .*status 3'
}

test_output_that_stops_early_fails() {
	expect_status 1 "$tests/read-tap" here log verdicts <<<$'=== begin a\n1..1\nok 1 a'
	expect_line verdicts '^fail .*stopped early'
}

test_failing_command_fails_a_shell_test() {
	cat >script <<-END
		#!/bin/bash
		. "$tests/tap.sh"
		test_planted() { false; true; }
		run_tests
	END
	chmod +x script
	expect_status 1 judge '' "$PWD/script"
	expect_line verdicts '^fail .*planted'
}

test_unknown_test_name_is_refused() {
	expect_status 2 env TESTS=no_such_test "$tests/check" host
	expect_line stderr "no test called 'no_such_test'"
}

test_no_records_fails() {
	expect_status 1 validate
	expect_line stderr 'no records'
}

test_invalid_record_fails() {
	echo '{"id": 1}' >good.json
	expect_status 0 validate
	echo '{}' >bad.json
	expect_status 1 validate
	expect_line stderr "bad.json: .*'id' is a required property"
	echo '{"id": 1, "id": 2}' >bad.json
	expect_status 1 validate
	expect_line stderr "bad.json: .*twice"
}

cc -D_GNU_SOURCE -isystem "$("$tests/guest/kernel" source-tools)/tools/testing/selftests" \
	-o "$planted" "$tests/runner/planted.c" || exit
run_tests "$@"
