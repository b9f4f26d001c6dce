// SPDX-License-Identifier: GPL-2.0
/*
 * Work that lasts until a deadline swallows a pause that Coz makes in the middle of it, which real
 * work would not. A program that is linked with this and --wrap=clock_gettime has clocks that stand
 * still while Coz pauses the thread. Coz pauses with nanosleep(), so the program's own calls of
 * that must be turned aside with --wrap=nanosleep.
 */
#include <errno.h>
#include <time.h>

#define SECOND 1000000000L

int real_clock(clockid_t clock, struct timespec *now) __asm__("__real_clock_gettime");
int program_clock(clockid_t clock, struct timespec *now) __asm__("__wrap_clock_gettime");
int program_sleep(const struct timespec *time,
		  struct timespec *remaining) __asm__("__wrap_nanosleep");

/* Coz's signal handler adds to it. */
static __thread volatile long paused_ns;

static long real_ns(void)
{
	struct timespec now;

	real_clock(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

int program_sleep(const struct timespec *time, struct timespec *remaining)
{
	errno = clock_nanosleep(CLOCK_MONOTONIC, 0, time, remaining);
	return errno ? -1 : 0;
}

int nanosleep(const struct timespec *time, struct timespec *remaining)
{
	const long start_ns = real_ns();
	const int result = program_sleep(time, remaining);

	paused_ns += real_ns() - start_ns;
	return result;
}

int program_clock(clockid_t clock, struct timespec *now)
{
	long before_ns, ns;

	if (clock != CLOCK_MONOTONIC)
		return real_clock(clock, now);
	do {
		before_ns = paused_ns;
		ns = real_ns() - before_ns;
	} while (before_ns != paused_ns);
	*now = (struct timespec){ ns / SECOND, ns % SECOND };
	return 0;
}
