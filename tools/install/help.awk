# SPDX-License-Identifier: MIT
#
# Usage: awk -v top=SOURCE_TREE -f help.awk PAGE
#
# Copies a manual page, and replaces each line ".HELP FILE [PART]" by a program's help text, or
# by one part of it. No program is run, so this works in a cross build. A help text has:
#
#   Usage: program ...       a synopsis, up to the next empty line
#   Sentences.               paragraphs, with empty lines between them
#   Options:                 the heading of a list
#     --option VALUE         an item, indented by 2,
#         Sentences.         whose text is indented by 6
#     word  Sentences.       or follows it after two or more spaces
#   [PART]                   the start of a part
#   +PART                    another part, which is a section of its own in the page
#
# A text without parts fills the sections from SYNOPSIS to EXIT STATUS.

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return "\\&" text
}

function convert(line, part,    gap) {
	if (line == "") {
		if (in_synopsis)
			print ".fi"
		paragraph = in_synopsis && part == "" ? ".SH DESCRIPTION\n" : ".PP\n"
		in_synopsis = 0
		return
	}
	if (line ~ /^\+/) {
		printf "%sSee\n.BR \"%s\" .\n", referred++ ? "" : ".PP\n", toupper(substr(line, 2))
	} else if (in_synopsis || line ~ /^Usage: /) {
		printf "%s%s\n", in_synopsis++ ? "" : ".nf\n", escaped(substr(line, 8))
	} else if (line ~ /^      /) {
		print escaped(substr(line, 7))
	} else if (sub(/^  /, "", line)) {
		gap = match(line, /  +/)
		printf ".TP\n\\fB%s\\fR\n", escaped(gap ? substr(line, 1, gap - 1) : line)
		if (gap)
			print escaped(substr(line, gap + RLENGTH))
	} else if (part == "" && line ~ /^[A-Z][a-z]*:$/) {
		print ".SH " toupper(substr(line, 1, length(line) - 1))
	} else if (part == "" && line ~ /^The exit status/) {
		print ".SH EXIT STATUS\n" escaped(line)
	} else if (tolower(line) != part ":") {
		print paragraph escaped(line)
	}
	paragraph = ""
}

$1 != ".HELP" {
	print
	next
}

{
	file = top "/" $2
	part = $3 (NF > 3 ? " " $4 : "")
	current = paragraph = ""
	referred = lines = 0
	while ((getline line < file) > 0) {
		if (line ~ /^\[/)
			current = substr(line, 2, length(line) - 2)
		else if (current == part && ++lines)
			convert(line, part)
	}
	close(file)
	if (!lines) {
		print FILENAME ": found no help text for: " $0 > "/dev/stderr"
		exit 1
	}
}
