// SPDX-License-Identifier: MIT
/*
 * Counts events for each of the run's programs, by name. If a program was started more often than
 * it loaded this library, some of its processes went unseen, whatever the cause.
 */
#include <string.h>
#include <sys/auxv.h>

#include "heap/preload.h"

#define LINKER_NAME "ld.so"
#define GO_BUILD_ID_NOTE 4

size_t __sanitizer_get_heap_size(void) __attribute__((weak));

struct heap_program *programs_find(const char *path)
{
	struct heap_channel *channel = connection.channel;
	const struct shared_index index = { channel->program_index, channel->programs + 1,
					    sizeof(*channel->programs), HEAP_PROGRAMS,
					    &channel->programs_used };
	const char *name = basename(path);
	uint32_t number;
	uint64_t hash;

	/* Once it runs a program, the dynamic linker no longer tells what it was called. */
	if (!strncmp(name, "ld-", 3) && strstr(name, ".so"))
		name = LINKER_NAME;
	hash = khprof_hash(name, strnlen(name, sizeof(channel->programs->name) - 1));
	number = index_find(&index, hash);
	if (number)
		return &channel->programs[number];
	number = index_reserve(&index);
	if (number) {
		khprof_text_read(channel->programs[number].name, name,
				 sizeof(channel->programs->name));
		index_publish(&index, number, hash);
	}
	return &channel->programs[number];
}

void programs_note_load(const char *path, char *const argv[])
{
	khprof_fetch_add(
		&programs_find(getauxval(AT_BASE) ? path : LINKER_NAME)->events[HEAP_LOADED], 1);
	/* This is how execvp() runs a script that has no "#!". */
	if (!strcmp(path, "/bin/sh") && argv[0] && argv[1])
		khprof_fetch_add(&programs_find(argv[1])->events[HEAP_LOADED], 1);
}

/* Whether calls of @symbol go to a definition other than this library's. */
static bool is_overridden(const char *symbol)
{
	const void *function = dlsym(RTLD_DEFAULT, symbol);
	const ElfW(Sym) *entry = NULL;
	Dl_info info;

	/* A program that only takes its address has an undefined symbol with a value. */
	return !is_in_preload((uintptr_t)function) &&
	       dladdr1(function, &info, (void **)&entry, RTLD_DL_SYMENT) && entry &&
	       entry->st_shndx != SHN_UNDEF;
}

/* gcc's sanitizer, when linked statically, exports only the functions that it intercepts. */
bool programs_has_sanitizer(void)
{
	return __sanitizer_get_heap_size ||
	       (is_overridden("malloc") && is_overridden("pthread_create") &&
		dlsym(RTLD_DEFAULT, "pthread_create") != dlsym(RTLD_NEXT, "pthread_create"));
}

void programs_note_allocators(void)
{
	struct object program = { 0 };
	const void *id;

	if (is_overridden("malloc"))
		note_event(HEAP_OWN_MALLOC);
	else if (is_overridden("_Znw" MANGLED_SIZE))
		note_event(HEAP_OWN_NEW);
	if (object_find(&program, getauxval(AT_ENTRY)) &&
	    object_note(&program, "Go\0", GO_BUILD_ID_NOTE, &id))
		note_event(HEAP_GO);
}
