// SPDX-License-Identifier: MIT
/*
 * Keeps the live bytes of each span that has allocated, in the channel's table of spans. Rows are
 * taken in turn. Each lap of the table begins with a sweep, which frees the rows of closed spans
 * except those with the most live bytes. A block names its row's generation, so freeing it cannot
 * debit a later span in that row.
 */
#include "heap/preload.h"
#include "observe/open_frame.h"

#define CLOSED (HEAP_SPAN_READY | HEAP_SPAN_CLOSED)

static uint64_t span_room(void)
{
	return heap_span_room(connection.max_closed_spans);
}

/* A span whose thread has exited will never close, and must not hold its row for ever. */
static bool is_over(const struct heap_span_row *span)
{
	const struct khprof_region *region = &connection.region;
	const uint32_t slot = khprof_load(&span->slot);

	return !khprof_frame_is_open(region, slot, khprof_load(&span->level),
				     khprof_load(&span->frame)) ||
	       khprof_load(&khprof_slot(region, slot)->closed_ns);
}

/* Marks the spans that have closed. Returns how many have live bytes, and the *@most of one. */
static uint64_t mark_closed(uint64_t *most)
{
	uint64_t count = 0;

	*most = 0;
	for (uint64_t i = 0; i < span_room(); i++) {
		struct heap_span_row *span = &connection.channel->spans[i];
		uint64_t state = khprof_acquire(&span->state);

		if ((state & CLOSED) == HEAP_SPAN_READY && is_over(span) &&
		    khprof_swap_if(&span->state, &state, state | HEAP_SPAN_CLOSED))
			state |= HEAP_SPAN_CLOSED;
		if ((state & CLOSED) != CLOSED || !(state & HEAP_SPAN_LIVE))
			continue;
		count++;
		if ((state & HEAP_SPAN_LIVE) > *most)
			*most = state & HEAP_SPAN_LIVE;
	}
	return count;
}

static uint64_t count_closed_above(uint64_t bytes)
{
	const uint64_t room = span_room();
	uint64_t count = 0;

	for (uint64_t i = 0; i < room; i++) {
		const uint64_t state = khprof_load(&connection.channel->spans[i].state);

		count += (state & CLOSED) == CLOSED && (state & HEAP_SPAN_LIVE) > bytes;
	}
	return count;
}

static void sweep(void)
{
	const uint64_t limit = connection.max_closed_spans;
	uint64_t cut = 0, most, above = mark_closed(&most), ties, evicted = 0;

	/* Find the lowest size such that at most @limit closed spans hold more. */
	if (above > limit) {
		for (above = 0; cut < most;) {
			const uint64_t middle = cut + (most - cut) / 2;
			const uint64_t count = count_closed_above(middle);

			if (count > limit) {
				cut = middle + 1;
			} else {
				most = middle;
				above = count;
			}
		}
	}
	ties = limit - above;
	for (uint64_t i = 0; i < span_room(); i++) {
		uint64_t *word = &connection.channel->spans[i].state, state = khprof_load(word);
		const uint64_t live = state & HEAP_SPAN_LIVE;

		if ((state & CLOSED) != CLOSED || live > cut)
			continue;
		if (live == cut && ties)
			ties--;
		else
			evicted += khprof_swap_if(word, &state,
						  ((state >> HEAP_GENERATION_SHIFT) + 1)
							  << HEAP_GENERATION_SHIFT);
	}
	khprof_fetch_add(&connection.channel->evicted_spans, evicted);
}

/* Leaves the note without a row if a whole lap finds all in use. */
static void take_row(struct span_note *note, uint32_t level, uint32_t label_set)
{
	struct heap_channel *channel = connection.channel;
	const uint64_t room = span_room();

	note->span = 0;
	for (uint64_t tries = 0; room && tries < 2 * room; tries++) {
		const uint64_t turn = khprof_fetch_add(&channel->next_span, 1), i = turn % room;
		struct heap_span_row *span = &channel->spans[i];
		uint64_t state;

		if (turn && !i)
			sweep();
		state = khprof_load(&span->state);
		if (state & HEAP_SPAN_TAKEN ||
		    !khprof_swap_if(&span->state, &state, state | HEAP_SPAN_TAKEN))
			continue;
		khprof_store(&span->allocated_bytes, 0);
		khprof_store(&span->frame, note->frame);
		khprof_store(&span->slot, this_thread.slot_number);
		khprof_store(&span->level, level);
		khprof_store(&span->tid, this_thread.tid);
		khprof_store(&span->label_set, label_set);
		khprof_release(&span->state, state | HEAP_SPAN_TAKEN | HEAP_SPAN_READY);
		note->span = (uint32_t)i + 1;
		note->generation = (uint32_t)(state >> HEAP_GENERATION_SHIFT);
		return;
	}
	khprof_fetch_add(&channel->evicted_spans, 1);
}

/* @change may be negative. False if the row has gone to another span. */
static bool change_live(struct heap_span_row *span, uint64_t generation, uint64_t change)
{
	uint64_t state = khprof_load(&span->state);

	do {
		if (state >> HEAP_GENERATION_SHIFT != generation ||
		    (state & HEAP_SPAN_LIVE) + change > HEAP_SPAN_LIVE)
			return false;
	} while (!khprof_swap_if(&span->state, &state, state + change));
	return true;
}

void spans_add(struct block *block, uint32_t label_set)
{
	const struct khprof_region *region = &connection.region;
	const uint64_t level = khprof_load(&this_thread.slot->depth) - 1;
	struct heap_span_row *span;
	struct span_note *note;
	uint64_t frame;

	if (level >= KHPROF_MAX_DEPTH || level >= khprof_rows(region, KHPROF_TABLE_FRAMES))
		return;
	frame = khprof_load(khprof_slot_part(region, this_thread.slot, KHPROF_TABLE_FRAMES, level));
	note = &connection.span_notes[this_thread.slot_number][level];
	if (note->frame != frame) {
		note->frame = frame;
		take_row(note, (uint32_t)level, label_set);
	}
	if (!note->span)
		return;
	span = &connection.channel->spans[note->span - 1];
	if (!change_live(span, note->generation, block->size))
		return;
	/* Only the span's own thread adds to this. */
	khprof_store(&span->allocated_bytes, khprof_load(&span->allocated_bytes) + block->size);
	block->span = note->span;
	block->generation = note->generation;
}

void spans_remove(const struct block *block)
{
	change_live(&connection.channel->spans[block->span - 1], block->generation,
		    -(uint64_t)block->size);
}
