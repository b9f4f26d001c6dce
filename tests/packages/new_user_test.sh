#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A new user's steps, from installing the packages to purging them. Each needs
# those before it, hence the numbers. It runs as root, in the guest alone.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

packages=(khprof-dkms libkhprof1 libkhprof-dev khprof-tools)
export DEBIAN_FRONTEND=noninteractive

# Runs a command as alice, in a new login.
as_alice() {
	su --login alice --command "$1"
}

# Prints the machine's files, groups and modules. It leaves out what changes on any machine that
# runs, and the signing key that DKMS makes for all modules.
machine_state() {
	find / -xdev -regextype posix-extended \
		-regex '/(home|tmp|var/(cache|log|tmp))' -prune -o -print |
		grep -vxE '/var/lib/(dkms/mok\.(key|pub)|private|sudo/.*|apt/.*|dpkg/[^/]*-old)' | sort
	cat /etc/group /etc/gshadow "/lib/modules/$(uname -r)/modules.dep"
}

test_01_apt_installs_the_packages() {
	machine_state >"$TMPDIR/before"
	expect_status 0 as_alice "sudo apt-get install -y $KHPROF_SOURCE/*.deb"
	expect_line <(dkms status) "^khprof/.*, $(uname -r), .*: installed$"
	expect_line <(modinfo -F signer khprof) '^DKMS module signing key$'
	expect_status 1 systemctl is-enabled khprof-watch
	expect_status 3 systemctl is-active khprof-watch
}

test_02_device_is_for_the_group_alone() {
	as_alice 'sudo modprobe khprof'
	udevadm settle --timeout 1800
	expect_line <(stat -c '%U %G %a' /dev/khprof) '^root khprof 660$'
	expect_status 1 as_alice 'khprof-dump doctor'
	expect_line stdout 'usermod -aG khprof alice'
	as_alice 'sudo usermod -aG khprof alice'
	expect_status 0 as_alice 'khprof-dump doctor'
}

test_03_readme_program_builds_and_is_reported() {
	# shellcheck disable=SC2016 # Markdown's fences
	sed -n '/^```c$/,/^```$/{ /^```/!p; }' "$KHPROF_SOURCE/README.md" >~alice/rows.c
	# shellcheck disable=SC2016 # for her shell
	as_alice 'cc rows.c $(pkg-config --cflags --libs khprof) -o rows'
	expect_status 0 as_alice './rows </etc/passwd && khprof-dump'
	cat stdout
	expect_line stdout '^rows: completed'
	expect_line stdout 'module mode'
	expect_line stdout '^  parse '
	expect_status 0 as_alice 'khprof-dump --all'
	expect_line stdout "^  rows +$(wc -l </etc/passwd)\b"
}

test_04_run_in_a_container_is_its_users_on_the_host() {
	local container='unshare --map-root-user --pid --fork --mount-proc --net'

	expect_status 0 as_alice "seq 7 | $container sh -c './rows && khprof-dump'"
	expect_line stdout '^run .*, pid 2, .*module mode'
	expect_status 0 as_alice 'khprof-dump --all'
	expect_line stdout '^  rows +7\b'
}

test_05_scanner_and_heap_profile_work() {
	expect_status 0 as_alice 'khprof-dump record -- khprof-scan /usr/share/common-licenses'
	expect_line stderr '^  source-read '
	expect_status 0 as_alice 'khprof-dump record --profile heap -- cat /proc/self/maps'
	expect_line stdout '/usr/lib/.*/khprof/libkhprof-heap\.so$'
}

test_06_manual_and_completion_are_found() {
	expect_status 0 as_alice 'man -w khprof-dump khprof-scan khprof libkhprof khprof_span_end'
	expect_status 0 as_alice 'man khprof_finish'
	expect_line stdout 'int khprof_finish\('
	expect_status 0 as_alice '. /usr/share/bash-completion/bash_completion
		_completion_loader khprof-dump; complete -p khprof-dump'
	expect_line stdout '_khprof_dump'
	expect_status 0 as_alice 'khprof-dump list'
	grep -oE '\b[0-9a-f]{12}\b' stdout | sort >runs
	# shellcheck disable=SC2016 # for her shell
	as_alice '. /usr/share/bash-completion/completions/khprof-dump
		_khprof_dump_offer_runs; printf "%s\n" "${COMPREPLY[@]}"' | sort | diff runs -
}

test_07_unit_keeps_records() {
	systemctl enable --now khprof-watch
	until compgen -G '/var/lib/khprof/*.json*' >records; do
		systemctl -q is-active khprof-watch
		expect_line <(systemctl show -p NRestarts khprof-watch) '=0$'
		as_alice './rows </etc/passwd'
	done
	expect_status 0 khprof-dump show "$(head -n 1 records)"
	expect_line stdout 'module mode'
}

test_08_dkms_skips_a_kernel_that_lacks_an_option() {
	mkdir -p headers/include
	grep -v CONFIG_TASK_XACCT "/boot/config-$(uname -r)" >headers/.config
	expect_status 77 dkms build "$(dkms status | sed 's/,.*//')" -k 6.0-other \
		--kernelsourcedir "$PWD/headers"
}

test_09_purging_leaves_nothing() {
	expect_status 0 as_alice "sudo apt-get purge -y ${packages[*]}"
	cat stdout stderr >said
	expect_status 1 grep -i warning said
	expect_status 1 grep -sx khprof-dump <(cat /proc/[0-9]*/comm 2>/dev/null)
	expect_line <(stat -c %g /dev/khprof) '^0$'
	rmmod khprof
	expect_status 1 modprobe khprof
	machine_state | diff "$TMPDIR/before" -
}

if ! grep -q systemd.run=/mnt/start /proc/cmdline; then
	echo "Bail out! This changes the machine that it runs on. Use make check-packages"
	exit 1
fi
run_tests "$@"
