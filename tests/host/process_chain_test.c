// SPDX-License-Identifier: GPL-2.0
/* The chain of processes, in runs that are described by hand. Times are in ms. */
#include <inttypes.h>

#include "model.h"

#define NONE KHPROF_UNKNOWN

/* Members left at 0 mean a process that its parent waited for, and that never slept. */
struct life {
	uint64_t parent, from, until, asleep, waker;
	bool ignored, alive;
};

#define PROCESS(name, ...) add_process(name, (struct life){ __VA_ARGS__ })

static void add_process(const char *name, struct life life)
{
	const uint64_t number = model->processes.count + 1, wall_ns = MS(life.until - life.from);

	ADD(processes, name, .number = number, .pid = 100 + number,
	    .parent_number = life.parent ?: NONE, .waker_number = life.waker ?: NONE,
	    .alive = life.alive, .awaited = !life.ignored && !life.alive, .start_ns = MS(life.from),
	    .wall_ns = wall_ns, .exit_ns = life.alive ? NONE : MS(life.until),
	    .kernel = { .cpu_ns = wall_ns - MS(life.asleep), .sleep_ns = MS(life.asleep) });
}

static void begin(const char *name)
{
	model_begin();
	PROCESS(name, 0, 0, 1000, .asleep = 900);
}

/* Each link as "NAME MS; ". The links must touch, and cover the run. */
static const char *chain(void)
{
	static char list[8192];
	json_object *record;
	uint64_t now_ns = 0;
	char *end = list;

	REQUIRE_EQ(0, khprof_save(model, "saved"));
	record = record_from("khprof-dump show --format json saved");
	for (size_t i = 0; i < record_length(record, "process_chain"); i++) {
		json_object *link = record_row(record, "process_chain", i);

		REQUIRE_EQ(now_ns, record_number(link, "start_ns"));
		now_ns += record_number(link, "wall_ns");
		end += sprintf(end, "%s %llu; ", record_string(link, "name"),
			       record_number(link, "wall_ns") / MILLISECOND);
	}
	REQUIRE_EQ(MS(1000), now_ns);
	return list;
}

TEST(lone_process_is_one_link)
{
	begin("server");
	EXPECT_STREQ("server 1000; ", chain());
}

TEST(build_has_the_jobs_that_freed_a_slot_for_the_last)
{
	begin("make");
	PROCESS("first", 1, 10, 200);
	PROCESS("beside", 1, 20, 500);
	PROCESS("gcc", 1, 210, 990, .asleep = 770);
	PROCESS("cc1", 4, 220, 900);
	PROCESS("later", 1, 510, 950);
	PROCESS("as", 4, 900, 980);
	EXPECT_STREQ("make 10; first 190; make 10; gcc 10; cc1 680; as 80; gcc 10; make 10; ",
		     chain());
}

TEST(lock_that_woke_a_parent_last_does_not_hide_its_children)
{
	begin("make");
	PROCESS("gcc", 1, 0, 1000, .asleep = 990, .waker = 4);
	PROCESS("cc1", 2, 0, 990);
	PROCESS("stranger", 1, 500, 995);
	EXPECT_STREQ("cc1 990; gcc 10; ", chain());
}

TEST(child_that_nobody_waited_for_holds_nothing_up)
{
	begin("python");
	PROCESS("background", 1, 100, 600, .ignored = true);
	PROCESS("last", 1, 800, 1000);
	EXPECT_STREQ("python 800; last 200; ", chain());
}

TEST(pipeline_is_held_up_by_the_member_that_works)
{
	begin("sh");
	PROCESS("tar", 1, 10, 960, .asleep = 900, .waker = 3);
	PROCESS("gzip", 1, 20, 980, .asleep = 0, .waker = 2);
	PROCESS("sha256sum", 1, 30, 990, .asleep = 900, .waker = 3);
	EXPECT_STREQ("sh 30; gzip 950; sha256sum 10; sh 10; ", chain());
}

TEST(busy_process_gives_its_waker_only_the_time_that_it_slept)
{
	begin("sh");
	PROCESS("find", 1, 0, 400);
	PROCESS("sort", 1, 0, 1000, .asleep = 300, .waker = 2);
	EXPECT_STREQ("sort 100; find 300; sort 600; ", chain());
}

TEST(server_has_only_the_time_of_the_client_that_waited_for_it)
{
	begin("sh");
	PROCESS("server", 1, 0, 1000, .ignored = true);
	PROCESS("sleep", 1, 0, 400, .asleep = 400);
	PROCESS("client", 1, 400, 900, .asleep = 450, .waker = 2);
	EXPECT_STREQ("sleep 400; server 500; sh 100; ", chain());
}

TEST(idle_helper_that_is_told_to_exit_leaves_the_time_to_its_parent)
{
	begin("worker");
	PROCESS("helper", 1, 100, 990, .asleep = 880, .waker = 1);
	EXPECT_STREQ("worker 1000; ", chain());
}

TEST(live_run_ends_in_the_busiest_family)
{
	begin("make");
	PROCESS("idle", 1, 100, 1000, .asleep = 890, .alive = true);
	PROCESS("gcc", 1, 200, 1000, .asleep = 799, .alive = true);
	PROCESS("cc1", 3, 300, 1000, .alive = true);
	EXPECT_STREQ("make 200; gcc 100; cc1 700; ", chain());
}

TEST(run_that_passed_to_a_daemon_ends_in_it)
{
	model_begin();
	PROCESS("starter", 0, 0, 120);
	PROCESS("daemon", 1, 100, 1000, .ignored = true);
	model->summary.row->pid = 102;
	EXPECT_STREQ("starter 100; daemon 900; ", chain());
}

TEST(links_cover_the_run_whatever_the_rows_say)
{
	uint64_t seed = 1;

	for (int round = 0; round < 20; round++) {
		model_begin();
		for (int i = 0; i < 30; i++)
			PROCESS("p", next_random(&seed) % 32, next_random(&seed) % 1100,
				next_random(&seed) % 1100, next_random(&seed) % 1000,
				next_random(&seed) % 32, .alive = next_random(&seed) % 4 == 0);
		model->summary.row->pid = 100 + next_random(&seed) % 32;
		chain();
	}
}

TEST_HARNESS_MAIN
