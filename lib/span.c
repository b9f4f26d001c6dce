// SPDX-License-Identifier: MIT
/*
 * Spans. A handle's first word holds the serial of the thread that began it,
 * its stage row and its place on that thread's stack; the second, its start.
 *
 * A span that is too deep for the stack, or that a signal handler begins in the
 * middle of an edge, is loose: it gets its call and duration, but the thread
 * stays in the enclosing stage.
 */
#include "plain.h"

#define LOOSE 0xff
#define ROW_SHIFT 8
#define SERIAL_SHIFT 32

KHPROF_INLINE struct khprof_span make_handle(const struct khprof_thread_state *self, uint32_t row,
					     uint32_t place, uint64_t start_ns)
{
	return (struct khprof_span){
		{ (uint64_t)self->serial << SERIAL_SHIFT | row << ROW_SHIFT | place, start_ns }
	};
}

KHPROF_INLINE uint32_t with_row(uint32_t context, uint32_t row)
{
	return (context & ~KHPROF_WORD_ROW_MASK) | row;
}

static KHPROF_RECORDING __attribute__((noinline)) struct khprof_span
begin_unusual(struct khprof_thread_state *self, uint32_t row)
{
	if (!row) {
		khprof_count_drop(&self->run->region, KHPROF_DROP_NAMELESS);
		return (struct khprof_span){ { 0, 0 } };
	}
	khprof_count_drop(&self->run->region,
			  self->busy ? KHPROF_DROP_INTERRUPTING : KHPROF_DROP_DEEP_SPANS);
	self->open[row]++;
	return make_handle(self, row, LOOSE, khprof_now(&self->clock));
}

KHPROF_INLINE uint32_t row_of(const struct khprof_thread_state *self, khprof_stage_t stage)
{
	return likely(stage.id < KHPROF_IDS) ? khprof_load(&self->stage_rows[stage.id]) : 0;
}

/* Ends the thread's being busy. */
KHPROF_INLINE struct khprof_span push(struct khprof_thread_state *self, uint32_t row, uint64_t now,
				      size_t shared_stride)
{
	const uint32_t depth = self->depth;

	self->frames[depth] = (struct khprof_frame){ now, row };
	self->open[row]++;
	self->depth = depth + 1;
	/* The slot's copy of the stack is for whoever reads the run of a killed program. */
	if (likely(depth < self->shared_frame_count))
		khprof_store((uint64_t *)(void *)(self->shared_frames + depth * shared_stride),
			     now << KHPROF_ROW_BITS | row);
	khprof_release(&self->slot->depth, depth + 1);
	khprof_set_busy(self, false);
	return make_handle(self, row, depth, now);
}

KHPROF_INLINE void pop(struct khprof_thread_state *self, uint32_t place)
{
	self->depth = place;
	khprof_store(&self->slot->depth, place);
}

/* A stage nested in itself counts once in its total. */
KHPROF_INLINE uint64_t share_of_total(struct khprof_thread_state *self, uint32_t row,
				      uint64_t duration_ns)
{
	return --self->open[row] ? 0 : duration_ns;
}

KHPROF_INLINE uint32_t parent_context(const struct khprof_thread_state *self, uint32_t place)
{
	return with_row(self->context, place ? self->frames[place - 1].row : KHPROF_ROW_OUTSIDE);
}

static KHPROF_RECORDING __attribute__((noinline)) struct khprof_span begin(khprof_stage_t stage)
{
	struct khprof_thread_state *self = khprof_thread();
	uint32_t row;

	if (unlikely(!self))
		return (struct khprof_span){ { 0, 0 } };
	row = row_of(self, stage);
	if (unlikely(!row || self->busy || self->depth >= KHPROF_MAX_DEPTH))
		return begin_unusual(self, row);
	khprof_set_busy(self, true);
	khprof_note_cpu(self);
	return push(self, row, khprof_edge(self, with_row(self->context, row)),
		    self->shared_frame_stride);
}

KHPROF_RECORDING struct khprof_span khprof_call_span_begin(khprof_stage_t stage)
{
	struct khprof_thread_state *self = khprof_self;
	struct khprof_plain_edge edge;
	uint32_t row, parent;

	if (unlikely(!khprof_claim_plain(self)))
		return begin(stage);
	row = row_of(self, stage);
	parent = self->context & KHPROF_WORD_ROW_MASK;
	if (unlikely(!row || self->depth >= KHPROF_MAX_DEPTH ||
		     !khprof_try_plain_edge(self, with_row(self->context, row), &edge))) {
		khprof_set_busy(self, false);
		return begin(stage);
	}
	khprof_add_times(self, parent, edge.self_ns, 0);
	return push(self, row, edge.now, sizeof(uint64_t));
}

KHPROF_INLINE void count_span(struct khprof_thread_state *self, uint32_t row, uint64_t duration_ns)
{
	const size_t offset = khprof_stage_offset(self, row);
	const uint32_t job = khprof_current_job(self);
	const uint64_t total_ns = share_of_total(self, row, duration_ns);

	khprof_cell_add(self, offset + offsetof(struct khprof_cells, sum), total_ns);
	khprof_count_value(self, offset, duration_ns);
	if (unlikely(job)) {
		struct khprof_job_stage *stage = khprof_job_part(&self->run->region, job,
								 KHPROF_TABLE_JOB_STAGES, row);

		khprof_fetch_add(&stage->calls, 1);
		khprof_fetch_add(&stage->total_ns, total_ns);
	}
}

KHPROF_INLINE void end_innermost(struct khprof_thread_state *self, uint32_t place)
{
	const struct khprof_frame *frame = &self->frames[place];
	const uint64_t now = khprof_edge(self, parent_context(self, place));

	pop(self, place);
	count_span(self, frame->row, now - frame->start_ns);
}

KHPROF_INLINE bool is_on_stack(const struct khprof_thread_state *self, struct khprof_span span)
{
	const uint32_t place = span.opaque[0] & LOOSE;

	return place < self->depth && self->frames[place].start_ns == span.opaque[1] &&
	       make_handle(self, self->frames[place].row, place, 0).opaque[0] == span.opaque[0];
}

static KHPROF_RECORDING __attribute__((noinline)) void end_unusual(struct khprof_span span)
{
	const uint32_t serial = (uint32_t)(span.opaque[0] >> SERIAL_SHIFT);
	const uint32_t row = span.opaque[0] >> ROW_SHIFT & KHPROF_WORD_ROW_MASK;
	const uint32_t place = span.opaque[0] & LOOSE;
	struct khprof_thread_state *self = khprof_thread();

	/* A span from an earlier run, or inherited through fork, is nobody's mistake. */
	if (!self || (int32_t)(serial - self->run->first_serial) < 0)
		return;
	if (serial == self->serial && place == LOOSE && self->open[row]) {
		const uint64_t now = khprof_now(&self->clock);

		count_span(self, row, now > span.opaque[1] ? now - span.opaque[1] : 0);
		return;
	}
	khprof_count_drop(&self->run->region, KHPROF_DROP_UNBALANCED);
	if (self->busy)
		return;
	khprof_set_busy(self, true);
	if (is_on_stack(self, span)) {
		while (self->depth > place)
			end_innermost(self, self->depth - 1);
	}
	khprof_set_busy(self, false);
}

static KHPROF_RECORDING __attribute__((noinline)) void end(struct khprof_span span)
{
	struct khprof_thread_state *self = khprof_ready_thread();
	const uint32_t place = span.opaque[0] & LOOSE;

	if (likely(self && !self->busy)) {
		khprof_set_busy(self, true);
		if (likely(place + 1 == self->depth && is_on_stack(self, span))) {
			end_innermost(self, place);
			khprof_set_busy(self, false);
			return;
		}
		khprof_set_busy(self, false);
	}
	if (span.opaque[0])
		end_unusual(span);
}

KHPROF_RECORDING void khprof_call_span_end(struct khprof_span span)
{
	const uint32_t row = span.opaque[0] >> ROW_SHIFT & KHPROF_WORD_ROW_MASK;
	const uint32_t place = span.opaque[0] & LOOSE;
	struct khprof_thread_state *self = khprof_self;
	struct khprof_plain_edge edge;
	uint64_t duration_ns;
	bool counted;

	if (unlikely(!khprof_claim_plain(self))) {
		end(span);
		return;
	}
	if (unlikely(place + 1 != self->depth || !is_on_stack(self, span) ||
		     !khprof_try_plain_edge(self, parent_context(self, place), &edge))) {
		khprof_set_busy(self, false);
		end(span);
		return;
	}
	duration_ns = edge.now - span.opaque[1];
	pop(self, place);
	khprof_add_times(self, row, edge.self_ns, share_of_total(self, row, duration_ns));
	counted = khprof_count_value_on(self, self->last_cpu, &self->last_cpu_stages[row],
					duration_ns);
	khprof_set_busy(self, false);
	if (unlikely(!counted))
		khprof_count_value_slowly(self, khprof_stage_offset(self, row), duration_ns);
}
