/* SPDX-License-Identifier: GPL-2.0 */
/* For programs that play one of several scenes, each of which allocates known amounts. */
#ifndef TESTS_HEAP_SCENE_H
#define TESTS_HEAP_SCENE_H

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <khprof.h>

#define NAMED static __attribute__((noinline, noclone))
#define IN_SPAN(stage, statement)                                         \
	do {                                                              \
		const struct khprof_span span = khprof_span_begin(stage); \
                                                                          \
		statement;                                                \
		khprof_span_end(span);                                    \
	} while (0)
#define IN_STAGE(name, statement) IN_SPAN(khprof_stage_define(name), statement)
#define must(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

struct scene {
	const char *name;
	void (*play)(void);
};

static void *volatile kept;
static const char *program, *argument;

/* Takes "SCENE [ARGUMENT]". @scenes ends with an empty one. */
static inline void play_scene(const struct scene *scenes, char **argv)
{
	program = argv[0];
	must(argv[1]);
	argument = argv[2];
	while (scenes->name && strcmp(scenes->name, argv[1]))
		scenes++;
	must(scenes->name);
	scenes->play();
}

static inline void join_run(void)
{
	struct khprof_run *run;

	must(!khprof_start(NULL, &run));
}

static inline void await_success(pid_t child)
{
	int status;

	must(child > 0 && waitpid(child, &status, __WALL) == child && !status);
}

#endif /* TESTS_HEAP_SCENE_H */
