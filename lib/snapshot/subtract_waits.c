// SPDX-License-Identifier: MIT
/* The waits that ended in an interval, and its samples and ticks. */
#include "snapshot/subtract.h"

static void subtract_wait(const struct khprof_pair *pair, struct khprof_wait_row row)
{
	size_t i;

	for (i = 0; i < pair->earlier->waits.count; i++) {
		const struct khprof_wait_row *old = &pair->earlier->waits.row[i];

		if (old->cause == row.cause && old->lock == row.lock &&
		    !strcmp(old->stage, row.stage) && !strcmp(old->waker_stage, row.waker_stage)) {
			row.count = khprof_minus(row.count, old->count);
			row.wait_ns = khprof_minus(row.wait_ns, old->wait_ns);
		}
	}
	/* A live report can catch a wait's count without its time. */
	if (!row.count && !row.wait_ns)
		return;
	row.stage = khprof_keep_text(pair->to, row.stage);
	row.waker_stage = khprof_keep_text(pair->to, row.waker_stage);
	khprof_append(pair->to, waits, row);
}

static void subtract_ticks(const struct khprof_pair *pair, struct khprof_tick_row row)
{
	size_t i;

	for (i = 0; i < pair->earlier->ticks.count; i++) {
		const struct khprof_tick_row *old = &pair->earlier->ticks.row[i];

		if (!strcmp(old->stage, row.stage)) {
			row.user = khprof_minus(row.user, old->user);
			row.syscall = khprof_minus(row.syscall, old->syscall);
			row.fault = khprof_minus(row.fault, old->fault);
		}
	}
	row.stage = khprof_keep_text(pair->to, row.stage);
	if (row.user || row.syscall || row.fault)
		khprof_append(pair->to, ticks, row);
}

void khprof_subtract_waits(const struct khprof_pair *pair)
{
	const struct khprof_snapshot *later = pair->later;
	size_t i;

	for (i = 0; i < later->waits.count; i++)
		subtract_wait(pair, later->waits.row[i]);
	for (i = 0; i < later->ticks.count; i++)
		subtract_ticks(pair, later->ticks.row[i]);
	for (i = 0; i < later->samples.count; i++) {
		struct khprof_sample_row row = later->samples.row[i];

		if (row.time_ns <= pair->from_ns)
			continue;
		row.stage = khprof_keep_text(pair->to, row.stage);
		row.busiest_stage = khprof_keep_text(pair->to, row.busiest_stage);
		khprof_append(pair->to, samples, row);
	}
}
