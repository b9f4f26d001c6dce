// SPDX-License-Identifier: GPL-2.0
/*
 * Each call is made with its first allocation failing, then its second, and so on until it has none
 * left to fail. It must succeed whole or say that memory ran out, and the run must stay exact.
 */
#include <fcntl.h>
#include <inttypes.h>

#include "family.h"
#include "stress.h"

#define SLAB "/sys/kernel/debug/failslab/"
#define PAGES "/sys/kernel/debug/fail_page_alloc/"
#define PERF_EVENTS "/sys/kernel/slab/perf_event/"
#define ABOVE_ANY_ORDER "64"

/* A mapping here spans two page tables, neither of which exists yet. */
#define MAP_ADDRESS ((char *)0x200100000000 - 2 * PAGE_BYTES)

static int fail_nth, run = -1;
static unsigned int nth;
static bool injected;
/* Besides netlink, a run here writes only to fail-nth, settings and notes, which @written counts. */
static uint64_t written, written_at_start;
static uint64_t copies_lost, events_lost;

static void set_fail_nth(unsigned int value)
{
	char text[16];
	const int size = snprintf(text, sizeof(text), "%u", value);

	REQUIRE_EQ(size, pwrite(fail_nth, text, size, 0));
	written += size;
}

static void disarm(void)
{
	const int cause = errno;
	char left[16];

	REQUIRE(pread(fail_nth, left, sizeof(left), 0) > 0);
	injected = left[0] == '0';
	set_fail_nth(0);
	errno = cause;
}

#define STARVED(call)                    \
	({                               \
		int starved_result;      \
                                         \
		set_fail_nth(nth);       \
		starved_result = (call); \
		disarm();                \
		starved_result;          \
	})

struct outcome {
	unsigned int failures, refusals;
};

/* @attempt makes one STARVED() call, and undoes it if it succeeds. */
static struct outcome sweep(const char *name, int (*attempt)(void))
{
	struct outcome outcome = { 0 };
	int err;

	for (nth = 1;; nth++) {
		err = attempt();
		if (!injected)
			break;
		if (err && err != -ENOMEM && err != -ENOBUFS)
			FAIL("%s gave error %d when allocation %u failed", name, -err, nth);
		outcome.failures++;
		outcome.refusals += err != 0;
	}
	if (err)
		FAIL("%s gave error %d with no allocation failing", name, -err);
	return outcome;
}

static void configure(const char *path, const char *value)
{
	setting_write(path, value);
	written += strlen(value);
}

/*
 * Objects and pages are counted apart. A slab cache takes a page whenever it runs out, which would
 * renumber the objects from one attempt to the next, and so let the sweep step over some.
 */
static void fail_each(const char *name, int (*attempt)(void))
{
	struct outcome objects, pages;

	configure(SLAB "cache-filter", "N");
	configure(PAGES "min-order", ABOVE_ANY_ORDER);
	objects = sweep(name, attempt);

	configure(SLAB "cache-filter", "Y");
	configure(PAGES "min-order", "0");
	pages = sweep(name, attempt);

	if (!objects.refusals)
		FAIL("%s was never refused", name);
	written += note("%-20s %4u objects failed, %4u refusals; %4u pages, %4u refusals", name,
			objects.failures, objects.refusals, pages.failures, pages.refusals);
}

static void prepare(void)
{
	REQUIRE(!access(SLAB, F_OK));
	setting_write(SLAB "ignore-gfp-wait", "N");
	setting_write(SLAB "verbose", "0");
	setting_write(PAGES "ignore-gfp-wait", "N");
	setting_write(PAGES "ignore-gfp-highmem", "N");
	setting_write(PAGES "verbose", "0");
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	REQUIRE(fail_nth >= 0);
	/* A failure must be the call's own, and not that of a fault on its arguments. */
	REQUIRE_EQ(0, mlockall(MCL_CURRENT));
	/* A run that failed to be made, and was still counted, would then be one too many. */
	setting_write(MODULE_PARAMETER("max_runs"), "2");
}

static int start(void)
{
	const int err = DEVICE_CALL(run, KHPROF_IOC_START, khprof_start);

	written_at_start = written + requested_bytes;
	return err;
}

static void begin_run(uint32_t flags)
{
	run = small_run_create(flags);
	REQUIRE_EQ(0, start());
}

static int finish(uint64_t *total)
{
	*total = written + requested_bytes - written_at_start;
	return small_run_finish(run);
}

static struct khprof_report check_ended(uint64_t total)
{
	struct khprof_report report;

	REQUIRE_EQ(0, audit(run, &report));
	REQUIRE(report.flags & KHPROF_REPORT_ENDED);
	REQUIRE_EQ(total, report.field[KHPROF_FIELD_WRITE_CHARS]);
	return report;
}

static void end_run(void)
{
	uint64_t total;

	REQUIRE_EQ(0, finish(&total));
	check_ended(total);
}

static int attempt_open(void)
{
	const int fd = STARVED(open("/dev/khprof", O_RDWR | O_CLOEXEC));
	const int err = fd < 0 ? -errno : 0;

	if (!err)
		close(fd);
	return err;
}

static uint32_t create_flags;

static int attempt_create(void)
{
	struct khprof_create request = small_request(create_flags);
	struct khprof_layout layout = { sizeof(layout) };
	const int fd = device_open();
	const int err = STARVED(device_call(fd, KHPROF_IOC_CREATE, &request));

	REQUIRE_EQ(err ? -ENOTCONN : 0, device_call(fd, KHPROF_IOC_LAYOUT, &layout));
	REQUIRE(err || layout.flags == create_flags);
	close(fd);
	return err;
}

static void starve_creation(void)
{
	prepare();
	fail_each("open", attempt_open);
	fail_each("create", attempt_create);
	create_flags = EVERY_PROBE | EVERY_REVEAL | KHPROF_RUN_EXPERIMENTS;
	fail_each("create with profiles", attempt_create);
	close(small_run_create(0));
}

TEST(opening_and_creating)
{
	stress_run(starve_creation);
}

/* Probes outlast their run, but not the module. The next start must attach them all again. */
static void replace_run(void)
{
	end_run();
	close(run);
	output_of("reload-module max_runs=2");
	run = small_run_create(KHPROF_RUN_IO | KHPROF_RUN_SYSCALLS);
}

static int attempt_start(void)
{
	const int err = STARVED(start());

	if (!err)
		replace_run();
	return err;
}

/* A worker makes the fault probes, out of fail-nth's reach. So their own cache fails instead. */
static int attempt_fault_probes(void)
{
	char space[24];
	int err;

	snprintf(space, sizeof(space), "%llu",
		 nth * strtoull(setting_read(PERF_EVENTS "object_size"), NULL, 10));
	setting_write(SLAB "space", space);
	setting_write(SLAB "times", "1");
	err = start();
	injected = !strcmp(setting_read(SLAB "times"), "0");
	if (!err)
		replace_run();
	return err;
}

static void starve_start(void)
{
	struct outcome probes;

	prepare();
	run = small_run_create(KHPROF_RUN_IO | KHPROF_RUN_SYSCALLS);
	fail_each("start", attempt_start);

	setting_write(PERF_EVENTS "failslab", "1");
	setting_write(SLAB "cache-filter", "Y");
	setting_write(SLAB "times", "0");
	setting_write(SLAB "probability", "100");
	probes = sweep("start, fault probes", attempt_fault_probes);
	setting_write(SLAB "probability", "0");
	setting_write(PERF_EVENTS "failslab", "0");
	REQUIRE_EQ(2 * GUEST_CPUS, probes.failures);
	REQUIRE_EQ(probes.failures, probes.refusals);
}

TEST(starting)
{
	stress_run(starve_start);
}

static int attempt_bind(void)
{
	const uint64_t id = device_layout(run).id;
	const int fd = device_open();
	const int err = STARVED(DEVICE_CALL(fd, KHPROF_IOC_OPEN, khprof_open, .id = id));

	REQUIRE(err || device_layout(fd).id == id);
	close(fd);
	return err;
}

static int attempt_layout(void)
{
	return STARVED(DEVICE_CALL(run, KHPROF_IOC_LAYOUT, khprof_layout));
}

static int attempt_thread(void)
{
	return STARVED(DEVICE_CALL(run, KHPROF_IOC_THREAD, khprof_thread));
}

static int attempt_report(void)
{
	struct khprof_report report;

	return STARVED(audit(run, &report));
}

static int attempt_syscalls(void)
{
	return STARVED(DEVICE_CALL(run, KHPROF_IOC_SYSCALLS, khprof_profile));
}

static int attempt_futexes(void)
{
	return STARVED(DEVICE_CALL(run, KHPROF_IOC_FUTEXES, khprof_profile));
}

static int attempt_processes(void)
{
	return STARVED(DEVICE_CALL(run, KHPROF_IOC_PROCESSES, khprof_processes));
}

static int attempt_commands(void)
{
	return STARVED(DEVICE_CALL(run, KHPROF_IOC_COMMANDS, khprof_profile));
}

static int attempt_targets(void)
{
	return STARVED(DEVICE_CALL(run, KHPROF_IOC_TARGETS, khprof_profile));
}

static int end_experiment(void)
{
	return DEVICE_CALL(run, KHPROF_IOC_OUTCOME, khprof_outcome, .flags = KHPROF_OUTCOME_END);
}

static int attempt_experiment(void)
{
	const int err = STARVED(DEVICE_CALL(run, KHPROF_IOC_EXPERIMENT, khprof_experiment));

	REQUIRE_EQ(err ? -ENOENT : 0, end_experiment());
	return err;
}

/* Detaching the experiment's probes allocates too, but must not fail for that. */
static int attempt_outcome(void)
{
	int err;

	REQUIRE_EQ(0, DEVICE_CALL(run, KHPROF_IOC_EXPERIMENT, khprof_experiment));
	err = STARVED(end_experiment());
	REQUIRE_EQ(err ? 0 : -ENOENT, end_experiment());
	return err;
}

static int attempt_discard(void)
{
	const int err = STARVED(device_call(run, KHPROF_IOC_DISCARD, NULL));

	if (err)
		return err;
	REQUIRE_EQ(-ENOENT, device_bind(0, device_layout(run).id));
	close(run);
	begin_run(0);
	end_run();
	return 0;
}

static int map(size_t size)
{
	return mmap(MAP_ADDRESS, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED_NOREPLACE,
		    run, 0) == MAP_FAILED ?
		       -errno :
		       0;
}

static int attempt_mmap(void)
{
	const struct khprof_layout layout = device_layout(run);
	const int err = STARVED(map(layout.region_size));

	if (err)
		return err;
	for (size_t at = 0; at < layout.region_size; at += PAGE_BYTES)
		(void)*(volatile char *)(MAP_ADDRESS + at);
	REQUIRE(!memcmp(MAP_ADDRESS, &layout, sizeof(layout)));
	return munmap(MAP_ADDRESS, layout.region_size);
}

/* An event that there was no memory for gives ENOBUFS, and leaves a hole in the sequence. */
static int attempt_transition(void)
{
	struct client *client = subscriber_open();
	struct khprof_transition request = { sizeof(request), 1 };
	const int err = STARVED(device_call(run, KHPROF_IOC_TRANSITION, &request));
	struct row row;
	int first;

	request.state = 2;
	REQUIRE_EQ(0, device_call(run, KHPROF_IOC_TRANSITION, &request));
	first = client_next(client, &row, 0);
	if (first == -ENOBUFS)
		events_lost++;
	else
		REQUIRE(first == 1 && OF(row, STATE) == (err ? 2 : 1));
	if (!err)
		row = next_event(client);
	REQUIRE_EQ(2, OF(row, STATE));
	REQUIRE_EQ(err ? 1 : 2, OF(row, SEQUENCE));
	client_close(client);
	return err;
}

/* Returns the number of rows, or -errno. */
static int converse(struct client *client, uint8_t command, int flags, uint64_t id)
{
	int result = client_try(client, command, flags, id ? KHPROF_A_RUN_ID : 0, &id, sizeof(id));
	struct row row;
	int rows = 0;

	if (result)
		return result;
	while ((result = client_next(client, &row, MSG_DONTWAIT)) > 0)
		rows++;
	return result ? result : rows;
}

static int attempt_request(uint8_t command, int flags, uint64_t id, int rows)
{
	struct client *client = client_open();
	const int result = STARVED(converse(client, command, flags, id));

	REQUIRE(result < 0 || result == rows);
	client_close(client);
	return MIN(result, 0);
}

static int attempt_dump_of_runs(void)
{
	return attempt_request(KHPROF_CMD_GET_RUN, NLM_F_DUMP, 0, 1);
}

static int attempt_dump_of_tasks(void)
{
	return attempt_request(KHPROF_CMD_GET_TASK, NLM_F_DUMP, device_layout(run).id, 1);
}

static int attempt_subscribe(void)
{
	return attempt_request(KHPROF_CMD_SUBSCRIBE, NLM_F_ACK, 0, 0);
}

static void starve_live_run(void)
{
	prepare();
	begin_run(EVERY_PROBE | EVERY_REVEAL | KHPROF_RUN_EXPERIMENTS);
	fail_each("bind", attempt_bind);
	fail_each("layout", attempt_layout);
	fail_each("mmap", attempt_mmap);
	fail_each("thread", attempt_thread);
	fail_each("transition", attempt_transition);
	REQUIRE(events_lost);
	fail_each("report", attempt_report);
	fail_each("system calls", attempt_syscalls);
	fail_each("futexes", attempt_futexes);
	fail_each("processes", attempt_processes);
	fail_each("commands", attempt_commands);
	fail_each("targets", attempt_targets);
	fail_each("experiment", attempt_experiment);
	fail_each("outcome", attempt_outcome);
	fail_each("dump of runs", attempt_dump_of_runs);
	fail_each("dump of tasks", attempt_dump_of_tasks);
	fail_each("subscribe", attempt_subscribe);
	end_run();
	fail_each("discard", attempt_discard);
}

TEST(using_a_run)
{
	stress_run(starve_live_run);
}

/* Without memory for a copy of the region, the run keeps the live pages and says so. */
static int attempt_finish(void)
{
	const struct khprof_layout layout = device_layout(run);
	static char frozen[32 * PAGE_BYTES];
	uint64_t total, of_cpus = 0;
	const int err = STARVED(finish(&total));

	if (err)
		return err;
	copies_lost += !!(check_ended(total).flags & KHPROF_REPORT_UNFROZEN);
	REQUIRE(layout.region_size <= sizeof(frozen));
	memset(frozen, 0, sizeof(frozen));
	REQUIRE_EQ(0,
		   DEVICE_CALL(run, KHPROF_IOC_REPORT, khprof_report, .frozen = (uintptr_t)frozen));
	for (size_t cpu = 0; cpu < layout.cpus.count; cpu++) {
		const char *page = frozen + layout.cpus.offset + cpu * layout.cpus.stride;

		of_cpus += ((const uint64_t *)(page +
					       layout.cpu_totals.offset))[KHPROF_FIELD_WRITE_CHARS];
	}
	REQUIRE_EQ(total, of_cpus);
	close(run);
	begin_run(0);
	return 0;
}

static void starve_finish(void)
{
	prepare();
	/* Another process's run keeps the probes attached, which is quicker. */
	if (!child_fork()) {
		small_run_start(0);
		pause();
	}
	begin_run(0);
	fail_each("finish", attempt_finish);
	REQUIRE(copies_lost);
}

TEST(finishing)
{
	stress_run(starve_finish);
}

/* fail-nth does not reach a worker, so the unbound ones are picked out for failures. */
static void starve_workers(bool starved)
{
	struct command command;

	REQUIRE_EQ(0, command_run(&command,
				  "cd /proc; for name in $(grep -l '^kworker/u' [0-9]*/comm); do "
				  "echo %d >${name%%/*}/make-it-fail; done; :",
				  starved));
	setting_write(PAGES "task-filter", starved ? "Y" : "N");
	setting_write(PAGES "times", "-1");
}

static void starve_growth(void)
{
	static struct khprof_life_report rows[512];
	struct khprof_processes request = { sizeof(request),
					    0,
					    { (uintptr_t)rows, sizeof(*rows), COUNT_OF(rows) } };
	struct khprof_report report;

	prepare();
	setting_write(PAGES "min-order", "0");
	starve_workers(true);
	/* A worker makes the fault probes too, so the failures begin only after the start. */
	run = small_run_start(KHPROF_RUN_COMMANDS);
	setting_write(PAGES "probability", "100");
	for (int i = 0; i < 300; i++) {
		const pid_t child = child_fork();

		if (!child)
			_exit(0);
		REQUIRE_EQ(0, child_wait(child));
	}
	REQUIRE_EQ(0, small_run_finish(run));
	setting_write(PAGES "probability", "0");
	starve_workers(false);
	REQUIRE_EQ(0, audit(run, &report));
	REQUIRE_EQ(0, device_call(run, KHPROF_IOC_PROCESSES, &request));
	REQUIRE_EQ(KHPROF_LIFE_ROWLESS, rows[request.rows.count - 1].flags);
	REQUIRE_EQ(report.task_count, request.rows.count - 1 + rows[request.rows.count - 1].count);
}

TEST(growing_the_table_of_processes)
{
	stress_run(starve_growth);
}

TEST_HARNESS_MAIN
