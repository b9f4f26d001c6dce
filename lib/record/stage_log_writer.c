// SPDX-License-Identifier: MIT
/* Writes each thread's intervals to its slot and to its ring. */
#include <sys/stat.h>

#include "record/stage_log_writer.h"

/* The inode of the process's pid namespace, or 0 if it cannot be read. */
static uint64_t pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) ? 0 : status.st_ino;
}

void khprof_log_begin(const struct khprof_region *region)
{
	if (khprof_log_rings(region))
		khprof_store(&khprof_log_summary(region)->pid_namespace, pid_namespace());
}

/* Logs the interval that the slot's last thread, or this thread before an exec, left open. */
static void vacate(const struct khprof_thread_state *self)
{
	struct khprof_position *position = self->position;
	const uint64_t interval = khprof_load(&position->interval);
	const uint64_t start_ns = khprof_interval_start(interval, self->edge_ns);
	const uint64_t closed_ns = khprof_load(&self->slot->closed_ns);

	if (khprof_load(&position->joined_ns))
		khprof_log_push(self,
				(struct khprof_interval_entry){
					start_ns, closed_ns > start_ns ? closed_ns : self->edge_ns,
					khprof_load(&position->tid),
					interval & KHPROF_STAGE_KEY_MASK, KHPROF_INTERVAL_LAST });
	khprof_store(&position->joined_ns, 0);
	/* Pairs with the reader's fence: whoever sees what follows sees the row unowned. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	khprof_store(&self->slot->closed_ns, 0);
}

static void occupy(const struct khprof_thread_state *self)
{
	khprof_store(&self->position->tid, self->tid);
	khprof_log_open(self, KHPROF_ROW_OUTSIDE, self->edge_ns);
	khprof_release(&self->position->joined_ns, self->edge_ns);
	khprof_raise(&khprof_log_summary(&self->run->region)->slots_used, self->slot_number + 1ULL);
}

static struct khprof_ring_view ring_view(const struct khprof_region *region, uint32_t ring)
{
	return (struct khprof_ring_view){ khprof_log_head(region, ring),
					  (char *)khprof_log_row(region, ring, 0), KHPROF_LOG_ROOM,
					  region->app.table[KHPROF_TABLE_LOG_INTERVALS].stride };
}

void khprof_log_join(struct khprof_thread_state *self, uint64_t number)
{
	const struct khprof_region *region = &self->run->region;
	struct khprof_log_summary *summary = khprof_log_summary(region);
	const bool has_position = self->has_slot && khprof_rows(region, KHPROF_TABLE_POSITION);

	self->position = &self->spare_position;
	if (has_position) {
		self->position = (void *)khprof_slot_part(region, self->slot, KHPROF_TABLE_POSITION,
							  0);
		khprof_store(&self->position->label_set, 0);
	}
	if (!khprof_log_rings(region))
		return;
	self->log_ring = ring_view(region, (uint32_t)(number % khprof_log_rings(region)));
	if (has_position)
		vacate(self);
	if (pid_namespace() != khprof_load(&summary->pid_namespace)) {
		khprof_fetch_add(&summary->foreign_threads, 1);
		return;
	}
	self->logs = true;
	if (has_position)
		occupy(self);
	khprof_log_push(self, (struct khprof_interval_entry){ self->edge_ns, self->edge_ns,
							      self->tid, 0, KHPROF_INTERVAL_JOIN });
	__atomic_fetch_add(&summary->joins, 1, __ATOMIC_RELEASE);
}
