// SPDX-License-Identifier: GPL-2.0
#include "runs.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "command.h"
#include "require.h"
#include "work.h"

/* Enough to reach the rows that the module allocates late. The others are alike, and take long. */
#define SCRIBBLED_JOBS 111

struct khprof_run *run_start_with(uint32_t flags, enum khprof_detail detail)
{
	const struct khprof_options options = {
		.size = sizeof(options),
		.flags = flags,
		.detail = detail,
	};
	struct khprof_run *run;

	REQUIRE_EQ(0, khprof_start(&options, &run));
	return run;
}

struct khprof_run *run_start_at(enum khprof_detail detail)
{
	return run_start_with(in_guest() ? KHPROF_REQUIRE_MODULE : KHPROF_NO_MODULE, detail);
}

struct khprof_run *run_start(void)
{
	return run_start_at(KHPROF_DETAIL_IO);
}

struct khprof_snapshot *run_snapshot(struct khprof_run *run)
{
	struct khprof_snapshot *snapshot;

	REQUIRE_EQ(0, khprof_snapshot_take(run, &snapshot));
	return snapshot;
}

static struct khprof_run_stats run_stats(struct khprof_run *run)
{
	struct khprof_snapshot *snapshot = run_snapshot(run);
	const struct khprof_run_stats stats = *khprof_snapshot_run(snapshot);

	khprof_snapshot_free(snapshot);
	return stats;
}

uint64_t run_id(struct khprof_run *run)
{
	return run_stats(run).id;
}

static struct khprof_snapshot *finish_to_file(struct khprof_run *run)
{
	const char *directory = getenv("TMPDIR");
	struct khprof_snapshot *snapshot;
	char path[PATH_MAX];

	/* Only choose the name: creating the file here would count as a write of the run's. */
	snprintf(path, sizeof(path), "%s/khprof-%d-%llu", directory ? directory : "/tmp", getpid(),
		 (unsigned long long)now_ns());
	REQUIRE_EQ(0, setenv("KHPROF_OUTPUT", path, 1));
	REQUIRE_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
	REQUIRE_EQ(0, unsetenv("KHPROF_OUTPUT"));
	snapshot = snapshot_load(path);
	REQUIRE_EQ(0, unlink(path));
	return snapshot;
}

struct khprof_snapshot *run_finish(struct khprof_run *run)
{
	const struct khprof_run_stats stats = run_stats(run);

	if (stats.mode == KHPROF_MODE_USERSPACE)
		return finish_to_file(run);
	REQUIRE_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
	return run_read(stats.id);
}

uint64_t run_briefly(void)
{
	struct khprof_run *run = run_start_at(KHPROF_DETAIL_BASIC);
	const uint64_t id = run_id(run);

	REQUIRE_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
	return id;
}

/* A child that fails as another user cannot abort its parent, so the parent polls for its exit. */
static void await_start(sem_t *started, pid_t child)
{
	for (;;) {
		struct timespec soon = { time(NULL) + 2, 0 };
		siginfo_t ending = { 0 };

		REQUIRE_EQ(0, waitid(P_PID, child, &ending, WEXITED | WNOHANG | WNOWAIT));
		if (!sem_timedwait(started, &soon))
			return;
		REQUIRE(!ending.si_pid);
	}
}

struct child_run child_run_start(uid_t uid, void (*body)(struct khprof_run *, struct gate *))
{
	uint64_t *id = shared_memory(sizeof(*id));
	struct child_run child = { .gate = gate_new() };
	sem_t *started = event_new();

	child.pid = child_fork();
	if (!child.pid) {
		struct khprof_run *run;

		become_user(uid);
		run = run_start();
		*id = run_id(run);
		event_post(started);
		body(run, child.gate);
		_exit(0);
	}
	await_start(started, child.pid);
	child.id = *id;
	return child;
}

void wait_in_stage(struct khprof_run *run, struct gate *gate)
{
	KHPROF_SCOPE(khprof_stage_define("waiting"));

	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 5);
	gate_stop(gate);
}

void child_run_release(const struct child_run *child)
{
	gate_open(child->gate);
	REQUIRE_EQ(0, child_wait(child->pid));
}

void child_run_end(const struct child_run *child)
{
	child_run_release(child);
	REQUIRE_EQ(0, run_open_error(child->id));
}

struct khprof_snapshot *run_read(uint64_t id)
{
	struct khprof_observer *observer;
	struct khprof_snapshot *snapshot;

	REQUIRE_EQ(0, khprof_observer_open(id, &observer));
	REQUIRE_EQ(0, khprof_observer_snapshot(observer, &snapshot));
	khprof_observer_close(observer);
	return snapshot;
}

int run_open_error(uint64_t id)
{
	struct khprof_observer *observer;
	const int err = khprof_observer_open(id, &observer);

	if (!err)
		khprof_observer_close(observer);
	return err;
}

struct khprof_snapshot *snapshot_load(const char *path)
{
	struct khprof_snapshot *snapshot;
	const char *cause = "no memory";
	size_t size;
	char *data = file_read(path, &size);

	if (khprof_snapshot_parse(data, size, &snapshot, &cause))
		FAIL("cannot parse %s: %s", path, cause);
	free(data);
	return snapshot;
}

void *run_region(size_t *size)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX];
	char *start = NULL;
	char *end = NULL;

	REQUIRE(maps);
	while (fgets(line, sizeof(line), maps)) {
		if (!strstr(line, " rw-s ") ||
		    !(strstr(line, "khprof") || strstr(line, KEPT_MAPPING)))
			continue;
		REQUIRE(!start);
		REQUIRE_EQ(2, sscanf(line, "%p-%p", (void **)&start, (void **)&end));
	}
	fclose(maps);
	REQUIRE(start);
	*size = end - start;
	return start;
}

size_t run_resident_bytes(void)
{
	static unsigned char resident[16384];
	const size_t page = (size_t)getpagesize();
	size_t size, bytes = 0;
	void *region = run_region(&size);

	REQUIRE(size <= sizeof(resident) * page);
	REQUIRE_EQ(0, mincore(region, size, resident));
	for (size_t i = 0; i < size / page; i++)
		bytes += resident[i] & 1 ? page : 0;
	return bytes;
}

void run_scribble(uint64_t seed, uint64_t mask)
{
	static struct khprof_table jobs;
	size_t size, spared_from, spared_to;
	uint64_t *words = run_region(&size);
	const struct khprof_layout *layout = (void *)words;

	/* An earlier call has overwritten the layout. */
	if (layout->magic == KHPROF_LAYOUT_MAGIC)
		jobs = layout->jobs;
	spared_from = (jobs.offset + (size_t)jobs.stride * SCRIBBLED_JOBS) / sizeof(*words);
	spared_to = (jobs.offset + (size_t)jobs.stride * jobs.count) / sizeof(*words);
	for (size_t i = 0; i < size / sizeof(*words); i++) {
		if (i < spared_from || i >= spared_to)
			words[i] = next_random(&seed) & mask;
	}
}

/* Rows begin with their name. Returns how many have @name, and the last of them. */
static size_t count_rows(const void *rows, size_t count, size_t stride, const char *name,
			 const void **found)
{
	size_t matches = 0;

	for (size_t i = 0; i < count; i++) {
		const void *row = (const char *)rows + i * stride;

		if (!strcmp(*(const char *const *)row, name)) {
			*found = row;
			matches++;
		}
	}
	return matches;
}

static const void *only_row(const char *table, const void *rows, size_t count, size_t stride,
			    const char *name)
{
	const void *found = NULL;
	const size_t matches = count_rows(rows, count, stride, name, &found);

	if (matches != 1)
		FAIL("%zu rows of %s are named \"%s\"", matches, table, name);
	return found;
}

#define ROWS(table) snapshot->table.row, snapshot->table.count, sizeof(*snapshot->table.row)

const struct khprof_stage_stats *stage_of(const struct khprof_snapshot *snapshot, const char *name)
{
	return only_row("stages", ROWS(stages), name);
}

const struct khprof_metric_stats *metric_of(const struct khprof_snapshot *snapshot,
					    const char *name)
{
	return only_row("metrics", ROWS(metrics), name);
}

const struct khprof_task_row *task_of(const struct khprof_snapshot *snapshot, const char *name)
{
	return only_row("tasks", ROWS(tasks), name);
}

const struct khprof_gap_row *gap_of(const struct khprof_snapshot *snapshot, const char *what)
{
	return only_row("gaps", ROWS(gaps), what);
}

const struct khprof_kernel *kernel_of(const struct khprof_snapshot *snapshot, const char *stage)
{
	return &stage_of(snapshot, stage)->kernel;
}

uint64_t value_of(const struct khprof_snapshot *snapshot, const char *metric)
{
	return metric_of(snapshot, metric)->value;
}

bool has_gap(const struct khprof_snapshot *snapshot, const char *what)
{
	const void *found;

	return count_rows(ROWS(gaps), what, &found) != 0;
}

uint64_t dropped_in(const struct khprof_snapshot *snapshot)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < snapshot->gaps.count; i++)
		if (snapshot->gaps.row[i].count != KHPROF_UNKNOWN)
			sum += snapshot->gaps.row[i].count;
	return sum;
}
