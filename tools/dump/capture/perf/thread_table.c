// SPDX-License-Identifier: MIT
#include "capture/perf/thread_table.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/errors.h"
#include "lib/base/files.h"

void *stack_buffer_new(void)
{
	void *buffer = mmap(NULL, RING_SCRATCH_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (buffer == MAP_FAILED)
		out_of_memory();
	madvise(buffer, RING_SCRATCH_BYTES, MADV_DONTDUMP);
	return buffer;
}

void stack_buffer_free(void *buffer)
{
	if (buffer)
		munmap(buffer, RING_SCRATCH_BYTES);
}

/* Where @tid is, or belongs. */
static size_t place_of(const struct roster *roster, pid_t tid)
{
	size_t low = 0, high = roster->count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (roster->row[middle].tid < tid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct followed *roster_find(const struct roster *roster, pid_t tid)
{
	const size_t place = place_of(roster, tid);

	return place < roster->count && roster->row[place].tid == tid ? &roster->row[place] : NULL;
}

struct followed *roster_get(struct roster *roster, pid_t pid, pid_t tid)
{
	const size_t place = place_of(roster, tid);
	struct followed *thread;

	if (place < roster->count && roster->row[place].tid == tid)
		return &roster->row[place];
	if (roster->count == roster->room) {
		roster->room = 2 * roster->room + 16;
		roster->row = allocated(reallocarray(roster->row, roster->room, sizeof(*thread)));
	}
	thread = &roster->row[place];
	memmove(thread + 1, thread, (roster->count++ - place) * sizeof(*thread));
	*thread = (struct followed){ .tid = tid, .pid = pid };
	return thread;
}

static void remove_at(struct roster *roster, size_t place)
{
	struct followed *thread = &roster->row[place];

	stack_buffer_free(thread->copy);
	memmove(thread, thread + 1, (--roster->count - place) * sizeof(*thread));
}

void roster_remove(struct roster *roster, pid_t tid)
{
	const size_t place = place_of(roster, tid);

	if (place < roster->count && roster->row[place].tid == tid)
		remove_at(roster, place);
}

void roster_remove_process(struct roster *roster, pid_t pid)
{
	for (size_t place = roster->count; place--;) {
		if (roster->row[place].pid == pid)
			remove_at(roster, place);
	}
}

bool roster_has_process(const struct roster *roster, pid_t pid)
{
	for_each_row(thread, *roster) {
		if (thread->pid == pid)
			return true;
	}
	return false;
}

void roster_clear(struct roster *roster)
{
	for_each_row(thread, *roster)
		stack_buffer_free(thread->copy);
	free(roster->row);
	*roster = (struct roster){ 0 };
}

void roster_add_process(struct roster *roster, pid_t pid)
{
	const struct dirent *entry;
	char path[32];
	DIR *tasks;

	roster_get(roster, pid, pid);
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	if (!tasks)
		return;
	while ((entry = readdir(tasks))) {
		if (entry->d_name[0] != '.')
			roster_get(roster, pid, (pid_t)strtol(entry->d_name, NULL, 10));
	}
	closedir(tasks);
}

bool followed_look_up(struct followed *thread)
{
	char path[48], text[1024];
	const char *name, *end;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", thread->pid, thread->tid);
	if (khprof_read_text(path, text, sizeof(text)) <= 0)
		return false;
	name = strchr(text, '(');
	end = strrchr(text, ')');
	if (!name || !end || end < name || !end[1])
		return false;
	memcpy(thread->name, name + 1, MIN((size_t)(end - name - 1), sizeof(thread->name) - 1));
	return end[2] && strchr("SDTt", end[2]);
}

void followed_keep_image(struct followed *thread, const struct thread_image *image,
			 size_t registers)
{
	uint64_t *copy;

	if (!thread->copy)
		thread->copy = stack_buffer_new();
	copy = thread->copy;
	thread->image = *image;
	thread->image.registers = memcpy(copy, image->registers, registers * sizeof(*copy));
	copy += registers;
	thread->image.chain = memcpy(copy, image->chain, image->chain_length * sizeof(*copy));
	thread->image.bytes = memcpy(copy + image->chain_length, image->bytes, image->size);
}
