// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "commands.h"
#include "khprof_uapi.h"
#include "process_table.h"
#include "profiles.h"
#include "quota.h"
#include "reader.h"
#include "run.h"

#define CHUNK_SIZE (KHPROF_CHUNK_ROWS * sizeof(struct khprof_command_report))

/* The run's lock covers the rows and the pointers. A row whose number is 0 has no command. */
struct khprof_commands {
	struct khprof_command_report *chunks[KHPROF_CHUNKS];
};

size_t khprof_commands_cost(void)
{
	return sizeof(struct khprof_commands) + CHUNK_SIZE;
}

struct khprof_commands *khprof_commands_create(void)
{
	struct khprof_commands *commands = kzalloc(sizeof(*commands), KHPROF_GFP);

	if (!commands)
		return NULL;
	commands->chunks[0] = __vmalloc(CHUNK_SIZE, KHPROF_GFP | __GFP_ZERO);
	if (!commands->chunks[0]) {
		kfree(commands);
		return NULL;
	}
	commands->chunks[0][KHPROF_FIRST_ROW].number = 1;
	return commands;
}

void khprof_commands_free(struct khprof_commands *commands)
{
	unsigned int i;

	for (i = 0; commands && i < KHPROF_CHUNKS; i++)
		vfree(commands->chunks[i]);
	kfree(commands);
}

static struct khprof_commands *commands_of(const struct khprof_run *run)
{
	return run->layout.flags & KHPROF_RUN_COMMANDS ? run->profiles->commands : NULL;
}

/* Returns whether there is room for the commands of @chunk. Hold the mutex of a live run. */
bool khprof_commands_grow(struct khprof_run *run, unsigned int chunk)
{
	struct khprof_commands *commands = commands_of(run);
	struct khprof_command_report *rows;

	if (!commands || commands->chunks[chunk])
		return true;
	rows = khprof_quota_alloc(run->user, CHUNK_SIZE);
	if (!rows)
		return false;
	run->profiles->charged += CHUNK_SIZE;
	raw_spin_lock_irq(&run->lock);
	commands->chunks[chunk] = rows;
	raw_spin_unlock_irq(&run->lock);
	return true;
}

/* Returns NULL for an index that has no row. */
static struct khprof_command_report *row_at(const struct khprof_commands *commands,
					    unsigned int index)
{
	const unsigned int chunk = index / KHPROF_CHUNK_ROWS;

	if (!commands || chunk >= KHPROF_CHUNKS || !commands->chunks[chunk])
		return NULL;
	return &commands->chunks[chunk][index % KHPROF_CHUNK_ROWS];
}

/* A new process has its parent's command line. Call with the run's lock held. */
void khprof_commands_fork(struct khprof_run *run, unsigned int index, u64 number,
			  unsigned int parent_index)
{
	const struct khprof_command_report *parent = row_at(commands_of(run), parent_index);
	struct khprof_command_report *row = row_at(commands_of(run), index);

	if (!row)
		return;
	row->number = 0;
	if (parent && parent->number) {
		*row = *parent;
		row->number = number;
	}
}

/*
 * Takes the command line of the current task's new program, unless @number is 0. The exec has just
 * written those pages, so they can be read without a fault. Call with the run's lock held.
 */
void khprof_commands_exec(struct khprof_run *run, unsigned int index, u64 number)
{
	struct khprof_command_report *row = row_at(commands_of(run), index);
	const struct mm_struct *mm = current->mm;

	if (!row)
		return;
	memset(row, 0, sizeof(*row));
	if (!number)
		return;
	row->length = mm->arg_end - mm->arg_start;
	if (!copy_from_user_nofault(row->text, (const void __user *)mm->arg_start,
				    min_t(u64, row->length, sizeof(row->text))))
		row->number = number;
}

int khprof_commands_report(struct khprof_run *run, const struct khprof_commands *commands,
			   struct khprof_profile *profile)
{
	struct khprof_command_report *copy = kmalloc(sizeof(*copy), KHPROF_GFP);
	const struct khprof_command_report *row;
	unsigned int i, count = 0;
	int err = copy ? 0 : -ENOMEM;

	for (i = 0; !err; i++) {
		raw_spin_lock_irq(&run->lock);
		row = row_at(commands, i);
		if (row)
			*copy = *row;
		raw_spin_unlock_irq(&run->lock);
		if (!row)
			break;
		if (copy->number)
			err = khprof_copy_row(&profile->rows, count++, copy, sizeof(*copy));
	}
	profile->rows.count = count;
	kfree(copy);
	return err;
}
