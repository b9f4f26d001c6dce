#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Bash's completion offers what --help lists.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"
# shellcheck source=tests/install/help.sh
. "$KHPROF_SOURCE/tests/install/help.sh"

# offers LINE: what Tab offers at its end, sorted.
# shellcheck disable=SC1090,SC1091,SC2034 # bash-completion reads the variables
offers() (
	# Completion runs without these options, as in an interactive shell.
	set +eEuo pipefail
	trap - ERR
	export HOME=$PWD
	. /usr/share/bash-completion/bash_completion
	. "$KHPROF_SOURCE/tools/install/${1%% *}.bash"
	complete -W 'apple pear' fruit

	COMP_LINE=$1 COMP_POINT=${#1}
	read -r -a COMP_WORDS <<<"${1//=/ = }"
	[[ $1 != *' ' ]] || COMP_WORDS+=('')
	COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	# compopt complains outside readline.
	"_${COMP_WORDS[0]/-/_}" 2>/dev/null
	printf '%s\n' "${COMPREPLY[@]}" | sort -u
)

long_options_of() {
	options_of "$@" | grep -e --
}

test_commands_and_their_options_are_those_of_the_help() {
	local command

	expect_same "$(dump_commands)" "$(offers 'khprof-dump ')"
	for command in $(dump_commands); do
		expect_same "$(long_options_of khprof-dump "$command")" \
			"$(offers "khprof-dump $command -")"
	done
	expect_same "$({ long_options_of khprof-dump && long_options_of khprof-dump show; } | sort -u)" \
		"$(offers 'khprof-dump -')"
	expect_same "$(long_options_of khprof-scan)" "$(offers 'khprof-scan -')"
}

test_values_are_those_of_the_help() {
	local command

	expect_same "$(dump_formats)" "$(offers 'khprof-dump show --format ')"
	expect_same "$(dump_views)" "$(offers 'khprof-dump --view ')"
	for command in record attach watch; do
		expect_same "$(dump_profiles "$command")" "$(offers "khprof-dump $command --profile ")"
	done
	expect_same html "$(offers 'khprof-dump compare --format=h')"
	expect_same cpu,heap "$(offers 'khprof-dump record --profile cpu,h')"
}

test_files_are_offered_where_one_is_wanted() {
	touch run.json
	expect_same run.json "$(offers 'khprof-dump show r')"
	expect_same run.json "$(offers 'khprof-dump record -o r')"
	expect_same run.json "$(offers 'khprof-scan -j 2 r')"
	[ -z "$(offers 'khprof-dump show --stage r')" ]
}

test_recorded_command_completes_as_itself() {
	expect_line <(offers 'khprof-dump record -- khprof-sc') '^khprof-scan$'
	expect_line <(offers 'khprof-dump record --timeline khprof-sc') '^khprof-scan$'
	expect_same apple "$(offers 'khprof-dump record -o run.json -- fruit a')"
	expect_same apple "$(offers 'khprof-dump record --detail=io --repeat 2 fruit a')"
	expect_same pear "$(offers 'khprof-dump record -- true --versus fruit p')"
}

run_tests "$@"
