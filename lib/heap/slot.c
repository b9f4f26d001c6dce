// SPDX-License-Identifier: MIT
/* Finds the calling thread's slot in the region, which holds the thread's stage and its spans. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "backend/device.h"
#include "heap/preload.h"
#include "backend/userspace.h"

static const struct khprof_thread_row *thread_row(uint32_t slot)
{
	return khprof_shared(&connection.region, KHPROF_TABLE_THREADS, slot);
}

static bool is_own_row(uint32_t slot)
{
	const struct khprof_thread_row *row = thread_row(slot);

	return khprof_acquire(&row->status) == KHPROF_ROW_ALIVE &&
	       (uint32_t)row->tid == this_thread.tid &&
	       row->start_ns != connection.process->stale_thread_ns;
}

/* Searches userspace mode's threads from the latest to be claimed, which is nearly always right. */
static int search_thread_rows(void)
{
	const uint32_t used = khprof_userspace_slots_used(&connection.region);
	const uint64_t claims =
		khprof_load(&khprof_userspace_state(&connection.region)->slots_used);

	if (this_thread.slot && is_own_row(this_thread.slot_number))
		return (int)this_thread.slot_number;
	for (uint32_t i = 1; i <= used; i++) {
		const uint32_t slot = (uint32_t)((claims - i) % used);

		if (is_own_row(slot))
			return (int)slot;
	}
	return -ENOENT;
}

/* An older module has no table of running tasks, and tells a thread its slot only by an ioctl. */
static int ask_device(void)
{
	/* This is too large for a small stack. The process's connect_lock guards it. */
	static struct khprof_region joined;
	struct khprof_thread request = { .size = sizeof(request) };
	struct khprof_file device;
	int err, cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&connection.process->connect_lock);
	err = khprof_device_open(&device, &joined, KHPROF_OPEN_JOIN, 0);
	if (!err) {
		err = joined.layout.id == connection.region.layout.id ?
			      khprof_device_call(&device, KHPROF_IOC_THREAD, &request) :
			      -ESRCH;
		khprof_file_close(&device);
	}
	pthread_mutex_unlock(&connection.process->connect_lock);
	pthread_setcancelstate(cancel_state, NULL);
	return err ?: (int)request.slot;
}

static int ask_module(void)
{
	int64_t clock_offset_ns;
	int slot;

	if (this_thread.slot)
		return (int)this_thread.slot_number;
	slot = khprof_device_slot(&connection.region, &clock_offset_ns);
	return slot == -ENOTSUP && may_call_kernel() ? ask_device() : slot;
}

void slot_find(void)
{
	const struct khprof_region *region = &connection.region;
	const int saved_errno = errno;
	const int slot = region->module ? ask_module() : search_thread_rows();
	const bool found = slot >= 0 && (uint32_t)slot < region->layout.slots.count;

	if (found && (!this_thread.slot || this_thread.slot_number != (uint32_t)slot))
		memset(connection.span_notes[slot], 0, sizeof(*connection.span_notes));
	this_thread.slot = found ? khprof_slot(region, (uint32_t)slot) : NULL;
	this_thread.slot_number = (uint32_t)slot;
	/* In userspace mode a thread has no slot until its first span, so it is not lost. */
	this_thread.lost = !found && region->module;
	errno = saved_errno;
}

/*
 * Ignores the slot that this thread had before its exec: without the module, its spans stay open.
 */
void slot_disown(void)
{
	int slot;

	this_thread.tid = (uint32_t)gettid();
	slot = search_thread_rows();
	if (slot >= 0 && khprof_load(&khprof_slot(&connection.region, (uint32_t)slot)->depth))
		connection.process->stale_thread_ns = thread_row((uint32_t)slot)->start_ns;
}
