// SPDX-License-Identifier: GPL-2.0
/* The rules that name a bottleneck, each on a run whose accounts are written by hand. */
#include <signal.h>

#include "model.h"

static struct khprof_stage_stats *busy_pool(int user, int syscall, int fault)
{
	model_begin();
	ADD(ticks, "work", .user = user, syscall, fault);
	PATH(1000, "work", CPU, "work", 4);
	return STAGE("work", .threads = 4, .cpu = 4000);
}

TEST(ticks_and_faults_tell_what_cpu_time_went_on)
{
	busy_pool(600, 390, 10);
	EXPECT_STREQ("cpu-bound work - 100; ", findings());
	busy_pool(200, 790, 10);
	EXPECT_STREQ("syscall-bound work - 100; ", findings());
	busy_pool(200, 100, 700)->kernel.minor_faults = 2000000;
	EXPECT_STREQ("fault-bound work - 100; ", findings());
}

TEST(fault_ticks_without_faults_are_not_fault_bound)
{
	busy_pool(200, 100, 700);
	EXPECT_STREQ("cpu-bound work - 100; ", findings());
}

TEST(only_calls_that_map_memory_count_with_the_faults)
{
	busy_pool(10, 990, 0)->kernel.minor_faults = 2000000;
	model->ticks.row->call = "munmap";
	EXPECT_STREQ("fault-bound work - 100; ", findings());
	model->ticks.row->call = "sendto";
	EXPECT_STREQ("syscall-bound work - 100; ", findings());
	EXPECT_HAS(first_text(), "above all sendto");
}

TEST(advice_on_system_calls_fits_their_size_and_their_locks)
{
	struct khprof_kernel *kernel = &busy_pool(10, 990, 0)->kernel;

	model->ticks.row->call = "pwrite64";
	kernel->write_syscalls = 2000;
	kernel->write_chars = 2000;
	findings();
	EXPECT_HAS(record_string(first_finding(), "advice"), "fewer and larger");
	kernel->write_chars = 2000ULL << 20;
	findings();
	EXPECT_HAS(record_string(first_finding(), "advice"), "large already");
	LOCK_WAITS("work", "work", 10, 100, .call = "pwrite64", .object = "kernel-lock");
	findings();
	EXPECT_HAS(record_string(first_finding(), "advice"), "share something in the kernel");
}

TEST(waiting_for_a_cpu_is_starvation_unless_a_quota_ran_out)
{
	model_begin();
	STAGE("work", .threads = 4, .cpu = 1000, .runqueue = 3000);
	PATH(250, "work", CPU, "work", 4);
	PATH(750, "work", RUNQUEUE, "work", 4);
	EXPECT_STREQ("cpu-starved work - 75; cpu-bound work - 25; ", findings());
	ADD(readings, "throttled_ns", 0, MS(20));
	EXPECT_STREQ("cpu-starved work - 75; cpu-bound work - 25; ", findings());
	model->readings.row[1].value = MS(2000);
	EXPECT_STREQ("quota-throttled work - 75; cpu-bound work - 25; ", findings());
}

TEST(runnable_beside_an_idle_cpu_is_a_quota_only_if_there_is_one)
{
	model_begin();
	STAGE("work", .threads = 4, .runqueue = 4000);
	PATH(1000, "work", THROTTLED, "work", 4);
	EXPECT_STREQ("cpu-starved work - 100; ", findings());
	ADD(readings, "cpu_quota_milli", 0, 500);
	EXPECT_STREQ("quota-throttled work - 100; ", findings());
}

TEST(samples_claim_no_more_than_the_accounts_have)
{
	model_begin();
	STAGE("work", .cpu = 960, .runqueue = 40);
	PATH(600, "work", CPU, "work", 1);
	PATH(400, "work", RUNQUEUE, "work", 1);
	EXPECT_STREQ("cpu-bound work - 96; ", findings());
}

TEST(path_that_the_accounts_do_not_bear_out_is_admitted)
{
	model_begin();
	STAGE("work", .cpu = 100);
	PATH(1000, "work", CPU, "work", 1);
	EXPECT_STREQ("insufficient - - 90; cpu-bound work - 10; ", findings());
}

static void stage_that_waits_in(const char *call)
{
	model_begin();
	STAGE("store", .cpu = 600, .io = 400);
	WAITS("store", STORAGE, OUTSIDE, 100, 400, .call = call, .object = "file",
	      .filesystem = "ext4");
	ADD(ticks, "store", .call = call, .syscall = 150);
	PATH(600, "store", CPU, "store", 1);
	PATH(400, "store", STORAGE, "store", 1);
}

TEST(storage_claims_its_waits_alone_and_speaks_for_the_calls_that_issue_them)
{
	stage_that_waits_in("fdatasync");
	EXPECT_STREQ("storage-bound store - 40; ", findings());
	EXPECT_HAS(first_text(),
		   "400 ms for storage, in 100 waits, in fdatasync on ext4. Most of its "
		   "600 ms on a CPU went on the same I/O. To name the file, record with "
		   "--reveal files.");
	model->ticks.row->call = "getppid";
	EXPECT_STREQ("syscall-bound store - 60; storage-bound store - 40; ", findings());
}

TEST(calls_that_issue_io_keep_their_finding_if_another_stage_would_come_first)
{
	model_begin();
	STAGE("store", .cpu = 500, .io = 200);
	STAGE("match", .cpu = 300);
	WAITS("store", STORAGE, OUTSIDE, 100, 200, .call = "read");
	ADD(ticks, "store", .call = "read", .syscall = 150);
	PATH(500, "store", CPU, "store", 1);
	PATH(200, "store", STORAGE, "store", 1);
	PATH(300, "match", CPU, "match", 1);
	EXPECT_STREQ("syscall-bound store - 50; cpu-bound match - 30; storage-bound store - 20; ",
		     findings());
}

TEST(advice_on_storage_fits_the_call)
{
	stage_that_waits_in("fsync");
	findings();
	EXPECT_HAS(record_string(first_finding(), "advice"), "Sync less often");
	stage_that_waits_in("pread64");
	findings();
	EXPECT_HAS(record_string(first_finding(), "advice"), "Read less");
}

#define ONLY_WAITS(why, thing)                                          \
	do {                                                            \
		model_begin();                                          \
		STAGE("wait", .sleep = 1000);                           \
		WAITS("wait", why, OUTSIDE, 10, 1000, .object = thing); \
		PATH(1000, "wait", why, OUTSIDE, 0, .object = thing);   \
	} while (0)

TEST(a_wait_is_named_by_what_ended_it_and_what_it_was_on)
{
	ONLY_WAITS(TIMER, "timer");
	EXPECT_STREQ("sleep-bound wait - 100; ", findings());
	ONLY_WAITS(OTHER_TASK, "pipe");
	EXPECT_STREQ("sleep-bound wait - 100; ", findings());
	EXPECT_LACKS(record_string(first_finding(), "advice"), "sleep");
	ONLY_WAITS(NETWORK, "tcp");
	EXPECT_STREQ("network-bound wait - 100; ", findings());
	EXPECT_HAS(first_text(), "a TCP socket. To name the peer, record with --reveal peers.");
	ONLY_WAITS(MEMORY, "memory");
	EXPECT_STREQ("memory-throttled wait - 100; ", findings());
	ONLY_WAITS(NETWORK, "server-loop");
	EXPECT_STREQ("idle wait - 100; ", findings());
	ONLY_WAITS(TIMER, "listener");
	EXPECT_STREQ("idle wait - 100; ", findings());
	ONLY_WAITS(TASK, "wake-up");
	model->waits.row->object = "pipe";
	EXPECT_STREQ("wakeup-bound wait - 100; ", findings());
}

static void sleeping_reader(void)
{
	model_begin();
	STAGE("read", .sleep = 1000);
	STAGE("pop", .threads = 4, .sleep = 2400);
	STAGE("parse", .threads = 4, .cpu = 1600);
	STAGE("heartbeat", .sleep = 1000);
	WAITS("read", TIMER, OUTSIDE, 100, 1000);
	WAITS("pop", TASK, OUTSIDE, 100, 2400);
	WAITS("heartbeat", TIMER, OUTSIDE, 10, 1000);
	for (int i = 0; i < 4; i++)
		add_thread(400);
}

TEST(idle_workers_lead_to_the_reader_that_feeds_them)
{
	sleeping_reader();
	PATH(1000, "read", TIMER, "parse", 2);
	EXPECT_STREQ("sleep-bound read - 100; ", findings());
}

TEST(report_opens_with_the_findings_and_follows_waits_to_the_root)
{
	const char *report;

	sleeping_reader();
	PATH(1000, "read", TIMER, "parse", 2);
	REQUIRE_EQ(0, khprof_save(model, "in.json"));
	report = squeezed_report();
	EXPECT_HAS(report, "detail io\n\nFindings\n sleep-bound in read (1.00 s, 100% of the run): "
			   "The stage waited 1.00 s for a timer, in 100 waits.\n Try: ");
	EXPECT_HAS(report, "\nWho waited for whom\n stage waited for woken from waits time\n"
			   " pop another thread (outside) 100 2.40 s\n");
	EXPECT_HAS(report, "root\n stage held up by wall share\n read a timer 1.00 s 100%\n\n");
}

TEST(lock_outranks_what_its_holder_does)
{
	model_begin();
	STAGE("merge", .threads = 4, .sleep = 4000);
	WAITS("merge", TIMER, OUTSIDE, 100, 1000);
	LOCK_WAITS("merge", "merge", 99, 3000);
	PATH(750, "merge", TIMER, OUTSIDE, 0, .lock = true, .lock_waiting = 3);
	PATH(250, "merge", TIMER, OUTSIDE, 0, .lock_waiting = 3);
	EXPECT_STREQ("lock-bound merge - 100; ", findings());
}

TEST(lock_claims_no_more_than_its_stage_has_where_the_waits_say_otherwise)
{
	model_begin();
	STAGE("merge", .threads = 4, .sleep = 800);
	WAITS("merge", TIMER, OUTSIDE, 100, 500);
	WAITS("merge", NETWORK, OUTSIDE, 100, 500);
	LOCK_WAITS("merge", "merge", 99, 3000);
	PATH(500, "merge", TIMER, OUTSIDE, 0, .lock = true, .lock_waiting = 3);
	PATH(500, "merge", NETWORK, OUTSIDE, 0, .lock = true, .lock_waiting = 3);
	EXPECT_HAS(findings(), "lock-bound merge - 80; ");
}

TEST(lock_that_others_fight_over_is_not_the_paths)
{
	model_begin();
	STAGE("work", .cpu = 1000);
	STAGE("log", .threads = 3, .sleep = 3000);
	LOCK_WAITS("log", "log", 99, 2000);
	PATH(1000, "work", CPU, "work", 1, .lock_waiting = 2);
	EXPECT_STREQ("cpu-bound work - 100; ", findings());
}

TEST(threads_that_take_turns_have_a_lock_even_if_the_path_never_waited_for_it)
{
	model_begin();
	STAGE("work", .threads = 4, .cpu = 1000, .sleep = 3000);
	LOCK_WAITS("work", "work", 99, 3000, .object = "futex");
	PATH(1000, "work", CPU, "work", 1, .lock_waiting = 3);
	EXPECT_STREQ("lock-bound work - 100; ", findings());
	EXPECT_HAS(record_string(first_finding(), "advice"), "global lock");
}

TEST(one_thread_that_outlasts_its_peers_is_an_imbalance)
{
	model_begin();
	STAGE("work", .threads = 4, .cpu = 1600, .busiest = 1000);
	PATH(200, "work", CPU, "work", 4);
	PATH(800, "work", CPU, "work", 1);
	EXPECT_STREQ("imbalance work - 80; cpu-bound work - 20; ", findings());
}

TEST(equal_threads_that_are_often_busy_elsewhere_are_no_imbalance)
{
	model_begin();
	STAGE("work", .threads = 4, .cpu = 1600);
	PATH(200, "work", CPU, "work", 4);
	PATH(800, "work", CPU, "work", 1);
	EXPECT_STREQ("cpu-bound work - 100; ", findings());
}

TEST(lone_thread_is_a_serial_phase_only_beside_a_parallel_one)
{
	model_begin();
	in_state(KHPROF_STATE_SCANNING, 0, 700);
	in_state(KHPROF_STATE_REPORTING, 700, 1000);
	STAGE("load", .cpu = 700, .until = 700);
	STAGE("work", .threads = 4, .cpu = 1200, .from = 700);
	PATH(700, "load", CPU, "load", 1);
	PATH(300, "work", CPU, "work", 4);
	EXPECT_STREQ("serial-phase load scanning 70; cpu-bound work reporting 30; ", findings());

	model->stages.count--;
	model->samples.count = 70;
	STAGE("work", .cpu = 300, .from = 700);
	PATH(300, "work", CPU, "work", 1);
	EXPECT_STREQ("cpu-bound load scanning 70; cpu-bound work reporting 30; ", findings());
}

TEST(busy_reader_that_overlaps_its_workers_is_cpu_bound)
{
	model_begin();
	STAGE("read", .cpu = 900, .until = 900);
	STAGE("work", .threads = 4, .cpu = 1600);
	PATH(900, "read", CPU, "work", 2);
	PATH(100, "work", CPU, "work", 4);
	EXPECT_STREQ("cpu-bound read - 90; cpu-bound work - 10; ", findings());
}

TEST(pool_without_spans_is_not_the_span_that_waits_for_it)
{
	model_begin();
	STAGE("wait", .sleep = 1000);
	WAITS("wait", TASK, OUTSIDE, 1, 1000);
	model->run.row->outside.cpu_ns = MS(4000);
	PATH(1000, OUTSIDE, CPU, OUTSIDE, 4);
	EXPECT_STREQ("cpu-bound - - 100; ", findings());
}

TEST(without_spans_the_program_is_named_and_so_is_who_waited_for_it)
{
	model_begin();
	model->run.row->outside = (struct khprof_kernel){ MS(1100), 0, MS(900) };
	ADD(tasks, "gzip", .kernel = { MS(860) });
	ADD(tasks, "tar", .kernel = { MS(240), 0, MS(900) });
	WAITS(OUTSIDE, TASK, OUTSIDE, 50, 760, OF("tar"), .waker_program = "gzip",
	      .waker_thread = "gzip", .object = "pipe");
	PATH(140, OUTSIDE, CPU, OUTSIDE, 1, OF("tar"));
	PATH(860, OUTSIDE, CPU, OUTSIDE, 1, OF("gzip"));
	EXPECT_STREQ("cpu-bound - - 86; cpu-bound - - 14; ", findings());
	EXPECT_STREQ("gzip", record_string(first_finding(), "program"));
	EXPECT_STREQ("gzip", record_string(first_finding(), "thread"));
	EXPECT_HAS(first_text(), "gzip ran on a CPU for 86% of the run");
	EXPECT_HAS(first_text(), ". tar waited for it.");
}

TEST(program_that_an_exec_replaced_is_not_given_its_successors_time)
{
	model_begin();
	model->run.row->outside = (struct khprof_kernel){ MS(3000) };
	ADD(tasks, "scan", .kernel = { MS(3000) });
	PATH(1000, OUTSIDE, CPU, OUTSIDE, 1, OF("script"));
	EXPECT_STREQ("cpu-bound - - 100; ", findings());
	EXPECT_HAS(first_text(), "script ran on a CPU for at most 3.00 s");
}

TEST(numbered_threads_are_one_part_and_none_of_them_is_named)
{
	model_begin();
	model->run.row->outside.cpu_ns = MS(2000);
	PATH(500, OUTSIDE, CPU, OUTSIDE, 2, .thread = "worker-9");
	PATH(500, OUTSIDE, CPU, OUTSIDE, 2, .thread = "worker-10");
	EXPECT_STREQ("cpu-bound - - 100; ", findings());
	EXPECT_STREQ("app", record_string(first_finding(), "program"));
	EXPECT_TRUE(record_is_null(first_finding(), "thread"));
}

TEST(sleeps_outside_spans_are_idleness_in_a_run_that_did_not_end_by_itself)
{
	model_begin();
	model->run.row->outside.sleep_ns = MS(1000);
	WAITS(OUTSIDE, TIMER, OUTSIDE, 10, 1000, OF("app"));
	PATH(1000, OUTSIDE, TIMER, OUTSIDE, 0);
	EXPECT_STREQ("sleep-bound - - 100; ", findings());
	model->summary.row->exit_signal = SIGTERM;
	EXPECT_STREQ("idle - - 100; ", findings());
}

TEST(few_samples_are_admitted_and_the_accounts_decide)
{
	model_begin();
	STAGE("work", .threads = 4, .cpu = 4000);
	STAGE("heartbeat", .sleep = 1000);
	WAITS("heartbeat", TIMER, OUTSIDE, 10, 1000);
	PATH(30, "heartbeat", TIMER, OUTSIDE, 0);
	EXPECT_STREQ("cpu-bound work - 100; insufficient - - 0; ", findings());
}

TEST(wait_that_has_not_ended_is_idleness_unless_it_is_for_a_lock)
{
	model_begin();
	STAGE("stuck", .sleep = 1000);
	PATH(1000, "stuck", UNKNOWN, OUTSIDE, 0);
	EXPECT_STREQ("idle stuck - 100; ", findings());
	model->samples.count = 0;
	PATH(1000, "stuck", UNKNOWN, OUTSIDE, 0, .lock = true);
	EXPECT_STREQ("insufficient - - 100; ", findings());
}

TEST(without_the_module_only_cpu_time_is_named)
{
	model_begin();
	model->run.row->mode = KHPROF_MODE_USERSPACE;
	STAGE("work", .cpu = 900)->kernel.cpu_ns = KHPROF_UNKNOWN;
	add_thread(100);
	EXPECT_STREQ("insufficient - - 100; ", findings());
	model->tasks.row->kernel.cpu_ns = MS(950);
	EXPECT_STREQ("cpu-bound work - 85; insufficient - - 15; ", findings());
	model->stages.row->kernel.cpu_ns = MS(880);
	EXPECT_STREQ("cpu-bound work - 88; insufficient - - 12; ", findings());
}

TEST(keyhogs_kinds_follow_the_bottleneck_and_restate_none_of_its_time)
{
	busy_pool(1000, 0, 0);
	in_state(KHPROF_STATE_ACQUIRING, 0, 800);
	in_state(KHPROF_STATE_SCANNING, 800, 1000);
	model->states.row[1].at_start.resident_bytes = 150 << 20;
	model->run.row->peak_resident_bytes = 256 << 20;
	ADD(metrics, "input-bytes", .kind = KHPROF_KIND_COUNTER, .value = 100 << 20);
	ADD(caches, "files", 7, 8);
	ADD(retries, "timeout", 1);
	EXPECT_STREQ(
		"cpu-bound work acquiring 100; fixed-overhead - acquiring 0; retried-work - - 0; "
		"memory-floor - - 0; memory-amplification - - 0; cache-miss - - 0; ",
		findings());

	model->state_totals.row[1].wall_ns = MS(500);
	model->states.row[1].at_start.resident_bytes = 100 << 20;
	model->metrics.row->value = 200 << 20;
	model->caches.row->hits = 8;
	model->retries.row->attempts = 0;
	EXPECT_STREQ("cpu-bound work acquiring 100; ", findings());
}

TEST(memory_from_before_the_run_is_no_finding)
{
	busy_pool(1000, 0, 0);
	in_state(KHPROF_STATE_CREATED, 0, 1);
	in_state(KHPROF_STATE_SCANNING, 1, 1000);
	ADD(metrics, "input-bytes", .kind = KHPROF_KIND_COUNTER, .value = 100 << 20);
	model->run.row->peak_resident_bytes = 256 << 20;
	model->states.row[1].at_start.resident_bytes = 200 << 20;
	EXPECT_HAS(findings(), "memory-floor - - 0; memory-amplification");
	model->states.row[0].at_start.resident_bytes = 190 << 20;
	EXPECT_STREQ("cpu-bound work scanning 100; ", findings());
}

static void busy_pool_that_lost(int steal_ms, int interrupt_ms)
{
	busy_pool(1000, 0, 0);
	model->run.row->totals.cpu_ns = MS(4000);
	model->run.row->steal_ns = MS(steal_ms);
	model->run.row->interrupt_ns = MS(interrupt_ms);
}

TEST(time_that_the_machine_took_is_not_the_stages)
{
	busy_pool_that_lost(2400, 0);
	EXPECT_STREQ("cpu-stolen - - 60; cpu-bound work - 40; ", findings());
	EXPECT_HAS(output_of("khprof-dump show saved | tr -s ' \\n' ' '"),
		   "About 60% of that time went to the hypervisor");
	busy_pool_that_lost(400, 3500);
	EXPECT_STREQ("interrupt-bound - - 88; cpu-stolen - - 10; ", findings());
	busy_pool_that_lost(40, 40);
	EXPECT_STREQ("cpu-bound work - 98; ", findings());

	busy_pool_that_lost(3000, 0);
	model->run.row->mode = KHPROF_MODE_USERSPACE;
	EXPECT_HAS(findings(), "cpu-stolen - - 75; cpu-bound work - 25; ");
}

TEST(steal_beside_the_critical_path_is_no_finding)
{
	model_begin();
	STAGE("nap", .sleep = 1000);
	WAITS("nap", TIMER, "", 10, 1000);
	PATH(1000, "nap", TIMER, "nap", 0);
	model->run.row->totals.cpu_ns = MS(100);
	model->run.row->steal_ns = MS(90);
	EXPECT_STREQ("sleep-bound nap - 100; ", findings());
}

TEST(report_and_page_name_both_peaks_and_what_the_machine_took)
{
	const char *text;

	busy_pool_that_lost(1000, 20);
	model->run.row->machine_suspended_ns = MS(5000);
	model->run.row->peak_resident_bytes = 200 << 20;
	model->run.row->peak_total_resident_bytes = 400 << 20;
	EXPECT_HAS(findings(), "machine-suspended - - 0; ");
	text = output_of("khprof-dump show saved | tr -s ' '");
	EXPECT_HAS(text,
		   "\n peak memory 400 MiB in all processes at once, 200 MiB in the largest\n");
	EXPECT_HAS(text, "\n machine suspended 5.00 s ");
	EXPECT_HAS(text, "\n of which steal 1.00 s 25% ");
	EXPECT_LACKS(text, "of which interrupts");
	text = output_of("khprof-dump show --format html saved");
	EXPECT_HAS(text, "400 MiB <small>in all processes at once, 200 MiB in the largest<");
	EXPECT_HAS(text, "Machine suspended<dd>5.00 s ");
	EXPECT_HAS(text, "Steal<dd>25% ");
	EXPECT_HAS(output_of("khprof-dump show " SAMPLE_JSON), " in the largest process\n");
}

TEST(keyhog_file_keeps_its_insight_and_without_one_gets_what_can_be_told)
{
	json_object *record;

	enter_scratch_directory();
	output_of("cat \"$KHPROF_FIXTURES/keyhog-v2.json\" >in.json");
	EXPECT_HAS(squeezed_report(), "\nFindings\n stage-bound in source-read ");
	EXPECT_LACKS(squeezed_report(), " insufficient");
	record = sample_load();
	sample_set(record, "", "insight", NULL);
	sample_store(record);
	EXPECT_HAS(findings_in("in.json"), "insufficient ");
}

TEST(nonsense_in_the_accounts_still_gives_ranked_findings)
{
	static const uint64_t extremes[] = { 0, 1, UINT64_MAX - 1, UINT64_MAX };
	uint64_t state = 1;

#define ANY extremes[next_random(&state) % ARRAY_SIZE(extremes)]
	for (int round = 0; round < 20; round++) {
		sleeping_reader();
		PATH(500, "read", TIMER, "no such stage", ANY, .lock_waiting = ANY);
		PATH(500, "parse", CPU, "parse", ANY, .runnable = ANY);
		model->samples.row[next_random(&state) % 100].time_ns = ANY;
		ADD(ticks, "parse", .user = ANY, ANY, ANY);
		ADD(waits, "parse", "no such stage", .waker = KHPROF_CAUSE_TASK, round % 2, ANY,
		    ANY);
		ADD(stages, "parse", ANY, ANY, ANY, .kernel = { ANY, ANY, ANY, ANY },
		    .thread_count = ANY, .busiest_thread_ns = ANY, .first_start_ns = ANY);
		model->stages.row[2].name = "replaced";
		findings();
		EXPECT_LACKS(output_of("khprof-dump show saved"), "nan");
	}
}

TEST(records_captured_from_the_suite_name_what_was_planted)
{
	char *names = output_of("cd \"$KHPROF_FIXTURES/findings\" && ls"), file[256], wanted[128];
	char first[sizeof(wanted)];
	int count = 0;

	for (const char *name; (name = strsep(&names, "\n")) && *name; count++) {
		snprintf(file, sizeof(file), "\"$KHPROF_FIXTURES/findings/%s\"", name);
		snprintf(wanted, sizeof(wanted), "%.*s planted ", (int)strcspn(name, "."), name);
		if (!strcmp(wanted, "uninstrumented planted "))
			strcpy(wanted, "cpu-bound - ");
		snprintf(first, strlen(wanted) + 1, "%s", findings_in(file));
		EXPECT_STREQ(wanted, first);
	}
	EXPECT_LE(11, count);
}

/* In an interval, a wait that has just ended can be longer than all of the time asleep. */
TEST(wait_that_began_before_the_record_counts_only_for_its_part_in_it)
{
	model_begin();
	STAGE("nap", .sleep = 300);
	STAGE("read", .io = 200);
	STAGE("fetch", .sleep = 100);
	WAITS("nap", TIMER, OUTSIDE, 1, 5000);
	WAITS("nap", OTHER_TASK, OUTSIDE, 1, 5000);
	WAITS("read", STORAGE, OUTSIDE, 1, 5000);
	WAITS("fetch", NETWORK, OUTSIDE, 1, 5000);
	PATH(200, "nap", TIMER, OUTSIDE, 0);
	PATH(200, "nap", OTHER_TASK, OUTSIDE, 0);
	PATH(300, "read", STORAGE, OUTSIDE, 0);
	PATH(300, "fetch", NETWORK, OUTSIDE, 0);
	EXPECT_STREQ("sleep-bound nap - 30; storage-bound read - 20; network-bound fetch - 10; ",
		     findings());
}

TEST_HARNESS_MAIN
