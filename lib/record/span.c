// SPDX-License-Identifier: MIT
/*
 * The general path, which begins and ends any span on any thread. fast_path.c has the common case.
 */
#include "record/frame.h"
#include "record/labels.h"

static const struct khprof_span no_span;

KHPROF_RECORDING struct khprof_span khprof_span_begin_slowly(khprof_stage_t stage,
							     unsigned int flags,
							     const struct khprof_label *labels,
							     size_t count)
{
	KHPROF_FORWARD(call_span_begin_labelled, stage, flags, labels, count);
	struct khprof_thread_state *self = khprof_thread();
	const uint32_t home = khprof_named_home(self, stage);
	uint32_t row, tag, set;

	if (unlikely(!home))
		return no_span;
	row = khprof_path_for(self, khprof_current_row(self), home);
	tag = khprof_frame_tag(row, (flags & KHPROF_SPAN_FLAGS) | khprof_origin_of(self)
									  << KHPROF_ORIGIN_SHIFT);
	if (unlikely(khprof_must_be_loose(self))) {
		self->stages[home].open++;
		return (struct khprof_span){ { khprof_span_handle(self, tag, KHPROF_LEVEL_LOOSE),
					       khprof_span_time(self, 0) } };
	}
	set = count ? khprof_labels_apply(self, labels, count) : 0;
	khprof_set_busy(self, true);
	if (count && set != self->label_set) {
		tag |= khprof_frame_tag(0, KHPROF_FRAME_LABELLED);
		self->histories[self->depth].outer_label_set = (uint16_t)self->label_set;
		khprof_set_labels(self, set);
	}
	return khprof_frame_open(self, tag, home, NULL);
}

KHPROF_RECORDING struct khprof_span khprof_call_span_begin_counter(khprof_counter_t counter)
{
	KHPROF_FORWARD(call_span_begin_counter, counter);
	const struct khprof_thread_state *self = khprof_thread();

	if (!self)
		return no_span;
	return (struct khprof_span){ { khprof_span_handle(self,
							  counter.id < KHPROF_IDS ? counter.id : 0,
							  KHPROF_LEVEL_TIMER),
				       khprof_thread_now(self) } };
}

KHPROF_RECORDING void khprof_span_end_slowly(struct khprof_span span)
{
	KHPROF_FORWARD(call_span_end, span);
	struct khprof_thread_state *self = span.opaque[0] ? khprof_thread() : NULL;

	if (!khprof_handle_is_current(self, span.opaque[0]))
		return;
	if (khprof_handle_level(span.opaque[0]) == KHPROF_LEVEL_TIMER)
		khprof_call_add((khprof_counter_t){ khprof_handle_tag(span.opaque[0]) },
				khprof_now_after(self, span.opaque[1]) - span.opaque[1]);
	else
		khprof_frame_close(self, span, NULL);
}

KHPROF_RECORDING struct khprof_span khprof_span_next_slowly(struct khprof_span span,
							    khprof_stage_t stage)
{
	KHPROF_FORWARD(call_span_next, span, stage);
	struct khprof_thread_state *self = khprof_thread();
	const uint32_t home = self ? khprof_bound_home(self, stage) ?:
				     khprof_bind_stage(self->run, stage.id, 0) :
				     0;
	struct khprof_span next = no_span;

	if (home && !self->busy)
		next = khprof_frame_replace(self, span, home);
	if (likely(next.opaque[0]))
		return next;
	/* The old span or the new one is not on the stack, so they have no edge to share. */
	khprof_span_end_slowly(span);
	return khprof_span_begin_slowly(stage, 0, NULL, 0);
}
