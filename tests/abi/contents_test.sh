#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# libkhprof holds only code that a program can reach, and its folders call each other one way.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

lib=$KHPROF_SOURCE/lib
objects=$TMPDIR/objects
read -ra folders < <(sed -n 's/^LIB_FOLDERS := //p' "$lib/build.mk")

# compile SOURCE OBJECT. Nothing is inlined, and each function has a section of its own, also
# those that the library keeps together in khprof_recording.
compile() {
	gcc -std=gnu11 -O0 -fPIC -D_GNU_SOURCE -DKHPROF_VERSION='"0"' '-Dsection(name)=' \
		-ffunction-sections -fdata-sections -I"$lib"{,/include} -I"$KHPROF_SOURCE/kmod/uapi" \
		-c "$1" -o "$2"
}

# unreachable [OBJECT...]: prints the functions that the linker finds no export to reach.
unreachable() {
	LC_ALL=C gcc -shared -o library.so -Wl,--version-script="$lib/libkhprof.map" \
		-Wl,--defsym=__{start,stop}_khprof_recording=0 -Wl,--gc-sections,--print-gc-sections \
		"$objects"/*/*.o "$@" 2>removed || fail "$(cat removed)"
	sed -nE "s|.*section '\.text\.([^']+)' in file '($objects/)?(.*)\.o'|\3.c: \1|p" removed
}

# upward_uses DIRECTORY: prints each symbol that a folder's objects take from a later folder.
upward_uses() {
	local folder

	for folder in "${folders[@]}"; do
		nm -gP "$1/$folder"/*.o | sed "s/^/$folder /"
	done | awk '$3 == "U" && !($2 in home) { early[$2] = early[$2] " " $1 }
		$3 ~ /^[TDBR]$/ { home[$2] = $1 }
		END {
			for (symbol in early) {
				count = symbol in home ? split(early[symbol], folder) : 0
				for (i = 1; i <= count; i++)
					if (folder[i] != home[symbol])
						print folder[i], "uses", symbol, "of", home[symbol]
			}
		}' | sort -u
}

test_every_function_is_reached_from_an_export() {
	unreachable >found
	[ ! -s found ] || fail "move these to lib/observe or lib/heap: $(cat found)"
}

test_function_that_no_export_reaches_is_caught() {
	printf '#include "base/compiler.h"\nKHPROF_RECORDING void khprof_idle(void) {}\n' >idle.c
	compile idle.c idle.o
	unreachable idle.o >found
	expect_line found '^idle\.c: khprof_idle$'
}

test_no_folder_uses_a_later_one() {
	upward_uses "$objects" >found
	[ ! -s found ] || fail "$(cat found)"
}

test_use_of_a_later_folder_is_caught() {
	cp -R "$objects" copy
	printf '#include "record/lock.h"\nvoid khprof_early(void) { khprof_lock(0); }\n' >early.c
	compile early.c copy/base/early.o
	upward_uses copy >found
	expect_line found '^base uses khprof_lock of record$'
}

for folder in "${folders[@]}"; do
	mkdir -p "$objects/$folder"
	for source in "$lib/$folder"/*.c; do
		if ! compile "$source" "$objects/$folder/$(basename "$source" .c).o"; then
			echo "Bail out! $source could not be compiled"
			exit 1
		fi
	done
done
run_tests "$@"
