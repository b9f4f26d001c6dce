// SPDX-License-Identifier: MIT
/* Sets a thread up at its first recording call in a run, and takes it out when it exits. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/rseq.h"
#include "record/edge.h"

/*
 * A span's id on the timeline:
 *
 *   63                        40 39                          0
 *  +----------------------------+-----------------------------+
 *  | thread's number in the run | count of the thread's spans |
 *  +----------------------------+-----------------------------+
 */
#define SPAN_COUNT_BITS 40

/* The linker provides these bounds of the section that KHPROF_RECORDING names. */
extern const char recording_start[] __asm__("__start_khprof_recording")
	__attribute__((visibility("hidden")));
extern const char recording_end[] __asm__("__stop_khprof_recording")
	__attribute__((visibility("hidden")));

_Static_assert(offsetof(struct khprof_thread_state, stages[KHPROF_READY_STAGES]) <= 8192,
	       "a thread's state takes two pages");

KHPROF_THREAD_LOCAL struct khprof_thread_state *khprof_self;

/* The lock covers these. */
static pthread_key_t exit_key;
static bool have_exit_key;
static uint32_t last_serial;
/* The head of the list of threads' states. Like the states, it is wiped in a forked child. */
static struct khprof_thread_state **states;

void khprof_touch_recording_code(void)
{
	const size_t size = (uintptr_t)recording_end - (uintptr_t)recording_start;
	const volatile char *code = recording_start;
	size_t offset;

	for (offset = 0; offset < size; offset += 4096)
		(void)code[offset];
	(void)code[size - 1];
}

uint32_t khprof_take_serial(void)
{
	return ++last_serial;
}

/*
 * Drops the thread's rings and its reference to its run. In a forked child the states are blank, so the
 * references of the parent's threads are never dropped, and their runs are not reused.
 */
static void let_go_of_run(struct khprof_thread_state *self)
{
	if (self->run)
		self->run->threads--;
	khprof_perf_rings_close(&self->watch.rings);
}

static void list_state(struct khprof_thread_state *self)
{
	if (!states)
		states = khprof_map_wiped(sizeof(void *));
	if (!states)
		return;
	self->next = *states;
	self->link = states;
	if (self->next)
		self->next->link = &self->next;
	*states = self;
}

static void unlist_state(const struct khprof_thread_state *self)
{
	if (self->link)
		*self->link = self->next;
	if (self->next)
		self->next->link = self->link;
}

static void settle(const struct khprof_thread_state *thread)
{
	if (thread->uses_perf && thread->has_slot)
		khprof_perf_leave(thread);
}

static void for_each_thread(const struct khprof_run *run,
			    void (*visit)(const struct khprof_thread_state *thread))
{
	const struct khprof_thread_state *thread;

	for (thread = states ? *states : NULL; thread; thread = thread->next) {
		if (thread->run == run)
			visit(thread);
	}
}

void khprof_settle_threads(const struct khprof_run *run)
{
	for_each_thread(run, settle)
		;
}

static void unwatch(const struct khprof_thread_state *thread)
{
	khprof_perf_rings_blank(&thread->watch.rings);
}

void khprof_unwatch_threads(const struct khprof_run *run)
{
	for_each_thread(run, unwatch)
		;
}

/* Spans that are still open stay so: the record shows them. */
static void on_thread_exit(void *state)
{
	struct khprof_thread_state *self = state;
	struct khprof_lock lock;

	khprof_lock(&lock);
	if (khprof_ready_thread()) {
		khprof_leave_all_jobs(self);
		khprof_thread_catch_up();
		settle(self);
		if (self->has_slot)
			self->run->backend->exit_thread(self->run, self->slot_number);
	}
	let_go_of_run(self);
	unlist_state(self);
	khprof_self = NULL;
	munmap(self, sizeof(*self));
	khprof_unlock(&lock);
}

/* The static library can be part of a plug-in, which must not be called once unloaded. */
void khprof_forget_threads(bool unmap)
{
	if (have_exit_key)
		pthread_key_delete(exit_key);
	have_exit_key = false;
	while (unmap && states && *states) {
		struct khprof_thread_state *state = *states;

		*states = state->next;
		khprof_perf_rings_close(&state->watch.rings);
		munmap(state, sizeof(*state));
	}
	if (unmap && states)
		munmap(states, sizeof(void *));
}

static struct khprof_thread_state *allocate_state(void)
{
	struct khprof_thread_state *self = khprof_map_wiped(sizeof(*self));

	if (!have_exit_key)
		have_exit_key = !pthread_key_create(&exit_key, on_thread_exit);
	/* Without the key the state is lost at exit, which is better than losing the counts. */
	if (self && have_exit_key)
		pthread_setspecific(exit_key, self);
	return self;
}

static void take_slot(struct khprof_thread_state *self, struct khprof_run *run)
{
	const struct khprof_region *region = &run->region;
	const int slot = run->backend->enter_thread(run);

	self->has_slot = slot >= 0 && (uint32_t)slot < region->layout.slots.count;
	if (!self->has_slot) {
		self->slot = &self->spare_slot;
		self->shared_edge = &self->spare_edge;
		self->occupancy = &self->spare_occupancy;
		return;
	}
	self->slot_number = (uint32_t)slot;
	self->slot = khprof_slot(region, self->slot_number);
	self->shared_edge = khprof_slot_part(region, self->slot, KHPROF_TABLE_EDGE, 0);
	self->occupancy = (void *)khprof_slot_part(region, self->slot, KHPROF_TABLE_OCCUPANCY, 0);
	self->shared_frames = (char *)khprof_slot_part(region, self->slot, KHPROF_TABLE_FRAMES, 0);
	self->shared_frame_count = khprof_rows(region, KHPROF_TABLE_FRAMES);
	self->shared_frame_stride = region->app.table[KHPROF_TABLE_FRAMES].stride;
	if (region->layout.pacing.count) {
		self->pacing = khprof_table_row(self->slot, &region->layout.pacing, 0);
		khprof_store(&self->pacing->pausing_ns, 0);
	}
}

static bool has_fast_slot(const struct khprof_region *region)
{
	const struct khprof_table *table = region->app.table;

	return table[KHPROF_TABLE_EDGE].offset == offsetof(struct khprof_fast_slot, edge_ns) &&
	       table[KHPROF_TABLE_OCCUPANCY].offset ==
		       offsetof(struct khprof_fast_slot, occupancy) &&
	       table[KHPROF_TABLE_FRAMES].offset == offsetof(struct khprof_fast_slot, frames) &&
	       table[KHPROF_TABLE_FRAMES].stride == sizeof(uint64_t) &&
	       table[KHPROF_TABLE_FRAMES].count >= KHPROF_FAST_DEPTH;
}

/* The extras that every edge of the thread has. */
static unsigned int extras_of(const struct khprof_thread_state *self)
{
	return (self->logs ? KHPROF_EXTRA_LOG : 0) | (self->watched ? KHPROF_EXTRA_PERF : 0) |
	       (self->untimed ? KHPROF_EXTRA_UNTIMED : 0) |
	       (self->timeline ? KHPROF_EXTRA_TIMELINE : 0) |
	       (self->keeps_labels ? KHPROF_EXTRA_LABELS : 0);
}

static bool may_be_fast(const struct khprof_thread_state *self)
{
	const bool cycles = self->clock.mult && self->clock.shift == KHPROF_CLOCK_SHIFT;

	return self->has_slot && self->cpu_count && !self->cpu_clock &&
	       self->watched == self->uses_perf &&
	       (self->untimed ? !self->timeline && !self->logs : cycles) &&
	       self->stages_stride == sizeof(struct khprof_cells) &&
	       has_fast_slot(&self->run->region);
}

static void choose_fast_path(struct khprof_thread_state *self)
{
	const unsigned int extras = extras_of(self);

	self->narrow_calls = khprof_fast_path_for(extras);
	self->wide_calls = khprof_fast_path_for(extras | KHPROF_EXTRA_JOB | KHPROF_EXTRA_FLAGS);
	self->fast_epoch = may_be_fast(self) ? self->epoch : 0;
	self->bare_epoch = extras ? 0 : self->fast_epoch;
	khprof_set_visit_depth(self, 0);
}

/* Keeps the places of the tables that recording calls use most. */
static void find_tables(struct khprof_thread_state *self, struct khprof_run *run)
{
	const struct khprof_region *region = &run->region;
	const struct khprof_table *table = region->app.table;

	self->cpu_stride = region->layout.stage_tables.stride;
	self->cpu_parts = khprof_stage_table(region, 0) + region->layout.stage_app.offset;
	self->stages_offset = table[KHPROF_TABLE_STAGES].offset;
	self->stages_stride = table[KHPROF_TABLE_STAGES].stride;
	self->stage_count = table[KHPROF_TABLE_STAGES].count;
	self->stage_extras = khprof_shared(region, KHPROF_TABLE_STAGE_EXTRAS, 0);
	self->stage_extras_stride = table[KHPROF_TABLE_STAGE_EXTRAS].stride;
	self->suspended_offset = table[KHPROF_TABLE_SUSPENDED].offset;
	self->homes = run->local->home;
	if (khprof_has_paths(region)) {
		self->path_index = khprof_path_words(region, KHPROF_TABLE_PATH_INDEX);
		self->path_words = khprof_path_words(region, KHPROF_TABLE_PATHS);
	}
	self->distribution_rows = run->local->row[KHPROF_KIND_DISTRIBUTION];
	self->distributions_offset = table[KHPROF_TABLE_DISTRIBUTIONS].offset;
	self->distributions_stride = table[KHPROF_TABLE_DISTRIBUTIONS].stride;
	self->cpu_distributions = self->cpu_parts + self->distributions_offset;
	if (self->distributions_stride == sizeof(struct khprof_cells))
		self->observing_cpus = self->cpu_count;
	self->jobs = (char *)khprof_job_row(region, 0);
	self->job_count = region->layout.jobs.count;
	self->job_stride = region->layout.jobs.stride;
	self->job_head_offset = region->layout.job_app.offset + table[KHPROF_TABLE_JOB_HEAD].offset;
	self->job_stages_offset = region->layout.job_app.offset +
				  table[KHPROF_TABLE_JOB_STAGES].offset;
	self->job_stages_stride = table[KHPROF_TABLE_JOB_STAGES].stride;
	self->span_ring = khprof_ring_view(region, KHPROF_RING_SPANS);
	self->pool = khprof_shared(region, KHPROF_TABLE_POOL, 0);
	self->pool_count = table[KHPROF_TABLE_POOL].count;
	self->pool_stride = table[KHPROF_TABLE_POOL].stride;
}

/* Writes to the later stages only where an earlier run has, so that their pages get no memory. */
static void clear_state(struct khprof_thread_state *self)
{
	size_t home;

	for (home = KHPROF_READY_STAGES; self->run && home < KHPROF_MAX_ROWS; home++) {
		if (self->stages[home].row)
			self->stages[home] = (struct khprof_thread_stage){ 0 };
	}
	memset(self, 0, offsetof(struct khprof_thread_state, stages[KHPROF_READY_STAGES]));
}

/* Call with the lock held. */
struct khprof_thread_state *khprof_thread_connect(struct khprof_run *run)
{
	const struct khprof_region *region = &run->region;
	struct khprof_control *control = khprof_control(region);
	struct khprof_thread_state *self = khprof_self;
	uint64_t number;
	size_t stripe;

	if (self && self->epoch == run->epoch)
		return self;
	if (!self)
		khprof_self = self = allocate_state();
	/*
	 * The thread is busy if this is a signal handler that interrupted a call in the last run.
	 */
	if (!self || self->busy) {
		khprof_count_drop(region, KHPROF_DROP_UNRECORDED);
		return NULL;
	}
	let_go_of_run(self);
	run->threads++;
	unlist_state(self);
	clear_state(self);
	list_state(self);
	self->serial = (uint64_t)khprof_take_serial() << KHPROF_SERIAL_SHIFT;
	self->handle_base = self->serial;
	self->run = run;
	self->module = region->module;
	self->cpu_clock = run->cpu_clock;
	self->timeline = khprof_ring_room(region, KHPROF_RING_SPANS);
	self->keeps_labels = khprof_rows(region, KHPROF_TABLE_LABEL_KEYS);
	self->untimed = khprof_is_untimed(region);
	self->tid = (uint32_t)syscall(SYS_gettid);
	self->pid = (uint32_t)getpid();
#ifdef KHPROF_HAVE_RSEQ
	self->cpu_count = khprof_have_rseq() ? region->layout.cpus.count : 0;
	self->rseq_offset = khprof_rseq_offset;
#endif
	find_tables(self, run);
	if (region->layout.pacing.count)
		khprof_fetch_add(&khprof_experiment_sums(region)->threads, 1);
	number = khprof_fetch_add(&control->threads, 1);
	stripe = (size_t)(number % khprof_rows(region, KHPROF_TABLE_STRIPES));
	self->last_span_id = number << SPAN_COUNT_BITS;
	self->stripe = khprof_shared(region, KHPROF_TABLE_STRIPES, stripe);
	self->counter_stripe = khprof_shared(region, KHPROF_TABLE_COUNTER_STRIPES, stripe);
	khprof_fetch_add(&control->cpu_clock_threads, self->cpu_clock);
	take_slot(self, run);
	self->uses_perf = self->has_slot && khprof_uses_perf(region);
	if (self->uses_perf)
		khprof_perf_join(self);
	self->charges_cpu = self->module || self->uses_perf;
	self->knows_cpu = self->charges_cpu || self->cpu_clock;
	self->clock = run->clock;
	khprof_thread_activate(self, number);
	self->epoch = run->epoch;
	self->inline_cpus = khprof_inline_bound();
	self->last_cpu = KHPROF_NO_CPU;
	self->last_cpu_stages = (void *)(self->stripe + self->stages_offset);
	choose_fast_path(self);
	return self;
}

struct khprof_thread_state *khprof_thread_first_call(void)
{
	struct khprof_thread_state *self;
	struct khprof_lock lock;
	struct khprof_run *run;

	if (!khprof_enabled())
		return NULL;
	khprof_lock(&lock);
	run = khprof_current_run();
	self = run ? khprof_thread_connect(run) : NULL;
	khprof_unlock(&lock);
	return self;
}
