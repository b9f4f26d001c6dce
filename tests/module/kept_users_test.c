// SPDX-License-Identifier: GPL-2.0
/* The runs that userspace mode keeps: between users, and beside the module's own. */
#include <sys/shm.h>

#include "lib/backend/segment.h"
#include "live.h"

static uint64_t run_without_the_module(void)
{
	struct khprof_run *run = run_start_with(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC);
	const uint64_t id = run_id(run);

	REQUIRE_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
	return id;
}

struct left_run {
	uint64_t id;
	int segment;
};

static void leave_a_run(void *result)
{
	struct khprof_segment segments[KHPROF_MAX_SEGMENTS];
	struct left_run *left = result;

	left->id = run_without_the_module();
	REQUIRE_EQ(1, khprof_segments_trim(segments, NULL));
	left->segment = segments[0].id;
}

static void find_the_run(void *run)
{
	const struct left_run *left = run;

	REQUIRE(strstr(output_of("khprof-dump"), text_of(ID, left->id)));
	REQUIRE(strstr(output_of("khprof-dump list"), "0 live, 1 retained"));
}

static void find_no_run(void *run)
{
	const struct left_run *left = run;

	REQUIRE(fails_with("khprof-dump", 2, "you have no run yet"));
	REQUIRE(fails_with(text_of("khprof-dump show --run " ID, left->id), 2, "no run"));
	REQUIRE(fails_with(text_of("khprof-dump discard " ID, left->id), 2, "no run"));
	REQUIRE(strstr(output_of("khprof-dump list"), "0 live, 0 retained"));
}

static void reach_for_the_segment(void *run)
{
	const struct left_run *left = run;

	REQUIRE_EQ(-1, (intptr_t)shmat(left->segment, NULL, SHM_RDONLY));
	REQUIRE_EQ(EACCES, errno);
	REQUIRE_EQ(-1, (intptr_t)shmat(left->segment, NULL, SHM_RDONLY | SHM_EXEC));
	REQUIRE_EQ(-1, shmctl(left->segment, IPC_RMID, NULL));
}

TEST(other_users_can_neither_see_nor_remove_a_run)
{
	struct left_run *left = shared_memory(sizeof(*left));

	begin_afresh("--unload");
	as_user(ALICE, leave_a_run, left);
	as_user(BOB, find_no_run, left);
	as_user(BOB, reach_for_the_segment, left);
	as_user(ALICE, find_the_run, left);
	output_of("reload-module");
}

/* Copies a run of Alice's, key and all, as if Bob had guessed every byte, and gives it to her. */
TEST(run_that_another_user_made_is_ignored)
{
	struct left_run *left = shared_memory(sizeof(*left));
	struct shmid_ds status;
	char *original;
	int forged;

	begin_afresh("--unload");
	as_user(ALICE, leave_a_run, left);
	ASSERT_EQ(0, shmctl(left->segment, IPC_STAT, &status));
	original = shmat(left->segment, NULL, SHM_RDONLY);
	ASSERT_EQ(0, shmctl(left->segment, IPC_RMID, NULL));

	ASSERT_EQ(0, seteuid(BOB));
	forged = shmget(status.shm_perm.__key, status.shm_segsz, IPC_CREAT | IPC_EXCL | 0700);
	ASSERT_LE(0, forged);
	ASSERT_EQ(0, shmdt(memcpy(shmat(forged, NULL, 0), original, status.shm_segsz)));
	ASSERT_EQ(ALICE, status.shm_perm.uid);
	ASSERT_EQ(0, shmctl(forged, IPC_SET, &status));
	ASSERT_EQ(0, seteuid(0));
	ASSERT_EQ(0, shmdt(original));

	as_user(ALICE, find_no_run, left);
	EXPECT_EQ(0, shmctl(forged, IPC_RMID, NULL));
	output_of("reload-module");
}

TEST(user_without_the_device_has_her_runs)
{
	struct left_run *left = shared_memory(sizeof(*left));

	begin_afresh("");
	as_user(CAROL, leave_a_run, left);
	as_user(CAROL, find_the_run, left);
}

TEST(runs_of_both_modes_are_listed_and_the_latest_is_shown)
{
	uint64_t id;

	begin_afresh("");
	run_briefly();
	id = run_without_the_module();
	EXPECT_HAS(output_of("khprof-dump"), text_of(ID, id));
	EXPECT_HAS(output_of(text_of("khprof-dump watch --run " ID, id)), "\"userspace\"");
	id = run_briefly();
	EXPECT_HAS(output_of("khprof-dump"), text_of(ID, id));
	EXPECT_HAS(output_of("khprof-dump list"), "0 live, 3 retained");
	EXPECT_HAS(output_of("khprof-dump discard --all && khprof-dump list"), "0 retained");
}

static void run_setuid_program(void *unused)
{
	output_of("./setuid work");
}

TEST(setuid_program_keeps_no_run)
{
	const char *before;

	begin_afresh("--unload");
	output_of("chmod 755 . && cp \"$(command -v staged)\" setuid && chmod 4755 setuid");
	before = output_of("cut -c1-22 /proc/sysvipc/shm");
	as_user(BOB, run_setuid_program, NULL);
	EXPECT_STREQ(before, output_of("cut -c1-22 /proc/sysvipc/shm"));
	output_of("reload-module");
}

TEST_HARNESS_MAIN
