# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the programs' --help says, as sorted lines.

dump_commands() {
	khprof-dump --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' | sort
}

dump_formats() {
	khprof-dump show --help | sed -n '/^Formats:/,/^$/s/^  \([^ ]*\) .*/\1/p' | sort
}

dump_views() {
	khprof-dump show --help | sed -n '/^Views:/,/^$/s/^  \([^ ]*\) .*/\1/p' | sort
}

# dump_profiles COMMAND
dump_profiles() {
	khprof-dump "$1" --help | sed -n '/^  --profile /{ n; s/.*://p; }' | grep -oE '[a-z]+' | sort
}

# The options at the starts of the lines of standard input, which are indented by INDENT.
options_listed() {
	grep -oE "^ {$1}(-[a-z], )?--[a-z-]+" | grep -oE -- '-[a-z-]+' | sort -u
}

# options_of PROGRAM [COMMAND]
options_of() {
	"$@" --help | options_listed 2
}

# expect_same EXPECTED ACTUAL: an empty list would mean that the text has changed its layout.
expect_same() {
	[ -n "$1" ] || fail "found nothing to compare with"
	diff <(echo "$1") <(echo "$2")
}
