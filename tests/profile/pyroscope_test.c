// SPDX-License-Identifier: GPL-2.0
/* khprof-dump watch --pyroscope, from a live run to what the server decodes. */
#include "pyroscope_pprof.h"

#define SECOND (1000 * MILLISECOND)
#define RUNS "out/*-run.json"
#define NEVER_DUE "--push-interval 1d"

static struct request accept_profile(const struct stand_in *server)
{
	const struct request request = request_take(server);

	request_answer(&request, 200);
	return request;
}

static struct wire decode(const struct request request)
{
	const struct wire pprof = pprof_of(&request);
	const uint64_t start = wire_number(pprof, PPROF_TIME, 0);

	REQUIRE(!strcmp(parameter_of(&request, "name"), "pyroscope_test{program=pyroscope_test}"));
	/* The server goes by the profile's own time, which is exact only to the microsecond. */
	REQUIRE(strtoull(parameter_of(&request, "from"), NULL, 10) <= start / SECOND + 1);
	REQUIRE(strtoull(parameter_of(&request, "until"), NULL, 10) >= start / SECOND);
	return pprof;
}

/* Takes a profile as the server would. */
static struct wire ingest(const struct stand_in *server)
{
	return decode(accept_profile(server));
}

/*
 * Takes the profiles that come until watch exits. watch waits only so long for the server, so the
 * slow decoding comes afterwards.
 */
static uint64_t ingest_rest(const struct stand_in *server, const struct command *watch,
			    const char *type, const char *stage)
{
	struct request *requests = NULL;
	size_t count = 0;
	uint64_t sum = 0;

	while (await_caller(server, watch)) {
		requests = reallocarray(requests, count + 1, sizeof(*requests));
		REQUIRE(requests);
		requests[count++] = accept_profile(server);
	}
	for (size_t i = 0; i < count; i++)
		sum += pprof_sum(decode(requests[i]), type, stage, NULL);
	free(requests);
	return sum;
}

/* Returns once watch follows every live run, which a later run's record shows. */
static void start_watch(struct command *watch, const struct stand_in *server, const char *options)
{
	const size_t before = count_files(RUNS);

	command_start(watch, "exec khprof-dump watch --dir out --pyroscope %s %s", server->url,
		      options);
	run_briefly();
	AWAIT(count_files(RUNS) > before);
}

static void make_calls(int count)
{
	while (count--)
		IN_STAGE("step", spin_for(1000));
}

static void call_between_gates(struct khprof_run *run, struct gate *gate)
{
	for (int count = 1; count <= 100; count *= 10) {
		make_calls(count);
		gate_stop(gate);
	}
	make_calls(1000);
}

static void pass_gate(const struct child_run *child)
{
	gate_open(child->gate);
	gate_wait(child->gate);
}

/* A frame of its own, which a tail call would take away. */
static __attribute__((noinline)) void burn(void)
{
	compute_for(30 * MILLISECOND);
	__asm__ volatile("");
}

static void burn_and_nap(struct khprof_run *run, struct gate *gate)
{
	while (sem_trywait(&gate->opened)) {
		IN_STAGE("hot", burn());
		IN_STAGE("nap", sleep_for(100 * MILLISECOND));
	}
}

TEST(each_call_is_pushed_once_from_the_start_of_watch)
{
	const struct stand_in server = stand_in_start();
	struct child_run child;
	struct command watch;

	begin_afresh("");
	child = child_run_start(ALICE, call_between_gates);
	gate_wait(child.gate);
	start_watch(&watch, &server, "--push-interval 100ms");
	pass_gate(&child);
	for (uint64_t calls = 0; calls != 10;) {
		calls += pprof_sum(ingest(&server), "calls", "step", NULL);
		ASSERT_GE(10, calls);
	}
	pass_gate(&child);
	child_run_end(&child);
	REQUIRE_EQ(0, kill(watch.pid, SIGTERM));
	EXPECT_EQ(1100, ingest_rest(&server, &watch, "calls", "step"));
	EXPECT_EQ(0, command_wait(&watch));
}

TEST(an_end_and_the_exit_flush_and_a_stuck_server_holds_up_no_record)
{
	const struct stand_in server = stand_in_start();
	struct child_run ending, lasting;
	struct command watch;

	begin_afresh("");
	start_watch(&watch, &server, NEVER_DUE);
	ending = child_run_start(ALICE, call_between_gates);
	gate_wait(ending.gate);
	pass_gate(&ending);
	pass_gate(&ending);
	child_run_end(&ending);
	ASSERT_TRUE(await_caller(&server, &watch));

	lasting = child_run_start(ALICE, call_between_gates);
	gate_wait(lasting.gate);
	run_briefly();
	AWAIT(count_files(RUNS) == 3);
	EXPECT_EQ(1111, pprof_sum(ingest(&server), "calls", "step", NULL));
	REQUIRE_EQ(0, kill(watch.pid, SIGTERM));
	EXPECT_EQ(1, ingest_rest(&server, &watch, "calls", "step"));
	EXPECT_EQ(0, command_wait(&watch));
	pass_gate(&lasting);
	pass_gate(&lasting);
	child_run_end(&lasting);
}

TEST(the_sample_limit_pushes_stacks_with_their_stages)
{
	const struct stand_in server = stand_in_start();
	uint64_t running = 0, blocked = 0;
	struct child_run child;
	struct command watch;

	begin_afresh("");
	setenv("KHPROF_STAGE_LOG", "1", 1);
	child = child_run_start(ALICE, burn_and_nap);
	command_start(&watch,
		      "exec khprof-dump watch --pyroscope %s --profile cpu,offcpu " NEVER_DUE
		      " --push-samples 10 --run " ID,
		      server.url, child.id);
	while (!running || !blocked) {
		struct wire pprof;

		ASSERT_TRUE(await_caller(&server, &watch));
		pprof = ingest(&server);
		running += pprof_sum(pprof, "cpu", "hot", "burn");
		blocked += pprof_sum(pprof, "blocked", "nap", NULL);
	}
	child_run_release(&child);
	EXPECT_EQ(0, ingest_rest(&server, &watch, "calls", "hot"));
	EXPECT_EQ(0, command_wait(&watch));
	EXPECT_STREQ("", watch.out);
	/* On a loaded machine, samples can really be missing. */
	EXPECT_EQ(occurrences(watch.err, "the profile covers only"), occurrences(watch.err, "\n"));
}

#define POOL 24

static struct gate *pool_gate;

static __attribute__((noinline)) void nap_late(void)
{
	IN_STAGE("nap", sleep_for(50 * MILLISECOND));
	__asm__ volatile("");
}

static void *nap_early_and_late(void *unused)
{
	for (int i = 0; i < 3; i++)
		IN_STAGE("nap", sleep_for(MILLISECOND));
	gate_stop(pool_gate);
	nap_late();
	return NULL;
}

/* Its threads are born before watch attaches, while it does, and after. */
static void start_pool(struct khprof_run *run, struct gate *gate)
{
	pthread_t threads[POOL];

	pool_gate = gate;
	for (int i = 0; i < POOL; i++) {
		threads[i] = thread_start(nap_early_and_late, NULL);
		sleep_for((uint64_t)i * MILLISECOND / 2);
	}
	for (int i = 0; i < POOL; i++)
		thread_join(threads[i]);
}

TEST(every_wait_of_a_pool_that_is_born_with_the_run_is_pushed_once)
{
	const struct stand_in server = stand_in_start();
	uint64_t waits = 0, late = 0;
	struct child_run child;
	struct command watch;
	json_object *record;

	begin_afresh("");
	setenv("KHPROF_STAGE_LOG", "1", 1);
	start_watch(&watch, &server, "--profile offcpu --push-interval 500ms");
	child = child_run_start(ALICE, start_pool);
	for (int i = 0; i < POOL; i++)
		gate_wait(child.gate);
	while (!waits)
		waits = pprof_sum(ingest(&server), "waits", "nap", NULL);
	for (int i = 0; i < POOL; i++)
		gate_open(child.gate);
	ASSERT_EQ(0, child_wait(child.pid));
	output_of(text_of("khprof-dump show --format json -o pool.json --run " ID, child.id));
	record = record_read("pool.json");
	REQUIRE_EQ(0, kill(watch.pid, SIGTERM));
	while (await_caller(&server, &watch)) {
		const struct wire pprof = ingest(&server);

		waits += pprof_sum(pprof, "waits", "nap", NULL);
		late += pprof_sum(pprof, "waits", "nap", "nap_late");
	}
	EXPECT_EQ(record_number(record_stage(record, "nap"), "kernel.voluntary_switches"), waits);
	EXPECT_BETWEEN(POOL, late, 2 * POOL - 1);
	EXPECT_EQ(0, command_wait(&watch));
}

static void watch_without_perf(void *unused)
{
	const struct stand_in server = stand_in_start();
	struct khprof_run *run = run_start();
	struct command watch;

	enter_scratch_directory();
	command_start(&watch,
		      "exec khprof-dump watch --pyroscope %s --profile cpu --push-interval 100ms",
		      server.url);
	while (!has_caller(&server)) {
		make_calls(1);
		sleep_for(20 * MILLISECOND);
	}
	REQUIRE(pprof_sum(ingest(&server), "calls", "step", NULL));
	REQUIRE_EQ(0, kill(watch.pid, SIGTERM));
	ingest_rest(&server, &watch, "calls", "step");
	REQUIRE_EQ(0, command_wait(&watch));
	REQUIRE(occurs(watch.err, "which cannot be profiled: ", true));
	run_finish(run);
}

TEST(without_perf_the_stages_are_pushed)
{
	/* Debian's kernels refuse perf to a plain user. */
	ASSERT_LE(3, strtol(setting_read("/proc/sys/kernel/perf_event_paranoid"), NULL, 10));
	begin_afresh("");
	as_user(ALICE, watch_without_perf, NULL);
}

TEST_HARNESS_MAIN
