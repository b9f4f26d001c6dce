// SPDX-License-Identifier: MIT
/* Beginning and ending spans. A plain thread's ordinary ones never leave this file. */
#include "frame.h"
#include "plain.h"

static const struct khprof_span no_span;

KHPROF_INLINE uint32_t row_of(const struct khprof_thread_state *self, khprof_stage_t stage)
{
	return likely(stage.id < KHPROF_IDS) ? khprof_load(&self->stage_rows[stage.id]) : 0;
}

KHPROF_RECORDING __attribute__((noinline)) struct khprof_span
khprof_span_begin_as(khprof_stage_t stage, unsigned int flags)
{
	struct khprof_thread_state *self = khprof_thread();
	const uint32_t row = khprof_named_row(self, KHPROF_KIND_STAGE, stage.id);
	uint32_t badge;

	if (unlikely(!row))
		return no_span;
	badge = khprof_badge(row,
			     (flags & KHPROF_SPAN_FLAGS) | self->origin << KHPROF_ORIGIN_SHIFT);
	if (likely(!khprof_must_be_loose(self))) {
		khprof_set_busy(self, true);
		return khprof_frame_open(self, badge, NULL);
	}
	self->open[row]++;
	return (struct khprof_span){ { khprof_ticket(self, badge, KHPROF_PLACE_LOOSE),
				       khprof_now(&self->clock) } };
}

KHPROF_RECORDING struct khprof_span khprof_call_span_begin(khprof_stage_t stage)
{
	struct khprof_thread_state *self = khprof_self;
	struct khprof_plain_edge edge;
	uint32_t row, parent;

	if (unlikely(!khprof_claim_plain(self)))
		return khprof_span_begin_as(stage, 0);
	row = row_of(self, stage);
	parent = self->context & KHPROF_WORD_ROW_MASK;
	if (unlikely(!row || self->depth >= KHPROF_MAX_DEPTH ||
		     !khprof_try_plain_edge(self, khprof_with_row(self->context, row), &edge))) {
		khprof_set_busy(self, false);
		return khprof_span_begin_as(stage, 0);
	}
	khprof_add_self_time(self, parent, edge.self_ns);
	return khprof_push(self, row, edge.now, sizeof(uint64_t));
}

KHPROF_RECORDING struct khprof_span khprof_span_begin_counter(khprof_counter_t counter)
{
	const struct khprof_thread_state *self = khprof_thread();

	if (!self)
		return no_span;
	return (struct khprof_span){ { khprof_ticket(self, counter.id < KHPROF_IDS ? counter.id : 0,
						     KHPROF_PLACE_TIMER),
				       khprof_now(&self->clock) } };
}

static KHPROF_RECORDING __attribute__((noinline)) void end(struct khprof_span span)
{
	struct khprof_thread_state *self = span.opaque[0] ? khprof_thread() : NULL;

	if (!khprof_ticket_is_current(self, span.opaque[0]))
		return;
	if (khprof_ticket_place(span.opaque[0]) == KHPROF_PLACE_TIMER)
		khprof_call_add((khprof_counter_t){ khprof_ticket_badge(span.opaque[0]) },
				khprof_now_after(self, span.opaque[1]) - span.opaque[1]);
	else
		khprof_frame_close(self, span, NULL);
}

KHPROF_RECORDING void khprof_call_span_end(struct khprof_span span)
{
	/* A badge with flags is past every row, and takes the general path. */
	const uint32_t row = khprof_ticket_badge(span.opaque[0]);
	const uint32_t place = khprof_ticket_place(span.opaque[0]);
	struct khprof_thread_state *self = khprof_self;
	uint64_t duration_ns, total_ns;
	struct khprof_plain_edge edge;
	bool counted;

	if (unlikely(!khprof_claim_plain(self))) {
		end(span);
		return;
	}
	if (unlikely(place + 1 != self->depth || !khprof_is_on_stack(self, span) ||
		     row >= KHPROF_THREAD_STAGES || !self->presence[row] ||
		     !khprof_try_plain_edge(self, khprof_parent_context(self, place), &edge))) {
		khprof_set_busy(self, false);
		end(span);
		return;
	}
	duration_ns = edge.now - span.opaque[1];
	total_ns = khprof_pop(self, place, row) ? duration_ns : 0;
	self->presence[row] += total_ns;
	khprof_add_span_times(self, row, &edge, total_ns, self->presence[row] - 1);
	if (!place)
		khprof_count_busy(self, duration_ns, true);
	counted = khprof_count_value_on(self, self->last_cpu, &self->last_cpu_stages[row],
					duration_ns);
	khprof_set_busy(self, false);
	if (unlikely(!counted))
		khprof_count_value_slowly(self, khprof_stage_offset(self, row), duration_ns);
}
