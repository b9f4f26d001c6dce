/* SPDX-License-Identifier: GPL-2.0 */
/* For the tests that call the stack table themselves. */
#ifndef KHPROF_TESTS_STACK_TABLE_H
#define KHPROF_TESTS_STACK_TABLE_H

#include <sys/stat.h>

#include "../profile/stacks/files.h"
#include "stacks/stacks.h"

#define ROOMY 100000
#define BASE UINT64_C(0x7000000000)
/* Where the linker puts a small plugin's code, in its file and in its addresses. */
#define CODE_END 0x1400

static inline const struct profiles *collect(struct stack_table *table)
{
	struct record *record = record_new();

	stack_table_collect(table, record);
	return &record->profiles;
}

static inline const struct frame *frame_named(const struct profiles *profiles, const char *function)
{
	for_each_row(frame, profiles->frames) {
		if (frame->function && !strcmp(frame->function, function))
			return frame;
	}
	return NULL;
}

/* All of a file at BASE, known by its inode. */
static inline struct mapping mapping_of(const char *path)
{
	struct stat status;

	REQUIRE(!stat(path, &status));
	return (struct mapping){ .start = BASE,
				 .size = 1 << 20,
				 .path = realpath(path, NULL),
				 .device = status.st_dev,
				 .inode = status.st_ino };
}

/* Adds a stack for each byte of the plugin at BASE, up to the end of its code. */
static inline void add_all_code(struct stack_table *table, pid_t pid)
{
	for (uint64_t address = BASE + 1; address <= BASE + CODE_END; address++)
		stack_table_add(table, pid, &address, 1, false);
}

static inline struct stack_table *table_with(const struct mapping *mapping)
{
	struct stack_table *table = stack_table_new(ROOMY);

	stack_table_map(table, getpid(), mapping);
	add_all_code(table, getpid());
	return table;
}

/* Collects the table's profiles, and frees the table. */
static inline const struct profiles *finish(struct stack_table *table)
{
	const struct profiles *profiles = collect(table);

	stack_table_free(table);
	return profiles;
}

static inline const struct profiles *names_in(const char *path)
{
	const struct mapping mapping = mapping_of(path);

	return finish(table_with(&mapping));
}

#endif /* KHPROF_TESTS_STACK_TABLE_H */
