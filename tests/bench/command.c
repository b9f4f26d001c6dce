// SPDX-License-Identifier: GPL-2.0
/* Running another program to its end, and timing it. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

static double nanoseconds(struct timeval time)
{
	return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

struct outcome run_command(const char *const *arguments, enum silence silence)
{
	const uint64_t start = now_ns();
	const pid_t child = fork();
	struct rusage usage;
	int status;

	must(child >= 0, "fork");
	if (!child) {
		const int null = open("/dev/null", O_WRONLY);

		must(null >= 0 && dup2(null, STDOUT_FILENO) >= 0, "discard output");
		must(silence == KEEP_ERRORS || dup2(null, STDERR_FILENO) >= 0, "discard errors");
		execvp(arguments[0], (char *const *)arguments);
		_exit(127);
	}
	must(wait4(child, &status, 0, &usage) == child, "wait");
	return (struct outcome){ (double)(now_ns() - start),
				 nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
				 WIFEXITED(status) ? WEXITSTATUS(status) : 128 };
}

struct outcome must_run(const char *const *arguments, enum silence silence)
{
	const struct outcome outcome = run_command(arguments, silence);

	if (outcome.status)
		errx(EXIT_FAILURE, "%s failed, or is not installed", arguments[0]);
	return outcome;
}
