// SPDX-License-Identifier: GPL-2.0
#include "require.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pid_t waiting_parent;

void require_aborts_parent(pid_t parent)
{
	waiting_parent = parent;
}

void require_failed(const char *file, int line, const char *format, ...)
{
	const int cause = errno;
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "# %s:%d: %s (errno %d)\n", file, line, text, cause);
	if (waiting_parent && waiting_parent == getppid())
		kill(waiting_parent, SIGABRT);
	abort();
}

void require_equal(const char *file, int line, const char *text, int64_t expected, int64_t seen)
{
	if (expected != seen)
		require_failed(file, line, "%s is %" PRId64 ", not %" PRId64, text, seen, expected);
}
