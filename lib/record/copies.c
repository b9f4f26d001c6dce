// SPDX-License-Identifier: MIT
#include "record/copies.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "record/lock.h"
#include "record/run.h"

/* Each copy has a bit in khprof_run.holders. */
#define MAX_COPIES 64
#define NOTE_NAME "khprof"

/*
 * A static program may have no dlsym(), and then it has no dlclose() to guard against. dlopen() is
 * looked up through dlsym(), since naming it would trouble a static link.
 */
#pragma weak dlsym

/* In the leader: each follower's khprof_epoch, by its number. The lock covers this. */
static uint32_t *epochs[MAX_COPIES];

/* In a follower: its number, and its reference to the leader's shared object. */
static unsigned int own_number;
static void *leaders_object;

void khprof_publish_epoch(uint32_t epoch)
{
	size_t i;

	khprof_release(&khprof_epoch, epoch);
	for (i = 1; i < MAX_COPIES; i++) {
		if (epochs[i])
			khprof_release(epochs[i], epoch);
	}
}

static unsigned int follow(uint32_t *epoch)
{
	struct khprof_lock lock;
	unsigned int copy = 1;

	/* A library's constructors run before the program's, and may have spans. */
	khprof_join_wrapper();
	khprof_lock(&lock);
	while (copy < MAX_COPIES && epochs[copy])
		copy++;
	if (copy < MAX_COPIES) {
		epochs[copy] = epoch;
		khprof_release(epoch, khprof_epoch);
	}
	khprof_unlock(&lock);
	return copy % MAX_COPIES;
}

static void unfollow(unsigned int copy)
{
	struct khprof_lock lock;

	khprof_lock(&lock);
	epochs[copy] = NULL;
	khprof_forget_holder(copy);
	khprof_unlock(&lock);
}

#define OWN_FUNCTION(name) khprof_##name,

KHPROF_HIDDEN __attribute__((used)) const struct khprof_copy khprof_this_copy = {
	sizeof(struct khprof_copy),    follow, unfollow, khprof_start_as, khprof_finish_as,
	KHPROF_FORWARDED(OWN_FUNCTION)
};

/* The ELF note that marks a copy. @distance leads from itself to the copy's struct khprof_copy. */
struct note {
	ElfW(Nhdr) head;
	char name[8];
	int32_t distance;
};

__asm__(".pushsection .note.khprof, \"a\", %note\n\t"
	".balign 4\n\t"
	".long 7, 4, 1\n\t"
	".asciz \"" NOTE_NAME "\"\n\t"
	".balign 4\n\t"
	".long khprof_this_copy - .\n\t"
	".popsection");

struct first_copy {
	const struct khprof_copy *copy;
	const char *object;
};

static size_t padded(size_t size, size_t alignment)
{
	return (size + alignment - 1) / alignment * alignment;
}

static const struct khprof_copy *search_notes(const char *notes, size_t size, size_t alignment)
{
	size_t at = 0;

	while (at + sizeof(struct note) <= size) {
		const struct note *note = (const void *)(notes + at);

		if (note->head.n_namesz == sizeof(NOTE_NAME) && !strcmp(note->name, NOTE_NAME))
			return (const void *)((const char *)&note->distance + note->distance);
		at += padded(sizeof(note->head) + note->head.n_namesz, alignment) +
		      padded(note->head.n_descsz, alignment);
	}
	return NULL;
}

static int search_object(struct dl_phdr_info *object, size_t size, void *arg)
{
	struct first_copy *first = arg;
	size_t i;

	for (i = 0; i < object->dlpi_phnum && !first->copy; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_NOTE)
			first->copy = search_notes((void *)(object->dlpi_addr + segment->p_vaddr),
						   segment->p_memsz, segment->p_align == 8 ? 8 : 4);
	}
	first->object = object->dlpi_name;
	return first->copy != NULL;
}

#define LOADER(function) (dlsym ? (__typeof__(&(function)))dlsym(RTLD_DEFAULT, #function) : NULL)

void khprof_copy_arrive(void)
{
	struct first_copy first = { NULL, NULL };
	__typeof__(&dlopen) open_object;

	dl_iterate_phdr(search_object, &first);
	if (!first.copy || first.copy == &khprof_this_copy ||
	    first.copy->size < sizeof(*first.copy))
		return;
	own_number = first.copy->follow(&khprof_epoch);
	if (!own_number)
		return;
	khprof_leader = first.copy;
	/* The leader must stay loaded for as long as this copy is. */
	open_object = LOADER(dlopen);
	if (open_object && *first.object)
		leaders_object = open_object(first.object, RTLD_LAZY | RTLD_NOLOAD);
}

void khprof_copy_depart(void)
{
	__typeof__(&dlclose) close_object = leaders_object ? LOADER(dlclose) : NULL;

	khprof_leader->unfollow(own_number);
	if (close_object)
		close_object(leaders_object);
}

int khprof_start(const struct khprof_options *options, struct khprof_run **run)
{
	KHPROF_FORWARD(start, own_number, options, run);
	return khprof_start_as(0, options, run);
}

int khprof_finish(struct khprof_run *run, enum khprof_state status)
{
	KHPROF_FORWARD(finish, own_number, run, status, NULL);
	return khprof_finish_as(0, run, status, NULL);
}

int khprof_finish_with_snapshot(struct khprof_run *run, enum khprof_state status,
				struct khprof_snapshot **last)
{
	if (!last)
		return -EINVAL;
	*last = NULL;
	KHPROF_FORWARD(finish, own_number, run, status, last);
	return khprof_finish_as(0, run, status, last);
}
