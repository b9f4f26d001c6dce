#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The manual pages say what --help, the headers and the module's source do.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"
# shellcheck source=tests/install/help.sh
. "$KHPROF_SOURCE/tests/install/help.sh"

include=$KHPROF_SOURCE/lib/include
pages=("$KHPROF_SOURCE"/docs/man/*)
export MANPATH=$TMPDIR/man MANWIDTH=80 LC_ALL=C.UTF-8
unset MANOPT MAN_KEEP_FORMATTING

# section PAGE HEADING: as man shows it, up to the next heading or subheading.
section() {
	sed -n "/^ *$2\$/,/^ \{0,3\}[A-Za-z]/{ /^ \{4\}/p; }" "$TMPDIR/${1##*/}.txt"
}

tags() {
	section "$1" "$2" | options_listed 7
}

public_functions() {
	echo '#include <khprof.h>' | cc -I"$include" -xc -fsyntax-only -aux-info declared -
	sed -n 's/.*\/khprof\.h:.* \**\(khprof_[a-z0-9_]*\) (.*/\1/p' declared
	printf '%s\n' KHPROF_SCOPE KHPROF_SCOPE_NAMED KHPROF_FUNCTION
}

test_pages_render_without_warnings() {
	diff /dev/null "$TMPDIR/warnings"
	expect_status 1 grep '@[A-Z]*@' "$TMPDIR"/*.txt
}

test_each_command_has_the_options_of_its_help() {
	local command others

	expect_same "$(dump_commands)" \
		"$(sed -n '/^COMMANDS/,/^[A-Z]/s/^   \([a-z]*\)$/\1/p' "$TMPDIR/khprof-dump.1.txt" | sort)"
	expect_same "$(options_of khprof-dump)" "$(tags khprof-dump.1 OPTIONS)"
	for command in $(dump_commands); do
		section khprof-dump.1 "$command" | tr -s ' \n' ' ' >text
		{
			printf '%s\n' -h --help
			tags khprof-dump.1 "$command" || true
			for others in "RUN OPTIONS" "PROFILE OPTIONS"; do
				! grep -q "$others" text || tags khprof-dump.1 "$others"
			done
		} >documented
		expect_same "$(options_of khprof-dump "$command")" "$(sort -u documented)"
	done
	expect_same "$(options_of khprof-scan)" "$(tags khprof-scan.1 OPTIONS)"
}

test_formats_and_views_are_those_of_the_help() {
	expect_same "$(dump_formats)" \
		"$(section khprof-dump.1 FORMATS | sed -n 's/^ \{7\}\([^ ]\+\).*/\1/p' | sort)"
	expect_same "$(dump_views)" \
		"$(section khprof-dump.1 VIEWS | sed -n 's/^ \{7\}\([a-z]\+\).*/\1/p' | sort)"
}

test_help_has_each_format_and_view_of_the_program() {
	expect_same "$(dump_formats)" "$(sed -n '/ formats\[\] = {/,/^};/s/^\t{ "\([^"]*\)".*/\1/p' \
		"$KHPROF_SOURCE/tools/dump/formats/format.c" | sort)"
	expect_status 2 khprof-dump show --view none
	expect_same "$(dump_views)" \
		"$(sed -n 's/.*: use //p' stderr | grep -oE '[a-z]+' | grep -vx or | sort)"
}

# descriptions PROGRAM [COMMAND]: each long option and its text, on one line.
descriptions() {
	"$@" --help | grep '^  ' | tr -d '\n' | sed -E 's/ {6}/ /g; s/  (-[a-z], )?--/\n--/g'
	echo
}

test_pages_have_every_word_of_the_help() {
	local command line

	for command in $(dump_commands); do
		khprof-dump "$command" --help
	done | grep -vE '^(Formats|Views|(Run|Profile) options):' >khprof-dump.help
	khprof-scan --help | grep -v '^Options:' >khprof-scan.help
	for command in khprof-dump khprof-scan; do
		tr -d ' \n' <"$TMPDIR/$command.1.txt" >page
		sed 's/^Usage://; s/ //g; /^$/d' "$command.help" | sort -u >lines
		expect_line lines '^Printthishelp\.$'
		while read -r line; do
			grep -qF -- "$line" page || fail "$command(1) lacks: $line"
		done <lines
	done
}

test_limits_in_the_help_are_those_of_the_program() {
	local command option limit

	for command in $(dump_commands); do
		descriptions khprof-dump "$command" |
			sed -n "s/^\(--[a-z-]*\).* from 1 to \([0-9]*\).*/$command \1 \2/p"
	done >limits
	expect_line limits '^record --timeline 4194304$'
	while read -r command option limit; do
		khprof-dump "$command" "$option=$((limit + 1))" 2>stderr </dev/null || true
		expect_line stderr "$option must be a whole number from 1 to $limit,"
	done <limits
}

test_defaults_in_the_help_are_those_of_the_source() {
	local command option macro directory unit value

	while read -r command option macro directory unit; do
		value=$(grep -rh "^#define $macro " "$KHPROF_SOURCE/$directory" | tr -d '"')
		expect_line <(descriptions khprof-dump "$command") \
			"^${option}[ [].* The default is ${value##* } ?$unit\."
	done <<-EOF
		record --max-events DEFAULT_EVENTS tools/dump/cmd/record
		record --timeline DEFAULT_SPANS lib/region
		record --frequency DEFAULT_FREQUENCY tools/dump
		record --stack-bytes DEFAULT_STACK_BYTES tools/dump
		record --max-stacks DEFAULT_MAX_STACKS tools/dump
		record --heap-sample DEFAULT_HEAP_SAMPLE_BYTES tools/dump
		record --heap-interval DEFAULT_HEAP_INTERVAL_S tools/dump s
		record --heap-spans DEFAULT_HEAP_SPANS tools/dump
		record --max-repeats DEFAULT_MAX_REPEATS tools/dump
		record --fail-above DEFAULT_RULE tools/dump
		compare --margin DEFAULT_MARGIN_PERCENT tools/dump
		attach --max-events DEFAULT_EVENTS tools/dump/cmd/attach.c
		watch --keep DEFAULT_KEEP tools/dump
		watch --push-interval DEFAULT_INTERVAL_SECONDS tools/dump/cmd/watch s
		watch --push-samples DEFAULT_SAMPLES tools/dump/cmd/watch
		watch --push-buffer DEFAULT_BUFFER_MIB tools/dump/cmd/watch MiB
	EOF
}

test_man_finds_each_function_and_no_other() {
	local name page

	expect_same "$(public_functions | sort)" \
		"$(find "$MANPATH/man3" -iname 'khprof_*' -printf '%f\n' | sed 's/\.3$//' | sort)"
	for name in $(public_functions); do
		page=$(man -w "$name")
		expect_line <(section "$page" SYNOPSIS) "\b$name\("
	done
}

test_prototypes_are_those_of_the_header() {
	local page

	for page in "$KHPROF_SOURCE"/docs/man/*.3; do
		section "$page" SYNOPSIS | grep -vE 'KHPROF_(SCOPE|FUNCTION)'
	done >synopses.c
	expect_line synopses.c 'int khprof_start\('
	cc -I"$include" -Werror -Wstrict-prototypes -fsyntax-only synopses.c
}

test_example_compiles() {
	section libkhprof.3 EXAMPLES >example.c
	expect_line example.c 'int main'
	cc -I"$include" -Werror -Wall -Wextra -fsyntax-only example.c
}

test_every_constant_named_exists() {
	local name

	echo '#include <khprof.h>' | cc -I"$include" -E -dD - >known
	grep -rhI KHPROF_ "$KHPROF_SOURCE"/{kmod/uapi,lib/include,lib/*/*.[ch],tools/dump} >>known
	grep -ohE 'KHPROF_[A-Z_]*[A-Z]\b' "${pages[@]}" | sort -u >named
	expect_line named '^KHPROF_SCOPE$'
	while read -r name; do
		# A page's title is its function's name in capitals.
		[ -e "$KHPROF_SOURCE/docs/man/${name,,}.3" ] || grep -qw "$name" known ||
			fail "there is no $name"
	done <named
}

test_device_page_has_each_ioctl_and_parameter() {
	expect_same "$(sed -n 's/^#define \(KHPROF_IOC_[A-Z_]*\) _IO.*/\1/p' \
		"$KHPROF_SOURCE/kmod/uapi/khprof_uapi.h" | sort)" \
		"$(section khprof.4 IOCTLS | sed -n 's/^ \{7\}\(KHPROF_IOC_[A-Z_]*\).*/\1/p' | sort)"
	expect_same "$(cat "$KHPROF_SOURCE"/kmod/*.c | tr -d '\n' |
		grep -oE 'MODULE_PARM_DESC\([a-z_]+,[^;]*\(default [^)]*' |
		sed 's/[A-Z_]*(\([a-z_]*\),.*(default /\1 /' | sort)" \
		"$(section khprof.4 PARAMETERS | sed -n 's/^ \{7\}\([a-z_]*\) (\(.*\))$/\1 \2/p' | sort)"
}

"$KHPROF_SOURCE/tools/install/manual" install "$MANPATH" 0.0 /doc "${pages[@]}"
for page in "${pages[@]##*/}"; do
	man --warnings "${page##*.}" "${page%.*}" >"$TMPDIR/$page.txt"
done 2>"$TMPDIR/warnings"
run_tests "$@"
