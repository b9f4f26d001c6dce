#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The interface is still the one in released/, and a change to it would be caught.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

here=$KHPROF_SOURCE/tests/abi
library=$O/libkhprof.so.1

# compare LIBRARY [HEADER_DIRECTORY]: symbols and constants may be added.
compare() {
	local status=0

	"$here/describe" "$1" now "${@:2}" || return 2
	abidiff --no-default-suppression --no-added-syms "$here/released/libkhprof.abi" \
		now/libkhprof.abi || status=1
	! grep -vxFf now/constants.txt "$here/released/constants.txt" || status=1
	[ $status = 0 ] || echo "If that breaks no program built earlier, run: make abi"
	return $status
}

# altered SED_SCRIPT [SOURCE...]: builds ./altered.so with the script applied to the public
# headers and the version script. Only the given sources are compiled again.
altered() {
	local object objects=()

	cp -R "$KHPROF_SOURCE"/lib/{include,libkhprof.map} .
	sed -i "$1" include/*.h libkhprof.map
	for object in "$KHPROF_SOURCE"/lib/*/*.c; do
		object=${object#"$KHPROF_SOURCE/lib/"}
		object=${object%.c}
		[[ $object != heap/* && $object != observe/* ]] || continue
		if [[ " ${*:2} " == *" $object.c "* ]]; then
			gcc -g -fPIC -D_GNU_SOURCE -Iinclude -I"$KHPROF_SOURCE"/{lib,kmod/uapi} \
				-c "$KHPROF_SOURCE/lib/$object.c"
			objects+=("${object##*/}.o")
		else
			objects+=("$O/obj/lib/$object.o")
		fi
	done
	gcc -shared -o altered.so -Wl,-soname,libkhprof.so.1,--version-script=libkhprof.map \
		"${objects[@]}"
}

test_interface_is_the_released_one() {
	compare "$library"
}

test_description_has_every_symbol_and_no_path() {
	grep -oE '\bkhprof_\w+' "$KHPROF_SOURCE/lib/libkhprof.map" | sort >exported
	"$here/describe" "$library" now
	# Later versions of abidw also list the variables that the library takes from libc.
	nm -Du "$library" | grep -oP ' \K\w+(?=@)' >imported
	grep -oP "elf-symbol-id='\K\w+" now/libkhprof.abi | grep -vxFf imported | sort -u |
		diff exported -
	expect_status 1 grep -E "path='[^']*/" "$here/released/libkhprof.abi"
}

test_moved_member_is_caught() {
	altered 's/^\tuint64_t calls;/\tuint64_t inserted;\n&/' snapshot/accessors.c
	expect_status 1 compare altered.so include
	expect_line stdout "'uint64_t calls' offset changed"
}

test_changed_parameter_is_caught() {
	altered 's/^\tuint64_t opaque\[2\];/\tuint64_t opaque[3];/' record/fast_path.c
	expect_status 1 compare altered.so include
	expect_line stdout "struct khprof_span"
}

test_removed_variable_is_caught() {
	altered '/^\tkhprof_inline_cpus;/d'
	expect_status 1 compare altered.so include
	expect_line stdout '1 Removed variable'
}

test_renumbered_handles_are_caught() {
	altered 's/KHPROF_FIRST_CACHE_ID = 192/KHPROF_FIRST_CACHE_ID = 193/'
	expect_status 1 compare altered.so include
	expect_line stdout '^KHPROF_CACHE_VERIFIER_RESULT\.id '
}

test_added_function_and_constant_are_no_break() {
	altered 's/^\tkhprof_start;/&\n\tkhprof_hash;/; s/^#define KHPROF_NAME_MAX.*/&\n#define KHPROF_NEW 1/'
	compare altered.so include
	expect_line now/libkhprof.abi "elf-symbol name='khprof_hash'"
	expect_line now/constants.txt '^KHPROF_NEW 1$'
}

# The linker gives a program's copy of the table the alignment that it has here, and the library
# marks that copy's pages wipe-on-fork.
test_variables_of_the_inline_code_keep_their_layout() {
	readelf -W --dyn-syms "$library" >symbols
	expect_line symbols ': [0-9a-f]+000 +8192 OBJECT .* khprof_counter_cells@@KHPROF_0\.1$'
	expect_line symbols ' 4 OBJECT .* khprof_epoch@@KHPROF_0\.1$'
	expect_line symbols ' 4 TLS .* khprof_inline_cpus@@KHPROF_0\.1$'
	expect_line <(readelf -d "$library") 'FLAGS.* STATIC_TLS'
}

if ! "$KHPROF_SOURCE/tools/install/packages" abi ||
	! make -s -j"$(nproc)" -C "$KHPROF_SOURCE" O="$O" WERROR=1 "$O/libkhprof.so"; then
	echo "Bail out! the library could not be built"
	exit 1
fi
run_tests "$@"
