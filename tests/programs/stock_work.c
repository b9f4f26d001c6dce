// SPDX-License-Identifier: GPL-2.0
/* Programs whose exact figures are known, for the tests of recording without the module. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "khprof.h"
#include "stock_work.h"

static int ends[2];

static void check(int succeeded, const char *what)
{
	if (succeeded)
		return;
	perror(what);
	exit(1);
}

/* The sanitizer would take faults of its own, for the pages' shadow. */
static __attribute__((noinline, no_sanitize_address)) void touch(volatile char *pages, long count,
								 long size)
{
	for (long i = 0; i < count; i++)
		pages[i * size] = 1;
}

static void take_faults(const char *name, long count)
{
	const khprof_stage_t stage = khprof_stage_define(name);
	const long size = sysconf(_SC_PAGESIZE);
	char *pages = mmap(NULL, (size_t)(count * size), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(pages != MAP_FAILED, "mmap");
	madvise(pages, (size_t)(count * size), MADV_NOHUGEPAGE);
	{
		KHPROF_SCOPE(stage);
		touch(pages, count, size);
	}
	munmap(pages, (size_t)(count * size));
}

static void nap(const char *name, int count)
{
	const khprof_stage_t stage = khprof_stage_define(name);

	for (int i = 0; i < count; i++) {
		KHPROF_SCOPE(stage);
		nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
	}
}

static void *feed(void *unused)
{
	pthread_setname_np(pthread_self(), "feeder");
	for (int i = 0; i < ITEMS; i++) {
		KHPROF_SCOPE(khprof_stage_define("feed"));
		nanosleep(&(struct timespec){ .tv_nsec = ITEM_NS }, NULL);
		check(write(ends[1], "", 1) == 1, "write");
	}
	return NULL;
}

static void stay_on_this_cpu(void)
{
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	check(!sched_setaffinity(0, sizeof(here), &here), "sched_setaffinity");
}

static void counts(void)
{
	/*
	 * The first round brings in the code and this CPU's pages of the run, so that the second has
	 * only its own faults.
	 */
	stay_on_this_cpu();
	take_faults("warm-up", 1);
	nap("warm-up", 1);
	take_faults("touch", FAULTS);
	nap("nap", NAPS);
}

static void pipeline(void)
{
	pthread_t feeder;
	char byte;

	check(!pipe(ends) && !pthread_create(&feeder, NULL, feed, NULL), "start");
	for (int i = 0; i < ITEMS; i++) {
		KHPROF_SCOPE(khprof_stage_define("take"));
		check(read(ends[0], &byte, 1) == 1, "read");
	}
	pthread_join(feeder, NULL);
}

/* With its recorder stopped, one CPU's ring cannot hold this many faults. */
static void flood(void)
{
	stay_on_this_cpu();
	check(!kill(getppid(), SIGSTOP), "kill");
	take_faults("flood", FLOOD_FAULTS);
	nap("unseen", NAPS);
	check(!kill(getppid(), SIGCONT), "kill");
}

static void *do_nothing(void *unused)
{
	return NULL;
}

static void many_threads(void)
{
	for (int i = 0; i < THREADS; i++) {
		pthread_t thread;

		check(!pthread_create(&thread, NULL, do_nothing, NULL), "pthread_create");
		pthread_join(thread, NULL);
	}
}

static void *become_true(void *unused)
{
	execlp("true", "true", (char *)NULL);
	exit(1);
}

static void exec_from_thread(void)
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, become_true, NULL), "pthread_create");
	pause();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "counts", counts },
		{ "pipeline", pipeline },
		{ "flood", flood },
		{ "many-threads", many_threads },
		{ "exec-from-thread", exec_from_thread },
	};
	struct khprof_run *run;

	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (strcmp(argv[1], cases[i].name) != 0)
			continue;
		check(!khprof_start(NULL, &run), "khprof_start");
		cases[i].run();
		/* The leak checker would start a thread of its own at exit(). */
		_exit(!!khprof_finish(run, KHPROF_STATE_COMPLETED));
	}
	return 2;
}
