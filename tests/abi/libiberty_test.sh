#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# khprof-dump declares what it uses of libiberty, whose headers not every distribution has.

# shellcheck source=tests/tap.sh
. "$KHPROF_SOURCE/tests/tap.sh"

# A declaration or a macro that differs from the earlier one is an error.
test_declarations_agree_with_the_library() {
	cat >both.c <<-'END'
		#include <stddef.h>
		#include <libiberty/demangle.h>
		#include <libiberty/hashtab.h>
		enum { THEIR_NO_INSERT = NO_INSERT, THEIR_INSERT = INSERT };
		#include "base/libiberty.h"
		_Static_assert(THEIR_NO_INSERT == NO_INSERT && THEIR_INSERT == INSERT, "");
	END
	expect_status 0 cc -std=gnu11 -Werror -fsyntax-only -I"$KHPROF_SOURCE/tools/dump" both.c
}

test_no_source_includes_its_headers() {
	expect_status 1 grep -rE '#\s*include\s*<(libiberty|demangle|hashtab)' \
		"$KHPROF_SOURCE"/{lib,tools}
}

run_tests "$@"
