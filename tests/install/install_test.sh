#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What make install and make install-module leave, as a user of it sees it.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

here=$KHPROF_SOURCE/tests/install
destdir=$TMPDIR/destdir
prefix=$destdir/opt/khprof
version=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$KHPROF_SOURCE/dkms.conf")
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig PATH=$PATH:/usr/sbin:/sbin

strict=(-pedantic -Wall -Wextra -Wconversion -Wsign-conversion -Wshadow -Wcast-qual -Wundef -Werror)

project_make() {
	make -s -j"$(nproc)" -C "$KHPROF_SOURCE" O="$O" WERROR=1 "$@"
}

# compile LANGUAGE FLAG...: leaves objects here, and sets "compiler".
compile() {
	local cflags

	read -r -a cflags < <(PKG_CONFIG_SYSROOT_DIR=$destdir pkg-config --cflags khprof)
	if [ "$1" = c ]; then
		compiler=(cc -std=c99 -Wstrict-prototypes "${strict[@]}" "${cflags[@]}" "${@:2}")
		"${compiler[@]}" -c "$here/consumer.c"
	else
		compiler=(c++ -std=c++11 -Wold-style-cast -Wzero-as-null-pointer-constant
			"${strict[@]}" "${cflags[@]}" "${@:2}")
		"${compiler[@]}" -c "$here/consumer.cc"
		"${compiler[@]}" -c "$here/consumer.cc" -DSECOND_OBJECT -o second.o
	fi
}

# link_and_run shared|static FLAG...
link_and_run() {
	local libs

	if [ "$1" = shared ]; then
		read -r -a libs < <(PKG_CONFIG_SYSROOT_DIR=$destdir pkg-config --libs khprof)
	else
		read -r -a libs < <(PKG_CONFIG_SYSROOT_DIR=$destdir pkg-config --libs --static khprof)
		libs=('-Wl,--push-state,-Bstatic' "${libs[@]}" '-Wl,--pop-state')
	fi
	"${compiler[@]}" "${@:2}" -Wl,--fatal-warnings,-z,text -o consumer ./*.o "${libs[@]}"
	if [ "$1" = shared ]; then
		expect_line <(readelf -d consumer) 'NEEDED.*\[libkhprof\.so\.1\]'
		expect_status 0 env LD_LIBRARY_PATH="$prefix/lib" ./consumer
	else
		expect_status 0 ./consumer
	fi
	expect_line stdout '^1000 calls, 3000 rows$'
}

consume_every_way() {
	compile "$1" -O2 -fPIE
	link_and_run shared -pie
	link_and_run static -pie
	compile "$1" -O2 -fno-PIE
	link_and_run shared -no-pie
	link_and_run static -no-pie
	compile "$1" -O0 -fPIC
	link_and_run shared -pie
}

test_c_program_builds_and_runs() {
	consume_every_way c
}

test_cxx_program_builds_and_runs() {
	consume_every_way c++
}

test_wholly_static_program_builds_and_runs() {
	compile c -O2
	cc -static -o consumer consumer.o "$prefix/lib/libkhprof.a" -pthread -Wl,--fatal-warnings
	expect_status 0 ./consumer
	expect_line stdout '^1000 calls, 3000 rows$'
}

# A function that the header declares and leaves undefined would fail the strict compile.
test_disabled_program_has_nothing_of_the_library() {
	local language level

	for language in c c++; do
		for level in -O0 -O2; do
			rm -f ./*.o
			compile $language $level -DKHPROF_DISABLE
			"${compiler[@]}" -o consumer ./*.o
			nm --demangle consumer >symbols
			expect_line symbols ' main$'
			expect_status 1 grep -E '^.{16} . khprof_' symbols
			# The program starts, and then has no snapshot to take.
			expect_status 2 ./consumer
		done
	done
}

test_disabled_calls_leave_only_their_arguments_effects() {
	echo 'int count(int *rows) { return ++*rows; }' >bare.c
	cat >marked.c <<-'END'
		#include <khprof.h>
		int count(int *rows)
		{
			KHPROF_FUNCTION();
			KHPROF_SCOPE_NAMED("named");
			KHPROF_SCOPE(khprof_stage_define("count"));
			khprof_job_name(khprof_job_begin(1), "job");
			khprof_span_end(khprof_span_next(khprof_span_begin(KHPROF_STAGE_DECODE),
							 KHPROF_STAGE_ENTROPY));
			khprof_add(KHPROF_COUNTER_INPUT_UNITS, ++*rows);
			return khprof_enabled() ? 0 : *rows;
		}
	END
	cc -O2 -I"$prefix/include" -DKHPROF_DISABLE -c bare.c marked.c
	objcopy -O binary -j .text bare.o bare.code
	objcopy -O binary -j .text marked.o marked.code
	[ -s bare.code ]
	cmp bare.code marked.code
}

test_library_with_spans_is_recorded_in_a_program_that_knows_nothing_of_khprof() {
	local link

	cat >spans.cc <<-'END'
		#include <khprof.h>
		template <int n> static void nested() { KHPROF_SCOPE_NAMED("nested"); }
		static struct early { early() { KHPROF_SCOPE_NAMED("early"); } } instance;
		extern "C" void serve() { KHPROF_FUNCTION(); nested<1>(); nested<2>(); }
	END
	echo 'void serve(void); int main(void) { serve(); return 0; }' >host.c
	for link in "-L$prefix/lib -Wl,-rpath,$prefix/lib -lkhprof" "$prefix/lib/libkhprof.a"; do
		# shellcheck disable=SC2086 # several words
		c++ -std=c++11 "${strict[@]}" -I"$prefix/include" -fPIC -shared -o libspans.so spans.cc $link
		cc -o host host.c "$PWD/libspans.so"
		expect_status 0 khprof-dump record --format prometheus -- ./host
		expect_line stdout '^khprof_stage_duration_seconds_count.*"early".* 1$'
		expect_line stdout '^khprof_stage_duration_seconds_count.*"serve".* 1$'
		expect_line stdout '^khprof_stage_duration_seconds_count.*"nested".* 2$'
	done
}

test_name_of_a_one_line_span_must_be_a_literal() {
	echo 'void parse(const char *name) { KHPROF_SCOPE_NAMED(NAME); }' >named.c
	cc -fsyntax-only -include "$prefix/include/khprof.h" -DNAME='"parse"' named.c
	expect_status 1 cc -fsyntax-only -include "$prefix/include/khprof.h" -DNAME=name named.c
}

test_program_of_32_bits_is_told_why_it_cannot_build() {
	expect_status 1 cc -m32 -fsyntax-only -x c "$prefix/include/khprof.h"
	expect_line <(grep -m 1 error stderr) 'libkhprof is for 64-bit programs only'
}

test_pkg_config_names_the_prefix_and_not_destdir() {
	expect_line <(pkg-config --cflags --libs khprof) \
		'^-I/opt/khprof/include -L/opt/khprof/lib -lkhprof *$'
	[ "$(pkg-config --modversion khprof)" = "$version" ]
}

# The installation is not at its prefix, so this also shows that it can move.
test_cmake_finds_the_package() {
	local program wanted

	expect_status 0 cmake -S "$here" -B . -DCMAKE_PREFIX_PATH="$prefix" -DWANTED="$version;EXACT"
	expect_status 0 cmake --build .
	for program in shared static; do
		expect_status 0 "./$program"
		expect_line stdout '^1000 calls, 3000 rows$'
	done
	expect_line <(ldd shared) "libkhprof.so.1 => $prefix/"
	expect_status 1 grep libkhprof <(ldd static)

	for wanted in "" 0.0.1 "0.0.1...$version"; do
		expect_status 0 cmake -DWANTED="$wanted" .
	done
	for wanted in 999 "0.0.1;EXACT" "0.0.1...<$version"; do
		expect_status 1 cmake -DWANTED="$wanted" .
		expect_line stderr "khprof-config.cmake, version: $version"
	done
}

# With flags that the library itself is not written for.
test_cmake_fetches_and_builds_the_library() {
	local library=build/_deps/khprof-build/libkhprof.so.1 program

	export GIT_CONFIG_GLOBAL=/dev/null
	git init -q -b main khprof
	tar -c -C "$KHPROF_SOURCE" --exclude=lib/rust dkms.conf kmod/uapi lib | tar -x -C khprof
	git -C khprof add .
	git -C khprof -c user.name=test -c user.email=test@test.invalid commit -q -m test

	expect_status 0 cmake -S "$here" -B build -DREPOSITORY="$PWD/khprof" -DCMAKE_C_STANDARD=99 \
		-DCMAKE_C_VISIBILITY_PRESET=hidden -DCMAKE_C_FLAGS="${strict[*]}"
	expect_status 0 cmake --build build -j"$(nproc)"
	for program in shared static; do
		expect_status 0 "build/$program"
		expect_line stdout '^1000 calls, 3000 rows$'
	done
	expect_line <(ldd build/shared) "libkhprof.so.1 => $PWD/$library"
	expect_status 1 grep libkhprof <(ldd build/static)
	expect_line <(readelf -d $library) 'FLAGS_1.* NOW NODELETE'
	diff <(nm -Dj --defined-only "$prefix/lib/libkhprof.so.1") <(nm -Dj --defined-only $library)
}

test_fresh_tree_installs_and_uninstalls() {
	local root="$PWD/a root" make=(env -u O make -s -j"$(nproc)" -C source CFLAGS=-O0)

	make+=(DESTDIR="$root" LIBDIR=/usr/local/lib/other)
	mkdir -p source "$root/usr/local/share/man/man3"
	echo kept >"$root/usr/local/share/man/man3/other.3"
	tar -c -C "$KHPROF_SOURCE" --exclude=lib/rust Makefile dkms.conf debian docs kmod lib tools |
		tar -x -C source
	find source | sort >before

	expect_status 0 "${make[@]}" install
	find source -path source/build -prune -o -print | sort | diff before -
	expect_status 0 "${make[@]}" clean
	# This needs the library to preload, which is in LIBDIR. LD_PRELOAD cannot hold a space.
	mv "$root" moved
	expect_status 0 moved/usr/local/bin/khprof-dump record --profile heap -o run.json -- \
		cat /proc/self/maps
	expect_line stdout "/moved/usr/local/lib/other/khprof/libkhprof-heap.so"
	mv moved "$root"
	expect_status 0 man -M "$root/usr/local/share/man" -w khprof-dump khprof khprof_finish

	expect_status 0 "${make[@]}" uninstall
	find "$root" \( ! -type d -o -iname '*khprof*' \) -printf '%f\n' | diff <(echo other.3) -
	expect_status 0 "${make[@]}" uninstall
}

test_debian_packages_have_the_same_version() {
	expect_line <(head -n 1 "$KHPROF_SOURCE/debian/changelog") "^khprof \($version\) "
}

test_installed_programs_run() {
	mkdir tree
	echo 'nothing secret' >tree/file
	expect_line <(ldd "$prefix/bin/khprof-scan") "libkhprof.so.1 => $prefix/"
	expect_status 0 "$prefix/bin/khprof-dump" record -o record.json -- \
		"$prefix/bin/khprof-scan" tree
	"$KHPROF_SOURCE/tests/validate-records" "$prefix/share/khprof/khprof-run.schema.json" .
}

test_unit_runs_the_installed_tool() {
	expect_line "$prefix/lib/systemd/system/khprof-watch.service" \
		'^ExecStart="/opt/khprof/bin/khprof-dump" watch --dir '
}

test_exports_equal_the_version_script() {
	cpp -P "$KHPROF_SOURCE/lib/libkhprof.map" | grep -oE '\bkhprof_[a-z0-9_]+' | sort >listed
	nm -D --defined-only --without-symbol-versions "$prefix/lib/libkhprof.so.1" |
		awk '$2 != "A" { print $3 }' | sort >exported
	expect_line exported '^khprof_start$'
	diff listed exported
}

test_every_declared_function_is_exported() {
	echo '#include <khprof.h>' | cc -I"$prefix/include" -xc -fsyntax-only -aux-info declared -
	sed -n 's/.* extern .*\b\(khprof_[a-z0-9_]*\) (.*/\1/p' declared | sort -u >wanted
	nm -D --defined-only --without-symbol-versions "$prefix/lib/libkhprof.so.1" |
		awk '$2 == "T" { print $3 }' | sort >exported
	expect_line wanted '^khprof_start$'
	comm -23 wanted exported | diff /dev/null -
}

test_archive_defines_only_its_own_names() {
	nm -g --defined-only "$prefix/lib/libkhprof.a" | awk 'NF == 3 { print $3 }' >defined
	expect_line defined '^khprof_start$'
	sed '/^khprof_/d' defined | diff /dev/null -
}

# The dynamic linker is part of the C library, and holds its rseq symbols.
test_library_needs_libc_alone_and_stays_loaded() {
	readelf -d "$prefix/lib/libkhprof.so.1" >dynamic
	sed -n '/ld-linux/d; s/.*NEEDED.*\[\(.*\)\]/\1/p' dynamic | diff <(echo libc.so.6) -
	expect_line dynamic 'SONAME.*\[libkhprof\.so\.1\]'
	expect_line dynamic 'FLAGS_1.* NOW'
	expect_line dynamic 'FLAGS_1.* NODELETE'
}

test_modprobe_finds_the_module_until_it_is_uninstalled() {
	local kernel release

	# This kernel's release differs from what its kernel.release file says.
	kernel=$("$KHPROF_SOURCE/tests/guest/kernel" 6.1)
	project_make install-module KDIR="$kernel/build" DESTDIR="$PWD/root" >/dev/null
	release=$(modinfo -F vermagic root/lib/modules/*/updates/khprof.ko | cut -d' ' -f1)
	expect_status 0 modprobe -C /dev/null -d "$PWD/root" -S "$release" --dry-run \
		--show-depends khprof
	expect_line stdout "^insmod $PWD/root/+lib/modules/$release/updates/khprof.ko"
	expect_line root/usr/lib/udev/rules.d/60-khprof.rules 'GROUP="khprof", MODE="0660"'
	expect_line root/usr/lib/sysusers.d/khprof.conf '^g khprof'

	project_make uninstall-module DESTDIR="$PWD/root"
	find root -name '*khprof*' | diff /dev/null -
	expect_status 1 grep khprof "root/lib/modules/$release/modules.dep"
}

test_missing_kernel_headers_are_named() {
	expect_status 2 project_make install-module KERNELRELEASE=0.0-none DESTDIR="$PWD/root"
	expect_line stderr '/lib/modules/0.0-none/build holds no kernel headers'
	[ ! -e root ]
}

# With the variables that DKMS sets before it reads the file.
test_dkms_builds_for_the_kernel_it_names() {
	local dkms_tree=$PWD kernel_source_dir build=$PWD/khprof/$version/build release

	kernel_source_dir=$("$KHPROF_SOURCE/tests/guest/kernel" 6.12)/build
	release=$(cat "$kernel_source_dir/include/config/kernel.release")
	mkdir -p "$build"
	cp -R "$KHPROF_SOURCE"/{kmod,dkms.conf} "$build"
	export dkms_tree kernel_source_dir
	# shellcheck disable=SC2016 # for the inner shell
	expect_status 0 bash -ec 'cd "$1" && . ./dkms.conf
		eval "${MAKE[0]} -j$(nproc)"
		modinfo -F vermagic "${BUILT_MODULE_LOCATION[0]}/${BUILT_MODULE_NAME[0]}.ko"' \
		dkms "$build"
	grep -qF "$release " stdout
}

# DKMS matches the release in this way.
test_dkms_skips_kernels_before_5_10() {
	local pattern release

	# shellcheck disable=SC2016 # for the inner shell
	pattern=$(bash -c '. "$0" && echo "$BUILD_EXCLUSIVE_KERNEL"' "$KHPROF_SOURCE/dkms.conf")
	for release in 3.10.0-1160.el7 4.18.0-553.el8 4.19.0-27-amd64 5.1.21 5.4.0-216-generic 5.9.16 \
		5.10.0-32-amd64 5.14.0-503.el9 5.15.0-91-generic 6.1.0-9-amd64 7.0.0 10.2.1; do
		[[ ! $release =~ $pattern ]] || echo "${release%%-*}"
	done | xargs | diff <(echo 5.10.0 5.14.0 5.15.0 6.1.0 7.0.0 10.2.1) -
}

if ! project_make install PREFIX=/opt/khprof DESTDIR="$destdir" >/dev/null; then
	echo "Bail out! make install failed"
	exit 1
fi
run_tests "$@"
