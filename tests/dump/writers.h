/* SPDX-License-Identifier: GPL-2.0 */
/* The commands of khprof-dump that write to standard output, or with -o to a file. */
#ifndef KHPROF_TESTS_WRITERS_H
#define KHPROF_TESTS_WRITERS_H

#include "sample.h"

/* A record with profiles, so that each format has something to say. */
#define PROFILED "\"$KHPROF_FIXTURES/formats/json-v1.json.gz\""

/* Lists the formats from the help, so that a new format cannot be missed. */
#define LIST_FORMATS "khprof-dump show --help | sed -n '/^Formats:/,/^$/s/^  \\([^ ]*\\).*/\\1/p'"

/*
 * Checks that show and compare, in each format and followed by @output, end with status 2 and
 * @message. Calls @after after each command.
 */
static inline void require_writers_fail(const char *output, const char *message,
					void (*after)(void))
{
	static const char *const comparisons[] = { "text", "markdown", "json", "html" };
	char *formats = output_of(LIST_FORMATS), line[256];

	REQUIRE(strstr(formats, "text\n") && strstr(formats, "keyhog-v2\n"));
	for (const char *format = strtok(formats, "\n"); format; format = strtok(NULL, "\n")) {
		snprintf(line, sizeof(line), "khprof-dump show --format %s " PROFILED " %s", format,
			 output);
		REQUIRE(fails_with(line, 2, message));
		after();
	}
	for (size_t i = 0; i < ARRAY_SIZE(comparisons); i++) {
		snprintf(line, sizeof(line),
			 "khprof-dump compare --format %s " PROFILED " " PROFILED " %s",
			 comparisons[i], output);
		REQUIRE(fails_with(line, 2, message));
		after();
	}
}

#endif /* KHPROF_TESTS_WRITERS_H */
