// SPDX-License-Identifier: GPL-2.0
/* The lock profile, through the tool. */
#include <sys/resource.h>

#include "module_profiles.h"

/* With so little of each stack, perf's rings hold all of a fight however late they are read. */
#define RECORD "khprof-dump record --profile locks --stack-bytes 2048 "
#define WAITS "profiles.locks.waits"
#define TURNS 20 /* as in futex_load.c */
#define LOG_ROWS 65536

struct fight {
	json_object *record;
	json_object *waits;
	uint64_t address;
};

static struct fight record_fight(const char *kinds)
{
	struct command command;
	struct fight fight;

	REQUIRE_EQ(0, command_run(&command, RECORD "-o run.json -- futex_load %s", kinds));
	fight.address = strtoull(command.out, NULL, 10);
	fight.record = record_read("run.json");
	fight.waits = rows_of(fight.record, WAITS);
	return fight;
}

static bool is_on_the_lock(const struct fight *fight, json_object *wait)
{
	return !record_is_null(wait, "address") && record_number(wait, "address") == fight->address;
}

static uint64_t count_of(const struct fight *fight, const char *stage, const char *releaser)
{
	uint64_t count = 0;

	for (size_t i = 0; i < record_length(fight->waits, ""); i++) {
		json_object *wait = record_row(fight->waits, "", i);

		if (is_on_the_lock(fight, wait) && text_is(wait, "stage", stage) &&
		    text_is(wait, "releaser", releaser))
			count += record_number(wait, "count");
	}
	return count;
}

FIXTURE_OF_VARIANTS(fight)
{
	const char *kinds;
};

FIXTURE_VARIANT_ADD(fight, mutex_and_condition){ "mutex condition" };
FIXTURE_VARIANT_ADD(fight, flag_and_semaphore){ "flag semaphore" };
FIXTURE_VARIANT_ADD(fight, owner_and_counter){ "owner counter" };
FIXTURE_VARIANT_ADD(fight, flag_and_one){ "flag one" };
FIXTURE_VARIANT_ADD(fight, mutex_and_two){ "mutex two" };

/* The workers wait all through the fight, so by time alone they would come first. */
TEST_F(fight, outranks_eight_parked_workers)
{
	uint64_t fight_ns = 0, parked_ns = 0;
	bool parked_seen = false;
	struct fight fight;

	enter_scratch_directory();
	fight = record_fight(variant->kinds);
	EXPECT_EQ(TURNS / 2, count_of(&fight, "left", "right"));
	EXPECT_EQ(TURNS / 2, count_of(&fight, "right", "left"));
	for (size_t i = 0; i < record_length(fight.waits, ""); i++) {
		json_object *wait = record_row(fight.waits, "", i);
		const uint64_t count = record_number(wait, "count");
		const uint64_t ns = record_number(wait, "total_ns");
		const bool parked = record_flag(wait, "parked");

		EXPECT_BETWEEN(count * record_number(wait, "min_ns"), ns,
			       count * record_number(wait, "max_ns"));
		EXPECT_TRUE(parked || !parked_seen);
		parked_seen = parked;
		if (is_on_the_lock(&fight, wait) && !parked)
			fight_ns += ns;
		EXPECT_FALSE(is_on_the_lock(&fight, wait) && parked);
		if (parked && text_is(wait, "stage", "idle") &&
		    text_is(wait, "releaser", "dispatch"))
			parked_ns += ns;
	}
	/* Each of the eight parked workers waited at least as long as each of the two fighters. */
	EXPECT_GT(fight_ns, 0);
	EXPECT_GE(parked_ns, 4 * fight_ns);
	EXPECT_EQ(record_sum(fight.waits, "", "count"),
		  record_number(fight.record, "profiles.locks.event_total"));
}

FIXTURE_OF_VARIANTS(named)
{
	const char *kinds;
};

FIXTURE_VARIANT_ADD(named, rwlock){ "rwlock condition" };
FIXTURE_VARIANT_ADD(named, parking_lot){ "lot semaphore" };

TEST_F(named, lock_is_known_by_its_frames)
{
	uint64_t contended = 0;
	struct fight fight;

	enter_scratch_directory();
	fight = record_fight(variant->kinds);
	for (size_t i = 0; i < record_length(fight.waits, ""); i++) {
		json_object *wait = record_row(fight.waits, "", i);

		if (text_is(wait, "stage", "left") && text_is(wait, "releaser", "right") &&
		    !record_flag(wait, "parked"))
			contended += record_number(wait, "count");
	}
	/* The fighters may also meet at the C library's own locks. */
	EXPECT_GE(contended, TURNS / 2);
}

TEST(report_puts_the_fight_above_the_parked)
{
	const char *locks, *lock, *parked;
	struct command report;
	struct fight fight;
	char address[32];

	enter_scratch_directory();
	fight = record_fight("flag condition");
	snprintf(address, sizeof(address), "%#lx ", fight.address);
	ASSERT_EQ(0, command_run(&report, "khprof-dump show run.json"));
	locks = strstr(report.out, "Contended locks");
	ASSERT_NE(NULL, locks);
	lock = strstr(locks, address);
	ASSERT_NE(NULL, lock);
	parked = strstr(lock, "Parked: ");
	ASSERT_NE(NULL, parked);
	EXPECT_NE(NULL, strstr(parked, "idle"));
}

TEST(stacks_are_exported_weighted_by_wait)
{
	uint64_t folded_ns = 0, fight_ns = 0;
	struct command folded;
	struct fight fight;

	enter_scratch_directory();
	fight = record_fight("flag semaphore");
	for (size_t i = 0; i < record_length(fight.waits, ""); i++) {
		if (is_on_the_lock(&fight, record_row(fight.waits, "", i)))
			fight_ns += record_number(record_row(fight.waits, "", i), "total_ns");
	}
	ASSERT_EQ(0,
		  command_run(&folded, "khprof-dump show --format folded --view locks run.json"));
	for (char *line = strtok(folded.out, "\n"); line; line = strtok(NULL, "\n")) {
		if (strstr(line, "fight;take_the_lock;"))
			folded_ns += strtoull(strrchr(line, ' '), NULL, 10);
	}
	EXPECT_GT(fight_ns, 0);
	EXPECT_EQ(fight_ns, folded_ns);
}

/* The guest's kernel refuses perf to ordinary users. */
static void give_up_perf(void)
{
	enter_scratch_directory();
	REQUIRE_EQ(0, chown(".", ALICE, ALICE));
	REQUIRE_EQ(0, unsetenv("KHPROF_RECORDS"));
	become_user(ALICE);
}

TEST(without_perf_the_waits_have_no_stacks)
{
	struct fight fight;
	json_object *gap;

	give_up_perf();
	fight = record_fight("flag semaphore");
	EXPECT_EQ(TURNS / 2, count_of(&fight, "left", "right"));
	EXPECT_FALSE(record_flag(fight.waits, "0.parked"));
	gap = record_find(fight.record, "gaps", "what", "profile-locks-stacks");
	ASSERT_NE(NULL, gap);
	EXPECT_EQ(record_sum(fight.waits, "", "count"), record_number(gap, "count"));
}

TEST(full_log_and_full_table_keep_their_totals)
{
	const uint64_t sleeps = LOG_ROWS + 5000;
	json_object *record, *waits, *gap;
	uint64_t overflowed = 0;

	/* The program orders its threads by priority. Sampling would only make it slow. */
	ASSERT_EQ(0, setrlimit(RLIMIT_RTPRIO, &(struct rlimit){ 2, 2 }));
	give_up_perf();
	record = record_from(RECORD "--format json -- futex_flood %lu", sleeps);
	waits = rows_of(record, WAITS);
	gap = record_find(record, "gaps", "what", "profile-locks-lost");
	ASSERT_NE(NULL, gap);
	/* The join may sleep too. */
	EXPECT_BETWEEN(sleeps, record_sum(waits, "", "count"), sleeps + 1);
	for (size_t i = 0; i < record_length(waits, ""); i++) {
		if (record_flag(record_row(waits, "", i), "overflow"))
			overflowed += record_number(record_row(waits, "", i), "count");
	}
	EXPECT_GT(overflowed, record_number(gap, "count"));
}

TEST(without_the_module_a_gap_gives_the_remedy)
{
	json_object *record = record_from(RECORD "--format json --no-module -- true");

	EXPECT_TRUE(record_is_null(record, "profiles"));
	EXPECT_TRUE(gap_says(record, "profile-locks", "needs the module"));
}

TEST_HARNESS_MAIN
