// SPDX-License-Identifier: MIT
#include "capture/source.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void profile_add_gap(struct record *record, const char *what, const char *reason, uint64_t count)
{
	struct khprof_gap_row *gaps = record_alloc(record, record->gaps.count + 1, sizeof(*gaps));

	if (record->gaps.count)
		memcpy(gaps, record->gaps.row, record->gaps.count * sizeof(*gaps));
	gaps[record->gaps.count++] = (struct khprof_gap_row){ record_text(record, what),
							      record_text(record, reason), count };
	record->gaps.row = gaps;
}

uint64_t profile_time(const struct profile_context *context, uint64_t run_clock_ns)
{
	return run_clock_ns > context->run_start_ns ? run_clock_ns - context->run_start_ns : 0;
}

const char *profile_stage(const struct profile_context *context, struct record *record,
			  uint32_t row)
{
	char name[KHPROF_NAME_MAX + 1];

	if (row == KHPROF_ROW_OUTSIDE)
		return NULL;
	return khprof_observer_stage_name(context->observer, row, name) ?
		       record_name(record, name) :
		       UNATTRIBUTED;
}

static struct labels labels_of(const struct profile_context *context, struct record *record,
			       uint32_t set)
{
	struct khprof_label_text text[KHPROF_MAX_LABEL_KEYS];
	struct labels labels = {
		.count = set ? khprof_observer_labels(context->observer, set, text) : 0
	};

	if (labels.count)
		labels.row = record_alloc(record, labels.count, sizeof(*labels.row));
	for (size_t i = 0; i < labels.count; i++)
		labels.row[i] = (struct label){ record_name(record, text[i].key),
						record_name(record, text[i].value) };
	return labels;
}

struct site profile_site(const struct profile_context *context, struct record *record, uint32_t row,
			 uint32_t label_set, uint64_t stack)
{
	return (struct site){
		.stage = profile_stage(context, record, row),
		.labels = labels_of(context, record, label_set),
		.stack = stack == STACK_OVERFLOW ? KHPROF_UNKNOWN : stack,
		.overflow = stack == STACK_OVERFLOW,
	};
}

int module_rows_fetch(const struct profile_context *context, unsigned long request, void *rows,
		      size_t row_size, size_t room, struct khprof_profile *reply)
{
	*reply = (struct khprof_profile){
		.size = sizeof(*reply),
		.rows = { (uintptr_t)rows, (uint32_t)row_size, (uint32_t)room },
	};
	if (!khprof_observer_uses_module(context->observer))
		return -ENODEV;
	return khprof_observer_call(context->observer, request, reply);
}

void module_rows_explain(struct record *record, const char *what, unsigned long request, int err)
{
	char text[128];
	const char *reason = text;

	if (err == -ENODEV)
		reason = "this profile needs the module: load it, join the group khprof and leave "
			 "out --no-module (khprof-dump doctor says what is missing)";
	else if (err == -EPERM)
		reason = "only the process that made a run can take this profile of it: use "
			 "khprof-dump record or attach";
	else if (err == -ENODATA && request == KHPROF_IOC_SYSCALLS)
		reason = "the module refused the system-call probes: turn on its parameter "
			 "allow_io, on a kernel with CONFIG_FTRACE_SYSCALLS";
	else
		snprintf(text, sizeof(text), "the module did not give this profile: %s",
			 strerror(-err));
	profile_add_gap(record, what, reason, KHPROF_UNKNOWN);
}
