// SPDX-License-Identifier: MIT
/*
 * Writes userspace mode's rows for threads and process states. Any process of the run may be killed
 * at any point, so none ever waits for another.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "backend/userspace.h"

#define WALL_UNKNOWN (1ULL << KHPROF_KERNEL_WORDS)

void khprof_userspace_begin(const struct khprof_region *region, uint64_t now)
{
	struct khprof_userspace_state *userspace = khprof_userspace_state(region);

	khprof_pause_begin(region);
	khprof_store(&userspace->realtime_ns, khprof_clock_ns(CLOCK_REALTIME));
	khprof_store(&userspace->start_ns, now);
	khprof_store(&userspace->pid, (uint64_t)getpid());
}

static void add_to_sum(struct khprof_usage_sum *sum, uint64_t wall_ns,
		       const struct khprof_kernel *kernel)
{
	uint64_t unknown = wall_ns == KHPROF_UNKNOWN ? WALL_UNKNOWN : 0;
	size_t i;

	if (!unknown)
		khprof_fetch_add(&sum->wall_ns, wall_ns);
	for (i = 0; i < KHPROF_KERNEL_WORDS; i++) {
		if (khprof_field(kernel, i) == KHPROF_UNKNOWN)
			unknown |= 1ULL << i;
		else
			khprof_fetch_add(&khprof_fields(&sum->kernel)[i], khprof_field(kernel, i));
	}
	__atomic_fetch_or(&sum->unknown, unknown, __ATOMIC_RELAXED);
	__atomic_fetch_add(&sum->count, 1, __ATOMIC_RELEASE);
}

struct khprof_kernel khprof_usage_sum_read(const struct khprof_usage_sum *sum, uint64_t *wall_ns)
{
	struct khprof_kernel kernel = khprof_kernel_from(&sum->kernel);
	const uint64_t unknown = khprof_load(&sum->unknown);
	size_t i;

	for (i = 0; i < KHPROF_KERNEL_WORDS; i++) {
		if (unknown & 1ULL << i)
			khprof_fields(&kernel)[i] = KHPROF_UNKNOWN;
	}
	*wall_ns = unknown & WALL_UNKNOWN ? KHPROF_UNKNOWN : khprof_load(&sum->wall_ns);
	return kernel;
}

static bool take_row(uint32_t *status, uint32_t from)
{
	return khprof_load(status) == from && khprof_swap_if(status, &from, KHPROF_ROW_BUSY);
}

static bool is_gone(pid_t pid)
{
	return pid > 0 && kill(pid, 0) && errno == ESRCH;
}

uint32_t khprof_userspace_slots_used(const struct khprof_region *region)
{
	const uint64_t used = khprof_acquire(&khprof_userspace_state(region)->slots_used);

	return used < region->layout.slots.count ? (uint32_t)used : region->layout.slots.count;
}

static struct khprof_thread_row *thread_row(const struct khprof_region *region, uint32_t slot)
{
	return khprof_shared(region, KHPROF_TABLE_THREADS, slot);
}

/* Stops the thread's clock, as the module does when it clears a stage word. */
static void close_slot(const struct khprof_region *region, uint32_t number, uint64_t now)
{
	struct khprof_slot *slot = khprof_slot(region, number);
	const uint64_t word = __atomic_exchange_n(&slot->word, 0, __ATOMIC_ACQ_REL);
	const uint64_t edge_ns = khprof_load(khprof_slot_part(region, slot, KHPROF_TABLE_EDGE, 0));
	const uint32_t row = word & KHPROF_WORD_ROW_MASK;
	char *stripe = khprof_shared(region, KHPROF_TABLE_STRIPES, 0);

	if (now == KHPROF_UNKNOWN || now < edge_ns)
		now = edge_ns;
	khprof_store(&slot->closed_ns, now);
	if (khprof_in_stage_since(word, edge_ns) &&
	    row < khprof_rows(region, KHPROF_TABLE_STAGES)) {
		struct khprof_cells *cells =
			(void *)(stripe + khprof_offset(region, KHPROF_TABLE_STAGES, row));

		khprof_fetch_add(&cells->self_ns, now - edge_ns);
	}
}

/* A thread has vanished if its process died, or called exec, without closing the thread's row. */
enum ending {
	VANISHED,
	MEASURED
};

static void close_thread(struct khprof_run *run, uint32_t slot, enum ending ending)
{
	struct khprof_thread_row *row = thread_row(&run->region, slot);
	struct khprof_kernel usage = khprof_unknown_kernel;

	if (!take_row(&row->status, KHPROF_ROW_ALIVE))
		return;
	if (ending == MEASURED)
		usage = khprof_thread_usage(run, row->tid, row->name);
	khprof_kernel_subtract(&usage, &row->usage);
	row->usage = usage;
	row->end_ns = ending == VANISHED ? KHPROF_UNKNOWN : khprof_run_now(&run->region);
	close_slot(&run->region, slot, row->end_ns);
	khprof_release(&row->status, KHPROF_ROW_EXITED);
}

/* Adds an exited thread to the sum for its name. Row 0 takes threads whose names find no room. */
static void fold(const struct khprof_region *region, const struct khprof_thread_row *thread)
{
	char name[sizeof(thread->name)];
	struct khprof_fold_row *row;
	int index;

	khprof_text_read(name, thread->name, sizeof(name));
	index = *name ? khprof_name_claim(region, KHPROF_TABLE_FOLDS, 1, name, 0, 0) : 0;
	row = khprof_shared(region, KHPROF_TABLE_FOLDS, index < 0 ? 0 : (size_t)index);
	add_to_sum(&row->sum, khprof_minus(thread->end_ns, thread->start_ns), &thread->usage);
}

/* Slots are tried in turn, so an exited thread keeps its row for as long as can be. */
static int claim_slot(struct khprof_run *run)
{
	const struct khprof_region *region = &run->region;
	const uint32_t count = region->layout.slots.count;
	const pid_t me = getpid();
	pid_t living = me; /* a process's threads tend to have adjacent slots */
	uint64_t tries;

	for (tries = 0; count && tries < 2ULL * count; tries++) {
		const uint32_t slot =
			(uint32_t)(khprof_fetch_add(&khprof_userspace_state(region)->slots_used,
						    1) %
				   count);
		struct khprof_thread_row *row = thread_row(region, slot);
		const pid_t pid = khprof_load(&row->pid);

		if (take_row(&row->status, KHPROF_ROW_FREE))
			return (int)slot;
		if (tries >= count && pid != me && pid != living) {
			if (is_gone(pid))
				close_thread(run, slot, VANISHED);
			else
				living = pid;
		}
		if (take_row(&row->status, KHPROF_ROW_EXITED)) {
			fold(region, row);
			return (int)slot;
		}
	}
	khprof_count_drop(region, KHPROF_DROP_TASKS);
	return -ENOSPC;
}

int khprof_userspace_enter_thread(struct khprof_run *run)
{
	struct khprof_thread_row *row;
	int slot;

	khprof_thread_scan_enter(run);
	slot = claim_slot(run);
	if (slot < 0)
		return slot;
	row = thread_row(&run->region, (uint32_t)slot);
	row->tid = gettid();
	khprof_store(&row->pid, getpid());
	row->start_ns = khprof_run_now(&run->region);
	row->usage = khprof_thread_usage(run, gettid(), row->name);
	khprof_release(&row->status, KHPROF_ROW_ALIVE);
	return slot;
}

void khprof_userspace_exit_thread(struct khprof_run *run, uint32_t slot)
{
	close_thread(run, slot, MEASURED);
	khprof_thread_scan_exit(run);
}

static void close_own_threads(struct khprof_run *run, enum ending ending)
{
	const uint32_t used = khprof_userspace_slots_used(&run->region);
	const pid_t me = getpid();
	uint32_t slot;

	for (slot = 0; slot < used; slot++) {
		if (khprof_load(&thread_row(&run->region, slot)->pid) == me)
			close_thread(run, slot, ending);
	}
}

void khprof_userspace_leave(struct khprof_run *run)
{
	close_own_threads(run, MEASURED);
}

static void log_state(const struct khprof_region *region,
		      const struct khprof_process_state *process, uint64_t end_ns,
		      const struct khprof_kernel *kernel, const struct khprof_resources *at_end)
{
	const uint64_t number = khprof_fetch_add(&khprof_userspace_state(region)->states_logged, 1);
	struct khprof_state_log_row *row =
		khprof_shared(region, KHPROF_TABLE_STATE_LOG,
			      number % khprof_rows(region, KHPROF_TABLE_STATE_LOG));
	const uint64_t state = khprof_load(&process->state) % KHPROF_RUN_STATES;
	const uint64_t wall_ns = khprof_minus(end_ns, process->start_ns);

	khprof_store(&row->number, 0);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	row->state = state;
	row->pid = (uint64_t)process->pid;
	row->start_ns = process->start_ns;
	row->wall_ns = wall_ns;
	row->kernel = *kernel;
	row->at_start = process->at_start;
	memcpy(&row->at_end, at_end, sizeof(row->at_end));
	khprof_release(&row->number, number + 1);
	add_to_sum(khprof_shared(region, KHPROF_TABLE_STATE_TOTALS, state), wall_ns, kernel);
}

static void close_vanished_process(const struct khprof_region *region,
				   struct khprof_process_state *process)
{
	if (!take_row(&process->status, KHPROF_ROW_ALIVE))
		return;
	log_state(region, process, KHPROF_UNKNOWN, &khprof_unknown_kernel,
		  &khprof_unknown_resources);
	khprof_release(&process->status, KHPROF_ROW_FREE);
}

static struct khprof_process_state *claim_process_state(const struct khprof_region *region)
{
	const uint32_t count = khprof_rows(region, KHPROF_TABLE_PROCESS_STATES);
	uint32_t i;

	/* The second round also takes the rows of processes that have died. */
	for (i = 0; i < 2 * count; i++) {
		struct khprof_process_state *process = khprof_shared(
			region, KHPROF_TABLE_PROCESS_STATES, i < count ? i : i - count);

		if (i >= count && is_gone(khprof_load(&process->pid)))
			close_vanished_process(region, process);
		if (take_row(&process->status, KHPROF_ROW_FREE))
			return process;
	}
	khprof_count_drop(region, KHPROF_DROP_TRANSITIONS);
	return NULL;
}

/*
 * The process's CPU clock lags by up to a tick for each other thread that is running. Reading a
 * thread's own clock brings its share up to date.
 */
static void update_thread_clocks(const struct khprof_region *region)
{
	const uint32_t used = khprof_userspace_slots_used(region);
	const pid_t me = getpid();
	uint32_t slot;

	for (slot = 0; slot < used; slot++) {
		const struct khprof_thread_row *row = thread_row(region, slot);

		if (khprof_load(&row->status) == KHPROF_ROW_ALIVE && khprof_load(&row->pid) == me)
			khprof_thread_cpu_ns(khprof_load(&row->tid));
	}
}

void khprof_userspace_transition(struct khprof_run *run, enum khprof_state state, bool reopen)
{
	const struct khprof_resources resources = khprof_process_resources(run);
	struct khprof_local *local = run->local;
	struct khprof_process_state *process = local->process_state;
	struct khprof_kernel usage;
	uint64_t now;

	if (resources.thread_count > 1)
		update_thread_clocks(&run->region);
	usage = khprof_process_usage(run);
	now = khprof_run_now(&run->region);
	if (process) {
		struct khprof_kernel growth = usage;

		khprof_kernel_subtract(&growth, &local->state_usage);
		khprof_store(&process->status, KHPROF_ROW_BUSY);
		log_state(&run->region, process, now, &growth, &resources);
	} else if (reopen) {
		process = claim_process_state(&run->region);
	}
	local->state_usage = usage;
	local->state_ns = now;
	local->process_state = reopen ? process : NULL;
	if (!process)
		return;
	khprof_store(&process->pid, getpid());
	khprof_store(&process->state, (uint64_t)state);
	khprof_store(&process->start_ns, now);
	memcpy(&process->at_start, &resources, sizeof(process->at_start));
	khprof_release(&process->status, reopen ? KHPROF_ROW_ALIVE : KHPROF_ROW_FREE);
}

void khprof_userspace_disown(struct khprof_run *run)
{
	const pid_t me = getpid();
	uint32_t i;

	close_own_threads(run, VANISHED);
	for (i = 0; i < khprof_rows(&run->region, KHPROF_TABLE_PROCESS_STATES); i++) {
		struct khprof_process_state *process =
			khprof_shared(&run->region, KHPROF_TABLE_PROCESS_STATES, i);

		if (khprof_load(&process->pid) == me)
			close_vanished_process(&run->region, process);
	}
}
