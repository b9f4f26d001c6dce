// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>
#include <linux/vmalloc.h>

#include "names.h"
#include "note.h"
#include "quota.h"
#include "run.h"

/* Threads can have endless names, such as "worker-1041", so some room is kept for programs. */
#define NAMED_THREADS (KHPROF_ACTORS * 3 / 4)

int khprof_names_create(struct khprof_run *run)
{
	run->names = __vmalloc(sizeof(*run->names), KHPROF_GFP | __GFP_ZERO);
	if (!run->names)
		return -ENOMEM;
	run->names->actor_count = 1;
	return 0;
}

/* Returns the actor's number, or 0 if there is none and no more than @room may be in use. */
static u16 find_actor(struct khprof_names *names, const struct khprof_actor *actor,
		      unsigned int room)
{
	unsigned int i, program = 0;

	for (i = 1; i < names->actor_count; i++) {
		if (memcmp(names->actors[i].program, actor->program, sizeof(actor->program)))
			continue;
		if (!memcmp(names->actors[i].thread, actor->thread, sizeof(actor->thread)))
			return i;
		program = names->programs[i];
	}
	if (i >= room)
		return 0;
	names->actors[i] = *actor;
	names->programs[i] = program ?: i;
	names->actor_count++;
	return i;
}

/* Finds or adds an actor. Call with the run's lock held. */
u16 khprof_names_actor(struct khprof_names *names, const char *program, const char *thread)
{
	struct khprof_actor actor;
	u16 found;

	/* task_lock() cannot be taken here. A rename may tear a copy, but no worse. */
	strscpy_pad(actor.program, program, sizeof(actor.program));
	strscpy_pad(actor.thread, thread, sizeof(actor.thread));
	found = find_actor(names, &actor,
			   strcmp(actor.program, actor.thread) ? NAMED_THREADS : KHPROF_ACTORS);
	if (found)
		return found;
	memset(actor.thread, 0, sizeof(actor.thread));
	return find_actor(names, &actor, KHPROF_ACTORS);
}

/*
 * The first task of a wrapped run has its wrapper's name until it runs @program, but what it does
 * until then is for the program. Call with the run's lock held.
 */
void khprof_names_forget_wrapper(struct khprof_names *names, const char *program)
{
	struct khprof_actor *first = &names->actors[1];

	if (names->has_forgotten_wrapper)
		return;
	names->has_forgotten_wrapper = true;
	strscpy_pad(first->program, program, sizeof(first->program));
	strscpy_pad(first->thread, program, sizeof(first->thread));
}

/* Finds or adds a type of file system. Call with interrupts off, which keeps @type loaded. */
unsigned int khprof_names_filesystem(struct khprof_names *names,
				     const struct file_system_type *type)
{
	unsigned int i;

	for (i = 1; i < KHPROF_FILESYSTEMS; i++) {
		const struct file_system_type *seen = READ_ONCE(names->filesystem_types[i]) ?:
							      cmpxchg(&names->filesystem_types[i],
								      NULL, type);

		if (!seen)
			strscpy(names->filesystems[i], type->name, sizeof(names->filesystems[i]));
		if (!seen || seen == type)
			return i;
	}
	return 0;
}

struct khprof_awaited khprof_names_awaited(const struct khprof_names *names, u64 note)
{
	struct khprof_awaited awaited = { .call = khprof_note_get(CALL, note),
					  .object = khprof_note_get(OBJECT, note) };

	memcpy(awaited.filesystem, names->filesystems[khprof_note_get(FILESYSTEM, note)],
	       sizeof(awaited.filesystem));
	return awaited;
}
