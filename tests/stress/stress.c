// SPDX-License-Identifier: GPL-2.0
#include "stress.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "machine.h"
#include "require.h"
#include "tasks.h"
#include "work.h"

#define CGROUP "stress"
/* Each CPU keeps a few pages in advance for small objects. */
#define STRAY_BYTES (32 * PAGE_BYTES)
#define MAX_TRIES 600
#define MAX_ROWS 400
#define MAX_PROCESSES 1024

static __thread uint64_t random_state;

uint64_t stress_size(uint64_t quick, uint64_t full)
{
	const char *size = getenv("STRESS_SIZE");

	if (!size || !*size || !strcmp(size, "quick"))
		return quick;
	if (strcmp(size, "full"))
		FAIL("STRESS_SIZE is \"%s\", not quick or full", size);
	return full;
}

static uint64_t seed(void)
{
	const char *text = getenv("STRESS_SEED");
	uint64_t value;
	char *end;

	if (!text || !*text)
		return 1;
	value = strtoull(text, &end, 10);
	if (*end)
		FAIL("STRESS_SEED is \"%s\", not a number", text);
	return value;
}

int note(const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return fprintf(stderr, "# %s\n", text);
}

void random_begin(uint64_t stream)
{
	random_state = (seed() * 0x9e3779b97f4a7c15 + stream) * 0xbf58476d1ce4e5b9 | 1;
}

uint64_t random_bits(void)
{
	REQUIRE(random_state);
	return next_random(&random_state) * 0x2545f4914f6cdd1d;
}

uint64_t random_below(uint64_t limit)
{
	return (random_bits() >> 16) % limit;
}

bool one_in(uint64_t count)
{
	return !random_below(count);
}

struct khprof_create small_request(uint32_t flags)
{
	return (struct khprof_create){
		.size = sizeof(struct khprof_create),
		.flags = flags,
		.stage_count = 4,
		.job_count = 2,
		.task_count = 8,
		.slot_size = sizeof(struct khprof_slot),
		.switch_count = 8,
	};
}

int small_run_create(uint32_t flags)
{
	struct khprof_create request = small_request(flags);
	const int fd = device_open();

	REQUIRE_EQ(0, device_call(fd, KHPROF_IOC_CREATE, &request));
	return fd;
}

int small_run_start(uint32_t flags)
{
	const int fd = small_run_create(flags);

	REQUIRE_EQ(0, DEVICE_CALL(fd, KHPROF_IOC_START, khprof_start));
	return fd;
}

int small_run_finish(int fd)
{
	return DEVICE_CALL(fd, KHPROF_IOC_FINISH, khprof_transition, .state = KHPROF_RUN_COMPLETED);
}

static int audit_processes(int fd, const struct khprof_report *report)
{
	static struct khprof_life_report rows[MAX_PROCESSES];
	/* The first process has a row even if none of its tasks was counted. */
	const uint32_t room = MIN(report->task_count + 1, MAX_PROCESSES);
	struct khprof_processes request = { .size = sizeof(request),
					    .rows = { (uintptr_t)rows, sizeof(*rows), room } };
	const int err = device_call(fd, KHPROF_IOC_PROCESSES, &request);

	REQUIRE(err || request.rows.count <= room);
	for (int field = 0; !err && field < __KHPROF_FIELD_COUNT; field++) {
		uint64_t sum = 0;

		for (uint32_t i = 0; i < request.rows.count; i++) {
			REQUIRE(!(rows[i].flags & KHPROF_LIFE_ALIVE));
			sum += rows[i].field[field];
		}
		REQUIRE_EQ(report->field[field], sum);
	}
	return err;
}

int audit(int fd, struct khprof_report *report)
{
	static struct khprof_state_report states[MAX_ROWS];
	static struct khprof_task_report tasks[MAX_ROWS];
	uint64_t task_count = 0;
	int err;

	*report = (struct khprof_report){
		.size = sizeof(*report),
		.tasks = { (uintptr_t)tasks, sizeof(*tasks), MAX_ROWS },
		.states = { (uintptr_t)states, sizeof(*states), MAX_ROWS },
	};
	err = device_call(fd, KHPROF_IOC_REPORT, report);
	if (err || !(report->flags & KHPROF_REPORT_ENDED))
		return err;
	REQUIRE(report->experiment_ns <= report->wall_ns);
	REQUIRE(report->tasks.count <= MAX_ROWS && report->states.count <= MAX_ROWS);
	for (uint32_t i = 0; i < report->tasks.count; i++) {
		REQUIRE(!(tasks[i].flags & KHPROF_TASK_ALIVE));
		task_count += tasks[i].count;
	}
	REQUIRE_EQ(report->task_count, task_count);
	for (int field = 0; field < __KHPROF_FIELD_COUNT; field++) {
		uint64_t of_tasks = 0, of_states = 0;

		for (uint32_t i = 0; i < report->tasks.count; i++)
			of_tasks += tasks[i].field[field];
		for (uint32_t i = 0; i < report->states.count; i++)
			if (states[i].flags & KHPROF_STATE_ROW_TOTAL)
				of_states += states[i].field[field];
		REQUIRE((int64_t)report->field[field] >= 0);
		REQUIRE_EQ(report->field[field], of_tasks);
		REQUIRE_EQ(report->field[field], of_states);
	}
	return audit_processes(fd, report);
}

static void discard_runs(void *unused)
{
	int fd;

	while ((fd = device_bind(KHPROF_OPEN_LATEST, 0)) >= 0) {
		REQUIRE_EQ(0, device_call(fd, KHPROF_IOC_DISCARD, NULL));
		close(fd);
	}
	REQUIRE_EQ(-ENOENT, fd);
}

static uint64_t module_references(void)
{
	return strtoull(setting_read("/sys/module/khprof/refcnt"), NULL, 10);
}

static uint64_t vmalloc_areas(void)
{
	FILE *areas = fopen("/proc/vmallocinfo", "re");
	uint64_t count = 0;
	char line[512];

	REQUIRE(areas);
	while (fgets(line, sizeof(line), areas))
		count += strstr(line, "[khprof]") != NULL;
	fclose(areas);
	return count;
}

static int64_t cgroup_figure(const char *text, const char *label)
{
	const char *line = strstr(text, label);

	REQUIRE(line);
	return strtoll(line + strlen(label), NULL, 10);
}

/* kmemleak follows small objects, but not whole pages, which a region is made of. */
static uint64_t bytes_in_pages(void)
{
	const char *text = setting_read("/sys/fs/cgroup/" CGROUP "/memory.stat");
	const int64_t bytes = cgroup_figure(text, "\nkernel ") - cgroup_figure(text, "\nslab ") -
			      cgroup_figure(text, "\nkernel_stack ");

	return bytes > 0 ? bytes : 0;
}

/* Much is freed by a worker, after a grace period. A leak stays for good. */
static void await_at_most(uint64_t limit, uint64_t (*measure)(void), const char *what)
{
	uint64_t held;

	for (int tries = 0; (held = measure()) > limit; tries++) {
		if (tries == MAX_TRIES)
			FAIL("%" PRIu64 " %s have leaked", held, what);
		sleep_for(200 * MILLISECOND);
	}
}

void stress_run(void (*body)(void))
{
	static const uid_t users[] = { 0, ALICE, BOB };
	const uint64_t start_ns = now_ns();
	pid_t child;

	note("seed %" PRIu64 ", kernel %s", seed(), setting_read("/proc/sys/kernel/osrelease"));
	REQUIRE_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	child = child_fork();
	if (!child) {
		cgroup_enter(CGROUP, "max");
		random_begin(0);
		body();
		_exit(0);
	}
	REQUIRE_EQ(0, child_wait(child));
	while (wait(NULL) > 0)
		;
	note("took %.1f s", (double)(now_ns() - start_ns) / 1e9);

	await_at_most(0, module_references, "references to the module");
	for (size_t i = 0; i < COUNT_OF(users); i++)
		as_user(users[i], discard_runs, NULL);
	await_at_most(0, vmalloc_areas, "vmalloc areas");
	await_at_most(STRAY_BYTES, bytes_in_pages, "bytes of the kernel's pages");
}
