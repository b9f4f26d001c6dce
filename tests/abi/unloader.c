// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: unloader finished|unfinished PLUGIN
 *        unloader library LIBRARY
 *        unloader pair PLUGIN PLUGIN
 *
 * Unloads code that threads have recorded through, while they go on running. They are then
 * signalled, which makes the kernel look at their latest restartable sequence, and they exit,
 * which runs any destructors of theirs.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "khprof.h"
#include "plugin.h"
#include "require.h"

#define THREADS 4
#define CALLS 1000
#define LOADS 4

static pthread_t threads[THREADS];
static void (*record)(void);
static bool goes_on_recording, stop;
static uint64_t calls;
static sem_t ready, signalled;

static void on_signal(int signal)
{
	sem_post(&signalled);
}

static void *work(void *unused)
{
	uint64_t count;

	for (count = 0; count < CALLS; count++)
		record();
	sem_post(&ready);
	/* It does not sleep: a switch makes the kernel forget the sequence. */
	while (!__atomic_load_n(&stop, __ATOMIC_ACQUIRE)) {
		if (goes_on_recording) {
			record();
			count++;
		}
	}
	__atomic_add_fetch(&calls, count, __ATOMIC_RELAXED);
	return NULL;
}

static void start_threads(void)
{
	stop = false;
	for (int i = 0; i < THREADS; i++)
		REQUIRE_EQ(0, pthread_create(&threads[i], NULL, work, NULL));
	for (int i = 0; i < THREADS; i++)
		REQUIRE_EQ(0, sem_wait(&ready));
}

static void signal_and_end_threads(void)
{
	REQUIRE_EQ(0, raise(SIGUSR1));
	for (int i = 0; i < THREADS; i++)
		REQUIRE_EQ(0, pthread_kill(threads[i], SIGUSR1));
	for (int i = 0; i <= THREADS; i++)
		REQUIRE_EQ(0, sem_wait(&signalled));
	__atomic_store_n(&stop, true, __ATOMIC_RELEASE);
	for (int i = 0; i < THREADS; i++)
		REQUIRE_EQ(0, pthread_join(threads[i], NULL));
}

static void *loaded(void *result)
{
	if (!result)
		FAIL("%s", dlerror());
	return result;
}

static void unload_plugin(const char *path, bool finish)
{
	void *handle = loaded(dlopen(path, RTLD_NOW));
	const struct plugin *plugin = loaded(dlsym(handle, "plugin"));

	REQUIRE_EQ(0, plugin->start());
	record = plugin->record;
	start_threads();
	REQUIRE_EQ(THREADS * CALLS, plugin->recorded());
	record();
	if (finish)
		REQUIRE_EQ(0, plugin->finish());
	REQUIRE_EQ(0, dlclose(handle));
	REQUIRE(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
	signal_and_end_threads();
}

#define FUNCTION(handle, name) ((__typeof__(&name))loaded(dlsym(handle, #name)))

static __typeof__(&khprof_call_span_begin) begin;
static __typeof__(&khprof_call_span_end) end;

static void record_directly(void)
{
	end(begin(KHPROF_STAGE_DECODE));
}

/* The shared library stays loaded, so threads may even be inside it at dlclose(). */
static void unload_library(const char *path)
{
	void *handle = loaded(dlopen(path, RTLD_NOW));
	const struct khprof_stage_stats *stage;
	struct khprof_snapshot *snapshot;
	struct khprof_run *run;

	REQUIRE_EQ(0, FUNCTION(handle, khprof_start)(NULL, &run));
	begin = FUNCTION(handle, khprof_call_span_begin);
	end = FUNCTION(handle, khprof_call_span_end);
	record = record_directly;
	goes_on_recording = true;
	calls = 0;
	start_threads();
	REQUIRE_EQ(0, dlclose(handle));
	signal_and_end_threads();

	handle = loaded(dlopen(path, RTLD_NOW));
	REQUIRE_EQ(0, FUNCTION(handle, khprof_snapshot_take)(run, &snapshot));
	stage = FUNCTION(handle, khprof_snapshot_find_stage)(snapshot, "decode");
	REQUIRE_EQ(calls, stage->calls);
	FUNCTION(handle, khprof_snapshot_free)(snapshot);
	REQUIRE_EQ(0, FUNCTION(handle, khprof_finish)(run, KHPROF_STATE_COMPLETED));
	REQUIRE_EQ(0, dlclose(handle));
}

/* The second forwards to the first, which is closed before it. */
static void unload_pair(const char *first_path, const char *second_path)
{
	void *handles[] = { loaded(dlopen(first_path, RTLD_NOW)),
			    loaded(dlopen(second_path, RTLD_NOW)) };
	const struct plugin *first = loaded(dlsym(handles[0], "plugin"));
	const struct plugin *second = loaded(dlsym(handles[1], "plugin"));

	REQUIRE_EQ(0, first->start());
	REQUIRE_EQ(0, second->start());
	first->record();
	REQUIRE_EQ(0, first->finish());
	REQUIRE_EQ(0, dlclose(handles[0]));
	second->record();
	REQUIRE_EQ(2, second->recorded());
	REQUIRE_EQ(0, second->finish());
	REQUIRE_EQ(0, dlclose(handles[1]));
	REQUIRE(!dlopen(first_path, RTLD_NOW | RTLD_NOLOAD));
}

static unsigned long mapped_pages(void)
{
	FILE *statm = fopen("/proc/self/statm", "re");
	char line[128];

	REQUIRE(statm && fgets(line, sizeof(line), statm) && !fclose(statm));
	return strtoul(line, NULL, 10);
}

int main(int argc, char **argv)
{
	unsigned long pages = 0, growth = 0;
	int loads;

	REQUIRE(argc >= 3 && !sem_init(&ready, 0, 0) && !sem_init(&signalled, 0, 0));
	REQUIRE(signal(SIGUSR1, on_signal) != SIG_ERR);
	/* A run that nobody finished would be in the next one's way. */
	for (loads = 0; loads < (strcmp(argv[1], "unfinished") ? LOADS : 1); loads++) {
		if (!strcmp(argv[1], "library"))
			unload_library(argv[2]);
		else if (!strcmp(argv[1], "pair"))
			unload_pair(argv[2], argv[3]);
		else
			unload_plugin(argv[2], !strcmp(argv[1], "finished"));
		growth = mapped_pages() - pages;
		pages += growth;
	}
	printf("the last load left %ld pages\n", (long)growth);
	printf("unloaded %d times\n", loads);
	return 0;
}
