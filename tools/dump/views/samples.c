// SPDX-License-Identifier: MIT
#include "views/samples.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "model/paths.h"

#define COUNT(name)                     \
	{                               \
		name, KHPROF_UNIT_COUNT \
	}
#define BYTES(name)                     \
	{                               \
		name, KHPROF_UNIT_BYTES \
	}
#define TIME(name)                            \
	{                                     \
		name, KHPROF_UNIT_NANOSECONDS \
	}
#define HEAP_VALUES                                                                   \
	{                                                                             \
		COUNT("alloc_objects"), BYTES("alloc_space"), COUNT("inuse_objects"), \
			BYTES("inuse_space")                                          \
	}

const struct view_type view_types[VIEW_KINDS] = {
	[VIEW_CPU] = { "CPU time", "cpu", { COUNT("samples"), TIME("cpu") }, 1 },
	[VIEW_OFFCPU] = { "Time blocked", "offcpu", { COUNT("waits"), TIME("blocked") }, 1 },
	[VIEW_WALL] = { "Wall time", "cpu,offcpu", { COUNT("samples"), TIME("wall") }, 1 },
	[VIEW_LOCKS] = { "Waits for locks", "locks", { COUNT("contentions"), TIME("delay") }, 1 },
	[VIEW_PARKED] = { "Time parked", "locks", { COUNT("waits"), TIME("delay") }, 1 },
	[VIEW_SYSCALLS] = { "Time in system calls",
			    "syscalls",
			    { COUNT("calls"), COUNT("errors"), TIME("time") },
			    2 },
	[VIEW_ALLOCATED] = { "Memory allocated", "heap", HEAP_VALUES, 1 },
	[VIEW_LIVE] = { "Memory still live", "heap", HEAP_VALUES, 3 },
	[VIEW_STAGES] = { "Time in stages",
			  NULL,
			  { COUNT("calls"), TIME("total"), TIME("self") },
			  2 },
};

struct visit {
	const struct record *record;
	sample_visitor *visitor;
	void *context;
};

bool has_self_times(const struct record *record)
{
	for_each_row(stage, record->stages) {
		if (known(stage->self_ns))
			return true;
	}
	return false;
}

size_t view_weight(const struct record *record, enum view_kind kind)
{
	if (kind == VIEW_STAGES && !has_self_times(record))
		return STAGE_TOTAL_VALUE;
	return view_types[kind].weight;
}

struct extent view_extent(const struct record *record, enum view_kind kind)
{
	const struct profiles *profiles = &record->profiles;

	switch (kind) {
	case VIEW_CPU:
		return profiles->cpu.extent;
	case VIEW_OFFCPU:
		return profiles->offcpu.extent;
	case VIEW_WALL:
		return was_taken(&profiles->cpu.extent) ? profiles->offcpu.extent :
							  profiles->cpu.extent;
	case VIEW_LOCKS:
	case VIEW_PARKED:
		return profiles->locks.extent;
	case VIEW_SYSCALLS:
		return profiles->syscalls.extent;
	case VIEW_ALLOCATED:
	case VIEW_LIVE:
		return profiles->heap.extent;
	default:
		return (struct extent){ or_zero(record->interval_start_ns),
					figure_add(record->interval_start_ns, record->wall_ns),
					KHPROF_UNKNOWN };
	}
}

const char *sample_stand_in(const struct record *record, const struct sample *sample,
			    char room[FRAME_NAME_ROOM])
{
	const char *program = sample->program, *thread = sample->thread;

	if (record->stages.count || record->profiles.by_stage || sample->site.stage || !program)
		return NULL;
	if (!thread || !strcmp(thread, program) ||
	    snprintf(room, FRAME_NAME_ROOM, "%s/%s", program, thread) >= FRAME_NAME_ROOM)
		return program;
	return room;
}

const char *file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool is_jit_code(const struct profiles *profiles, const struct frame *frame)
{
	return known(frame->module) && !strcmp(profiles->modules.row[frame->module].path, JIT_PATH);
}

const char *frame_address(const struct profiles *profiles, const struct frame *frame,
			  char room[FRAME_NAME_ROOM])
{
	const char *name = known(frame->module) && !is_jit_code(profiles, frame) ?
				   file_name(profiles->modules.row[frame->module].path) :
				   "";

	/* No real file has so long a name, and cutting it could split a character. */
	if (strlen(name) > NAME_MAX)
		name = "?";
	snprintf(room, FRAME_NAME_ROOM, "%s%s0x%" PRIx64, name, *name ? "+" : "", frame->address);
	return room;
}

const char *frame_function(const struct profiles *profiles, const struct frame *frame,
			   char room[FRAME_NAME_ROOM])
{
	const char *name = known(frame->module) ?
				   file_name(profiles->modules.row[frame->module].path) :
				   "unknown";

	if (frame->function || *name == '[')
		return frame->function ?: name;
	snprintf(room, FRAME_NAME_ROOM, "[%s]", strlen(name) > NAME_MAX ? "?" : name);
	return room;
}

const char *frame_name(const struct profiles *profiles, const struct frame *frame,
		       char room[FRAME_NAME_ROOM])
{
	/*
	 * JIT code's addresses differ from run to run, and would split one piece of work into many.
	 */
	if (!frame->function && is_jit_code(profiles, frame))
		return JIT_PATH;
	return frame->function ?: frame_address(profiles, frame, room);
}

static const char *syscall_label(const struct syscall_row *call, char room[FRAME_NAME_ROOM])
{
	const char *width = call->compat ? " (32-bit)" : "";

	if (call->overflow)
		return OVERFLOW_NAME;
	if (call->name && (!call->compat || strlen(call->name) > NAME_MAX))
		return call->name;
	if (call->name)
		snprintf(room, FRAME_NAME_ROOM, "%s%s", call->name, width);
	else if (known(call->number))
		snprintf(room, FRAME_NAME_ROOM, "syscall_%" PRIu64 "%s", call->number, width);
	else
		snprintf(room, FRAME_NAME_ROOM, "unknown syscall%s", width);
	return room;
}

static void emit(const struct visit *visit, struct sample *sample)
{
	for (size_t i = 0; i < MAX_SAMPLE_VALUES; i++)
		sample->values[i] = or_zero(sample->values[i]);
	sample->longest_ns = or_zero(sample->longest_ns);
	visit->visitor(sample, visit->context);
}

static void emit_with_stack(const struct visit *visit, struct sample *sample)
{
	const struct stack *stacks = visit->record->profiles.stacks.row;

	if (sample->site.overflow)
		sample->leaf = OVERFLOW_NAME;
	else if (known(sample->site.stack) && stacks[sample->site.stack].frames.count)
		sample->stack = &stacks[sample->site.stack];
	else if (!sample->leaf)
		sample->leaf = NO_STACK_NAME;
	emit(visit, sample);
}

static void visit_stacks(const struct visit *visit, const struct stack_profile *profile,
			 const char *leaf)
{
	for_each_row(row, profile->samples)
		emit_with_stack(visit,
				&(struct sample){ .site = row->site,
						  .leaf = leaf,
						  .program = row->program,
						  .thread = row->thread,
						  .blocked = profile ==
							     &visit->record->profiles.offcpu,
						  .values = { row->count, row->weight_ns } });
}

static void visit_locks(const struct visit *visit, bool parked)
{
	for_each_row(row, visit->record->profiles.locks.waits) {
		struct sample sample = { .site = row->site,
					 .program = row->program,
					 .wait = row,
					 .longest_ns = row->max_ns,
					 .values = { row->count, row->total_ns } };

		if (row->parked == parked)
			emit_with_stack(visit, &sample);
	}
}

static void visit_syscalls(const struct visit *visit)
{
	char room[FRAME_NAME_ROOM];

	for_each_row(row, visit->record->profiles.syscalls.calls)
		emit(visit,
		     &(struct sample){ .site.stage = row->stage,
				       .site.overflow = row->overflow,
				       .longest_ns = row->max_ns,
				       .leaf = syscall_label(row, room),
				       .values = { row->count, row->errors, row->total_ns } });
}

static void visit_heap(const struct visit *visit)
{
	for_each_row(row, visit->record->profiles.heap.samples)
		emit_with_stack(
			visit,
			&(struct sample){ .site = row->site,
					  .values = { row->allocations, row->allocated_bytes,
						      row->live_allocations, row->live_bytes } });
}

static uint64_t without(uint64_t whole, uint64_t part)
{
	return or_zero(whole) > or_zero(part) ? whole - or_zero(part) : 0;
}

/*
 * Emits a sample for each set of labels of the stage, and returns what they leave of its calls and
 * total time. Labels do not divide self time.
 */
static struct sample visit_labels(const struct visit *visit, const struct stage *stage)
{
	struct sample rest = { .site.stage = stage->name,
			       .values = { stage->calls, stage->total_ns, stage->self_ns } };

	for_each_row(row, visit->record->labelled_stages) {
		if (strcmp(row->stage, stage->name) != 0)
			continue;
		emit(visit, &(struct sample){ .site = { row->stage, row->labels },
					      .values = { row->calls, row->total_ns } });
		rest.values[0] = without(rest.values[0], row->calls);
		rest.values[1] = without(rest.values[1], row->total_ns);
	}
	return rest;
}

/* Calls are divided by label or by path, but never by both. A last sample has what neither took. */
static void visit_stage(const struct visit *visit, const struct stage *stage)
{
	struct sample rest = visit_labels(visit, stage);
	const bool labelled = rest.values[0] != stage->calls || rest.values[1] != stage->total_ns;

	for_each_row(row, visit->record->stage_tree) {
		struct sample sample = { .site.stage = stage->name,
					 .callers = { row->path.row, row->path.count - 1 },
					 .values = { labelled ? 0 : row->calls,
						     labelled ? 0 : row->total_ns, row->self_ns } };

		if (row->path.count < 2 || strcmp(stage_of_path(&row->path), stage->name) != 0)
			continue;
		emit(visit, &sample);
		for (size_t i = 0; i < MAX_SAMPLE_VALUES; i++)
			rest.values[i] = without(rest.values[i], sample.values[i]);
	}
	emit(visit, &rest);
}

void visit_samples(const struct record *record, enum view_kind kind, sample_visitor *visitor,
		   void *context)
{
	const struct visit visit = { record, visitor, context };

	switch (kind) {
	case VIEW_CPU:
		visit_stacks(&visit, &record->profiles.cpu, NULL);
		break;
	case VIEW_OFFCPU:
		visit_stacks(&visit, &record->profiles.offcpu, NULL);
		break;
	case VIEW_WALL:
		visit_stacks(&visit, &record->profiles.cpu, NULL);
		visit_stacks(&visit, &record->profiles.offcpu, OFF_CPU_NAME);
		break;
	case VIEW_LOCKS:
	case VIEW_PARKED:
		visit_locks(&visit, kind == VIEW_PARKED);
		break;
	case VIEW_SYSCALLS:
		visit_syscalls(&visit);
		break;
	case VIEW_ALLOCATED:
	case VIEW_LIVE:
		visit_heap(&visit);
		break;
	case VIEW_STAGES:
		for_each_row(stage, record->stages)
			visit_stage(&visit, stage);
		break;
	case VIEW_KINDS:
		break;
	}
}
