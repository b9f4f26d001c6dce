/* SPDX-License-Identifier: MIT */
/*
 * The stack table holds the stacks of all of a run's profiles. It follows each process's mappings,
 * unwinds, and names frames. Tell it of events in the order of their times. This is the only header
 * that the rest of the tool needs from this folder.
 */
#ifndef DUMP_STACKS_H
#define DUMP_STACKS_H

#include <sys/types.h>

#include "model/record.h"

/* In place of a stack's index: there was none to take, or the table is full. */
#define STACK_NONE KHPROF_UNKNOWN
#define STACK_OVERFLOW (KHPROF_UNKNOWN - 1)

#define BUILD_ID_ROOM 20

struct stack_table;

/* Executable pages of a process. They replace whatever they overlap. */
struct mapping {
	uint64_t start;
	uint64_t size;
	uint64_t file_offset;
	const char *path;
	/* The file is identified by its build id or, without one, by its inode if that is not 0. */
	uint8_t build_id[BUILD_ID_ROOM];
	size_t build_id_size;
	dev_t device;
	uint64_t inode;
	/*
	 * When the mapping was made, on @clock, or 0. An inode that changed later is not trusted.
	 */
	uint64_t time_ns;
	clockid_t clock;
};

/* A thread's user registers, those of stack_register_mask() in order, and its stack from SP up. */
struct thread_image {
	const uint64_t *registers;
	const void *bytes;
	size_t size;
	/* PERF_SAMPLE_CALLCHAIN as it came: the kernel's own walk along the frame pointers. */
	const uint64_t *chain;
	size_t chain_length;
	bool narrow; /* the thread runs 32-bit code */
};

/* What --reveal lets into a record. */
enum reveal {
	REVEAL_SOURCES = 1 << 0, /* the whole paths of modules and sources */
};

/* For perf_event_attr.sample_regs_user. */
uint64_t stack_register_mask(void);

struct stack_table *stack_table_new(size_t max_stacks);
void stack_table_free(struct stack_table *table);
/* Takes REVEAL_* bits. A new table has none. */
void stack_table_reveal(struct stack_table *table, unsigned int reveal);

/* Opens the file at once, since it may soon be gone. */
void stack_table_map(struct stack_table *table, pid_t pid, const struct mapping *mapping);
/* Takes the mappings of a process that is already running from procfs. */
void stack_table_adopt(struct stack_table *table, pid_t pid);
void stack_table_fork(struct stack_table *table, pid_t parent, pid_t child);
/* Forgets a process's mappings, at its exec or at the exit of its last thread. */
void stack_table_forget(struct stack_table *table, pid_t pid);

/* These return an index into profiles.stacks, the same for the same stack, or a STACK_* value. */
uint64_t stack_table_unwind(struct stack_table *table, pid_t pid, const struct thread_image *image);
/* Adds a stack that is given as return addresses, the innermost first. */
uint64_t stack_table_add(struct stack_table *table, pid_t pid, const uint64_t *addresses,
			 size_t count, bool truncated);

/* Fills the record's modules, frames and stacks, and forgets the stacks but not the mappings. */
void stack_table_collect(struct stack_table *table, struct record *record);

#endif /* DUMP_STACKS_H */
