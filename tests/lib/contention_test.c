// SPDX-License-Identifier: GPL-2.0
/* Many threads record into the same cells while they move and signal each other. */
#include <sched.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "harness.h"
#include "lib/base/rseq.h"

#ifdef KHPROF_HAVE_RSEQ
#include <sys/rseq.h>
#endif

#define THREADS 64
#define ROUNDS 24
#define ADDS 10000
#define WITHOUT_RSEQ "without-rseq"

static pthread_barrier_t barrier;
static pthread_t threads[THREADS];
static cpu_set_t allowed;
static uint64_t signals;
static bool mixed;

static void record(int adds)
{
	KHPROF_SCOPE(KHPROF_STAGE_DECODE);

	for (int i = 0; i < adds; i++)
		khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
	for (int i = 0; i < adds / 100; i++)
		khprof_observe(KHPROF_DISTRIBUTION_ML_BATCH_SIZE, 3);
}

static void record_in_handler(int signal)
{
	record(100);
	__atomic_add_fetch(&signals, 1, __ATOMIC_RELAXED);
}

static void unregister_rseq(void)
{
#ifdef KHPROF_HAVE_RSEQ
	/* glibc registers 32 bytes at the least, whatever size it publishes. */
	REQUIRE_EQ(0, syscall(SYS_rseq, (char *)__builtin_thread_pointer() + __rseq_offset,
			      MAX(__rseq_size, 32), RSEQ_FLAG_UNREGISTER, RSEQ_SIG));
#endif
}

static void disturb(uint64_t *seed)
{
	const pthread_t victim = threads[next_random(seed) % THREADS];
	cpu_set_t set;

	do {
		CPU_ZERO(&set);
		CPU_SET(next_random(seed) % CPU_SETSIZE, &set);
		CPU_AND(&set, &set, &allowed);
	} while (!CPU_COUNT(&set));
	REQUIRE_EQ(0, pthread_setaffinity_np(victim, sizeof(set), &set));
	REQUIRE_EQ(0, pthread_kill(victim, SIGUSR1));
}

static void *contend(void *arg)
{
	const long index = (pthread_t *)arg - threads;
	uint64_t seed = index + 1;

	pthread_barrier_wait(&barrier);
	for (int round = 0; round < ROUNDS; round++) {
		/* Half of the threads lose rseq, some before their first call, some after. */
		if (mixed && index % 2 && round == index % 8 / 2)
			unregister_rseq();
		record(ADDS);
		disturb(&seed);
	}
	/* No thread may exit while others could still pick it to signal. */
	pthread_barrier_wait(&barrier);
	return NULL;
}

static bool nothing_is_lost(void)
{
	struct khprof_run *run = run_start();
	struct khprof_snapshot *s;
	uint64_t adds;
	bool right;

	REQUIRE_EQ(0, sched_getaffinity(0, sizeof(allowed), &allowed));
	REQUIRE_EQ(0, pthread_barrier_init(&barrier, NULL, THREADS + 1));
	on_signal(SIGUSR1, record_in_handler);
	for (int i = 0; i < THREADS; i++)
		threads[i] = thread_start(contend, &threads[i]);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < THREADS; i++)
		thread_join(threads[i]);
	s = run_finish(run);

	adds = (uint64_t)THREADS * ROUNDS * ADDS + signals * 100;
	REQUIRE(signals >= THREADS);
	REQUIRE_EQ(adds, value_of(s, "input-units"));
	REQUIRE_EQ(adds / 100, metric_of(s, "ml-batch-size")->count);
	REQUIRE_EQ(adds / 100 * 3, value_of(s, "ml-batch-size"));
	REQUIRE_EQ((uint64_t)THREADS * ROUNDS + signals, stage_of(s, "decode")->calls);
	right = !in_guest() || adds_up(s);
	khprof_snapshot_free(s);
	return right;
}

TEST(threads_without_rseq_lose_nothing)
{
	const pid_t child = child_fork();

	if (!child) {
		REQUIRE_EQ(0, setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0", 1));
		execl("/proc/self/exe", "contention_test", WITHOUT_RSEQ, NULL);
		FAIL("cannot run the test again");
	}
	EXPECT_EQ(0, child_wait(child));
}

/* Only glibc registers rseq. */
#ifdef __GLIBC__
TEST(threads_with_rseq_lose_nothing)
{
	ASSERT_TRUE(khprof_have_rseq());
	EXPECT_TRUE(nothing_is_lost());
}

TEST(threads_with_and_without_rseq_lose_nothing)
{
	mixed = true;
	EXPECT_TRUE(nothing_is_lost());
}

static void add_a_thousand(void)
{
	for (int i = 0; i < 1000; i++)
		khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
}

static void add_a_thousand_without_rseq(void)
{
	static __thread bool unregistered;

	if (!unregistered)
		unregister_rseq();
	unregistered = true;
	add_a_thousand();
}

/* With a thread of each kind on every CPU, any shared cell sees both at the same time. */
TEST(atomic_adds_and_rseq_adds_do_not_undo_each_other)
{
	struct khprof_run *run = run_start();
	struct crowd *with = crowd_start(GUEST_CPUS, add_a_thousand);
	struct crowd *without = crowd_start(GUEST_CPUS, add_a_thousand_without_rseq);
	uint64_t rounds;

	sleep_for(500 * MILLISECOND);
	rounds = crowd_stop(with) + crowd_stop(without);
	EXPECT_EQ(rounds * 1000, value_of(run_finish(run), "input-units"));
}
#endif

int main(int argc, char **argv)
{
	/* glibc reads its tunables only when a program starts. */
	if (argc == 2 && !strcmp(argv[1], WITHOUT_RSEQ)) {
		REQUIRE(!khprof_have_rseq());
		return !nothing_is_lost();
	}
	return test_harness_run(argc, argv);
}
