// SPDX-License-Identifier: MIT
#include "views/hotspots.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/errors.h"

struct search {
	struct hotspots found;
	const struct record *record;
	const struct profiles *profiles;
	enum view_kind kind;
	size_t weight;
	struct hotspot *spots;
	size_t count;
};

const char *stage_in_words(const char *stage)
{
	if (!stage)
		return "(outside)";
	return strcmp(stage, UNATTRIBUTED) ? stage : "(unattributed)";
}

static PRINTF_LIKE(2) const char *printed(struct search *search, const char *format, ...)
{
	const char *copy;
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		out_of_memory();
	va_end(args);
	copy = record_text(search->found.memory, text);
	free(text);
	return copy;
}

static bool begins_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && strncmp(text, *prefixes, strlen(*prefixes)) != 0)
		prefixes++;
	return *prefixes;
}

static const char *module_name(const struct profiles *profiles, const struct frame *frame)
{
	return known(frame->module) ? file_name(profiles->modules.row[frame->module].path) : NULL;
}

/*
 * Whether the frame is in libc or a language's runtime. Every wait ends in the same few such
 * functions, so they say little by themselves.
 */
static bool is_runtime(const struct profiles *profiles, const struct frame *frame)
{
	static const char *const modules[] = {
		"libc.so",   "libc-2.",	 "libpthread", "libm.so", "libstdc++.",	     "libc++.",
		"libgcc_s.", "ld-linux", "ld-musl",    "[vdso]",  "libkhprof-heap.", NULL,
	};
	static const char *const functions[] = {
		"std::",   "__gnu_cxx::", "__gthread_", "core::", "alloc::", "<std::",
		"<core::", "<alloc::",	  "__rust_",	"__rdl_", NULL,
	};
	static const char *const files[] = { "usr/include/", "rustc/", NULL };
	const char *file = frame->file ?: "";

	return begins_with_any(module_name(profiles, frame) ?: "", modules) ||
	       begins_with_any(frame->function ?: "", functions) ||
	       begins_with_any(file + (*file == '/'), files) ||
	       !strcmp(frame->function ?: "", "_start");
}

size_t own_frame(const struct profiles *profiles, const struct stack *stack)
{
	for (size_t i = 0; i < stack->frames.count; i++) {
		if (!is_runtime(profiles, &profiles->frames.row[stack->frames.row[i]]))
			return i;
	}
	return 0;
}

/* Split by address, unnamed code would never rank. */
static const char *function_of(struct search *search, const struct frame *frame)
{
	char room[FRAME_NAME_ROOM];

	return frame->function ?:
				 printed(search, "%s", frame_function(search->profiles, frame, room));
}

static const char *location_of(struct search *search, const struct frame *frame)
{
	char room[FRAME_NAME_ROOM];

	if (frame->file && or_zero(frame->line))
		return printed(search, "%s:%" PRIu64, file_name(frame->file), frame->line);
	/* function_of() has named the module already. */
	if (!frame->function && known(frame->module) && !is_jit_code(search->profiles, frame))
		return printed(search, "+0x%" PRIx64, frame->address);
	return printed(search, "%s", frame_address(search->profiles, frame, room));
}

static void locate(struct search *search, const struct stack *stack, struct hotspot *spot)
{
	const struct frame *frames = search->profiles->frames.row;
	const uint64_t *indexes = stack->frames.row;
	const size_t own = own_frame(search->profiles, stack);

	spot->function = function_of(search, &frames[indexes[own]]);
	spot->location = location_of(search, &frames[indexes[own]]);
	if (own && search->kind != VIEW_WALL && search->kind != VIEW_LOCKS)
		spot->callee = function_of(search, &frames[indexes[own - 1]]);
}

static void add_weights(struct weights *sum, const struct weights *more)
{
	sum->weight = figure_add(sum->weight, more->weight);
	for (size_t i = 0; i < MAX_SAMPLE_VALUES; i++)
		sum->values[i] = figure_add(sum->values[i], more->values[i]);
	sum->blocked_ns = figure_add(sum->blocked_ns, more->blocked_ns);
	sum->longest_ns = MAX(sum->longest_ns, more->longest_ns);
}

static void add_shares(struct hotspots *found, const struct sample *sample, uint64_t weight)
{
	if (sample->stack && sample->stack->truncated)
		found->truncated = figure_add(found->truncated, weight);
	if (sample->site.stage && !strcmp(sample->site.stage, UNATTRIBUTED))
		found->unattributed = figure_add(found->unattributed, weight);
	if (sample->site.overflow)
		found->overflow = figure_add(found->overflow, weight);
}

/* The locks of the run's first process are named without a pid. */
static const char *lock_name(struct search *search, const struct lock_wait *wait)
{
	if (!known(wait->address) || (wait->site.overflow && !wait->address))
		return "(other locks)";
	if (!known(wait->pid) || wait->pid == search->record->pid)
		return printed(search, "0x%" PRIx64, wait->address);
	return printed(search, "0x%" PRIx64 " pid %" PRIu64, wait->address, wait->pid);
}

static void add_spot(const struct sample *sample, void *context)
{
	struct search *search = context;
	char room[FRAME_NAME_ROOM];
	const char *stand_in = sample_stand_in(search->record, sample, room);
	struct hotspot spot = {
		stand_in ? record_text(search->found.memory, stand_in) :
			   stage_in_words(sample->site.stage),
		"",
		"",
		"",
		"",
		"",
		{ .weight = sample->values[search->weight], .longest_ns = sample->longest_ns },
	};

	/* A system call counts however quick it was. */
	if (!spot.sum.weight && search->kind != VIEW_SYSCALLS)
		return;
	search->found.by_program |= stand_in != NULL;
	memcpy(spot.sum.values, sample->values, sizeof(spot.sum.values));
	spot.sum.blocked_ns = sample->blocked ? spot.sum.weight : 0;
	if (sample->stack)
		locate(search, sample->stack, &spot);
	else
		spot.function = record_text(search->found.memory, sample->leaf);
	if (search->kind == VIEW_LOCKS) {
		spot.stage = spot.group;
		spot.releaser = stand_in ? "" : stage_in_words(sample->wait->releaser);
		spot.group = lock_name(search, sample->wait);
	}
	add_weights(&search->found.sum, &spot.sum);
	add_shares(&search->found, sample, spot.sum.weight);
	search->spots[search->count++] = spot;
}

static void count_sample(const struct sample *sample, void *count)
{
	++*(size_t *)count;
}

static int by_function(const void *left, const void *right)
{
	const struct hotspot *a = left, *b = right;

	return strcmp(a->group, b->group)		?:
		       strcmp(a->function, b->function) ?:
		       strcmp(a->callee, b->callee)	?:
		       strcmp(a->stage, b->stage)	?:
							  strcmp(a->releaser, b->releaser);
}

static int by_location(const void *left, const void *right)
{
	const struct hotspot *a = left, *b = right;

	return by_function(a, b) ?: strcmp(a->location, b->location);
}

static int heavier_first(const struct weights *a, const struct weights *b)
{
	return (a->weight < b->weight) - (a->weight > b->weight);
}

static int heavier_spot_first(const void *left, const void *right)
{
	const struct hotspot *a = left, *b = right;

	return heavier_first(&a->sum, &b->sum) ?: by_location(a, b);
}

static int heavier_group_first(const void *left, const void *right)
{
	const struct hot_group *a = left, *b = right;

	return heavier_first(&a->sum, &b->sum) ?: strcmp(a->name, b->name);
}

/* Joins neighbouring spots that compare equal. The joined spot has the location of the heaviest. */
static void merge(struct search *search, int (*compare)(const void *, const void *))
{
	struct hotspot *last = NULL;
	uint64_t heaviest = 0;
	size_t kept = 0;

	for (size_t i = 0; i < search->count; i++) {
		const struct hotspot spot = search->spots[i];

		if (!last || compare(last, &spot)) {
			last = &search->spots[kept++];
			*last = spot;
			heaviest = spot.sum.weight;
			continue;
		}
		if (spot.sum.weight > heaviest) {
			last->location = spot.location;
			heaviest = spot.sum.weight;
		}
		add_weights(&last->sum, &spot.sum);
	}
	search->count = kept;
}

static void make_groups(struct search *search)
{
	struct hotspots *found = &search->found;
	struct hot_group *group = NULL;

	found->groups.row = record_alloc(found->memory, search->count, sizeof(*group));
	for (struct hotspot *spot = search->spots; spot < search->spots + search->count; spot++) {
		if (!group || strcmp(group->name, spot->group) != 0) {
			group = &found->groups.row[found->groups.count++];
			group->name = spot->group;
			group->spots.row = spot;
		}
		group->spots.count++;
		add_weights(&group->sum, &spot->sum);
	}
	for_each_row(each, found->groups)
		qsort(each->spots.row, each->spots.count, sizeof(struct hotspot),
		      heavier_spot_first);
	qsort(found->groups.row, found->groups.count, sizeof(*group), heavier_group_first);
}

struct hotspots hotspots_find(const struct record *record, enum view_kind kind)
{
	struct search search = { .found.memory = record_new(),
				 .profiles = &record->profiles,
				 .record = record,
				 .kind = kind,
				 .weight = view_weight(record, kind) };
	size_t room = 0;

	visit_samples(record, kind, count_sample, &room);
	search.spots = record_alloc(search.found.memory, room, sizeof(*search.spots));
	visit_samples(record, kind, add_spot, &search);
	qsort(search.spots, search.count, sizeof(*search.spots), by_location);
	merge(&search, by_location);
	if (kind == VIEW_CPU || kind == VIEW_WALL)
		merge(&search, by_function);
	make_groups(&search);
	return search.found;
}

void hotspots_release(struct hotspots *hotspots)
{
	record_free(hotspots->memory);
}
