// SPDX-License-Identifier: GPL-2.0
/* What happens to programs in production, and what khprof-dump then says. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/io_uring.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harness.h"
#include "machine.h"

#define MIB (1024 * 1024UL)

static json_object *record_of(uint64_t id)
{
	return record_from("khprof-dump show --format json --run %012" PRIx64, id);
}

static void outgrow_the_cgroup(struct khprof_run *run)
{
	KHPROF_SCOPE(KHPROF_STAGE_PREPROCESS);
	KHPROF_SCOPE(KHPROF_STAGE_DECODE);

	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 9);
	REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	take_faults(64 * MIB / PAGE_BYTES);
}

TEST(oom_kill_leaves_the_state_and_stages_it_died_in)
{
	uint64_t *id = shared_memory(sizeof(*id));
	const pid_t child = child_fork();
	json_object *record;

	if (!child) {
		struct khprof_run *run;

		cgroup_enter("doomed", "24M");
		run = run_start();
		*id = run_id(run);
		outgrow_the_cgroup(run);
		_exit(0);
	}
	ASSERT_EQ(-SIGKILL, child_wait(child));
	EXPECT_NE(NULL,
		  strstr(file_read("/sys/fs/cgroup/doomed/memory.events", NULL), "oom_kill 1"));
	record = record_of(*id);

	EXPECT_STREQ("failed", record_string(record, "status"));
	EXPECT_EQ(SIGKILL, record_number(record, "exit.signal"));
	EXPECT_STREQ("scanning", record_string(record, "state"));
	ASSERT_EQ(2, record_length(record, "tasks.0.open_spans"));
	EXPECT_STREQ("preprocess", record_string(record, "tasks.0.open_spans.0.stage"));
	EXPECT_STREQ("decode", record_string(record, "tasks.0.open_spans.1.stage"));
	EXPECT_EQ(9, record_number(record, "counters.input-units"));
	EXPECT_GT(record_number(record_stage(record, "decode"), "kernel.minor_faults"), 2000);
	EXPECT_BETWEEN(12 * MIB, record_number(record, "peak_resident_bytes"), 32 * MIB);
}

TEST(large_launcher_is_not_in_the_peak_of_what_it_runs)
{
	const char *const lines[] = {
		"exec khprof-dump record --format json -- true",
		"exec khprof-dump record --format json --no-module -- true",
		/* Shows a program that the launcher ran directly, and that started its run. */
		"khprof-dump show --format json",
	};

	ASSERT_NE(MAP_FAILED, mmap(NULL, 600 * MIB, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
	/* Where its address happens to suit, a thread's stack would get a huge page. */
	ASSERT_EQ(0, prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	/* Each CPU that a process visits can hold back part of its count of pages. */
	pin_to_cpu(0);
	for (size_t i = 0; i < sizeof(lines) / sizeof(*lines); i++) {
		struct command command;
		uint64_t peak;

		ASSERT_EQ(0, command_run(&command, "exec staged work"));
		peak = record_number(record_from("%s", lines[i]), "peak_resident_bytes");

		TH_LOG("peak: %" PRIu64 " KiB", peak / 1024);
		EXPECT_BETWEEN(MIB / 8, peak, 8 * MIB);
	}
}

TEST(locked_and_non_dumpable_process_keeps_its_io)
{
	const pid_t child = child_fork();

	if (!child) {
		const struct khprof_snapshot *s;
		struct khprof_run *run;

		REQUIRE_EQ(0, mlockall(MCL_CURRENT | MCL_FUTURE));
		REQUIRE_EQ(0, prctl(PR_SET_DUMPABLE, 0, 0, 0, 0));
		run = run_start_at(KHPROF_DETAIL_IO);
		IN_STAGE("reading", read_zeros(30, 100));
		/* Locked mappings are filled as they are made. */
		IN_STAGE("mapping", take_faults(40));
		s = run_finish(run);
		REQUIRE_EQ(3000, kernel_of(s, "reading")->read_chars);
		REQUIRE_EQ(40, kernel_of(s, "mapping")->minor_faults);
		REQUIRE(adds_up(s));
		_exit(0);
	}
	EXPECT_EQ(0, child_wait(child));
}

static char *map_ring(int ring, size_t size, off_t part)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);

	REQUIRE(memory != MAP_FAILED);
	return memory;
}

/* Has a worker, and not the caller, carry out one request. Returns its result. */
static int hand_to_a_worker(struct io_uring_sqe request)
{
	struct io_uring_params params = { 0 };
	const int ring = (int)syscall(SYS_io_uring_setup, 1, &params);
	char *submissions = map_ring(ring, params.sq_off.array + sizeof(__u32), IORING_OFF_SQ_RING);
	char *completions = map_ring(ring, params.cq_off.cqes + sizeof(struct io_uring_cqe),
				     IORING_OFF_CQ_RING);

	request.flags = IOSQE_ASYNC;
	memcpy(map_ring(ring, sizeof(request), IORING_OFF_SQES), &request, sizeof(request));
	__atomic_store_n((__u32 *)(submissions + params.sq_off.tail), 1, __ATOMIC_RELEASE);
	REQUIRE_EQ(1, syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
	return ((const struct io_uring_cqe *)(completions + params.cq_off.cqes))->res;
}

TEST(io_uring_worker_and_its_io_belong_to_the_run)
{
	static char data[16 * PAGE_BYTES];
	const struct khprof_snapshot *s;
	struct khprof_run *run;
	char worker[16];
	int fd;

	enter_scratch_directory();
	fd = open("file", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	ASSERT_EQ(sizeof(data), write(fd, data, sizeof(data)));
	ASSERT_EQ(0, fsync(fd));
	run = run_start_at(KHPROF_DETAIL_IO);
	/* The pages are clean, so writing them again counts. */
	ASSERT_EQ(sizeof(data), hand_to_a_worker((struct io_uring_sqe){ .opcode = IORING_OP_WRITE,
									.fd = fd,
									.addr = (uintptr_t)data,
									.len = sizeof(data) }));
	s = run_finish(run);
	snprintf(worker, sizeof(worker), "iou-wrk-%d", getpid());

	EXPECT_EQ(getpid(), task_of(s, worker)->pid);
	EXPECT_GE(task_of(s, worker)->kernel.write_bytes, sizeof(data));
	EXPECT_GT(task_of(s, worker)->kernel.cpu_ns, 0);
	EXPECT_EQ(task_of(s, worker)->kernel.write_bytes, s->run.row->totals.write_bytes);
	EXPECT_TRUE(adds_up(s));
}

static void *wait_at(void *gate)
{
	IN_STAGE("waiting", gate_stop(gate));
	return NULL;
}

TEST(long_wait_and_large_counter_are_right_in_the_record)
{
	const uint64_t wait_ns = 4400 * MILLISECOND, large = (1ULL << 53) + 1;
	struct khprof_run *run = run_start();
	const uint64_t id = run_id(run), before = now_ns();
	struct gate *gate = gate_new();
	const pthread_t waiter = thread_start(wait_at, gate);
	json_object *record, *stage;
	uint64_t elapsed;

	/* If the waiter timed itself, its timer would start before it was asleep. */
	wait_until_asleep(gate_wait(gate));
	sleep_for(wait_ns);
	gate_open(gate);
	thread_join(waiter);
	elapsed = now_ns() - before;
	khprof_add(KHPROF_COUNTER_INPUT_BYTES, large);
	run_finish(run);
	record = record_of(id);
	stage = record_stage(record, "waiting");

	/* 1% below the wait is still above 2^32 ns. */
	EXPECT_BETWEEN(AT_LEAST(wait_ns), record_number(stage, "kernel.sleep_ns"),
		       AT_MOST(elapsed));
	EXPECT_BETWEEN(AT_LEAST(wait_ns), record_number(stage, "max_ns"), AT_MOST(elapsed));
	EXPECT_EQ(record_number(stage, "total_ns"), record_number(stage, "self_ns"));
	EXPECT_EQ(large, record_number(record, "counters.input-bytes"));
}

static struct gate *named_gate;

static void *wait_under_name(void *name)
{
	name_task(name);
	compute_for(MILLISECOND);
	gate_stop(named_gate);
	return NULL;
}

static void start_oddly_named_threads(struct khprof_run *run, struct gate *gate)
{
	/* The kernel keeps 15 bytes, which cuts the last character of the first. */
	static char names[][20] = { "fourteen-bytes\xc3\xa9", "bad\xff", "\"quo\\ted'",
				    "two\nlines", "\x1b[2J\xc2\x9bm" };

	named_gate = gate_new();
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		thread_start(wait_under_name, names[i]);
		gate_wait(named_gate);
	}
	gate_stop(gate);
}

/* Valid UTF-8 without C0 or C1 controls, apart from the ends of lines. */
static bool is_plain_text(const char *text)
{
	for (const unsigned char *byte = (const unsigned char *)text; *byte;) {
		int more = (*byte >= 0xc2) + (*byte >= 0xe0) + (*byte >= 0xf0);

		if ((*byte < ' ' && *byte != '\n') || (*byte >= 0x7f && !more) || *byte > 0xf4 ||
		    (*byte == 0xc2 && byte[1] < 0xa0))
			return false;
		for (byte++; more--; byte++) {
			if ((*byte & 0xc0) != 0x80)
				return false;
		}
	}
	return true;
}

TEST(odd_thread_names_stay_plain_text_in_every_output)
{
	static const char *const outputs[] = { "show",
					       "show --format json",
					       "show --format prometheus",
					       "list",
					       "list --format json",
					       "top --count 1 --interval 10ms",
					       "watch --count 1 --interval 10ms" };
	char name[] = "self\x1b[2J\xff\n\"";
	struct child_run child;
	json_object *record;

	name_task(name);
	child = child_run_start(0, start_oddly_named_threads);
	gate_wait(child.gate);
	for (size_t i = 0; i < sizeof(outputs) / sizeof(*outputs); i++) {
		struct command command;

		ASSERT_EQ(0, command_run(&command, "khprof-dump %s --run %012" PRIx64, outputs[i],
					 child.id));
		EXPECT_NE(NULL, strstr(command.out, "self")) TH_LOG("in %s", outputs[i]);
		EXPECT_TRUE(is_plain_text(command.out)) TH_LOG("in %s", outputs[i]);
		EXPECT_EQ(NULL, strstr(command.out, "two\nlines")) TH_LOG("in %s", outputs[i]);
	}
	record = record_of(child.id);
	EXPECT_NE(NULL, record_find(record, "tasks", "name", "fourteen-bytes\xef\xbf\xbd"));
	EXPECT_NE(NULL, record_find(record, "tasks", "name", "\"quo\\ted'"));
	EXPECT_NE(NULL, record_find(record, "tasks", "name", "two\nlines"));
	gate_open(child.gate);
	EXPECT_EQ(0, child_wait(child.pid));
}

TEST_HARNESS_MAIN
