// SPDX-License-Identifier: MIT
#include "collect/taken_time.h"

#include <string.h>
#include <unistd.h>

#include "collect/collect.h"

/* The columns of the first line of /proc/stat. */
enum {
	USER,
	NICE,
	SYSTEM,
	IDLE,
	IO_WAIT,
	HARD_INTERRUPTS,
	SOFT_INTERRUPTS,
	STEAL,
	COLUMNS
};

struct khprof_machine_time khprof_machine_time_read(struct khprof_sampler *sampler)
{
	const uint64_t tick_ns = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);
	struct khprof_machine_time time = { 0, 0, 0 };
	uint64_t ns[COLUMNS];
	char text[256];
	const char *rest = text + strlen("cpu");
	size_t i;

	if (khprof_sampler_read(sampler, text, sizeof(text), "/proc/stat") ||
	    strncmp(text, "cpu ", strlen("cpu ")) != 0)
		return time;
	for (i = 0; i < COLUMNS; i++) {
		rest += strspn(rest, " ");
		if (__builtin_mul_overflow(khprof_take_number(&rest), tick_ns, &ns[i]))
			return time;
	}
	time.steal_ns = ns[STEAL];
	time.interrupt_ns = ns[HARD_INTERRUPTS] + ns[SOFT_INTERRUPTS];
	time.busy_ns = ns[USER] + ns[NICE] + ns[SYSTEM] + time.steal_ns + time.interrupt_ns;
	return time;
}

static uint64_t share_of(uint64_t taken_ns, uint64_t cpu_ns, uint64_t busy_ns)
{
	/* The machine's figures move in steps, so a short run can seem to exceed them. */
	if (busy_ns <= cpu_ns)
		return taken_ns < cpu_ns ? taken_ns : cpu_ns;
	return (uint64_t)((double)taken_ns * (double)cpu_ns / (double)busy_ns);
}

struct khprof_machine_time khprof_machine_time_share(const struct khprof_machine_time *first,
						     const struct khprof_machine_time *last,
						     uint64_t cpu_ns)
{
	const uint64_t busy_ns = khprof_minus(last->busy_ns, first->busy_ns);

	if (!first->busy_ns || !last->busy_ns || cpu_ns == KHPROF_UNKNOWN)
		return (struct khprof_machine_time){ cpu_ns, KHPROF_UNKNOWN, KHPROF_UNKNOWN };
	return (struct khprof_machine_time){
		cpu_ns,
		share_of(khprof_minus(last->steal_ns, first->steal_ns), cpu_ns, busy_ns),
		share_of(khprof_minus(last->interrupt_ns, first->interrupt_ns), cpu_ns, busy_ns),
	};
}
