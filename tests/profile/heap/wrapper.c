// SPDX-License-Identifier: GPL-2.0
/* A user's own preloaded allocator: it has an operator new that does not call malloc(). */
#include <stddef.h>
#include <string.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void __libc_free(void *block);
void *new_one(size_t size) __asm__("_Znwm");
void delete_one(void *block) __asm__("_ZdlPv");

static int used;

void *new_one(size_t size)
{
	used = 1;
	return __libc_malloc(size);
}

void delete_one(void *block)
{
	__libc_free(block);
}

static __attribute__((destructor)) void on_unload(void)
{
	static const char text[] = "wrapper used\n";

	if (used && write(STDOUT_FILENO, text, strlen(text)) < 0)
		_exit(1);
}
