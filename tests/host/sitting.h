/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Helpers for the tests that unwind a real process. In a "sitting", the process (the subject) saves
 * its own registers and stack in the file "portrait", and the test unwinds them.
 */
#ifndef KHPROF_TESTS_SITTING_H
#define KHPROF_TESTS_SITTING_H

#include "views/samples.h"
#include "stack_table.h"

struct sitting {
	struct command subject;
	struct stack_table *table;
	struct thread_image image;
	const struct profiles *profiles;
};

/* Starts the subject in the working directory. It stays alive until command_wait(). */
static inline struct sitting sit_live(const char *program, const char *route)
{
	struct sitting sitting = { .table = stack_table_new(ROOMY) };
	const struct self_portrait *portrait;

	command_start(&sitting.subject, "exec %s portrait %s", program, route);
	REQUIRE(!strcmp("arrived", command_read_line(&sitting.subject)));
	stack_table_adopt(sitting.table, sitting.subject.pid);
	portrait = (const struct self_portrait *)file_read("portrait", NULL);
	sitting.image = (struct thread_image){ portrait->registers, portrait->bytes,
					       portrait->size };
	return sitting;
}

static inline struct sitting sit_as(const char *program, const char *route)
{
	struct sitting sitting;

	enter_scratch_directory();
	sitting = sit_live(program, route);
	REQUIRE_EQ(0, command_wait(&sitting.subject));
	return sitting;
}

static inline struct sitting sit(const char *route)
{
	return sit_as("stacks_subject", route);
}

static inline uint64_t unwind_sitting(const struct sitting *sitting)
{
	return stack_table_unwind(sitting->table, sitting->subject.pid, &sitting->image);
}

/*
 * The subject's calls, the innermost first, each followed by a semicolon. The result lasts until
 * the next call.
 */
static inline const char *calls_in(struct sitting *sitting)
{
	static char text[16384];
	const uint64_t index = unwind_sitting(sitting);
	const struct profiles *profiles = sitting->profiles = collect(sitting->table);
	FILE *out = fmemopen(text, sizeof(text), "w");

	for_each_row(row, profiles->stacks.row[index].frames) {
		const struct frame *frame = &profiles->frames.row[*row];
		char room[FRAME_NAME_ROOM];

		fprintf(out, "%s%s;", frame_name(profiles, frame, room),
			frame->inlined ? " (inlined)" : "");
	}
	fprintf(out, "%s", profiles->stacks.row[index].truncated ? "truncated" : "root");
	fclose(out);
	printf("# %s\n", text);
	return text;
}

static inline size_t count_of(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

#endif /* KHPROF_TESTS_SITTING_H */
