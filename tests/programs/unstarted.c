// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: unstarted STEP...
 *
 * A program with spans, which starts a run only if it is told to. It takes the steps in order,
 * in the stage "steps" up to any finish, and prints whether it was recording at first and at last.
 *
 *   work         one span of "work", with a sleep in it
 *   thread, fork the same on a new thread, or in a child
 *   start, start-no-module, finish
 */
#include <khprof.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct khprof_run *run;

static void *work(void *unused)
{
	KHPROF_FUNCTION();

	usleep(2000);
	return NULL;
}

static int work_in_child(void)
{
	const pid_t child = fork();
	int status;

	if (!child) {
		work(NULL);
		exit(0);
	}
	return child < 0 || waitpid(child, &status, 0) != child || status;
}

static int take_step(const char *step)
{
	const struct khprof_options no_module = { sizeof(no_module), KHPROF_NO_MODULE };
	pthread_t thread;

	if (!strcmp(step, "work"))
		return work(NULL) != NULL;
	if (!strcmp(step, "thread"))
		return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
	if (!strcmp(step, "fork"))
		return work_in_child();
	if (!strcmp(step, "start"))
		return khprof_start(NULL, &run) ?: khprof_identify(run, "workload", "started");
	if (!strcmp(step, "start-no-module"))
		return khprof_start(&no_module, &run);
	return !strcmp(step, "finish") ? khprof_finish(run, KHPROF_STATE_COMPLETED) : -EINVAL;
}

static int take_steps(char **step)
{
	KHPROF_SCOPE_NAMED("steps");

	for (; *step && strcmp(*step, "finish") != 0; step++) {
		if (take_step(*step))
			return 1;
	}
	return 0;
}

int main(int argc, char **argv)
{
	const int at_first = khprof_enabled();
	char **step = argv + 1;

	if (errno || take_steps(step))
		return 1;
	while (*step && strcmp(*step, "finish") != 0)
		step++;
	for (; *step; step++) {
		if (take_step(*step))
			return 1;
	}
	printf("%d %d\n", at_first, khprof_enabled());
	return 0;
}
