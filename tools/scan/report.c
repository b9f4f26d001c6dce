// SPDX-License-Identifier: MIT
/* Collects findings and errors, and prints them in an order that timing cannot change. */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "scan.h"

/* A finding, or an error if it has an action. */
struct entry {
	char *path;
	uint64_t line;
	unsigned int rule;
	const char *action;
	char *cause;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *entries;
static size_t entry_count, entry_room;

static void append(const char *path, struct entry entry)
{
	KHPROF_SCOPE(KHPROF_STAGE_RESULT_MERGE);

	entry.path = need(strdup(path));
	pthread_mutex_lock(&lock);
	if (entry_count == entry_room) {
		entry_room = entry_room ? 2 * entry_room : 64;
		entries = need(reallocarray(entries, entry_room, sizeof(*entries)));
	}
	entries[entry_count++] = entry;
	pthread_mutex_unlock(&lock);
}

void report_finding(const char *path, uint64_t line, unsigned int rule)
{
	append(path, (struct entry){ .line = line, .rule = rule });
}

void report_error(const char *path, const char *action, const char *cause)
{
	khprof_add(profile.errors, 1);
	append(path, (struct entry){ .action = action, .cause = need(strdup(cause)) });
}

static int compare(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	const int order = strcmp(a->path, b->path);

	if (order)
		return order;
	if (a->line != b->line)
		return a->line < b->line ? -1 : 1;
	return (int)a->rule - (int)b->rule;
}

/* A file's name can hold a credential too. */
static void put_path(struct matcher *matcher, const char *path, FILE *stream)
{
	const size_t length = strlen(path);
	char *masked = need(strdup(path));

	for (unsigned int rule = 0; rule < RULE_COUNT; rule++) {
		struct match match = { 0, 0 };

		while (matcher_find(matcher, rule, path, length, match.end, length, &match))
			memset(masked + match.start, '*', match.end - match.start);
	}
	put_escaped(masked, stream);
	free(masked);
}

static bool is_redundant(const struct entry *entry)
{
	const struct entry *before = entry > entries ? entry - 1 : NULL;

	return before && before->line == entry->line && !strcmp(before->path, entry->path) &&
	       (entry->rule == RULE_GENERIC || entry->rule == before->rule);
}

static int print_entries(void)
{
	struct matcher *matcher = matcher_new();
	int status = EXIT_CLEAN;

	for (size_t i = 0; i < entry_count; i++) {
		const struct entry *entry = &entries[i];

		if (entry->action) {
			fprintf(stderr, "khprof-scan: %s ", entry->action);
			put_path(matcher, entry->path, stderr);
			fprintf(stderr, ": %s\n", entry->cause);
			status = EXIT_TROUBLE;
		} else if (!is_redundant(entry)) {
			put_path(matcher, entry->path, stdout);
			printf(":%" PRIu64 ": %s\n", entry->line, rule_name(entry->rule));
			khprof_add(profile.findings, 1);
			if (status == EXIT_CLEAN)
				status = EXIT_FOUND;
		}
	}
	matcher_free(matcher);
	return status;
}

int report_print(void)
{
	KHPROF_SCOPE(KHPROF_STAGE_REPORTING);
	int status;

	if (!entry_count)
		return EXIT_CLEAN;
	qsort(entries, entry_count, sizeof(*entries), compare);
	status = print_entries();
	if (fflush(stdout) || ferror(stdout)) {
		fprintf(stderr, "khprof-scan: cannot write the report: %s\n", strerror(errno));
		status = EXIT_TROUBLE;
	}
	for (size_t i = 0; i < entry_count; i++) {
		free(entries[i].path);
		free(entries[i].cause);
	}
	free(entries);
	return status;
}
