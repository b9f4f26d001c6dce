// SPDX-License-Identifier: GPL-2.0
/* The second thread of the two-thread rows. */
#include <pthread.h>
#include <sched.h>

#include "host.h"

#define STEP 1024

static cpu_set_t rival_cpu;

/* Aligned apart from what the timed thread reads, or this state would itself cause contention. */
static struct {
	pthread_t thread;
	const struct subject *subject;
	uint64_t progress;
	bool stop;
} __attribute__((aligned(128))) rival;

bool rival_init(void)
{
	const int own = sched_getcpu();
	cpu_set_t allowed, own_cpu;

	if (CPU_COUNT(&rival_cpu))
		return true;
	must(own >= 0 && !sched_getaffinity(0, sizeof(allowed), &allowed), "find the CPUs");
	CPU_ZERO(&own_cpu);
	CPU_SET(own, &own_cpu);
	must(!sched_setaffinity(0, sizeof(own_cpu), &own_cpu), "pin the thread");

	/* The scheduler's choice among the rest avoids a sibling of a busy core. */
	CPU_XOR(&rival_cpu, &allowed, &own_cpu);
	return CPU_COUNT(&rival_cpu) > 0;
}

static void *compete(void *unused)
{
	for (uint64_t done = STEP; !__atomic_load_n(&rival.stop, __ATOMIC_RELAXED); done += STEP) {
		rival.subject->loop(STEP);
		__atomic_store_n(&rival.progress, done, __ATOMIC_RELAXED);
	}
	return NULL;
}

uint64_t rival_progress(void)
{
	return __atomic_load_n(&rival.progress, __ATOMIC_RELAXED);
}

void rival_start(const struct subject *subject)
{
	pthread_attr_t attributes;

	rival.subject = subject;
	rival.progress = 0;
	rival.stop = false;
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(rival_cpu), &rival_cpu);
	must_be_zero(-pthread_create(&rival.thread, &attributes, compete, NULL), "start a thread");
	pthread_attr_destroy(&attributes);
	while (!rival_progress())
		;
}

uint64_t rival_stop(void)
{
	__atomic_store_n(&rival.stop, true, __ATOMIC_RELAXED);
	pthread_join(rival.thread, NULL);
	return rival.progress;
}
