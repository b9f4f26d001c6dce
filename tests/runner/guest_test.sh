#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# tests/guest/run keeps its promises, and fails when the guest's kernel does.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

guest=$KHPROF_SOURCE/tests/guest

# One CPU boots soonest.
run() {
	"$guest/run" --no-build --cpus 1 "$@"
}

faulty_module() {
	local directory

	directory=$("$guest/module" 6.12 "$KHPROF_SOURCE/tests/runner/faulty") || return
	echo "$directory/faulty.ko"
}

test_command_gets_its_surroundings_and_gives_its_results() {
	mkdir 'added dir'
	head -c 20000 /dev/urandom >'added dir/bytes'
	cat >script <<-'END'
		#!/bin/sh -e
		cat 'added dir/bytes'
		echo "$1" >&2
		exec >/out/facts
		pwd
		echo "$KHPROF_GUEST"
		cat /sys/devices/system/cpu/online /sys/devices/system/cpu/possible
		cat /sys/devices/system/clocksource/clocksource0/current_clocksource
		grep -o '^/dev/vda /disk ext4' /proc/mounts
		ls /sys/class/net
		rmmod khprof
		modprobe khprof
		stat -c '%U:%G %a' /dev/khprof
		for user in alice bob carol; do su $user -c 'id -G'; done
		sleep 1000 </dev/khprof &
		exit 7
	END
	chmod +x script
	expect_status 7 run --cpus 2 --possible-cpus 3 --add 'added dir' --out out ./script "it's \$a"
	cmp 'added dir/bytes' stdout
	diff <(echo "it's \$a") stderr
	diff - out/facts <<-END
		$PWD
		1
		0-1
		0-2
		tsc
		/dev/vda /disk ext4
		lo
		root:khprof 660
		1000 900
		1001 900
		1002
	END
}

test_kernel_warning_fails() {
	local module

	module=$(faulty_module)
	expect_status 125 run --add "$module" insmod "$module" warn=1
	expect_line stderr 'planted warning'
	expect_line stderr '^guest: the kernel reported a fault: .*WARNING:.*faulty'
}

test_module_that_stays_in_use_fails() {
	local module

	module=$(faulty_module)
	expect_status 125 run --add "$module" sh -c "insmod '$module' hold=1 </dev/khprof"
	expect_line stderr 'khprof cannot be unloaded'
}

test_guest_that_stops_without_a_verdict_fails() {
	expect_status 125 run poweroff -f
	expect_line stderr '^guest: the guest stopped without reporting'
}

test_time_out_fails() {
	expect_status 124 run --timeout 1 sleep 1000
	expect_line stderr '^guest: timed out after 1 s'
}

test_bad_arguments_are_named() {
	expect_status 125 run --kernel 5.4 true
	expect_line stderr "unknown kernel '5.4'"
	expect_status 125 run --cpus many true
	expect_line stderr "--cpus needs a positive number, not 'many'"
	expect_status 125 run --cpus 4 --possible-cpus 2 true
	expect_line stderr 'less than --cpus 4'
	expect_status 125 run --cpus 2 --icount true
	expect_line stderr '--icount needs a single CPU'
	expect_status 125 run --pmu true
	expect_line stderr '--pmu needs --kernel arm64'
	expect_status 125 run --add missing true
	expect_line stderr "cannot add 'missing'"
	expect_status 125 run
	expect_line stderr 'no command given'
	expect_status 127 run no-such-command
	expect_line stderr 'no-such-command: command not found'
}

run_tests "$@"
