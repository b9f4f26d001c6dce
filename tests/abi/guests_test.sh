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

# The figures of a later module, which later_module.c expects in this order. Each is a counter in
# the task_struct, or else a probe and the amount that it charges.
later_figures=(ioac.wchar 'on_new_task 1' ioac.syscw 'on_syscall_exit result < 0'
	ioac.rchar 'on_syscall_exit result > 0' ioac.syscr 'on_syscall_exit result == -EBADF')

# add_figure NAME HOW: edits the enum and the one place that counts the figure, and nothing else.
add_figure() {
	local probe=${2%% *} context='khprof_context_of(READ_ONCE(own->slot->word))' charge

	sed -i "s/^\t__KHPROF_FIELD_COUNT/\t$1,\n&/" uapi/khprof_uapi.h
	if [ "$probe" = "$2" ]; then
		sed -i "/^static const struct counter counters/a [$1] = { U64_OFFSET($2), OTHERS }," \
			account.c
		return
	fi
	charge="struct khprof_task *own = khprof_lookup(current); if (own) {"
	charge+=" const struct khprof_cells cells = khprof_find_cells(own->run, $context);"
	charge+=" khprof_charge(own, \&cells, $1, ${2#* }); }"
	sed -i -e '/^#include "account.h"/a #include "charge.h"' \
		-e "/^static void $probe(/,/^}/s/^\tlocal_irq_restore/{ $charge }\n&/" probes.c
}

# How many more figures the reports have room for.
spare_fields() {
	local header=uapi/khprof_uapi.h

	echo $(($(sed -n 's/^#define KHPROF_FIELD_ROOM //p' $header) -
		$(grep -cP '^\tKHPROF_FIELD_' $header)))
}

# The module as a later version might be: eight more figures, or as many as there is room for, and
# one more member in each struct that may grow. Its kernel does not export task_work_add.
later_module() {
	local source=$O/guest/later-kmod fixed='slot|table|range|buffer|process_report' how number=0

	rm -rf "$source"
	mkdir -p "${source%/*}"
	cp -Rp "$KHPROF_SOURCE/kmod" "$source"
	(
		cd "$source" || exit
		for how in "${later_figures[@]:0:$(spare_fields)}"; do
			add_figure "KHPROF_FIELD_LATER_$((++number))" "$how"
		done
	)
	sed -i -E -e "/^struct khprof_($fixed) \{/,/^\};/b" \
		-e '/^struct khprof_\w+ \{/,/^\};/s/^\};/\t__u64 later;\n};/' "$source/uapi/khprof_uapi.h"
	sed -i 's/(task_work_add|/(not_exported|/' "$source/Kbuild"
	echo 'ccflags-y += -g0' >>"$source/Kbuild"
	"$guest/module" 6.12 "$source"
}

test_program_works_with_a_later_module() {
	local module

	module=$(later_module)/khprof.ko
	run --add "$module" --add "$built/later_module" --add "$O/tests/programs/hastened" \
		sh -ec "reload-module --unload; insmod '$module'; '$built/later_module'
			khprof-dump predict --stage pack --speedup 50 --repeat 1 -- hastened second-close-behind"
	expect_line stderr 'does not export task_work_add'
}

# The module as an earlier version would be: it has no columns for the three figures of storage.
# Like the first release, it also lacks the netlink commands that hold runs for watch, the rows
# of processes, experiments, late pages, and all that --reveal asks for.
earlier_module() {
	local source=$O/guest/earlier-kmod lost='KHPROF_FIELD_(READ|WRITE|CANCELLED_WRITE)_BYTES'

	rm -rf "$source"
	mkdir -p "${source%/*}"
	cp -Rp "$KHPROF_SOURCE/kmod" "$source"
	sed -i -E "/^\t$lost,/d" "$source/uapi/khprof_uapi.h"
	sed -i -zE "s/\t\[${lost}\] = \{[^}]*\},//g" "$source/account.c"
	sed -i -E 's/\.cmd = KHPROF_CMD_(WATCH|RELEASE|GET_MISSED)\b/& + 100/' "$source/netlink.c"
	sed -i -e '/^static int do_processes/,/^}/s/^{/{ return -ENOTTY;/' \
		-e 's/KHPROF_RUN_PROFILES | KHPROF_RUN_EXPERIMENTS/KHPROF_RUN_SYSCALLS | KHPROF_RUN_FUTEXES/' \
		-e 's/SIZE(create)/offsetof(struct khprof_create, late_stages)/' "$source/device.c"
	echo 'ccflags-y += -g0' >>"$source/Kbuild"
	"$guest/module" 6.12 "$source"
}

test_program_works_with_an_earlier_module() {
	local module

	module=$(earlier_module)/khprof.ko
	run --add "$module" --add "$built/earlier_module" \
		sh -ec "reload-module --unload; insmod '$module'; '$built/earlier_module'
			KHPROF_ALLOW_EXPERIMENTS=1 khprof-dump record -- true; ! khprof-dump predict -- true"
	expect_line stderr 'module mode'
	expect_line stderr 'the loaded module makes no experiments'
}

test_watch_works_with_an_earlier_module() {
	local module

	module=$(earlier_module)/khprof.ko
	run --add "$module" --add "$built/module_without_watch" \
		sh -ec "MODULE='$module' '$built/module_without_watch'"
}

# The module with the two traits of the first release that matter to the heap profile: it has no
# table of running tasks, and a forked child inherits no mapping of the region.
released_module() {
	local source=$O/guest/released-kmod

	rm -rf "$source"
	mkdir -p "${source%/*}"
	cp -Rp "$KHPROF_SOURCE/kmod" "$source"
	sed -i -zE 's/add_table\(&layout->running[^;]*;/& layout->running.count = 0;/' "$source/region.c"
	sed -i 's/vm_flags_clear(vma, VM_MAYEXEC);/& vm_flags_set(vma, VM_DONTCOPY);/' "$source/device.c"
	echo 'ccflags-y += -g0' >>"$source/Kbuild"
	"$guest/module" 6.12 "$source"
}

test_heap_profile_works_with_the_released_module() {
	local module

	module=$(released_module)/khprof.ko
	run --add "$module" --add "$built/released_heap" \
		sh -ec "reload-module --unload; insmod '$module'; '$built/released_heap'"
}

test_library_works_with_an_unstable_tsc() {
	run --append tsc=unstable "$built/unstable_tsc"
}

test_predictions_are_exact_on_an_instruction_clock() {
	run --cpus 1 --icount --add "$O/tests/programs/hastened" "$built/exact_predictions"
}

if ! make -s -j"$(nproc)" -C "$KHPROF_SOURCE" O="$O" WERROR=1 "$O/khprof-dump" \
	"$O"/tests/programs/{staged,heap_load,heap_cramped,hastened} \
	"$built"/{earlier_module,later_module,module_without_watch,released_heap,unstable_tsc} \
	"$built/exact_predictions"; then
	echo "Bail out! the programs could not be built"
	exit 1
fi
run_tests "$@"
