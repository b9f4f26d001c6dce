// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: stepwise <STEPS
 *
 * Takes the steps that its input names, and prints its pid after each. Each piece of work has a
 * function and a stage of its own, so a sample's stack shows which stage it should have.
 */
#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "khprof.h"

#define TICKS 15
#define FLOOD_TICKS 300

/* gcc would otherwise merge functions that are alike, or clone them under other names. */
#if __has_attribute(noipa)
#define KEPT_APART __attribute__((noipa))
#else
#define KEPT_APART __attribute__((noinline))
#endif

#define WORK(name, call)                                        \
	static KEPT_APART void work_##name(void)                \
	{                                                       \
		call;                                           \
		__asm__ volatile(""); /* against a tail call */ \
	}                                                       \
                                                                \
	static void name(void)                                  \
	{                                                       \
		KHPROF_SCOPE(khprof_stage_define(#name));       \
		work_##name();                                  \
	}

static volatile sig_atomic_t ticks_left;
static char step[16];
static pthread_t thread;
static sem_t released;

static void must(bool succeeded)
{
	if (!succeeded)
		err(EXIT_FAILURE, "cannot take the step '%s'", step);
}

static void count_tick(int number)
{
	ticks_left--;
}

/* Time can pass in one leap, with no sample in it. Timer interrupts cannot. */
static void compute(int ticks)
{
	const struct itimerval every_tick = { { 0, 1 }, { 0, 1 } };

	ticks_left = ticks;
	must(signal(SIGPROF, count_tick) != SIG_ERR && !setitimer(ITIMER_PROF, &every_tick, NULL));
	while (ticks_left > 0)
		;
	must(!setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL));
}

static long preemptions(void)
{
	struct rusage usage;

	must(!getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nivcsw;
}

/* The caller has confined the program to one CPU. */
static void lose_cpu(void)
{
	const long enough = preemptions() + 10;
	const pid_t rival = fork();

	must(rival >= 0);
	if (!rival) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			;
	}
	while (preemptions() < enough)
		;
	must(!kill(rival, SIGKILL) && waitpid(rival, NULL, 0) == rival);
}

WORK(inner, compute(TICKS))
WORK(outer, compute(TICKS))
WORK(in_thread, compute(TICKS))
WORK(in_child, compute(TICKS))
WORK(flood, compute(FLOOD_TICKS))
WORK(contend, lose_cpu())
WORK(idle, step[scanf("%15s", step) == 1 ? sizeof(step) - 1 : 0] = '\0')

static void nested(void)
{
	const struct khprof_label label = { "tenant", "north" };
	const struct khprof_span span = khprof_span_begin_labelled(khprof_stage_define("outer"), 0,
								   &label, 1);

	inner();
	work_outer();
	khprof_span_end(span);
}

static KEPT_APART void work_outside(void)
{
	compute(TICKS);
	__asm__ volatile("");
}

static void *helper(void *unused)
{
	prctl(PR_SET_NAME, "helper");
	while (sem_wait(&released))
		;
	in_thread();
	return NULL;
}

static void start_thread(void)
{
	must(!sem_init(&released, 0, 0) && !pthread_create(&thread, NULL, helper, NULL));
}

static void release_thread(void)
{
	must(!sem_post(&released) && !pthread_join(thread, NULL));
}

static void start_child(void)
{
	const pid_t child = fork();

	if (!child) {
		in_child();
		_exit(0);
	}
	must(child > 0 && waitpid(child, NULL, 0) == child);
}

static void start_run(void)
{
	struct khprof_run *run;

	must(!khprof_start(NULL, &run));
}

static void hide(void)
{
	must(!prctl(PR_SET_DUMPABLE, 0));
}

static const struct {
	const char *name;
	void (*take)(void);
} steps[] = {
	{ "start", start_run },
	{ "hide", hide },
	{ "outer", outer },
	{ "nested", nested },
	{ "outside", work_outside },
	{ "thread", start_thread },
	{ "release", release_thread },
	{ "child", start_child },
	{ "flood", flood },
	{ "contend", contend },
};

int main(void)
{
	for (idle(); *step; idle()) {
		size_t i = 0;

		while (strcmp(steps[i].name, step))
			must(++i < sizeof(steps) / sizeof(*steps));
		steps[i].take();
		dprintf(STDOUT_FILENO, "%d\n", getpid());
	}
	return 0;
}
