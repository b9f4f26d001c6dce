// SPDX-License-Identifier: MIT
#include "cmd/watch/sink.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "input/from_snapshot.h"
#include "base/containers.h"
#include "lib/base/atomic_file.h"
#include "cmd/cli.h"
#include "base/memory.h"
#include "base/waiting.h"

bool live_runs_have(const struct live_runs *live, uint64_t id)
{
	for (size_t i = 0; i < live->count; i++) {
		if (live->id[i] == id)
			return true;
	}
	return false;
}

/* This avoids stdio, whose lock would keep the process from exiting while a reader is stuck. */
static int write_output(const char *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		const ssize_t written = write(STDOUT_FILENO, data + done, size - done);

		if (written < 0 && errno != EAGAIN && errno != EINTR)
			return -errno;
		if (written < 0)
			poll_until(&(struct pollfd){ STDOUT_FILENO, POLLOUT }, 1, NEVER);
		else
			done += written;
	}
	return 0;
}

void text_open(struct text *text)
{
	/* A stream in memory drops text, without an error, when it cannot grow. */
	text->memory_was_required = require_memory(true);
	text->out = allocated(open_memstream(&text->data, &text->size));
}

void text_close(struct text *text)
{
	if (ferror(text->out) || fclose(text->out))
		out_of_memory();
	require_memory(text->memory_was_required);
}

int text_deliver(struct text *text, const char *path)
{
	int err;

	text_close(text);
	err = path ? khprof_write_file(path, text->data, text->size) :
		     write_output(text->data, text->size);
	free(text->data);
	return err;
}

int snapshot_write(const char *path, void (*format)(FILE *out, const struct record *record),
		   const struct khprof_snapshot *snapshot, const struct khprof_snapshot *interval)
{
	struct record *record = record_from_snapshot(interval ? interval : snapshot);
	struct text text;

	if (interval)
		record_add_so_far(record, snapshot);
	text_open(&text);
	format(text.out, record);
	record_free(record);
	return text_deliver(&text, path);
}

static size_t index_of(const struct baselines *baselines, uint64_t id)
{
	size_t i = 0;

	while (i < baselines->count && snapshot_id(baselines->row[i]) != id)
		i++;
	return i;
}

const struct khprof_snapshot *baseline_of(const struct baselines *baselines, uint64_t id)
{
	const size_t i = index_of(baselines, id);

	return i < baselines->count ? baselines->row[i] : NULL;
}

/*
 * An interval's total time is at least its self time, so it can hold part of a span that is
 * still open. The next baseline must hold that part too, or the span's end would add it again.
 */
static void count_open_spans(struct khprof_snapshot *snapshot,
			     const struct khprof_snapshot *baseline)
{
	for_each_mutable(stage, snapshot->stages) {
		const struct khprof_stage_stats *old = khprof_snapshot_find_stage(baseline,
										  stage->name);

		if (old && known(old->total_ns) && known(old->self_ns) && known(stage->self_ns) &&
		    stage->self_ns > old->self_ns)
			stage->total_ns =
				MAX(stage->total_ns,
				    figure_add(old->total_ns, stage->self_ns - old->self_ns));
	}
}

struct khprof_snapshot *baseline_subtract(const struct baselines *baselines,
					  struct khprof_snapshot *snapshot)
{
	const struct khprof_snapshot *baseline = baseline_of(baselines, snapshot_id(snapshot));
	struct khprof_snapshot *interval = NULL;
	int err;

	if (!baseline)
		return NULL;
	if (!snapshot_ended(snapshot))
		count_open_spans(snapshot, baseline);
	err = khprof_snapshot_subtract(snapshot, baseline, &interval);
	if (err == -ENOMEM)
		out_of_memory();
	if (err)
		complain("run %0*" PRIx64 " does not follow from its last interval, so this one "
			 "counts from the run's start",
			 RUN_ID_DIGITS, snapshot_id(snapshot));
	return interval;
}

static void drop(struct baselines *baselines, size_t i)
{
	khprof_snapshot_free(baselines->row[i]);
	baselines->row[i] = baselines->row[--baselines->count];
}

void baseline_set(struct baselines *baselines, struct khprof_snapshot *snapshot)
{
	const size_t old = index_of(baselines, snapshot_id(snapshot));

	if (old < baselines->count)
		drop(baselines, old);
	if (snapshot_ended(snapshot)) {
		khprof_snapshot_free(snapshot);
		return;
	}
	baselines->row = room_for_another(baselines->row, baselines->count, sizeof(void *));
	baselines->row[baselines->count++] = snapshot;
}

void baselines_trim(struct baselines *baselines, const struct live_runs *live)
{
	for (size_t i = baselines->count; i--;) {
		if (!live || !live_runs_have(live, snapshot_id(baselines->row[i])))
			drop(baselines, i);
	}
	if (!baselines->count) {
		free(baselines->row);
		baselines->row = NULL;
	}
}
