/* SPDX-License-Identifier: MIT */
/* A thread's private recording state, and the steps that every recording call shares. */
#ifndef KHPROF_RECORD_THREAD_H
#define KHPROF_RECORD_THREAD_H

#include "record/copies.h"
#include "record/lock.h"
#include "record/perf_rings.h"
#include "record/run.h"
#include "region/paths.h"
#include "region/ring.h"

#define KHPROF_MAX_DEPTH 64
/*
 * A serial is a number that the process gives a thread each time the thread joins a run. It is the
 * upper half of the span handles and job visits that the thread makes.
 */
#define KHPROF_SERIAL_SHIFT 32
/* Matches no CPU, and none of the negative values that an unregistered rseq area holds. */
#define KHPROF_NO_CPU INT32_MAX

/* A thread's part in one stage. All of the stage's open frames have one path. */
struct khprof_thread_stage {
	uint64_t presence_ns; /* the thread's time in it */
	uint16_t caller; /* the row that @row was last found under, plus 1; 0 unless @visited */
	uint16_t row; /* the path of its open frames, or else of the last one */
	uint16_t open; /* how many frames are open */
	bool visited; /* the thread has been counted among the stage's threads */
};

/*
 * What an edge or a span may have to do beyond the plain case. The steps in edge.h and frame.h take
 * a constant set of these, and leave out the code for any that is not in the set.
 */
enum khprof_extra {
	KHPROF_EXTRA_JOB = 1 << 0,
	KHPROF_EXTRA_FLAGS = 1 << 1, /* a span's flags and origin */
	KHPROF_EXTRA_LOG = 1 << 2,
	KHPROF_EXTRA_PERF = 1 << 3,
	KHPROF_EXTRA_UNTIMED = 1 << 4,
	KHPROF_EXTRA_TIMELINE = 1 << 5,
	KHPROF_EXTRA_LABELS = 1 << 6,
	KHPROF_ALL_EXTRAS = (1 << 7) - 1
};

struct khprof_thread_state;

/* The fast path, compiled for one set of extras. Each takes a busy thread, and clears the flag. */
struct khprof_path_calls {
	struct khprof_span (*begin)(struct khprof_thread_state *self, khprof_stage_t stage,
				    unsigned int flags);
	void (*end)(struct khprof_thread_state *self, struct khprof_span span);
	struct khprof_span (*next)(struct khprof_thread_state *self, struct khprof_span span,
				   khprof_stage_t stage);
};

/* A thread's open spans and contexts, by level. */
struct khprof_frames {
	/* The two words of the span handle, which frame.h draws. */
	uint64_t handle[KHPROF_MAX_DEPTH];
	uint64_t start_ns[KHPROF_MAX_DEPTH];
	struct {
		uint16_t home;
		uint16_t outer_row; /* the path that the thread goes back to */
		/* How many visits the thread was in at the start, or KHPROF_COUNTED_FOR_JOB. */
		uint32_t visits;
	} place[KHPROF_MAX_DEPTH];
};

/* The frame has outlived the visit that it began in, and that visit's job has its call. */
#define KHPROF_COUNTED_FOR_JOB UINT32_MAX

/*
 * A frame's history: its identity on the timeline, what a resumed span or a context brought with
 * it, and what the thread must restore when the frame is taken off.
 */
struct khprof_history {
	uint64_t id;
	uint64_t parent;
	uint64_t began_ns;
	uint64_t left_ns; /* when the frame last left a thread */
	uint64_t suspended_ns;
	struct khprof_job_visit visit; /* the job visit that the frame began, which ends with it */
	uint32_t outer_origin; /* the thread's origin outside the frame */
	uint16_t outer_label_set; /* the thread's label set outside the frame */
	uint16_t label_set; /* the frame's own label set, as it left a thread */
};

#define KHPROF_LABEL_HINT_BITS 6
#define KHPROF_LABEL_HINTS (1 << KHPROF_LABEL_HINT_BITS)

/* The rows that a thread last found in the tables of labels; see labels.c. */
struct khprof_label_hints {
	uint16_t values[KHPROF_LABEL_HINTS];
	uint16_t sets[KHPROF_LABEL_HINTS];
	uint16_t cells[KHPROF_LABEL_HINTS];
};

/* How far a thread has charged what perf tells; see perf_watch.h. */
struct khprof_perf_watch {
	struct khprof_perf_rings rings;
	uint64_t tail_sum;
	uint64_t tail[KHPROF_PERF_RINGS];
	/* The run's clock and perf's at one moment, which is before any switch yet to be charged. */
	uint64_t paired_run_ns;
	uint64_t paired_perf_ns;
};

/*
 * A thread's state is in wipe-on-fork pages, so a forked child finds the epoch wrong and gets a
 * slot of its own. The thread is @busy while the library changes its stage word or its stacks, and
 * a signal handler then leaves those alone.
 *
 * A thread takes the fast path if it has a slot, rseq and the cycle clock, and if the region has
 * this version's strides.
 *
 * In an untimed run any clock will do. There a thread's times only count its edges, which tells one
 * frame from the next.
 */
struct khprof_thread_state {
	uint32_t epoch;
	uint32_t fast_epoch; /* the epoch if the thread may take the fast path, or 0 */
	uint32_t bare_epoch; /* @fast_epoch if the run needs no extra at each edge, or 0 */
	uint32_t plain_epoch; /* @bare_epoch if the thread is in no job, or 0 */
	/* The thread's fast paths: for any span, and for one without flags that is in no job. */
	const struct khprof_path_calls *wide_calls;
	const struct khprof_path_calls *narrow_calls;
	const struct khprof_path_calls *calls; /* whichever suits a span without flags now */
	uint64_t serial; /* already shifted left by KHPROF_SERIAL_SHIFT */
	uint64_t handle_base; /* the serial and the origin, as a new span's handle has them */
	uint64_t word; /* the stage word as the thread last wrote it, without NOTIFY */
	uint64_t word_base; /* @word, less its stage row and the time of its edge */
	size_t depth;
	bool busy;
	bool module;
	bool has_slot; /* otherwise @slot is @spare_slot, and no self time is charged */
	bool cpu_clock;
	bool uses_perf; /* the run does, and the thread had a slot */
	bool watched; /* perf has granted the thread its rings */
	bool charges_cpu; /* its edges add CPU time to a stage's cells, and not wall time */
	bool knows_cpu; /* they find out its CPU time, by any means */
	bool timeline;
	uint32_t tid;
	uint32_t pid;
	uint32_t inline_cpus;
	uint32_t last_cpu;
	struct khprof_cells *last_cpu_stages;
	uint32_t cpu_count; /* 0 without rseq */
	uint32_t stages_offset;
	uint32_t stages_stride;
	uint32_t pool_count;
	size_t pool_stride;
	uint32_t shared_frame_count;
	uint32_t shared_frame_stride;
	uint32_t slot_number;
	uint32_t visit_depth;
	size_t cpu_stride;
	int64_t rseq_offset;
	char *cpu_parts; /* the library's part of the first CPU's stage table */
	char *stripe;
	char *counter_stripe;
	char *pool;
	char *shared_frames;
	uint64_t *shared_edge;
	struct khprof_occupancy *occupancy;
	char *stage_extras;
	uint32_t stage_extras_stride;
	char *jobs;
	uint32_t job_count;
	uint32_t job_stride;
	/* Where the head and the stages are in a job's row. */
	uint32_t job_head_offset;
	uint32_t job_stages_offset;
	uint32_t job_stages_stride;
	/* How many rows of counters and of stages are known to be in use; see job_rows.c. */
	uint32_t counters_used;
	uint32_t stages_used;
	char *job; /* the row of the job in @word, or NULL */
	struct khprof_job_details *const *job_details; /* the run's entry for that job, or for none */
	const uint16_t *homes;
	/* These two are NULL in a run without a call tree. */
	const uint32_t *path_index;
	const uint32_t *path_words;
	uint32_t stage_count;
	uint32_t suspended_offset;
	const uint16_t *distribution_rows;
	char *cpu_distributions; /* the distributions' cells in the first CPU's stage table */
	/* Equals cpu_count, or 0 if distributions' rows have another version's size. */
	uint32_t observing_cpus;
	uint32_t distributions_offset;
	uint32_t distributions_stride;
	struct khprof_ring_view span_ring; /* used only with a timeline */
	struct khprof_slot *slot;
	struct khprof_run *run;
	struct khprof_clock clock;
	uint64_t edge_ns;
	uint64_t paused_ns; /* the suspended time to take off the clock, as of the last edge */
	/*
	 * What to add to a time to get its mark: the module's marks go by the clock itself, with no
	 * suspended time taken off.
	 */
	uint64_t mark_lead_ns;
	uint64_t edge_cpu_ns;
	uint64_t blocked_within_ns; /* the time in blocked spans within the outermost frame */
	uint64_t last_span_id;
	uint64_t least_slowest; /* the slowest jobs take no entry up to this; see job.c */
	uint32_t label_set;
	bool untimed;
	bool logs;
	bool keeps_labels;
	uint32_t logged_labels; /* the label set of the open interval; see region/stage_log.h */
	struct khprof_ring_view log_ring;
	struct khprof_position *position; /* in the slot if that has one, or else @spare_position */
	struct khprof_pacing *pacing; /* NULL unless it has a slot, and the run allows experiments */
	struct khprof_perf_watch watch;
	struct khprof_thread_state *next; /* in the list of all threads, which the lock covers */
	struct khprof_thread_state **link; /* the pointer in that list to this state */
	struct khprof_slot spare_slot;
	uint64_t spare_edge;
	struct khprof_occupancy spare_occupancy;
	struct khprof_position spare_position;
	struct khprof_frames frames;
	/* The rows of the jobs that the thread is in, each with a reference. */
	uint16_t visits[KHPROF_MAX_DEPTH];
	/* What ended out of order, with a bit for each level. */
	uint64_t left_visits; /* these stay on the stack, in no job, under those that go on */
	uint64_t left_contexts; /* these end with the last context above them */
	struct khprof_history histories[KHPROF_MAX_DEPTH]; /* by level, like the frames */
	struct khprof_label_hints label_hints;
	/* By home. This comes last, since most of its pages are never touched. */
	struct khprof_thread_stage stages[KHPROF_MAX_ROWS];
};

extern KHPROF_THREAD_LOCAL struct khprof_thread_state *khprof_self
	__attribute__((visibility("hidden")));

/* thread.c */

/* Pages in the recording code, so that no stage is charged with its faults. */
void khprof_touch_recording_code(void);
uint32_t khprof_take_serial(void);
struct khprof_thread_state *khprof_thread_connect(struct khprof_run *run);
struct khprof_thread_state *khprof_thread_first_call(void);
/*
 * Stops watching threads' exits, when the library is unloaded or the process exits. With @unmap it
 * also frees their states.
 */
void khprof_forget_threads(bool unmap);
/*
 * In a run that uses perf, these two end the process's part in it. The first charges each thread up
 * to now, and comes before the backend's finish. The second gives perf's memory back.
 */
void khprof_settle_threads(const struct khprof_run *run);
void khprof_unwatch_threads(const struct khprof_run *run);

/*
 * names.c. Gives a stage's id its home in @run, which is known not to be among the first @passed.
 * Returns 0 if the id is no stage's. It takes no lock.
 */
uint32_t khprof_bind_stage(const struct khprof_run *run, uint32_t id, uint32_t passed);
/* Counts a call on a stage's handle that has no name, and returns the home for it, or 0. */
uint32_t khprof_home_of_refused(const struct khprof_run *run);

/* fast_path.c. The cheapest fast path that has all of @extras. */
const struct khprof_path_calls *khprof_fast_path_for(unsigned int extras);

/* inline_counters.c; these need the lock */
bool khprof_inline_prepare(const struct khprof_region *region);
void khprof_inline_publish(const struct khprof_run *run, uint32_t id, uint32_t row);
void khprof_inline_withdraw(void);

uint32_t khprof_inline_bound(void);

/* edge.c */
void khprof_thread_activate(struct khprof_thread_state *self, uint64_t number);
void khprof_thread_catch_up(void);

/* job.c */
void khprof_leave_all_jobs(struct khprof_thread_state *self);
/*
 * These begin and end a visit to a job. The thread must be busy, and makes the edge itself: after
 * the first, and before the second. @remaining is from khprof_visits_after().
 */
struct khprof_job_visit khprof_push_visit(struct khprof_thread_state *self, khprof_job_t job);
void khprof_end_visit(struct khprof_thread_state *self, struct khprof_job_visit visit,
		      uint32_t remaining);
/* How many visits will be on the stack once @visit has ended, alone or @with_inner ones. */
uint32_t khprof_visits_after(const struct khprof_thread_state *self, struct khprof_job_visit visit,
			     bool with_inner);
/* The handle of the job that the thread is in. */
khprof_job_t khprof_job_handle(const struct khprof_thread_state *self);

/* The calling thread's state if it is ready to record, without making it so. */
KHPROF_INLINE struct khprof_thread_state *khprof_ready_thread(void)
{
	struct khprof_thread_state *self = khprof_self;
	const uint32_t epoch = khprof_load(&khprof_epoch);

	return likely(self && self->epoch == epoch && epoch) ? self : NULL;
}

/* The calling thread's state, which its first call sets up. NULL if the thread cannot record. */
KHPROF_INLINE struct khprof_thread_state *khprof_thread(void)
{
	struct khprof_thread_state *self = khprof_ready_thread();

	return likely(self) ? self : khprof_thread_first_call();
}

KHPROF_INLINE void khprof_set_busy(struct khprof_thread_state *self, bool busy)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	self->busy = busy;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* Sets the busy flag. Returns false if the thread has no state, or was busy already. */
KHPROF_INLINE bool khprof_claim(struct khprof_thread_state *self)
{
	if (unlikely(!self || self->busy))
		return false;
	khprof_set_busy(self, true);
	return true;
}

/* Whether one of the thread's epochs is that of a run which is going. */
KHPROF_INLINE bool khprof_is_going(uint32_t epoch)
{
	return likely(epoch == khprof_load(&khprof_fast_gate));
}

KHPROF_INLINE uint32_t khprof_row_of(const struct khprof_thread_state *self, int kind, uint32_t id)
{
	return id < KHPROF_IDS ? khprof_load(&self->run->local->row[kind][id]) : 0;
}

/* What the stage word should hold below its mark; see edge.h. */
KHPROF_INLINE uint32_t khprof_context_of(const struct khprof_thread_state *self)
{
	return self->word & KHPROF_WORD_CONTEXT_MASK;
}

KHPROF_INLINE uint32_t khprof_current_row(const struct khprof_thread_state *self)
{
	return self->word & KHPROF_WORD_ROW_MASK;
}

KHPROF_INLINE uint32_t khprof_current_job(const struct khprof_thread_state *self)
{
	return self->word >> KHPROF_WORD_JOB_SHIFT & KHPROF_WORD_ROW_MASK;
}

/* Like khprof_job_row(), khprof_job_head() and khprof_stage_extras(), but in fewer steps. */
KHPROF_INLINE char *khprof_job_at(const struct khprof_thread_state *self, uint32_t job)
{
	return self->jobs + (size_t)job * self->job_stride;
}

KHPROF_INLINE struct khprof_job_head *khprof_head_at(const struct khprof_thread_state *self,
						     uint32_t job)
{
	return (void *)(khprof_job_at(self, job) + self->job_head_offset);
}

KHPROF_INLINE struct khprof_stage_extras *khprof_extras_at(const struct khprof_thread_state *self,
							   size_t row)
{
	return (void *)(self->stage_extras + row * self->stage_extras_stride);
}

/* The cells of the stage at @home in the job whose row is at @job. */
KHPROF_INLINE struct khprof_job_stage *khprof_job_stage_at(const struct khprof_thread_state *self,
							   char *job, uint32_t home)
{
	const uint32_t offset = self->job_stages_offset + home * self->job_stages_stride;

	return khprof_not_null(job + offset);
}

/* The job of the innermost of the thread's first @visits visits, or 0. */
KHPROF_INLINE uint32_t khprof_job_after(const struct khprof_thread_state *self, uint32_t visits)
{
	return visits ? self->visits[visits - 1] : 0;
}

/* The row of a name's id, or 0 if there is nothing to record. @self may be NULL. */
KHPROF_INLINE uint32_t khprof_named_row(const struct khprof_thread_state *self, int kind,
					uint32_t id)
{
	const uint32_t row = self ? khprof_row_of(self, kind, id) : 0;

	if (unlikely(self && !row))
		khprof_count_drop(&self->run->region, KHPROF_DROP_NAMELESS);
	return row;
}

/* A stage's home, or 0 if it has none yet. */
KHPROF_INLINE uint32_t khprof_bound_home(const struct khprof_thread_state *self,
					 khprof_stage_t stage)
{
	return likely(stage.id < KHPROF_STAGE_IDS) ? khprof_load(&self->homes[stage.id]) : 0;
}

/* Like khprof_named_row(), for a stage's home. */
KHPROF_INLINE uint32_t khprof_named_home(const struct khprof_thread_state *self,
					 khprof_stage_t stage)
{
	if (!self)
		return 0;
	return khprof_bound_home(self, stage)			 ?:
		       khprof_bind_stage(self->run, stage.id, 0) ?:
								   khprof_home_of_refused(self->run);
}

/* khprof_home_of() for the row that the thread is in. */
KHPROF_INLINE uint32_t khprof_current_home(const struct khprof_thread_state *self)
{
	const uint32_t row = khprof_current_row(self);
	const uint32_t home = self->path_words ?
				      khprof_load(&self->path_words[row]) & KHPROF_WORD_ROW_MASK :
				      0;

	return home && home < self->stage_count ? home : row;
}

/* The application's id of a job that the thread holds; KHPROF_UNKNOWN for row 0. */
KHPROF_INLINE uint64_t khprof_job_id(const struct khprof_thread_state *self, uint32_t job)
{
	return job ? khprof_load(&khprof_head_at(self, job)->id) : KHPROF_UNKNOWN;
}

KHPROF_INLINE struct khprof_source khprof_source_of(const struct khprof_thread_state *self,
						    uint32_t row, uint32_t flags)
{
	return (struct khprof_source){ self->tid, self->pid, row, flags };
}

/*
 * Whether @now is too soon after the last edge for a suspend to fit between. It is false if @now is
 * before that edge.
 */
KHPROF_INLINE bool khprof_is_fresh(const struct khprof_thread_state *self, uint64_t now)
{
	return now - self->edge_ns < KHPROF_PAUSE_WINDOW_NS;
}

KHPROF_INLINE uint64_t khprof_thread_now(const struct khprof_thread_state *self)
{
	const uint64_t clock_ns = khprof_now(&self->clock), now = clock_ns - self->paused_ns;

	return likely(khprof_is_fresh(self, now)) ?
		       now :
		       clock_ns - khprof_paused_ns(&self->run->region, clock_ns);
}

/* The stage word for @context from @now on. */
KHPROF_INLINE uint64_t khprof_word_at(const struct khprof_thread_state *self, uint64_t now,
				      uint64_t context)
{
	return (now + self->mark_lead_ns) << KHPROF_WORD_MARK_SHIFT | context;
}

/* The run's time, but no less than @earlier_ns: the clocks of two CPUs may disagree a little. */
KHPROF_INLINE uint64_t khprof_now_after(const struct khprof_thread_state *self, uint64_t earlier_ns)
{
	const uint64_t now = khprof_thread_now(self);

	return now > earlier_ns ? now : earlier_ns;
}

/* khprof_now_after() for a span that makes no edge. In an untimed run it reads no clock. */
KHPROF_INLINE uint64_t khprof_span_time(const struct khprof_thread_state *self, uint64_t earlier_ns)
{
	return self->untimed ? earlier_ns : khprof_now_after(self, earlier_ns);
}

/* Sets how many visits the thread is in. In a job, it has no plain spans and no inline adds. */
KHPROF_INLINE void khprof_set_visit_depth(struct khprof_thread_state *self, uint32_t visits)
{
	self->visit_depth = visits;
	self->plain_epoch = visits ? 0 : self->bare_epoch;
	self->calls = visits ? self->wide_calls : self->narrow_calls;
#ifdef KHPROF_HAVE_RSEQ
	khprof_inline_cpus = visits ? 0 : self->inline_cpus;
#endif
}

/* Changes a busy thread's label set. Call it before the edge from which the labels apply. */
KHPROF_INLINE void khprof_set_labels(struct khprof_thread_state *self, uint32_t set)
{
	self->label_set = set;
	khprof_store(&self->position->label_set, set);
}

#endif /* KHPROF_RECORD_THREAD_H */
