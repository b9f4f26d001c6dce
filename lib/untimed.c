// SPDX-License-Identifier: MIT
/*
 * The short path of spans that read no clock. Every thread that is not plain comes
 * here, and goes on to the general path if this one is not its own either.
 */
#include "frame.h"

KHPROF_INLINE bool is_short(const struct khprof_thread_state *self)
{
	return self->untimed_epoch == khprof_load(&khprof_plain_gate);
}

KHPROF_INLINE bool try_edge(struct khprof_thread_state *self, uint32_t context)
{
	const uint64_t word = khprof_load(khprof_word(self));

	return (word & KHPROF_WORD_CONTEXT_MASK) == self->context &&
	       khprof_try_untimed_edge(self, word, context);
}

KHPROF_RECORDING struct khprof_span khprof_untimed_begin(struct khprof_thread_state *self,
							 khprof_stage_t stage)
{
	const uint32_t row = is_short(self) ? khprof_stage_row(self, stage) : 0;

	if (likely(row && self->depth < KHPROF_MAX_DEPTH &&
		   try_edge(self, khprof_with_row(self->context, row))))
		return khprof_push(self, row, ++self->edge_ns, sizeof(uint64_t));
	khprof_set_busy(self, false);
	return khprof_span_begin_as(stage, 0);
}

KHPROF_RECORDING void khprof_untimed_end(struct khprof_thread_state *self, struct khprof_span span)
{
	const uint32_t row = khprof_ticket_badge(span.opaque[0]);
	const uint32_t place = khprof_ticket_place(span.opaque[0]);

	if (unlikely(!is_short(self) || place + 1 != self->depth ||
		     !khprof_is_on_stack(self, span) || row >= KHPROF_THREAD_STAGES ||
		     !self->presence[row] || !try_edge(self, khprof_parent_context(self, place)))) {
		khprof_set_busy(self, false);
		khprof_span_end_slowly(span);
		return;
	}
	khprof_pop(self, place, row);
	if (!place)
		khprof_store(&self->occupancy->calls, khprof_load(&self->occupancy->calls) + 1);
	khprof_cell_add(self, khprof_stage_offset(self, row) + offsetof(struct khprof_cells, calls),
			1);
	khprof_set_busy(self, false);
}
