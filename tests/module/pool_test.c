// SPDX-License-Identifier: GPL-2.0
/* A daemon's requests on a work-stealing pool: each job gets exactly its own figures. */
#include <fcntl.h>

#include "harness.h"
#include "machine.h"

#define WORKERS 4
#define AT_ONCE 8
#define PIECES 3
#define ROOM (AT_ONCE * PIECES)

struct request {
	khprof_job_t job;
	uint64_t id;
	int pieces_left;
};

/* The owner works at the back, and thieves take from the front. */
static struct deque {
	pthread_mutex_t lock;
	struct request *piece[ROOM];
	uint64_t front, back;
} deques[WORKERS];

static struct request requests[AT_ONCE];
static uint64_t job_count, next_id, ended, steals;
static struct khprof_kernel sum_of_jobs;
static uint64_t self_ns_of_jobs;
static pthread_mutex_t sums_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t *queued, *all_ended;
static int zeros;

static uint64_t size_of(uint64_t id)
{
	return 1 + id % 97;
}

static void admit(struct request *request, struct deque *deque)
{
	request->id = __atomic_fetch_add(&next_id, 1, __ATOMIC_RELAXED);
	if (request->id >= job_count)
		return;
	request->job = khprof_job_begin(request->id);
	request->pieces_left = PIECES;
	pthread_mutex_lock(&deque->lock);
	for (int i = 0; i < PIECES; i++)
		deque->piece[deque->back++ % ROOM] = request;
	pthread_mutex_unlock(&deque->lock);
	for (int i = 0; i < PIECES; i++)
		event_post(queued);
}

/* The semaphore has promised that some deque has a piece, or that all is done. */
static struct request *take(size_t me)
{
	for (size_t i = me; __atomic_load_n(&ended, __ATOMIC_RELAXED) < job_count; i++) {
		struct deque *deque = &deques[i % WORKERS];
		struct request *request = NULL;

		pthread_mutex_lock(&deque->lock);
		if (deque->front < deque->back && i % WORKERS == me) {
			request = deque->piece[--deque->back % ROOM];
		} else if (deque->front < deque->back) {
			request = deque->piece[deque->front++ % ROOM];
			__atomic_fetch_add(&steals, 1, __ATOMIC_RELAXED);
		}
		pthread_mutex_unlock(&deque->lock);
		if (request)
			return request;
	}
	return NULL;
}

static void serve_piece(const struct request *request)
{
	const struct khprof_job_visit visit = khprof_job_enter(request->job);
	const struct khprof_span span = khprof_span_begin(KHPROF_STAGE_SOURCE_READ);
	char buffer[128];

	REQUIRE_EQ(size_of(request->id), read(zeros, buffer, size_of(request->id)));
	khprof_add(KHPROF_COUNTER_INPUT_BYTES, request->id + 1);
	khprof_span_end(span);
	khprof_job_leave(visit);
}

static void conclude(const struct request *request)
{
	const struct khprof_kernel *kernel;
	struct khprof_snapshot *numbers;

	REQUIRE_EQ(0, khprof_job_end(request->job, &numbers));
	kernel = &khprof_snapshot_run(numbers)->totals;
	REQUIRE_EQ(PIECES * size_of(request->id), kernel->read_chars);
	REQUIRE_EQ(PIECES, kernel->read_syscalls);
	REQUIRE_EQ(PIECES * (request->id + 1), value_of(numbers, "input-bytes"));
	REQUIRE_EQ(PIECES, stage_of(numbers, "source-read")->calls);
	REQUIRE(stage_of(numbers, "source-read")->self_ns <= four_times(kernel));
	pthread_mutex_lock(&sums_lock);
	sum_of_jobs.read_chars += kernel->read_chars;
	sum_of_jobs.read_syscalls += kernel->read_syscalls;
	self_ns_of_jobs += stage_of(numbers, "source-read")->self_ns;
	pthread_mutex_unlock(&sums_lock);
	khprof_snapshot_free(numbers);
}

static void *work(void *deque)
{
	const size_t me = (struct deque *)deque - deques;
	struct request *request;

	for (;;) {
		event_wait(queued);
		request = take(me);
		if (!request)
			return NULL;
		serve_piece(request);
		if (__atomic_sub_fetch(&request->pieces_left, 1, __ATOMIC_ACQ_REL))
			continue;
		conclude(request);
		admit(request, deque);
		if (__atomic_add_fetch(&ended, 1, __ATOMIC_RELAXED) == job_count)
			event_post(all_ended);
	}
}

TEST(hundred_thousand_jobs_eight_at_a_time_have_exact_sums)
{
	struct khprof_run *run = run_start_at(KHPROF_DETAIL_IO);
	const struct khprof_snapshot *s;
	pthread_t workers[WORKERS];

	job_count = repeats(100000);
	queued = event_new();
	all_ended = event_new();
	zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
	for (int i = 0; i < AT_ONCE; i++)
		admit(&requests[i], &deques[0]);
	for (int i = 0; i < WORKERS; i++)
		workers[i] = thread_start(work, &deques[i]);
	event_wait(all_ended);
	for (int i = 0; i < WORKERS; i++)
		event_post(queued);
	for (int i = 0; i < WORKERS; i++)
		thread_join(workers[i]);
	s = run_finish(run);

	EXPECT_GT(steals, 0);
	EXPECT_EQ(job_count, s->summary.row->job_count);
	EXPECT_EQ(PIECES * job_count * (job_count + 1) / 2, value_of(s, "input-bytes"));
	EXPECT_EQ(PIECES * job_count, stage_of(s, "source-read")->calls);
	EXPECT_TRUE(figures_match(&sum_of_jobs, kernel_of(s, "source-read"), IO_FIELDS));
	EXPECT_EQ(self_ns_of_jobs, stage_of(s, "source-read")->self_ns);
	EXPECT_EQ(10, s->jobs.count);
	EXPECT_FALSE(has_gap(s, "jobs") || has_gap(s, "job-visits") || has_gap(s, "busy-jobs"));
	EXPECT_TRUE(adds_up(s));
}

FIXTURE_AT_EACH_DETAIL(level);

TEST_F(level, each_of_a_thousand_open_jobs_gets_its_own_faults_and_none_for_its_row)
{
	struct khprof_run *run = run_start_at(variant->detail);
	const khprof_stage_t stage = khprof_stage_define("faulting");
	const struct khprof_snapshot *s;

	khprof_span_end(khprof_span_begin(stage));
	warm_up();
	for (int i = 0; i < 1000; i++) {
		const struct khprof_job_visit visit = khprof_job_enter(khprof_job_begin(i));
		const struct khprof_span span = khprof_span_begin(stage);

		take_faults(1 + i % 3);
		khprof_span_end(span);
		khprof_job_leave(visit);
	}
	s = run_finish(run);

	ASSERT_EQ(1000, s->jobs.count);
	for (int i = 0; i < 1000; i++)
		ASSERT_EQ(1 + s->jobs.row[i].id % 3, s->jobs.row[i].kernel.minor_faults);
	EXPECT_TRUE(adds_up(s));
}

TEST_F(level, interleaved_jobs_get_their_own_faults_sleeps_and_time)
{
	struct khprof_run *run = run_start_at(variant->detail);
	const khprof_job_t jobs[] = { khprof_job_begin(0), khprof_job_begin(1) };
	struct khprof_snapshot *numbers[2];

	warm_up();
	for (int i = 0; i < 40; i++) {
		const struct khprof_job_visit visit = khprof_job_enter(jobs[i % 2]);

		if (i % 2)
			take_sleeps(1);
		else
			take_faults(50);
		khprof_job_leave(visit);
		take_faults(3);
	}
	ASSERT_EQ(0, khprof_job_end(jobs[0], &numbers[0]));
	ASSERT_EQ(0, khprof_job_end(jobs[1], &numbers[1]));

	EXPECT_TRUE(figures_match(FIGURES(.minor_faults = 1000), &numbers[0]->run.row->totals,
				  FAULT_FIELDS | FIELD(voluntary_switches) | FIELD(sleep_ns)));
	EXPECT_TRUE(figures_match(FIGURES(.voluntary_switches = 20), &numbers[1]->run.row->totals,
				  FAULT_FIELDS | FIELD(voluntary_switches)));
	EXPECT_GT(numbers[0]->run.row->totals.cpu_ns, 0);
	EXPECT_BETWEEN(AT_LEAST(20 * MILLISECOND), four_times(&numbers[1]->run.row->totals),
		       numbers[1]->run.row->wall_ns);
	EXPECT_EQ(variant->detail == KHPROF_DETAIL_IO ? 0 : IO_FIELDS,
		  unknown_fields(&numbers[0]->run.row->totals));
	EXPECT_TRUE(adds_up(run_finish(run)));
}

TEST(job_calls_make_no_system_call)
{
	struct khprof_run *run = run_start();
	const pid_t child = child_fork();

	if (!child) {
		warm_up();
		allow_only_exit();
		for (int i = 0; i < 1000; i++) {
			const khprof_job_t job = khprof_job_begin(i);
			const struct khprof_job_visit visit = khprof_job_enter(job);

			khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
			khprof_job_leave(visit);
			khprof_job_end(job, NULL);
		}
		_exit(0);
	}
	ASSERT_EQ(0, child_wait(child));
	EXPECT_EQ(1000, run_finish(run)->summary.row->job_count);
}

TEST_HARNESS_MAIN
