// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: hastened list | hastened CASE [STAGE=FACTOR] | hastened serve | hastened serve-slowly
 *
 * Programs for predict, each with a stage whose cost can really be scaled. "list" prints each case
 * with the word "any" and that stage. A case prints how many nanoseconds it took. The
 * two servers say when they are up, and go on until their input ends. The cases "two-callers" and
 * "countless-stages" are for the call tree, and are not listed.
 *
 * Work lasts until a deadline, since the guest's CPUs take turns and are no faster together.
 */
#include <poll.h>
#include <semaphore.h>
#include <sys/wait.h>

#include "bottleneck.h"

#define ROUNDS 20
#define EACH_ROUND for (int round = 0; round < ROUNDS; round++)
#define WORK(stage, ms) IN_STAGE(stage, work_for(cost(stage, ms)))
#define SLEEP(stage, ms) IN_STAGE(stage, doze(cost(stage, ms)))

static const char *scaled = "";
static double factor = 1;
static pthread_t others[WORKERS];
static int other_count;
static sem_t room, items;
static atomic_int asked, answered;

static long cost(const char *stage, double ms)
{
	return (long)(ms * MILLISECOND * (strcmp(stage, scaled) ? 1 : factor));
}

/* The instruction also passes the emulator on to its next CPU. */
static void idle_a_moment(void)
{
	add_numbers();
#ifdef __x86_64__
	__builtin_ia32_pause();
#else
	__asm__ volatile("yield");
#endif
}

static void work_for(long ns)
{
	for (const long end = read_clock(CLOCK_MONOTONIC) + ns; read_clock(CLOCK_MONOTONIC) < end;)
		idle_a_moment();
}

static void spin_until(const atomic_int *count, int value)
{
	while (*count < value)
		idle_a_moment();
}

static void *call(void *function)
{
	((void (*)(void))function)();
	return NULL;
}

static void beside(void (*function)(void))
{
	check(!pthread_create(&others[other_count++], NULL, call, function), "pthread_create");
}

static void hand_on(void)
{
	IN_STAGE("hand-on", sem_wait(&room));
	sem_post(&items);
}

static void take_over(void)
{
	IN_STAGE("take-over", sem_wait(&items));
	sem_post(&room);
}

static void inner(void)
{
	SLEEP("inner", 20);
}

/* The inner span's time is not the outer one's. */
static void nested(void)
{
	EACH_ROUND IN_STAGE("outer", doze(cost("outer", 30)); inner());
}

static void query_for(const char *caller, double ms)
{
	IN_STAGE("db", doze(cost(caller, ms)));
}

static void two_callers(void)
{
	EACH_ROUND
	{
		IN_STAGE("login", query_for("login", 2));
		IN_STAGE("search", query_for("search", 40));
	}
}

static void countless_stages(void)
{
	char name[16];

	for (int i = 0; i < 1500; i++) {
		snprintf(name, sizeof(name), "stage-%d", i);
		khprof_span_end(khprof_span_begin(khprof_stage_define(name)));
	}
}

static void ship(void)
{
	EACH_ROUND
	{
		take_over();
		SLEEP("ship", 35);
	}
}

static void second_close_behind(void)
{
	beside(ship);
	EACH_ROUND
	{
		SLEEP("pack", 50);
		hand_on();
	}
}

/* The same, but the second stage is another process, which has no spans. */
static void second_without_spans(void)
{
	int ends[2];
	char item;

	check(!pipe(ends), "pipe");
	if (!fork()) {
		close(ends[1]);
		while (read(ends[0], &item, 1) == 1)
			doze(35 * MILLISECOND);
		_exit(0);
	}
	EACH_ROUND
	{
		SLEEP("pack", 50);
		check(write(ends[1], "", 1) == 1, "write");
	}
	close(ends[1]);
}

static void work_unseen(void)
{
	work_for(800 * MILLISECOND);
}

/* Nobody has to wait for the other thread, until the stage gets faster. */
static void beside_one_without_spans(void)
{
	beside(work_unseen);
	SLEEP("fetch", 1000);
}

static void beat_unseen(void)
{
	while (!stopping)
		doze(10 * MILLISECOND);
}

static void churn_unseen(void)
{
	while (!stopping)
		idle_a_moment();
}

/* Both are joined, and yet neither holds the run up. */
static void background_without_spans(void)
{
	beside(beat_unseen);
	beside(churn_unseen);
	EACH_ROUND SLEEP("fetch", 50);
	stopping = true;
}

static void answer(void)
{
	EACH_ROUND
	{
		IN_STAGE("await-question", spin_until(&asked, round + 1));
		SLEEP("look-up", 35);
		answered++;
	}
}

/* No wake-up passes between the two threads, and neither has time to spare. */
static void spinning_in_turns(void)
{
	beside(answer);
	EACH_ROUND
	{
		WORK("prepare", 15);
		asked++;
		IN_STAGE("await-answer", spin_until(&answered, round + 1));
	}
}

static void solve(void)
{
	WORK("solve", 1000);
	answered++;
}

static void spans_of_a_second(void)
{
	beside(solve);
	IN_STAGE("await-answer", spin_until(&answered, 1));
	SLEEP("report", 200);
}

static void count_to(long count)
{
	for (volatile long i = 0; i < count; i++)
		;
}

static void spans_of_microseconds(void)
{
	const long longer = cost("decode", 0.003), shorter = cost("emit", 0.001);

	for (int i = 0; i < 40000; i++) {
		IN_STAGE("decode", count_to(longer));
		IN_STAGE("emit", count_to(shorter));
	}
}

static void query(void)
{
	EACH_ROUND
	{
		SLEEP("query", 35);
		SLEEP("format", 15);
	}
}

static void many_in_one_stage(void)
{
	for (int i = 0; i < WORKERS; i++)
		beside(query);
}

static struct khprof_context context;
static struct khprof_suspended future;

static void carry_on(void)
{
	EACH_ROUND
	{
		struct khprof_span span;

		sem_wait(&items);
		span = round % 2 ? khprof_context_enter(&context) : khprof_span_resume(&future);
		doze(cost("request", 35));
		khprof_span_end(span);
		sem_post(&room);
	}
}

/* A stage is carried to another thread, by turns as a suspended span and as a context. */
static void carried(void)
{
	sem_init(&room, 0, 0);
	beside(carry_on);
	EACH_ROUND
	{
		const struct khprof_span span = khprof_span_begin(khprof_stage_define("request"));

		context = khprof_context_capture();
		if (round % 2 == 0)
			future = khprof_span_suspend(span);
		sem_post(&items);
		sem_wait(&room);
		if (round % 2)
			khprof_span_end(span);
		SLEEP("reply", 15);
	}
}

static void on_storage(void)
{
	for (long i = 0; i < cost("commit", 0.0004); i++)
		IN_STAGE("commit", sync_a_page());
	SLEEP("report", 100);
}

static void await_turn(long *turn_ns, long period_ns)
{
	*turn_ns += period_ns;
	IN_STAGE("await-turn",
		 clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				 &(struct timespec){ *turn_ns / 1000000000, *turn_ns % 1000000000 },
				 NULL));
}

/* A faster stage only leaves more time until the next turn. */
static void on_a_schedule(void)
{
	long turn_ns = read_clock(CLOCK_MONOTONIC);

	EACH_ROUND
	{
		SLEEP("render", 35);
		await_turn(&turn_ns, 35 * MILLISECOND + cost("await-turn", 15));
	}
}

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;

static void rebuild(void)
{
	while (!stopping) {
		pthread_mutex_lock(&table);
		SLEEP("rebuild", 40);
		pthread_mutex_unlock(&table);
		SLEEP("rest", 21);
	}
}

/* A faster stage fits into fewer gaps, so pausing the other thread makes even the real run shorter. */
static void between_rebuilds(void)
{
	beside(rebuild);
	for (int i = 0; i < 4 * ROUNDS; i++) {
		IN_STAGE("await-table", pthread_mutex_lock(&table); pthread_mutex_unlock(&table));
		SLEEP("look-up", 4);
	}
	stopping = true;
}

static const struct {
	const char *name, *stage;
	void (*run)(void);
} cases[] = {
	{ "nested", "outer", nested },
	{ "second-close-behind", "pack", second_close_behind },
	{ "second-without-spans", "pack", second_without_spans },
	{ "beside-one-without-spans", "fetch", beside_one_without_spans },
	{ "background-without-spans", "fetch", background_without_spans },
	{ "spinning-in-turns", "look-up", spinning_in_turns },
	{ "spans-of-a-second", "solve", spans_of_a_second },
	{ "spans-of-microseconds", "decode", spans_of_microseconds },
	{ "many-in-one-stage", "query", many_in_one_stage },
	{ "carried", "request", carried },
	{ "on-storage", "commit", on_storage },
	{ "between-rebuilds", "look-up", between_rebuilds },
	{ "on-a-schedule", "render", on_a_schedule },
};

static bool has_input(void)
{
	return !poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0);
}

static void handle(void)
{
	const khprof_job_t job = khprof_job_begin(0);
	const struct khprof_job_visit visit = khprof_job_enter(job);

	SLEEP("pack", 20);
	SLEEP("label", 5);
	khprof_job_leave(visit);
	khprof_job_end(job, NULL);
}

static void ship_all(void)
{
	const khprof_counter_t parcels = khprof_counter_define("parcels", KHPROF_UNIT_COUNT);

	for (take_over(); !stopping; take_over()) {
		SLEEP("ship", 10);
		khprof_add(parcels, 1);
		if (!asked++)
			check(puts("up") >= 0 && !fflush(stdout), "puts");
	}
}

/* With a period, the requests come at a pace of their own. */
static void serve(long period_ns)
{
	long turn_ns = read_clock(CLOCK_MONOTONIC);

	beside(ship_all);
	while (has_input()) {
		handle();
		hand_on();
		if (period_ns)
			await_turn(&turn_ns, period_ns);
	}
	stopping = true;
	sem_post(&items);
}

static void run_case(const char *name)
{
	if (!strncmp(name, "serve", strlen("serve")))
		return serve(strcmp(name, "serve") ? 60 * MILLISECOND : 0);
	if (!strcmp(name, "two-callers"))
		return two_callers();
	if (!strcmp(name, "countless-stages"))
		return countless_stages();
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		if (!strcmp(cases[i].name, name))
			return cases[i].run();
	}
	fprintf(stderr, "hastened: no case %s\n", name);
	exit(2);
}

int main(int argc, char **argv)
{
	char *equals = argc > 2 ? strchr(argv[2], '=') : NULL;
	struct khprof_run *run;
	long start_ns;

	if (argc < 2 || !strcmp(argv[1], "list")) {
		for (size_t i = 0; i < COUNT_OF(cases); i++)
			printf("%s any %s\n", cases[i].name, cases[i].stage);
		return 0;
	}
	if (equals) {
		*equals = '\0';
		scaled = argv[2];
		factor = strtod(equals + 1, NULL);
	}
	sem_init(&room, 0, 2);
	sem_init(&items, 0, 0);
	check(!khprof_start(NULL, &run), "khprof_start");
	start_ns = read_clock(CLOCK_MONOTONIC);
	run_case(argv[1]);
	IN_STAGE("join", join_threads(others, other_count); wait(NULL));
	printf("%ld\n", read_clock(CLOCK_MONOTONIC) - start_ns);
	return !!khprof_finish(run, KHPROF_STATE_COMPLETED);
}
