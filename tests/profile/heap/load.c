// SPDX-License-Identifier: GPL-2.0
/* Usage: heap_load SCENE [ARGUMENT]. Allocates known amounts; heap_profile_test.c has the sums. */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scene.h"

#define THREADS 4
#define BLOCKS 20000

static volatile size_t too_much = SIZE_MAX / 2;

static void check_and_free(void *block, size_t size, size_t alignment)
{
	must(block && (uintptr_t)block % alignment == 0 && malloc_usable_size(block) >= size);
	memset(block, 0xff, malloc_usable_size(block));
	free(block);
}

static void use_every_form(void)
{
	void *block;

	check_and_free(malloc(1), 1, 16);
	check_and_free(calloc(2, 5), 10, 16);
	check_and_free(aligned_alloc(64, 128), 128, 64);
	check_and_free(memalign(256, 1000), 1000, 256);
	must(!posix_memalign(&block, 4096, 2000));
	check_and_free(block, 2000, 4096);
	check_and_free(valloc(3000), 3000, 4096);
	check_and_free(pvalloc(4000), 4000, 4096);
	kept = realloc(NULL, 20000);
	kept = reallocarray(kept, 3, 100000);
	kept = realloc(kept, 7);
}

static void fail_every_way(void)
{
	void *block;

	must(!malloc(too_much) && errno == ENOMEM);
	must(!calloc(too_much, 4));
	must(!realloc(kept, too_much));
	must(!reallocarray(kept, too_much, 4));
	must(posix_memalign(&block, 3, 8) == EINVAL);
	free(NULL);
}

static void allocate_inside(void)
{
	IN_STAGE("inner", kept = malloc(5));
}

static void forms(void)
{
	IN_STAGE("forms", use_every_form());
	IN_STAGE("failures", fail_every_way());
	IN_STAGE("freeing", free(kept));
	errno = EDOM;
	IN_STAGE("outer", allocate_inside(); kept = malloc(6));
	must(errno == EDOM && !dlerror());
}

static void *blocks[THREADS][BLOCKS];

static void *produce(void *row)
{
	const khprof_stage_t stage = khprof_stage_define("produce");

	for (size_t i = 0; i < BLOCKS; i++)
		IN_SPAN(stage, ((void **)row)[i] = malloc(24));
	return NULL;
}

static void *consume(void *row)
{
	IN_STAGE("consume", for (size_t i = 1; i < BLOCKS; i++) free(((void **)row)[i]));
	return NULL;
}

static void on_threads(void *(*work)(void *))
{
	pthread_t threads[THREADS];

	for (size_t i = 0; i < THREADS; i++)
		must(!pthread_create(&threads[i], NULL, work, blocks[i]));
	for (size_t i = 0; i < THREADS; i++)
		must(!pthread_join(threads[i], NULL));
}

static void threads(void)
{
	on_threads(produce);
	on_threads(consume);
}

/* The child inherits a block and a span, and calls exec inside another, with no descriptors. */
static void family(void)
{
	const struct khprof_span parent = khprof_span_begin(khprof_stage_define("parent"));
	int status;

	kept = malloc(1000);
	if (!fork()) {
		free(kept);
		kept = malloc(20);
		IN_STAGE("child", kept = malloc(300); closefrom(3);
			 execlp(program, program, "successor", NULL));
		_exit(1);
	}
	must(wait(&status) > 0 && !status);
	khprof_span_end(parent);
}

static void successor(void)
{
	IN_STAGE("successor", kept = malloc(40));
}

static void *plugin_function(void *plugin, const char *name)
{
	void *function = dlsym(plugin, name);

	must(function);
	return function;
}

static void *(*touch_storage)(void *);

static void *touch_in_stage(void *unused)
{
	IN_STAGE("storage", touch_storage(NULL));
	return NULL;
}

static void plugin(void)
{
	void *handle = dlopen(argument, RTLD_NOW), *(*function)(void *);

	must(handle);
	touch_storage = plugin_function(handle, "plugin_touch_storage");
	on_threads(touch_in_stage);
	function = plugin_function(handle, "plugin_fail");
	must(function(handle));
	function = plugin_function(handle, "plugin_allocate");
	IN_STAGE("plugin", kept = function(NULL));
	must(!dlclose(handle));
}

/* Every hundredth span keeps its number in bytes, and the first keeps the most until the end. */
static void spans(void)
{
	const khprof_stage_t request = khprof_stage_define("request");
	void *first, *small;

	IN_SPAN(request, first = malloc(1 << 20));
	IN_SPAN(request, small = malloc(1));
	for (size_t i = 1; i <= BLOCKS; i++)
		IN_SPAN(request, kept = malloc(i); if (i % 100) free(kept));
	free(small);
	must(first);
	khprof_span_begin(khprof_stage_define("unfinished"));
	kept = malloc(3);
	_exit(0);
}

NAMED void allocate_small(void)
{
	for (size_t i = 0; i < 200000; i++)
		free(malloc(40));
}

NAMED void allocate_large(void)
{
	for (size_t i = 0; i < 2000; i++)
		kept = malloc(6000);
}

static void mixture(void)
{
	allocate_small();
	allocate_large();
}

NAMED void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		kept = malloc(1);
	__asm__ volatile("");
}

static void depths(void)
{
	IN_STAGE("shallow", descend(40));
	IN_STAGE("deep", descend(200));
}

static void use_hooks_over_malloc(void)
{
	uint32_t tag;

	kept = malloc(500 + sizeof(tag));
	tag = khprof_note_alloc(500);
	khprof_note_free(tag, 500);
	free(kept);
}

static void hooks(void)
{
	IN_STAGE("over-malloc", use_hooks_over_malloc());
	IN_STAGE("own-arena", khprof_note_alloc(500));
}

static void labels(void)
{
	const struct khprof_label label = { "tenant", "blue" };
	const struct khprof_span labelled = khprof_span_begin_labelled(khprof_stage_define("serve"),
								       0, &label, 1);

	kept = malloc(77);
	khprof_span_end(labelled);
	IN_STAGE("serve", kept = malloc(11));
}

static void unseen(void)
{
	must(mmap(NULL, 64 << 20, PROT_READ | PROT_WRITE,
		  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
}

static void seen(void)
{
	kept = malloc(64 << 20);
	memset(kept, 1, 64 << 20);
}

/* How often khprof-dump, the parent, has gone to sleep. */
static unsigned long parents_sleeps(void)
{
	static const char label[] = "voluntary_ctxt_switches:";
	unsigned long sleeps = 0;
	char line[256];
	FILE *file;

	snprintf(line, sizeof(line), "/proc/%d/status", (int)getppid());
	file = fopen(line, "r");
	must(file);
	while (fgets(line, sizeof(line), file)) {
		if (!strncmp(line, label, strlen(label)))
			sleeps = strtoul(line + strlen(label), NULL, 10);
	}
	fclose(file);
	return sleeps;
}

static void hold(void)
{
	IN_STAGE("held", kept = malloc(123456));
	for (const unsigned long first = parents_sleeps(); parents_sleeps() < first + 20;)
		usleep(10000);
	free(kept);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "forms", forms },
		{ "threads", threads },
		{ "family", family },
		{ "plugin", plugin },
		{ "spans", spans },
		{ "successor", successor },
		{ "depths", depths },
		{ "hooks", hooks },
		{ "unseen", unseen },
		{ "seen", seen },
		{ "hold", hold },
		{ "labels", labels },
		{ 0 },
	};
	struct khprof_run *run;

	must(argc > 1);
	/* This one never calls the library. */
	if (!strcmp(argv[1], "mixture")) {
		mixture();
		return 0;
	}
	kept = malloc(9);
	must(!khprof_start(NULL, &run));
	play_scene(scenes, argv);
	return khprof_finish(run, KHPROF_STATE_COMPLETED) ? 1 : 0;
}
