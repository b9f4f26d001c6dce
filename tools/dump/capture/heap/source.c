// SPDX-License-Identifier: MIT
/* The source of the heap profile. It collects the sampled stacks, and drives the other parts. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/heap/heap.h"
#include "lib/base/text.h"

struct heap_source {
	struct source source;
	const struct profile_context *context;
	struct heap_launch launch;
	struct cause failure;
	struct heap_history *history;
	uint64_t collected_samples;
	bool mapped[HEAP_MODULES];
	/* What earlier collections took of each site, and then of each overflow row. */
	struct heap_weights collected[HEAP_SITES + KHPROF_MAX_ROWS];
};

static struct heap_source *heap_of(struct source *source)
{
	return (struct heap_source *)source;
}

static uint64_t rows_used(const uint64_t *used, uint64_t room)
{
	const uint64_t count = khprof_load(used);

	return count < room ? count : room;
}

static void enter(struct source *source)
{
	struct heap_source *heap = heap_of(source);

	if (heap->launch.channel)
		heap_launch_enter(&heap->launch, heap->context);
}

static void start(struct source *source, pid_t pid, bool running)
{
	struct heap_source *heap = heap_of(source);

	if (heap->launch.channel)
		khprof_store(&heap->launch.channel->command_pid, (uint64_t)pid);
	if (!running)
		return;
	heap_launch_close(&heap->launch);
	cause_set(&heap->failure, "a library cannot be preloaded into a process that is already "
				  "running; start it with khprof-dump record");
}

/*
 * The channel's frames make one address space for the whole run. The stack
 * table has it under khprof-dump's own pid, which no other profile uses.
 */
static void map_modules(struct heap_source *heap)
{
	const struct heap_channel *channel = heap->launch.channel;

	for (uint64_t i = 0; i < rows_used(&channel->modules_used, HEAP_MODULES); i++) {
		const struct heap_module *module = &channel->modules[i];
		struct mapping mapping;
		uint64_t slack, id_size;
		char path[PATH_MAX], resolved[PATH_MAX];

		if (heap->mapped[i] || !khprof_acquire(&module->key.ready))
			continue;
		heap->mapped[i] = true;
		khprof_text_read(path, module->path, sizeof(path));
		slack = module->file_offset % (uint64_t)getpagesize();
		id_size = khprof_load(&module->build_id_size);
		mapping = (struct mapping){
			.start = ((i + 1) << HEAP_MODULE_SHIFT) + module->address - slack,
			.size = module->size + slack,
			.file_offset = module->file_offset - slack,
			.path = realpath(path, resolved) ?: path,
			.build_id_size = id_size <= BUILD_ID_ROOM ? id_size : 0,
			.device = module->inode.device,
			.inode = module->inode.number,
		};
		memcpy(mapping.build_id, module->build_id, mapping.build_id_size);
		stack_table_map(heap->context->stacks, heap->launch.tool, &mapping);
	}
}

static void poll_heap(struct source *source)
{
	struct heap_source *heap = heap_of(source);

	if (!heap->launch.channel)
		return;
	map_modules(heap);
	heap_history_poll(heap->history);
	source->pending = khprof_load(&heap->launch.channel->samples) - heap->collected_samples;
}

static uint64_t whole_number(uint64_t fixed_point)
{
	return (fixed_point + HEAP_ONE / 2) / HEAP_ONE;
}

/*
 * Gives the allocations since the last collection, and what is live now. False if there is neither.
 */
static bool take_weights(const struct heap_weights *shared, struct heap_weights *collected,
			 struct heap_sample *sample)
{
	const struct heap_weights now = *shared;

	*sample = (struct heap_sample){
		.allocations = whole_number(now.allocations - collected->allocations),
		.allocated_bytes = now.allocated_bytes - collected->allocated_bytes,
		.live_allocations = whole_number(now.live_allocations),
		.live_bytes = now.live_bytes,
	};
	*collected = now;
	return sample->allocations || sample->live_allocations;
}

static uint64_t stack_of(const struct heap_source *heap, const struct heap_site *site)
{
	uint64_t frames[HEAP_MAX_DEPTH];

	if (!site->depth || site->depth > HEAP_MAX_DEPTH ||
	    site->first_frame > HEAP_FRAMES - HEAP_MAX_DEPTH)
		return STACK_NONE;
	memcpy(frames, &heap->launch.channel->frames[site->first_frame],
	       site->depth * sizeof(*frames));
	return stack_table_add(heap->context->stacks, heap->launch.tool, frames, site->depth,
			       site->truncated);
}

static void add_weights(struct heap_sample *sum, const struct heap_sample *sample)
{
	sum->allocations = figure_add(sum->allocations, sample->allocations);
	sum->allocated_bytes = figure_add(sum->allocated_bytes, sample->allocated_bytes);
	sum->live_allocations = figure_add(sum->live_allocations, sample->live_allocations);
	sum->live_bytes = figure_add(sum->live_bytes, sample->live_bytes);
}

static void collect_samples(struct heap_source *heap, struct record *record)
{
	const struct heap_channel *channel = heap->launch.channel;
	const uint64_t sites = rows_used(&channel->sites_used, HEAP_SITES);
	struct heap_sample *overflow = allocated(calloc(KHPROF_MAX_ROWS, sizeof(*overflow)));
	struct heap_sample *rows = record_alloc(record, sites + KHPROF_MAX_ROWS, sizeof(*rows));
	struct heap_sample sample;
	size_t count = 0;

	for (uint64_t i = 0; i < sites; i++) {
		struct heap_site site;
		uint64_t stack;

		if (!khprof_acquire(&channel->sites[i].key.ready))
			continue;
		site = channel->sites[i];
		if (!take_weights(&site.weights, &heap->collected[i], &sample))
			continue;
		map_modules(heap);
		stack = stack_of(heap, &site);
		if (stack == STACK_OVERFLOW) {
			add_weights(&overflow[site.row % KHPROF_MAX_ROWS], &sample);
			continue;
		}
		sample.site = profile_site(heap->context, record, site.row, site.label_set, stack);
		rows[count++] = sample;
	}
	for (uint32_t row = 0; row < KHPROF_MAX_ROWS; row++) {
		take_weights(&channel->overflow[row], &heap->collected[HEAP_SITES + row], &sample);
		add_weights(&sample, &overflow[row]);
		if (!sample.allocations && !sample.live_allocations)
			continue;
		sample.site = profile_site(heap->context, record, row, 0, STACK_OVERFLOW);
		rows[count++] = sample;
	}
	record->profiles.heap.samples.row = rows;
	record->profiles.heap.samples.count = count;
	free(overflow);
}

static void collect(struct source *source, struct record *record)
{
	struct heap_source *heap = heap_of(source);
	const struct profile_context *context = heap->context;
	struct heap_profile *profile = &record->profiles.heap;

	if (!heap->launch.channel) {
		profile_add_gap(record, "heap-profile", heap->failure.text, KHPROF_UNKNOWN);
		return;
	}
	if (!khprof_load(&heap->launch.channel->loaded)) {
		profile_add_gap(
			record, "heap-profile",
			"the preload library never got to work: the command is statically "
			"linked, setuid, or built with a sanitizer, with another C library or for "
			"another architecture",
			KHPROF_UNKNOWN);
		return;
	}
	profile->extent = (struct extent){ context->since_ns, context->until_ns, source->pending };
	heap->collected_samples += source->pending;
	source->pending = 0;
	profile->sample_bytes = context->options.heap_sample_bytes;
	profile->interval_ns = context->options.heap_interval_ns;
	collect_samples(heap, record);
	heap_spans_collect(context, heap->launch.channel, record);
	heap_history_collect(heap->history, record);
	heap_gaps_add(heap->launch.channel,
		      heap_accounts_settle(context, heap->launch.channel, record), record);
}

static void free_heap(struct source *source)
{
	struct heap_source *heap = heap_of(source);

	heap_history_free(heap->history);
	heap_launch_close(&heap->launch);
	free(heap);
}

struct source *heap_source(const struct profile_context *context)
{
	struct heap_source *heap = allocated(calloc(1, sizeof(*heap)));

	heap->source = (struct source){ .enter = enter,
					.start = start,
					.poll = poll_heap,
					.collect = collect,
					.free = free_heap };
	heap->context = context;
	if (heap_launch_prepare(&heap->launch, context, &heap->failure))
		heap->history = heap_history_new(context, heap->launch.channel);
	return &heap->source;
}
