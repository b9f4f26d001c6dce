// SPDX-License-Identifier: MIT
/*
 * Samples allocations, and adds each to the site of its stack. The points at which a thread samples
 * are a Poisson process over the bytes that it allocates, so a block's chance depends on its size
 * alone. Weighting each sample by the inverse of that chance leaves no bias.
 */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "heap/preload.h"

_Static_assert(HEAP_SITES + KHPROF_MAX_ROWS <= UINT16_MAX, "a block has 16 bits for its site");

void samples_draw(void)
{
	const uint64_t bits = mix(mix(0, this_thread.random += GOLDEN_RATIO), 1);
	const double uniform = ((double)(bits >> 12) + 0.5) * 0x1p-52;
	const double mean = connection.sample_bytes > 1 ? (double)connection.sample_bytes : 0;

	this_thread.until_sample = (uint64_t)(-log(uniform) * mean) + 1;
}

static struct heap_weights weigh(uint64_t size)
{
	const double mean = (double)connection.sample_bytes;
	const double chance = mean > 1 ? -expm1(-(double)(size ?: 1) / mean) : 1;

	return (struct heap_weights){ .allocations = (uint64_t)llround(HEAP_ONE / chance),
				      .allocated_bytes = (uint64_t)llround((double)size / chance) };
}

/* The sites after the table's are the stages' overflow rows. */
static struct heap_weights *weights_of(uint32_t site)
{
	return site <= HEAP_SITES ? &connection.channel->sites[site - 1].weights :
				    &connection.channel->overflow[site - HEAP_SITES - 1];
}

/* Returns 0 if the table is full. */
static uint32_t site_of(const struct call_stack *stack, uint32_t row, uint32_t label_set)
{
	struct heap_channel *channel = connection.channel;
	const struct shared_index index = { channel->site_index, channel->sites,
					    sizeof(*channel->sites), HEAP_SITES,
					    &channel->sites_used };
	uint64_t hash = mix(mix(1 + stack->truncated, (uint64_t)row << 32), label_set), first;
	struct heap_site *site;
	uint32_t number;

	for (size_t i = 0; i < stack->depth; i++)
		hash = mix(hash, stack->frames[i]);
	number = index_find(&index, hash);
	if (number)
		return number;
	first = khprof_fetch_add(&channel->frames_used, stack->depth);
	number = first <= HEAP_FRAMES - HEAP_MAX_DEPTH ? index_reserve(&index) : 0;
	if (!number)
		return 0;
	memcpy(&channel->frames[first], stack->frames, stack->depth * sizeof(*stack->frames));
	site = &channel->sites[number - 1];
	site->row = row;
	site->label_set = label_set;
	site->first_frame = (uint32_t)first;
	site->depth = stack->depth;
	site->truncated = stack->truncated;
	index_publish(&index, number, hash);
	return number;
}

static struct walk *lock_walk(void)
{
	struct walk *walks = connection.process->walks, *own = &walks[this_thread.tid % WALKS];

	for (size_t i = 0; i < WALKS; i++) {
		struct walk *walk = &walks[(this_thread.tid + i) % WALKS];

		if (!pthread_mutex_trylock(&walk->lock))
			return walk;
	}
	pthread_mutex_lock(&own->lock);
	return own;
}

void samples_add(struct block *block, uint32_t label_set)
{
	const int saved_errno = errno;
	const struct heap_weights weight = weigh(block->size);
	struct heap_weights *sums;
	struct walk *walk;

	samples_draw();
	walk = lock_walk();
	stack_take(walk);
	block->site = site_of(&walk->stack, block->row, label_set) ?: HEAP_SITES + 1U + block->row;
	pthread_mutex_unlock(&walk->lock);
	sums = weights_of(block->site);
	khprof_fetch_add(&sums->allocations, weight.allocations);
	khprof_fetch_add(&sums->allocated_bytes, weight.allocated_bytes);
	khprof_fetch_add(&sums->live_allocations, weight.allocations);
	khprof_fetch_add(&sums->live_bytes, weight.allocated_bytes);
	khprof_fetch_add(&connection.channel->samples, 1);
	errno = saved_errno;
}

void samples_remove(const struct block *block)
{
	const struct heap_weights weight = weigh(block->size);
	struct heap_weights *sums = weights_of(block->site);

	khprof_fetch_add(&sums->live_allocations, -weight.allocations);
	khprof_fetch_add(&sums->live_bytes, -weight.allocated_bytes);
}
