// SPDX-License-Identifier: GPL-2.0
/* A library that has a block from its constructor to its destructor. */
#include <stdlib.h>

static void *block;

static __attribute__((constructor)) void take_early(void)
{
	block = malloc(7001);
}

static __attribute__((destructor)) void give_back_late(void)
{
	free(block);
}
