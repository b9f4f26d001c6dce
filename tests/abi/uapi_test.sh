#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The static assertions of uapi_layout.c hold for callers of each width.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

header=$KHPROF_SOURCE/kmod/uapi/khprof_uapi.h
assertions=$KHPROF_SOURCE/tests/abi/uapi_layout.c

# compile DIRECTORY_OF_THE_HEADER FLAG...: needs no C library of that width.
compile() {
	gcc -fsyntax-only -ffreestanding -Wpadded -Werror -I"$1" \
		-isystem "/usr/include/$(gcc -print-multiarch)" "${@:2}" "$assertions"
}

test_layout_is_the_same_for_64_and_32_bits() {
	compile "${header%/*}" -m64
	compile "${header%/*}" -m32
	compile "${header%/*}" -mx32
}

test_every_struct_and_ioctl_has_assertions() {
	grep -oP '^(struct \Kkhprof_\w+(?= \{)|#define \KKHPROF_IOC_\w+(?= _IO))' "$header" |
		sort >declared
	expect_line declared '^khprof_layout$'
	grep -oP '^(SIZE|IOCTL)\(\K\w+' "$assertions" | sort | diff declared -
}

test_swapped_members_are_caught() {
	sed 's/__u32 waker_slot;/__u32 slot; /; s/__u32 slot;$/__u32 waker_slot;/' "$header" |
		sed '/^struct khprof_\(thread\|task_report\) {/,/^}/s/waker_slot/slot/' >khprof_uapi.h
	expect_status 1 compile . -m64
	expect_line stderr 'static assertion failed: "khprof_switch.slot"'
}

test_member_that_is_narrower_in_32_bits_is_caught() {
	sed 's/__u64 frozen;/void *frozen;/' "$header" >khprof_uapi.h
	compile . -m64
	expect_status 1 compile . -m32
	expect_line stderr 'static assertion failed: "khprof_report.frozen"'
}

run_tests "$@"
