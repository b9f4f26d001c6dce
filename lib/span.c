// SPDX-License-Identifier: MIT
/* Beginning and ending spans. A plain thread's ordinary ones never leave this file. */
#include "frame.h"
#include "labels.h"
#include "plain.h"

static const struct khprof_span no_span;

KHPROF_INLINE struct khprof_span begin(khprof_stage_t stage, unsigned int flags,
				       const struct khprof_label *labels, size_t count)
{
	struct khprof_thread_state *self = khprof_thread();
	const uint32_t row = khprof_named_row(self, KHPROF_KIND_STAGE, stage.id);
	uint32_t badge, set;

	if (unlikely(!row))
		return no_span;
	badge = khprof_badge(row,
			     (flags & KHPROF_SPAN_FLAGS) | self->origin << KHPROF_ORIGIN_SHIFT);
	if (unlikely(khprof_must_be_loose(self))) {
		self->open[row]++;
		return (struct khprof_span){ { khprof_ticket(self, badge, KHPROF_PLACE_LOOSE),
					       khprof_span_time(self, 0) } };
	}
	set = count ? khprof_labels_apply(&self->run->region, self->label_set, labels, count) : 0;
	khprof_set_busy(self, true);
	if (count && set != self->label_set) {
		badge |= khprof_badge(0, KHPROF_FRAME_LABELLED);
		self->histories[self->depth].outer_label_set = (uint16_t)self->label_set;
		khprof_set_labels(self, set);
	}
	return khprof_frame_open(self, badge, NULL);
}

KHPROF_RECORDING __attribute__((noinline)) struct khprof_span
khprof_span_begin_as(khprof_stage_t stage, unsigned int flags)
{
	return begin(stage, flags, NULL, 0);
}

KHPROF_RECORDING struct khprof_span khprof_span_begin_labelled(khprof_stage_t stage,
							       unsigned int flags,
							       const struct khprof_label *labels,
							       size_t count)
{
	return begin(stage, flags, labels, count);
}

KHPROF_RECORDING struct khprof_span khprof_call_span_begin(khprof_stage_t stage)
{
	struct khprof_thread_state *self = khprof_self;
	struct khprof_plain_edge edge;
	uint32_t row, parent;

	if (unlikely(!khprof_claim(self)))
		return khprof_span_begin_as(stage, 0);
	if (unlikely(self->plain_epoch != khprof_load(&khprof_plain_gate)))
		return khprof_untimed_begin(self, stage);
	row = khprof_stage_row(self, stage);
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

KHPROF_RECORDING __attribute__((noinline)) void khprof_span_end_slowly(struct khprof_span span)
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

	if (unlikely(!khprof_claim(self))) {
		khprof_span_end_slowly(span);
		return;
	}
	if (unlikely(self->plain_epoch != khprof_load(&khprof_plain_gate))) {
		khprof_untimed_end(self, span);
		return;
	}
	if (unlikely(place + 1 != self->depth || !khprof_is_on_stack(self, span) ||
		     row >= KHPROF_THREAD_STAGES || !self->presence[row] ||
		     !khprof_try_plain_edge(self, khprof_parent_context(self, place), &edge))) {
		khprof_set_busy(self, false);
		khprof_span_end_slowly(span);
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
