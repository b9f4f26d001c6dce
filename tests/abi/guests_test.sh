#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The library beside kernels that the other guests do not have.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

guest=$KHPROF_SOURCE/tests/guest
built=$O/tests/abi

run() {
	expect_status 0 "$guest/run" --no-build --cpus 2 --timeout 1500 "$@"
	expect_line stdout '^# Totals: pass:[1-9][0-9]* fail:0 xfail:0 xpass:0 skip:0 error:0'
}

# The module as a later version might be: eight more columns in each row of statistics, and one
# more member in each struct that may grow. A task then outgrows the size that it is held to.
later_module() {
	local source=$O/guest/later-kmod fixed='slot|table|buffer|process_report'

	rm -rf "$source"
	mkdir -p "${source%/*}"
	cp -Rp "$KHPROF_SOURCE/kmod" "$source"
	sed -i -E -e "s/^\t__KHPROF_FIELD_COUNT/\t$(printf 'KHPROF_FIELD_LATER_%d, ' {1..8})&/" \
		-e "/^struct khprof_($fixed) \{/,/^\};/b" \
		-e '/^struct khprof_\w+ \{/,/^\};/s/^\};/\t__u64 later;\n};/' "$source/uapi/khprof_uapi.h"
	sed -i 's/^static_assert(sizeof(struct khprof_task) <=/static_assert(1 ||/' "$source"/*.c
	echo 'ccflags-y += -g0' >>"$source/Kbuild"
	"$guest/module" 6.12 "$source"
}

test_program_works_with_a_later_module() {
	local module

	module=$(later_module)/khprof.ko
	run --add "$module" --add "$built/later_module" \
		sh -ec "reload-module --unload; insmod '$module'; '$built/later_module'"
}

# The module as an earlier version would be: it has no columns for the three figures of storage.
# Like the first release, it also lacks the netlink commands that hold runs for watch.
earlier_module() {
	local source=$O/guest/earlier-kmod lost='KHPROF_FIELD_(READ|WRITE|CANCELLED_WRITE)_BYTES'

	rm -rf "$source"
	mkdir -p "${source%/*}"
	cp -Rp "$KHPROF_SOURCE/kmod" "$source"
	sed -i -E "/^\t$lost,/d" "$source/uapi/khprof_uapi.h"
	sed -i -zE -e "s/catch_up\([^;()]*$lost[^;()]*\)/0/g" -e "s/\tseen\[SEEN\($lost\)[^;]*;//g" \
		-e 's/\+\s+io->(read|write|cancelled_write)_bytes//g' "$source/account.c"
	sed -i -E 's/\.cmd = KHPROF_CMD_(WATCH|RELEASE|GET_MISSED)\b/& + 100/' "$source/netlink.c"
	echo 'ccflags-y += -g0' >>"$source/Kbuild"
	"$guest/module" 6.12 "$source"
}

test_program_works_with_an_earlier_module() {
	local module

	module=$(earlier_module)/khprof.ko
	run --add "$module" --add "$built/earlier_module" \
		sh -ec "reload-module --unload; insmod '$module'; '$built/earlier_module'"
}

test_watch_works_with_an_earlier_module() {
	local module

	module=$(earlier_module)/khprof.ko
	run --add "$module" --add "$built/module_without_watch" \
		sh -ec "MODULE='$module' '$built/module_without_watch'"
}

test_library_works_with_an_unstable_tsc() {
	run --append tsc=unstable "$built/unstable_tsc"
}

if ! make -s -j"$(nproc)" -C "$KHPROF_SOURCE" O="$O" WERROR=1 "$O/khprof-dump" \
	"$O/tests/programs/staged" \
	"$built"/{earlier_module,later_module,module_without_watch,unstable_tsc}; then
	echo "Bail out! the programs could not be built"
	exit 1
fi
run_tests "$@"
