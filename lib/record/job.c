// SPDX-License-Identifier: MIT
/*
 * Begins, names, enters and ends jobs. A job's row is held by its opener, by each thread that is in
 * it, and by the list of the slowest. The last to let go clears the row for the next job.
 *
 * A job handle, khprof_job_t, has the generation of the row's state word (see region/region.h):
 *
 *   63        32 31                   10 9       0
 *  +------------+-----------------------+---------+
 *  | generation | low bits of the epoch | job row |
 *  +------------+-----------------------+---------+
 *
 * A visit is a thread's stay in a job. Visits nest, and a struct khprof_job_visit holds:
 *
 *   63             32 31                    10 9       0
 *  +-----------------+------------------------+---------+
 *  | thread's serial | level among its visits | job row |
 *  +-----------------+------------------------+---------+
 *
 * An entry in the list of the slowest jobs sorts by time:
 *
 *   63       10 9       0
 *  +-----------+---------+
 *  | wall time | job row |
 *  +-----------+---------+
 */
#include <errno.h>

#include "decode/decode.h"
#include "record/frame.h"
#include "record/job_details.h"
#include "record/job_rows.h"
#include "record/pacing.h"

#define GENERATION_SHIFT 32
#define EPOCH_MASK ((1U << (GENERATION_SHIFT - KHPROF_ROW_BITS)) - 1)
#define MAX_KEPT_NS (UINT64_MAX >> KHPROF_ROW_BITS)
#define LEVEL_SHIFT KHPROF_ROW_BITS

KHPROF_INLINE uint64_t generation_of(uint64_t word)
{
	return word >> GENERATION_SHIFT << GENERATION_SHIFT;
}

/* Drops a reference to a job's row, and frees the row if that was the last. */
KHPROF_INLINE void put_row(struct khprof_thread_state *self, uint32_t row)
{
	uint64_t *state = &khprof_head_at(self, row)->state;
	uint64_t seen = khprof_load(state), next;

	/* The last reference is kept, under the next generation, while the row is cleared. */
	do {
		next = (seen & KHPROF_JOB_REFERENCES) > 1 ?
			       seen - 1 :
			       generation_of(seen) + (1ULL << GENERATION_SHIFT) + 1;
	} while (!khprof_swap_if(state, &seen, next));
	if (unlikely(next != seen - 1))
		khprof_job_row_free(self, row, next - 1);
}

KHPROF_INLINE khprof_job_t make_handle(const struct khprof_thread_state *self, uint64_t state,
				       uint32_t row)
{
	return (khprof_job_t){ generation_of(state) |
			       (self->epoch & EPOCH_MASK) << KHPROF_ROW_BITS | row };
}

KHPROF_RECORDING khprof_job_t khprof_job_handle(const struct khprof_thread_state *self)
{
	const uint32_t row = khprof_current_job(self);

	if (!row)
		return (khprof_job_t){ 0 };
	return make_handle(self, khprof_load(&khprof_head_at(self, row)->state), row);
}

KHPROF_RECORDING struct khprof_job_details *
khprof_details_of(const struct khprof_thread_state *self, uint32_t row)
{
	struct khprof_job_details *details = khprof_acquire(&self->run->details[row]);
	uint64_t state;

	if (likely(!details))
		return NULL;
	state = khprof_load(&khprof_head_at(self, row)->state);
	return khprof_acquire(&details->job) == make_handle(self, state, row).opaque ? details :
										       NULL;
}

KHPROF_INLINE struct khprof_job_pace *pace_of(const struct khprof_thread_state *self, uint32_t row)
{
	return khprof_job_part(&self->run->region, row, KHPROF_TABLE_JOB_PACE, 0);
}

static KHPROF_RECORDING __attribute__((cold, noinline)) void
begin_in_experiment(const struct khprof_thread_state *self, uint32_t row)
{
	khprof_store(&pace_of(self, row)->experiment, khprof_experiment_of(self));
	khprof_store(&pace_of(self, row)->start_ns, khprof_virtual_now(self));
}

static KHPROF_RECORDING __attribute__((cold, noinline)) void
end_in_experiment(const struct khprof_thread_state *self, uint32_t row)
{
	struct khprof_experiment_sums *sums = khprof_experiment_sums(&self->run->region);
	const struct khprof_job_pace *pace = pace_of(self, row);
	const int64_t length_ns =
		(int64_t)(khprof_virtual_now(self) - khprof_load(&pace->start_ns));

	if (khprof_load(&pace->experiment) != khprof_experiment_of(self))
		return;
	khprof_fetch_add(&sums->job_ns, length_ns > 0 ? (uint64_t)length_ns : 0);
	khprof_fetch_add(&sums->jobs, 1);
}

KHPROF_RECORDING khprof_job_t khprof_call_job_begin(uint64_t id)
{
	KHPROF_FORWARD(call_job_begin, id);
	struct khprof_thread_state *self = khprof_thread();
	uint32_t row;

	if (!self)
		return (khprof_job_t){ 0 };
	for (row = 1; row < self->job_count; row++) {
		struct khprof_job_head *head = khprof_head_at(self, row);
		uint64_t seen = khprof_load(&head->state);

		if ((uint32_t)seen || !khprof_swap_if(&head->state, &seen, seen + 1))
			continue;
		if (unlikely(!seen))
			khprof_job_row_touch(self, row);
		khprof_store(&head->id, id);
		khprof_store(&head->start_ns, khprof_thread_now(self));
		if (khprof_experiment_of(self))
			begin_in_experiment(self, row);
		khprof_release(&head->state, (seen + 1) | KHPROF_JOB_OPEN);
		return make_handle(self, seen, row);
	}
	khprof_count_drop(&self->run->region, KHPROF_DROP_JOBS);
	return (khprof_job_t){ 0 };
}

/* Adds @change to the state of an open job. Returns its row, or 0. */
KHPROF_INLINE uint32_t change_open_job(const struct khprof_thread_state *self, khprof_job_t job,
				       uint64_t change)
{
	const uint32_t row = job.opaque & KHPROF_WORD_ROW_MASK;
	uint64_t *state, seen;

	if (!row || row >= self->job_count ||
	    ((job.opaque >> KHPROF_ROW_BITS ^ self->epoch) & EPOCH_MASK))
		return 0;
	state = &khprof_head_at(self, row)->state;
	seen = khprof_load(state);
	do {
		if (generation_of(seen ^ job.opaque) || !(seen & KHPROF_JOB_OPEN))
			return 0;
	} while (!khprof_swap_if(state, &seen, seen + change));
	return row;
}

/* The length of as much of @name as a row holds, without a part of a UTF-8 character. */
KHPROF_INLINE size_t fitting_length(const char *name)
{
	size_t length = 0;

	while (length < KHPROF_JOB_NAME_MAX && name[length])
		length++;
	while (length > KHPROF_JOB_NAME_MAX - 3 && (name[length] & 0xc0) == 0x80)
		length--;
	return length;
}

/* Returns whether all of @name was written. Of two writers at once, the second gives way. */
KHPROF_INLINE bool write_name(struct khprof_job_name *to, const char *name)
{
	const size_t length = fitting_length(name);
	uint64_t version = khprof_load(&to->version);

	if (version & 1 || !khprof_swap_if(&to->version, &version, version + 1))
		return false;
	/* Pairs with the fence in decode/jobs.c. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	khprof_text_write(to->text, name, length + 1);
	khprof_release(&to->version, version + 2);
	return !name[length];
}

KHPROF_RECORDING void khprof_call_job_name(khprof_job_t job, const char *name)
{
	KHPROF_FORWARD(call_job_name, job, name);
	struct khprof_thread_state *self = khprof_thread();
	const uint32_t row = self ? change_open_job(self, job, 1) : 0;
	const struct khprof_region *region;

	if (!row)
		return;
	region = &self->run->region;
	if (!khprof_rows(region, KHPROF_TABLE_JOB_NAME) ||
	    !write_name(khprof_job_part(region, row, KHPROF_TABLE_JOB_NAME, 0), name ?: ""))
		khprof_count_drop(region, KHPROF_DROP_JOB_NAMES);
	put_row(self, row);
}

/* Makes an edge into the innermost job of the thread's first @visits visits. */
KHPROF_INLINE void switch_job(struct khprof_thread_state *self, uint32_t visits)
{
	khprof_edge(self, khprof_job_after(self, visits), khprof_current_row(self));
}

KHPROF_RECORDING struct khprof_job_visit khprof_push_visit(struct khprof_thread_state *self,
							   khprof_job_t job)
{
	const uint32_t level = self->visit_depth;
	uint32_t row;

	if (level >= KHPROF_MAX_DEPTH) {
		khprof_count_drop(&self->run->region, KHPROF_DROP_JOB_VISITS);
		return (struct khprof_job_visit){ 0 };
	}
	/* The work of a dropped or ended job must not go to the one that encloses it. */
	row = change_open_job(self, job, 1);
	if (unlikely(!row && job.opaque))
		khprof_count_drop(&self->run->region, KHPROF_DROP_JOB_VISITS);
	self->visits[level] = (uint16_t)row;
	khprof_set_visit_depth(self, level + 1);
	return (struct khprof_job_visit){ self->serial | level << LEVEL_SHIFT | row };
}

KHPROF_OUT_OF_LINE struct khprof_job_visit enter_generally(khprof_job_t job)
{
	KHPROF_FORWARD(call_job_enter, job);
	struct khprof_thread_state *self = khprof_thread();
	struct khprof_job_visit visit = { 0 };

	if (!self || (!job.opaque && !self->visit_depth))
		return visit;
	if (self->busy) {
		khprof_count_drop(&self->run->region, KHPROF_DROP_JOB_VISITS);
		return visit;
	}
	khprof_set_busy(self, true);
	visit = khprof_push_visit(self, job);
	switch_job(self, self->visit_depth);
	khprof_set_busy(self, false);
	return visit;
}

/* A thread's only visit is the common case, and needs none of the bookkeeping of a stack. */
KHPROF_RECORDING struct khprof_job_visit khprof_call_job_enter(khprof_job_t job)
{
	struct khprof_thread_state *self = khprof_self;
	uint32_t row;

	if (!khprof_claim(self))
		return enter_generally(job);
	row = khprof_is_going(self->fast_epoch) && !self->visit_depth ?
		      change_open_job(self, job, 1) :
		      0;
	if (unlikely(!row)) {
		khprof_set_busy(self, false);
		return enter_generally(job);
	}
	self->visits[0] = (uint16_t)row;
	khprof_set_visit_depth(self, 1);
	if (likely(self->bare_epoch))
		khprof_edge_with(self, 0, row, khprof_current_row(self));
	else
		switch_job(self, 1);
	khprof_set_busy(self, false);
	return (struct khprof_job_visit){ self->serial | self->visits[0] };
}

/* The level of @visit. If it is over, that is the number of the thread's visits. */
KHPROF_INLINE uint32_t level_of(const struct khprof_thread_state *self,
				struct khprof_job_visit visit)
{
	const uint32_t level = (uint32_t)visit.opaque >> LEVEL_SHIFT;

	if (!((visit.opaque ^ self->serial) >> KHPROF_SERIAL_SHIFT) && level < self->visit_depth &&
	    self->visits[level] == (visit.opaque & KHPROF_WORD_ROW_MASK))
		return level;
	return self->visit_depth;
}

KHPROF_RECORDING uint32_t khprof_visits_after(const struct khprof_thread_state *self,
					      struct khprof_job_visit visit, bool with_inner)
{
	uint32_t level = level_of(self, visit);

	if (unlikely(level + 1 < self->visit_depth && !with_inner))
		return self->visit_depth;
	while (unlikely(level && self->left_visits >> (level - 1) & 1))
		level--;
	return level;
}

KHPROF_INLINE void release_visit(struct khprof_thread_state *self, uint32_t level)
{
	const uint32_t row = self->visits[level];

	self->visits[level] = 0;
	if (row)
		put_row(self, row);
}

KHPROF_INLINE void pop_visits(struct khprof_thread_state *self, uint32_t remaining)
{
	uint32_t level = self->visit_depth;

	if (level <= remaining)
		return;
	khprof_set_visit_depth(self, remaining);
	while (level-- > remaining) {
		release_visit(self, level);
		self->left_visits &= ~(1ULL << level);
	}
}

KHPROF_RECORDING void khprof_end_visit(struct khprof_thread_state *self,
				       struct khprof_job_visit visit, uint32_t remaining)
{
	const uint32_t level = level_of(self, visit);

	if (level < self->visit_depth && self->depth)
		khprof_count_open_frames(self, level);
	if (unlikely(level < remaining)) {
		release_visit(self, level);
		self->left_visits |= 1ULL << level;
	}
	pop_visits(self, remaining);
}

KHPROF_OUT_OF_LINE void leave_generally(struct khprof_job_visit visit)
{
	KHPROF_FORWARD(call_job_leave, visit);
	struct khprof_thread_state *self = khprof_ready_thread();
	uint32_t remaining;

	if (!self || self->busy)
		return;
	khprof_set_busy(self, true);
	remaining = khprof_visits_after(self, visit, false);
	if (remaining < self->visit_depth)
		switch_job(self, remaining);
	khprof_end_visit(self, visit, remaining);
	khprof_set_busy(self, false);
}

/* Whether @visit is the thread's only one, and no span that began in it is open. */
KHPROF_INLINE bool is_simply_left(const struct khprof_thread_state *self,
				  struct khprof_job_visit visit)
{
	size_t level;

	for (level = 0; level < self->depth; level++) {
		if (self->frames.place[level].visits)
			return false;
	}
	return self->visit_depth == 1 && self->job &&
	       visit.opaque == (self->serial | self->visits[0]);
}

KHPROF_RECORDING void khprof_call_job_leave(struct khprof_job_visit visit)
{
	struct khprof_thread_state *self = khprof_self;

	if (!khprof_claim(self)) {
		leave_generally(visit);
		return;
	}
	if (unlikely(!khprof_is_going(self->fast_epoch) || !is_simply_left(self, visit))) {
		khprof_set_busy(self, false);
		leave_generally(visit);
		return;
	}
	if (likely(self->bare_epoch))
		khprof_edge_with(self, KHPROF_EXTRA_JOB, 0, khprof_current_row(self));
	else
		switch_job(self, 0);
	khprof_set_visit_depth(self, 0);
	put_row(self, self->visits[0]);
	khprof_set_busy(self, false);
}

void khprof_leave_all_jobs(struct khprof_thread_state *self)
{
	size_t level;

	if (!self->visit_depth)
		return;
	khprof_set_busy(self, true);
	switch_job(self, 0);
	for (level = 0; level < self->depth; level++)
		self->frames.place[level].visits = 0;
	pop_visits(self, 0);
	khprof_set_busy(self, false);
}

/* Of two jobs that took equally long the later gives way, as it does in a sum of intervals. */
static bool gives_way_to(const struct khprof_thread_state *self, uint64_t entry, uint64_t other)
{
	const uint32_t row = entry & KHPROF_WORD_ROW_MASK, other_row = other & KHPROF_WORD_ROW_MASK;

	if (entry - row != other - other_row || !row || !other_row || row >= self->job_count ||
	    other_row >= self->job_count)
		return entry < other;
	return khprof_load(&khprof_head_at(self, row)->start_ns) >
	       khprof_load(&khprof_head_at(self, other_row)->start_ns);
}

/*
 * Puts an ended job among the slowest if it belongs there. Returns the row that
 * is then not needed, or 0. Entries only rise, so replacing the least is safe.
 */
KHPROF_INLINE uint32_t keep_if_slow(struct khprof_thread_state *self, uint32_t row,
				    uint64_t wall_ns)
{
	const struct khprof_region *region = &self->run->region;
	const uint64_t entry = (wall_ns < MAX_KEPT_NS ? wall_ns : MAX_KEPT_NS) << KHPROF_ROW_BITS |
			       row;

	while (entry > self->least_slowest) {
		uint64_t *least = NULL, least_entry = UINT64_MAX;
		uint32_t i;

		for (i = 0; i < khprof_rows(region, KHPROF_TABLE_SLOWEST_JOBS); i++) {
			uint64_t *kept = khprof_shared(region, KHPROF_TABLE_SLOWEST_JOBS, i);
			const uint64_t other = khprof_load(kept);

			if (gives_way_to(self, other, least_entry)) {
				least = kept;
				least_entry = other;
			}
		}
		/* Only a longer time displaces a job, whatever the two rows are. */
		self->least_slowest = least_entry ? least_entry | KHPROF_WORD_ROW_MASK : 0;
		if (self->least_slowest >= entry)
			break;
		__atomic_fetch_or(&khprof_job_head(region, row)->state, KHPROF_JOB_KEPT,
				  __ATOMIC_RELEASE);
		if (khprof_swap_if(least, &least_entry, entry))
			return least_entry & KHPROF_WORD_ROW_MASK;
	}
	return row;
}

int khprof_job_keep_details(khprof_job_t job)
{
	KHPROF_FORWARD(job_keep_details, job);
	struct khprof_thread_state *self = khprof_thread();
	const uint32_t row = self ? change_open_job(self, job, 1) : 0;
	int err;

	if (!row)
		return -ENOENT;
	err = khprof_details_begin(self->run, row, job);
	put_row(self, row);
	return err;
}

KHPROF_RECORDING int khprof_call_job_end(khprof_job_t job, struct khprof_snapshot **numbers)
{
	KHPROF_FORWARD(call_job_end, job, numbers);
	struct khprof_thread_state *self = khprof_thread();
	const struct khprof_region *region;
	struct khprof_job_details *details;
	struct khprof_job_head *head;
	uint64_t start_ns, now;
	uint32_t row;
	int err = 0;

	if (numbers)
		*numbers = NULL;
	row = self ? change_open_job(self, job, -KHPROF_JOB_OPEN) : 0;
	if (!row)
		return -ENOENT;
	region = &self->run->region;
	head = khprof_head_at(self, row);
	now = khprof_thread_now(self);
	start_ns = khprof_load(&head->start_ns);
	khprof_store(&head->wall_ns, now > start_ns ? now - start_ns : 0);
	if ((khprof_load(&head->state) & KHPROF_JOB_REFERENCES) > 1)
		khprof_count_drop(region, KHPROF_DROP_BUSY_JOBS);
	if (khprof_experiment_of(self))
		end_in_experiment(self, row);
	khprof_fetch_add(&khprof_control(region)->jobs_ended, 1);
	details = khprof_details_of(self, row);
	if (numbers)
		err = khprof_decode_job(region, row, details, numbers);
	if (unlikely(details))
		khprof_details_clear(self->run, details);
	row = keep_if_slow(self, row, khprof_load(&head->wall_ns));
	if (row && row < self->job_count)
		put_row(self, row);
	return err;
}
