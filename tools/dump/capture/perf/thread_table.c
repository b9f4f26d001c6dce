// SPDX-License-Identifier: MIT
#include "capture/perf/thread_table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/containers.h"
#include "base/errors.h"
#include "lib/observe/procfs.h"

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
static size_t index_of(const struct thread_table *table, pid_t tid)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (table->row[middle].tid < tid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct followed_thread *thread_table_find(const struct thread_table *table, pid_t tid)
{
	const size_t index = index_of(table, tid);

	return index < table->count && table->row[index].tid == tid ? &table->row[index] : NULL;
}

struct followed_thread *thread_table_get(struct thread_table *table, pid_t pid, pid_t tid)
{
	const size_t index = index_of(table, tid);
	struct followed_thread *thread;

	if (index < table->count && table->row[index].tid == tid)
		return &table->row[index];
	table->row = room_for_another(table->row, table->count, sizeof(*thread));
	thread = &table->row[index];
	memmove(thread + 1, thread, (table->count++ - index) * sizeof(*thread));
	*thread = (struct followed_thread){ .tid = tid, .pid = pid };
	return thread;
}

static void remove_at(struct thread_table *table, size_t index)
{
	struct followed_thread *thread = &table->row[index];

	stack_buffer_free(thread->copy);
	memmove(thread, thread + 1, (--table->count - index) * sizeof(*thread));
}

void thread_table_remove(struct thread_table *table, pid_t tid)
{
	const size_t index = index_of(table, tid);

	if (index < table->count && table->row[index].tid == tid)
		remove_at(table, index);
}

void thread_table_remove_process(struct thread_table *table, pid_t pid)
{
	for (size_t index = table->count; index--;) {
		if (table->row[index].pid == pid)
			remove_at(table, index);
	}
}

bool thread_table_has_process(const struct thread_table *table, pid_t pid)
{
	for_each_row(thread, *table) {
		if (thread->pid == pid)
			return true;
	}
	return false;
}

void thread_table_clear(struct thread_table *table)
{
	for_each_row(thread, *table)
		stack_buffer_free(thread->copy);
	free(table->row);
	*table = (struct thread_table){ 0 };
}

struct listing {
	struct thread_table *table;
	pid_t pid;
};

static void add_listed(pid_t tid, void *arg)
{
	const struct listing *listing = arg;

	thread_table_get(listing->table, listing->pid, tid);
}

void thread_table_add_process(struct thread_table *table, pid_t pid)
{
	thread_table_get(table, pid, pid);
	khprof_procfs_each_thread(pid, add_listed, &(struct listing){ table, pid });
}

bool followed_look_up(struct followed_thread *thread)
{
	struct khprof_procfs_stat stat;

	if (!*thread->names.program && khprof_procfs_read_stat(thread->pid, thread->pid, &stat))
		memcpy(thread->names.program, stat.name, sizeof(thread->names.program));
	if (!khprof_procfs_read_stat(thread->pid, thread->tid, &stat))
		return false;
	memcpy(thread->names.thread, stat.name, sizeof(thread->names.thread));
	return strchr("SDTt", stat.state);
}

void followed_keep_image(struct followed_thread *thread, const struct thread_image *image,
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
