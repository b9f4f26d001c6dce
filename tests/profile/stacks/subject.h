/* SPDX-License-Identifier: GPL-2.0 */
/* What stacks_subject and the tests that run it agree on. */
#ifndef KHPROF_TESTS_STACKS_SUBJECT_H
#define KHPROF_TESTS_STACKS_SUBJECT_H

#include <stdint.h>

/* It lies on the stack throughout. */
#define JIT_ADDRESS 0x20000000
#define STACK_SECRET "canary-5ecre7-on-the-stack"

/* A sample, as perf would take it. */
struct self_portrait {
	uint64_t registers[64];
	uint64_t size;
	unsigned char bytes[32768];
};

/* Each plugin has one, which ends up calling @arrive. */
void plugin_enter(void (*arrive)(void));

#endif /* KHPROF_TESTS_STACKS_SUBJECT_H */
