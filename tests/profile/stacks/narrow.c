// SPDX-License-Identifier: GPL-2.0
/* A program for 32-bit x86 that computes three calls deep, until it has seen ten ticks pass. */
#define APART __attribute__((noinline))
#define CALL_EXIT 1
#define CALL_TIMES 43

void _start(void);

static volatile long sum;

static inline long call(long number, void *argument)
{
#ifdef __i386__
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(argument) : "memory");
#endif
	return number;
}

static APART void arrive(void)
{
	long times[4] = { 0 };

	for (long seen = 0, last = 0; seen < 10; last = times[0]) {
		for (int i = 0; i < 100000; i++)
			sum += 1;
		call(CALL_TIMES, times);
		seen += times[0] != last;
	}
}

static APART void descend(long calls)
{
	if (calls > 1)
		descend(calls - 1);
	else
		arrive();
	sum += calls;
}

void _start(void)
{
	descend(sum + 3);
	call(CALL_EXIT, 0);
}
