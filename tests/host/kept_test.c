// SPDX-License-Identifier: GPL-2.0
/* The runs that userspace mode keeps, and the commands that read them. */
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "../module/live.h"
#include "lib/backend/hold.h"
#include "lib/observe/kept_hold.h"
#include "machine.h"

#define KEPT_OF_EACH_KIND 8

FIXTURE(kept) {
};

FIXTURE_SETUP(kept)
{
	use_new_scope();
	enter_scratch_directory();
}

FIXTURE_TEARDOWN(kept)
{
	output_of("khprof-dump discard --all");
}

static json_object *shown(uint64_t id)
{
	return record_from("khprof-dump show --format json --run " ID, id);
}

static json_object *latest(void)
{
	return record_from("khprof-dump --format json");
}

static const char *gap_in(json_object *record, const char *what)
{
	json_object *gap = record_find(record, "gaps", "what", what);

	return gap ? record_string(gap, "reason") : "";
}

static size_t count_kept(void)
{
	struct khprof_kept_run runs[KHPROF_MAX_KEPT_RUNS];

	return khprof_kept_runs(runs);
}

static bool is_listed(uint64_t id)
{
	return strstr(output_of("khprof-dump list"), text_of(ID, id));
}

static uint64_t run_to(enum khprof_state status)
{
	struct khprof_run *run = run_start();
	const uint64_t id = run_id(run);

	REQUIRE_EQ(0, khprof_finish(run, status));
	return id;
}

/* Runs @body in a child that has started a run. Returns how the child ended. */
static int in_child_run(void (*body)(struct khprof_run *run))
{
	const pid_t child = child_fork();

	if (!child) {
		struct khprof_run *run = run_start();

		IN_STAGE("work", khprof_add(KHPROF_COUNTER_INPUT_UNITS, 3));
		body(run);
		_exit(0);
	}
	return child_wait(child);
}

static struct khprof_segment only_segment(void)
{
	struct khprof_segment segments[KHPROF_MAX_SEGMENTS];

	REQUIRE_EQ(1, khprof_segments_trim(segments, NULL));
	return segments[0];
}

TEST_F(kept, finished_run_is_what_the_program_would_have_saved)
{
	static const char *const same[] = { "id",	"started_at", "status",	 "pid",
					    "wall_ns",	"totals",     "stages",	 "tasks",
					    "counters", "states",     "jobs",	 "gaps",
					    "identity", "timeline",   "steal_ns" };
	json_object *saved = record_from(
		"KHPROF_OUTPUT=saved staged everything && khprof-dump show --format json saved");
	json_object *kept = latest();

	for (size_t i = 0; i < ARRAY_SIZE(same); i++)
		EXPECT_STREQ(json_object_to_json_string(record_at(saved, same[i])),
			     json_object_to_json_string(record_at(kept, same[i])));
}

TEST_F(kept, keeping_does_no_input_or_output_and_leaves_errno_alone)
{
	struct khprof_run *run;
	json_object *record;

	errno = EDOM;
	ASSERT_EQ(0, khprof_start(NULL, &run));
	ASSERT_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
	EXPECT_EQ(EDOM, errno);
	record = latest();
	EXPECT_EQ(0, record_number(record, "totals.read_syscalls"));
	EXPECT_EQ(0, record_number(record, "totals.write_syscalls"));
	EXPECT_EQ(0, record_number(record, "totals.write_bytes"));
}

static void *record_and_park(void *gate)
{
	name_task("parked");
	IN_STAGE("work", compute_for(MILLISECOND));
	return park(gate);
}

TEST_F(kept, crowd_of_threads_has_only_its_cpu_time)
{
	struct khprof_run *run = run_start();
	struct gate *gate = gate_new();
	json_object *record, *thread;
	pthread_t threads[24];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		threads[i] = thread_start(record_and_park, gate);
		gate_wait(gate);
	}
	ASSERT_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		gate_open(gate);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		thread_join(threads[i]);

	record = latest();
	thread = record_find(record, "tasks", "name", "parked");
	EXPECT_LE(MILLISECOND, record_number(thread, "kernel.cpu_ns"));
	EXPECT_TRUE(record_is_null(thread, "kernel.minor_faults"));
	EXPECT_HAS(gap_in(record, "many-threads"), "KHPROF_OUTPUT");
}

static void exit_with_3(struct khprof_run *run)
{
	exit(3);
}

TEST_F(kept, exit_without_a_finish_leaves_the_code_and_the_totals)
{
	json_object *record;

	ASSERT_EQ(3, in_child_run(exit_with_3));
	record = latest();
	EXPECT_STREQ("completed", record_string(record, "status"));
	EXPECT_EQ(3, record_number(record, "exit.code"));
	EXPECT_LT(0, record_number(record, "totals.cpu_ns"));
	EXPECT_LT(0, record_number(record, "peak_resident_bytes"));
	EXPECT_HAS(output_of("khprof-dump list"), "exit 3");
}

TEST_F(kept, killed_run_has_failed_and_says_what_is_unknown)
{
	const struct child_run child = child_run_start(geteuid(), wait_in_stage);
	json_object *live, *record;

	gate_wait(child.gate);
	live = shown(child.id);
	EXPECT_STREQ("running", record_string(live, "status"));
	EXPECT_LT(0, record_number(live, "totals.cpu_ns"));
	ASSERT_EQ(0, kill(child.pid, SIGKILL));
	ASSERT_EQ(-SIGKILL, child_wait(child.pid));

	record = latest();
	EXPECT_STREQ("failed", record_string(record, "status"));
	EXPECT_EQ(child.pid, record_number(record, "pid"));
	EXPECT_EQ(5, record_number(record, "counters.input-units"));
	EXPECT_STREQ("waiting", record_string(record, "tasks.0.open_spans.0.stage"));
	EXPECT_TRUE(record_is_null(record, "totals.cpu_ns"));
	EXPECT_HAS(gap_in(record, "exit"), "exit status is unknown");
	EXPECT_LE(record_number(live, "wall_ns"), record_number(record, "wall_ns"));
	EXPECT_LE(record_number(record_stage(live, "waiting"), "self_ns"),
		  record_number(record_stage(record, "waiting"), "self_ns"));
	EXPECT_STREQ(json_object_to_json_string(record), json_object_to_json_string(latest()));
}

static void become_another_program(struct khprof_run *run, struct gate *gate)
{
	gate_stop(gate);
	execlp("staged", "staged", "hold", NULL);
}

TEST_F(kept, pid_that_lives_on_does_not_keep_a_run_live)
{
	struct child_run child;
	int input[2], output[2], out = dup(STDOUT_FILENO);
	char ready;

	ASSERT_EQ(0, pipe2(input, O_CLOEXEC) | pipe2(output, O_CLOEXEC));
	dup2(input[0], STDIN_FILENO);
	dup2(output[1], STDOUT_FILENO);
	child = child_run_start(geteuid(), become_another_program);
	dup2(out, STDOUT_FILENO);
	gate_wait(child.gate);
	gate_open(child.gate);
	ASSERT_EQ(1, read(output[0], &ready, 1));

	EXPECT_STREQ("failed", record_string(shown(child.id), "status"));
	EXPECT_HAS(output_of("khprof-dump list"), "1 live, 1 retained");
	close(input[1]);
	EXPECT_EQ(0, child_wait(child.pid));
}

static struct gate *daemon_gate;

static void leave_a_daemon(struct khprof_run *run)
{
	if (fork())
		_exit(0);
	REQUIRE_EQ(0, close_range(3, ~0U, 0));
	IN_STAGE("serve", gate_stop(daemon_gate));
	_exit(-khprof_finish(run, KHPROF_STATE_COMPLETED));
}

TEST_F(kept, daemon_carries_its_run_on)
{
	json_object *record;
	pid_t daemon;

	daemon_gate = gate_new();
	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	ASSERT_EQ(0, in_child_run(leave_a_daemon));
	daemon = gate_wait(daemon_gate);
	EXPECT_STREQ("running", record_string(latest(), "status"));
	gate_open(daemon_gate);
	ASSERT_EQ(0, child_wait(daemon));

	record = latest();
	EXPECT_STREQ("completed", record_string(record, "status"));
	EXPECT_EQ(1, record_number(record_stage(record, "work"), "calls"));
	EXPECT_EQ(1, record_number(record_stage(record, "serve"), "calls"));
}

static void finish_under_a_filter(struct khprof_run *run)
{
	forbid_system_call(SYS_openat);
	forbid_system_call(SYS_pread64);
	forbid_system_call(SYS_shmctl);
	syscall(SYS_exit_group, -khprof_finish(run, KHPROF_STATE_COMPLETED));
}

TEST_F(kept, filter_that_came_after_the_start_is_not_tried)
{
	json_object *record;

	ASSERT_EQ(0, in_child_run(finish_under_a_filter));
	record = latest();
	EXPECT_STREQ("completed", record_string(record, "status"));
	EXPECT_LT(0, record_number(record, "totals.cpu_ns"));
	EXPECT_TRUE(record_is_null(record, "totals.read_chars"));
	EXPECT_HAS(gap_in(record, "totals"), "seccomp");
}

TEST_F(kept, last_eight_of_each_kind_stay)
{
	uint64_t failed[KEPT_OF_EACH_KIND + 1], completed[KEPT_OF_EACH_KIND + 4];

	for (size_t i = 0; i < ARRAY_SIZE(failed); i++)
		failed[i] = run_to(KHPROF_STATE_FAILED);
	for (size_t i = 0; i < ARRAY_SIZE(completed); i++)
		completed[i] = run_to(KHPROF_STATE_COMPLETED);
	EXPECT_HAS(output_of("khprof-dump list"), "0 live, 16 retained");
	EXPECT_FALSE(is_listed(failed[0]));
	EXPECT_TRUE(is_listed(failed[1]));
	EXPECT_FALSE(is_listed(completed[3]));
	EXPECT_TRUE(is_listed(completed[4]));
}

TEST_F(kept, start_removes_old_runs_without_any_reader)
{
	struct shmid_ds status;
	int first;

	run_to(KHPROF_STATE_COMPLETED);
	first = only_segment().id;
	for (int i = 0; i <= KEPT_OF_EACH_KIND; i++)
		run_to(KHPROF_STATE_COMPLETED);
	EXPECT_ERRNO(EINVAL, shmctl(first, IPC_STAT, &status));
}

TEST_F(kept, large_runs_are_bounded_by_their_size)
{
	/* Each region has between 257 and 341 MiB, so three of them fit. */
	const struct khprof_options options = { .size = sizeof(options),
						.flags = KHPROF_TIMELINE,
						.max_spans = 3500000 };
	struct khprof_run *run;

	for (int i = 0; i < 4; i++) {
		ASSERT_EQ(0, khprof_start(&options, &run));
		ASSERT_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
		if (!i)
			EXPECT_BETWEEN(257 << 20, only_segment().size, 341 << 20);
	}
	EXPECT_EQ(3, count_kept());
}

TEST_F(kept, runs_past_the_live_limit_still_record)
{
	struct child_run children[65];
	struct khprof_hold *hold = khprof_hold_open();

	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		children[i] = child_run_start(geteuid(), wait_in_stage);
	EXPECT_BETWEEN(1, count_kept(), 64);
	EXPECT_EQ(ARRAY_SIZE(children) - count_kept(), hold->refused);
	khprof_hold_close(hold);
	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		gate_wait(children[i].gate);
		child_run_release(&children[i]);
	}
}

TEST_F(kept, variable_turns_keeping_off)
{
	json_object *record = record_from("export KHPROF_KEEP=off; KHPROF_OUTPUT=saved staged work "
					  "&& khprof-dump record -o run.json staged work 2>report "
					  "&& khprof-dump show --format json saved");

	EXPECT_EQ(21, record_number(record, "counters.rows"));
	EXPECT_EQ(0, count_kept());
	output_of("KHPROF_KEEP=1 staged work");
	EXPECT_EQ(1, count_kept());
}

TEST_F(kept, scopes_do_not_see_each_other)
{
	const uint64_t id = run_to(KHPROF_STATE_COMPLETED);

	EXPECT_TRUE(fails_with(text_of("KHPROF_KEEP_SCOPE=\"$KHPROF_KEEP_SCOPE 2\" khprof-dump "
				       "show --run " ID,
				       id),
			       2, "no run"));
	EXPECT_TRUE(is_listed(id));
}

TEST_F(kept, limit_on_file_sizes_and_removal_do_no_harm)
{
	struct khprof_run *run;
	struct rlimit limit;

	ASSERT_EQ(0, getrlimit(RLIMIT_FSIZE, &limit));
	ASSERT_EQ(0, setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, limit.rlim_max }));
	run = run_start();
	ASSERT_EQ(0, setrlimit(RLIMIT_FSIZE, &limit));
	ASSERT_EQ(0, shmctl(only_segment().id, IPC_RMID, NULL));
	IN_STAGE("after", khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1));
	EXPECT_EQ(1, stage_of(run_finish(run), "after")->calls);
	EXPECT_EQ(0, count_kept());
}

TEST_F(kept, segment_of_another_program_is_left_alone)
{
	const int id = shmget(IPC_PRIVATE, 5 * 4096 + 0xb68, 0700);
	struct shmid_ds before, after;

	ASSERT_EQ(0, shmdt(shmat(id, NULL, 0)));
	ASSERT_EQ(0, shmctl(id, IPC_STAT, &before));
	output_of("staged work && khprof-dump discard --all");
	ASSERT_EQ(0, shmctl(id, IPC_STAT, &after));
	EXPECT_EQ(before.shm_lpid, after.shm_lpid);
	EXPECT_EQ(0, shmctl(id, IPC_RMID, NULL));
}

TEST_F(kept, discard_takes_ended_runs_only)
{
	const struct child_run child = child_run_start(geteuid(), wait_in_stage);
	const uint64_t one = run_to(KHPROF_STATE_COMPLETED), other = run_to(KHPROF_STATE_FAILED);

	gate_wait(child.gate);
	EXPECT_TRUE(fails_with(text_of("khprof-dump discard " ID, child.id), 2, "is still going"));
	output_of(text_of("khprof-dump discard " ID, one));
	EXPECT_FALSE(is_listed(one));
	EXPECT_TRUE(is_listed(other));
	EXPECT_HAS(output_of("khprof-dump discard --all && khprof-dump list"),
		   "1 live, 0 retained");
	child_run_release(&child);
}

TEST_F(kept, wrapped_run_is_seen_live_and_kept_as_recorded)
{
	struct command wrapper;
	json_object *record;

	command_start(&wrapper, "exec khprof-dump record -o run.json staged hold");
	ASSERT_STREQ("ready", command_read_line(&wrapper));
	record = latest();
	EXPECT_STREQ("running", record_string(record, "status"));
	EXPECT_STREQ("staged", record_string(record, "identity.program"));
	EXPECT_EQ(7, record_number(record, "counters.rows"));
	EXPECT_HAS(output_of("khprof-dump list"), "staged");
	ASSERT_EQ(0, kill((pid_t)record_number(record, "pid"), SIGKILL));
	command_wait(&wrapper);

	EXPECT_STREQ(file_read("run.json", NULL), output_of("khprof-dump --format json"));
	EXPECT_HAS(output_of("khprof-dump list"), "0 live, 1 retained");
	EXPECT_HAS(output_of("khprof-dump list"), "signal 9");
}

TEST_F(kept, doctor_leaves_no_run)
{
	struct command doctor;

	command_run(&doctor, "khprof-dump doctor");
	EXPECT_EQ(0, count_kept());
}

TEST_F(kept, list_and_top_show_a_live_runs_threads)
{
	struct command program;
	json_object *list;
	const char *id;

	command_start(&program, "exec staged hold");
	ASSERT_STREQ("ready", command_read_line(&program));
	id = record_string(latest(), "id");
	list = json_from(text_of("khprof-dump list --format json --run %s", id));
	EXPECT_STREQ("verifying", record_string(list, "runs.0.state"));
	EXPECT_EQ(program.pid, record_number(list, "runs.0.tasks.0.tid"));
	EXPECT_LT(0, record_number(list, "runs.0.tasks.0.wall_ns"));
	EXPECT_HAS(output_of("khprof-dump top --count 1 --interval 0.1s"), "inner");
	EXPECT_EQ(0, command_wait(&program));
}

TEST_F(kept, lines_of_watch_follow_a_run_to_its_death)
{
	struct command program, watch;
	json_object *line = NULL;
	uint64_t rows = 0;

	command_start(&program, "exec staged hold");
	ASSERT_STREQ("ready", command_read_line(&program));
	command_start(&watch, "exec khprof-dump watch --interval 0.1s --run %s",
		      record_string(latest(), "id"));
	ASSERT_EQ(1, poll(&(struct pollfd){ watch.output, POLLIN }, 1, -1));
	ASSERT_EQ(-SIGKILL, command_stop(&program, SIGKILL));
	ASSERT_EQ(0, command_wait(&watch));
	for (char *text = strtok(watch.out, "\n"); text; text = strtok(NULL, "\n")) {
		line = record_parse(text);
		rows += record_number(line, "counters.rows");
	}
	EXPECT_STREQ("failed", record_string(line, "status"));
	EXPECT_LT(0, record_number(line, "interval_start_ns"));
	EXPECT_EQ(7, rows);
}

TEST_F(kept, watch_writes_earlier_and_later_runs)
{
	struct command watch;

	run_to(KHPROF_STATE_COMPLETED);
	command_start(&watch, "exec khprof-dump watch --dir out 2>&1");
	EXPECT_HAS(command_read_line(&watch), "userspace mode");
	output_of("staged work && khprof-dump record true");
	EXPECT_EQ(0, command_stop(&watch, SIGTERM));
	EXPECT_EQ(3, count_files("out/*-run.json"));
}

static void start_stopped_watch(struct command *watch, const char *directory)
{
	command_start(watch, "exec khprof-dump watch --dir %s 2>&1", directory);
	REQUIRE(strstr(command_read_line(watch), "userspace mode"));
	REQUIRE_EQ(0, kill(watch->pid, SIGSTOP));
	REQUIRE_EQ(0, waitid(P_PID, (id_t)watch->pid, &(siginfo_t){ 0 }, WSTOPPED));
}

static void complete_runs(int count)
{
	for (int i = 0; i < count; i++)
		run_to(KHPROF_STATE_COMPLETED);
}

static int wake_and_stop(struct command *watch)
{
	REQUIRE_EQ(0, kill(watch->pid, SIGTERM));
	return command_stop(watch, SIGCONT);
}

TEST_F(kept, runs_are_held_until_every_watch_has_read_them)
{
	struct command first, second;

	start_stopped_watch(&first, "first");
	start_stopped_watch(&second, "second");
	complete_runs(500);
	EXPECT_EQ(0, wake_and_stop(&first));
	EXPECT_EQ(500, count_kept());
	EXPECT_EQ(0, wake_and_stop(&second));
	EXPECT_EQ(500, count_files("first/*-run.json"));
	EXPECT_EQ(500, count_files("second/*-run.json"));
	EXPECT_EQ(KEPT_OF_EACH_KIND, count_kept());
}

TEST_F(kept, killed_watch_holds_nothing)
{
	struct command watch;

	start_stopped_watch(&watch, "out");
	complete_runs(20);
	EXPECT_EQ(20, count_kept());
	EXPECT_EQ(-SIGKILL, command_stop(&watch, SIGKILL));
	EXPECT_EQ(KEPT_OF_EACH_KIND, count_kept());
}

TEST_F(kept, watch_counts_the_runs_past_what_is_held)
{
	struct command watch;
	int written;

	start_stopped_watch(&watch, "out");
	complete_runs(800);
	EXPECT_EQ(0, wake_and_stop(&watch));
	written = (int)count_files("out/*-run.json");
	EXPECT_BETWEEN(500, written, 768 + KEPT_OF_EACH_KIND);
	EXPECT_HAS(watch.out, text_of("lost %d runs in userspace mode", 800 - written));
}

TEST_F(kept, hold_lapses_once_shared_memory_has_grown_by_a_gibibyte)
{
	const size_t size = 1100 << 20;
	const int id = shmget(IPC_PRIVATE, size, 0600);
	struct khprof_hold *hold = khprof_hold_open();
	void *growth = shmat(id, NULL, 0);

	ASSERT_EQ(0, shmctl(id, IPC_RMID, NULL));
	complete_runs(20);
	EXPECT_EQ(20, count_kept());
	memset(growth, 1, size);
	EXPECT_EQ(KEPT_OF_EACH_KIND, count_kept());
	EXPECT_EQ(20 - KEPT_OF_EACH_KIND, hold->forgotten);

	khprof_hold_caught_up(hold);
	complete_runs(20);
	EXPECT_EQ(KEPT_OF_EACH_KIND + 20, count_kept());
	khprof_hold_close(hold);
}

/* Overwrites @size bytes with random words, of which @mask leaves some bits. */
static void scribble(void *memory, size_t size, uint64_t *seed, uint64_t mask)
{
	for (uint64_t *word = memory; size >= sizeof(*word); size -= sizeof(*word))
		*word++ = next_random(seed) & mask;
}

TEST_F(kept, overwritten_run_harms_no_reader)
{
	static const uint64_t masks[] = { UINT64_MAX, 0x000000070000003f, 1, 2 };
	static const char *const lines[] = { "khprof-dump --all", "khprof-dump list",
					     "khprof-dump discard --all" };

	for (uint64_t round = 0; round < 4 * ARRAY_SIZE(masks); round++) {
		const size_t spared = round % 2 ? sizeof(struct khprof_layout) : 0;
		uint64_t seed = round + 1;
		struct khprof_segment segment;
		struct khprof_kept *kept, before;

		output_of(round % 4 ? "staged everything" : "khprof-dump record true");
		segment = only_segment();
		kept = khprof_segment_attach(&segment, NULL);
		before = *kept;
		scribble(segment.base + spared, segment.size - spared, &seed, masks[round / 4]);
		kept->magic = before.magic;
		kept->id = before.id;
		kept->scope = before.scope;
		kept->wrapped = before.wrapped;
		khprof_segment_detach(&segment);
		for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
			struct command command;

			command_run(&command, "%s", lines[i]);
			EXPECT_TRUE(!command.status || (!i && !spared && command.status == 2));
			command_free(&command);
		}
		ASSERT_EQ(0, count_kept());
	}
}

static void scribble_on_everything(struct khprof_run *run)
{
	run_scribble(1, UINT64_MAX);
}

TEST_F(kept, run_that_is_past_recognition_is_still_removed)
{
	struct khprof_segment segments[KHPROF_MAX_SEGMENTS];

	ASSERT_EQ(0, in_child_run(scribble_on_everything));
	EXPECT_EQ(0, khprof_segments_trim(segments, NULL));
}

TEST_HARNESS_MAIN
