#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# -masm=intel, for a program and for the library, which the Rust crate compiles with its user's flags.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

consumer=$KHPROF_SOURCE/tests/install/consumer.c
flags=(-O2 -D_GNU_SOURCE "-I$KHPROF_SOURCE"/{lib/include,lib,kmod/uapi})

# same_code COMPILER ARGUMENT...: both dialects must give the same instructions and descriptors.
same_code() {
	local dialect

	for dialect in att intel; do
		"$@" "${flags[@]}" -masm=$dialect -c -o code.o
		objdump -Dr code.o >$dialect
	done
	expect_line att '%fs:0x4\('
	diff att intel
}

test_program_counts_right() {
	local compiler

	for compiler in gcc clang 'g++ -xc++' 'clang++ -xc++'; do
		# shellcheck disable=SC2086
		$compiler "${flags[@]}" -masm=intel "$consumer" -xnone "$O/libkhprof.a" -pthread -o program
		expect_status 0 ./program
		expect_line stdout '^1000 calls, 3000 rows$'
	done
}

test_inline_code_is_the_same_in_a_shared_object() {
	same_code gcc -fPIC "$consumer"
	same_code clang -fPIC "$consumer"
}

# Between them, these two have all of the library's assembly.
test_library_is_the_same() {
	local compiler source

	for compiler in gcc clang; do
		for source in record/{fast_path,metric}; do
			same_code $compiler -fPIC -ftls-model=initial-exec "$KHPROF_SOURCE/lib/$source.c"
		done
	done
}

# The assembler takes a variable named "word" or "offset" for a keyword, and says nothing.
test_whole_library_counts_right() {
	make -s -j"$(nproc)" -C "$KHPROF_SOURCE" O="$PWD" CFLAGS='-O0 -masm=intel' "$PWD/libkhprof.a"
	gcc "${flags[@]}" "$consumer" libkhprof.a -pthread -o program
	expect_status 0 ./program
	expect_line stdout '^1000 calls, 3000 rows$'
}

if ! "$KHPROF_SOURCE/tools/install/packages" fuzz ||
	! make -s -C "$KHPROF_SOURCE" O="$O" WERROR=1 "$O/libkhprof.a"; then
	echo "Bail out! clang or the library is missing"
	exit 1
fi
run_tests "$@"
