// SPDX-License-Identifier: GPL-2.0
/* Built under two names for WORKER, with the same code at the same addresses. */
#include "subject.h"

#ifndef WORKER
#define WORKER first_worker
#endif

static volatile int steps;

/* The tests know these numbers. */
#line 100
static inline __attribute__((always_inline)) void inlined_inner(void (*arrive)(void))
{
	arrive();
	steps++;
}

#line 200
static inline __attribute__((always_inline)) void inlined_outer(void (*arrive)(void))
{
	inlined_inner(arrive);
	steps++;
}

#line 300
static __attribute__((noinline)) void WORKER(void (*arrive)(void))
{
	inlined_outer(arrive);
	steps++;
}

void plugin_enter(void (*arrive)(void))
{
	WORKER(arrive);
	steps++;
}
