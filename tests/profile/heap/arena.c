// SPDX-License-Identifier: GPL-2.0
/* An allocator that is linked into the program, and never reuses a block. */
#include <stdlib.h>
#include <string.h>

static _Alignas(16) char arena[1 << 20];
static size_t used;

void *calloc(size_t nmemb, size_t size)
{
	void *block = arena + used;

	used += (nmemb * size | 15) + 1;
	return used < sizeof(arena) / 2 ? block : NULL;
}

void *malloc(size_t size)
{
	return calloc(1, size);
}

void *realloc(void *ptr, size_t size)
{
	void *block = calloc(1, size);

	return block && ptr ? memmove(block, ptr, size) : block;
}

void free(void *ptr)
{
}
