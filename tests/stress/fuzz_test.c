// SPDX-License-Identifier: GPL-2.0
/* Random use and misuse of the device and the netlink family, beside a run that must stay exact. */
#include <inttypes.h>

#include "family.h"
#include "fuzzer/fuzzer.h"

#define OPERATIONS_PER_LIFE 8000
/* How far past its size a campaign may go for an outcome that it has not seen. */
#define MAX_EXTRA_OPERATIONS 2000000

static struct witness {
	uint64_t rounds;
	bool dismissed;
} * witness;

static void bear_witness(struct khprof_run *run, struct gate *gate)
{
	const struct khprof_snapshot *s;

	warm_up();
	for (gate_stop(gate); !witness->dismissed; gate_stop(gate)) {
		IN_STAGE("fault", take_faults(10));
		IN_STAGE("write", write_nowhere(2, 7));
	}
	s = run_finish(run);
	REQUIRE_EQ(10 * witness->rounds, kernel_of(s, "fault")->minor_faults);
	REQUIRE_EQ(14 * witness->rounds, kernel_of(s, "write")->write_chars);
	REQUIRE_EQ(14 * witness->rounds, s->run.row->totals.write_chars);
	REQUIRE(adds_up(s));
}

/* Workers that run side by side, and then die with all that they hold. */
static void live_one_generation(const struct child_run *observed)
{
	for (int i = 0; i < WORKERS; i++) {
		const uint64_t stream = random_bits();
		const uid_t uid = one_in(2) ? ALICE : 0;
		const pid_t worker = child_fork();

		if (!worker) {
			random_begin(stream);
			become_user(uid);
			worker_run(OPERATIONS_PER_LIFE);
		}
		campaign->workers[i] = worker;
	}
	witness->rounds++;
	gate_open(observed->gate);
	for (int i = 0; i < WORKERS; i++) {
		const int status = child_wait(campaign->workers[i]);

		REQUIRE(!status || status == -SIGKILL);
	}
	gate_wait(observed->gate);
}

static void fuzz(void)
{
	const uint64_t size = stress_size(30000, 1000000);
	struct child_run observed;
	uint64_t noted = 0;

	campaign = shared_memory(sizeof(*campaign));
	witness = shared_memory(sizeof(*witness));
	campaign->family = client_open()->family;
	setting_write(MODULE_PARAMETER("max_tasks"), "64");
	observed = child_run_start(BOB, bear_witness);
	gate_wait(observed.gate);
	campaign->ids[0] = observed.id;
	/* Limits low enough for the workers to hit, and to bound what a mutated size can take. */
	setting_write(MODULE_PARAMETER("max_memory_mb"), "16");
	setting_write(MODULE_PARAMETER("max_runs"), "8");
	setting_write(MODULE_PARAMETER("retained_runs"), "3");
	setting_write(MODULE_PARAMETER("max_wait_s"), "0");
	REQUIRE_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, campaign->mailbox));

	while (campaign->operations < size + (campaign_is_thorough() ? 0 : MAX_EXTRA_OPERATIONS)) {
		live_one_generation(&observed);
		if (campaign->operations / 100000 > noted)
			note("past %" PRIu64 " operations", ++noted * 100000);
	}
	campaign_print();
	REQUIRE(campaign_is_thorough());
	witness->dismissed = true;
	child_run_release(&observed);
}

TEST(random_calls_harm_nothing_and_reach_every_outcome)
{
	stress_run(fuzz);
}

TEST_HARNESS_MAIN
