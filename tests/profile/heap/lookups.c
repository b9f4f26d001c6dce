// SPDX-License-Identifier: GPL-2.0
/* Usage: heap_lookups SCENE. Reaches malloc() and free() by unusual ways. */
#include <dlfcn.h>

#include "scene.h"

/* It is found by this program's run path. */
#define LIBRARY "heap_early.so"

void *__libc_malloc(size_t size);
void __libc_free(void *block);

static void before_libc_is_ready(void)
{
	kept = malloc(9001);
}

static void (*const first)(void)
	__attribute__((used, section(".preinit_array"))) = before_libc_is_ready;

static void plain(void)
{
	must(dlopen(LIBRARY, RTLD_NOW));
}

static void deep(void)
{
	must(dlopen(LIBRARY, RTLD_NOW | RTLD_DEEPBIND));
}

static void apart(void)
{
	must(dlmopen(LM_ID_NEWLM, LIBRARY, RTLD_NOW));
}

static void unseen_allocations(void)
{
	for (int i = 0; i < 100; i++)
		free(__libc_malloc(100));
}

static void unseen_frees(void)
{
	for (int i = 0; i < 100; i++)
		__libc_free(malloc(100));
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "plain", plain },
		{ "deep", deep },
		{ "apart", apart },
		{ "unseen-allocations", unseen_allocations },
		{ "unseen-frees", unseen_frees },
		{ 0 },
	};

	play_scene(scenes, argv);
	return 0;
}
