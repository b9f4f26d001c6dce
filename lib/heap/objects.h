/* SPDX-License-Identifier: MIT */
/* Finds the loaded file that holds an address, and reads its ELF notes, without allocating. */
#ifndef KHPROF_HEAP_OBJECTS_H
#define KHPROF_HEAP_OBJECTS_H

#include <link.h>
#include <stdbool.h>

struct object {
	uintptr_t address; /* the address that is sought */
	const char *name; /* empty for the program */
	uintptr_t bias;
	const ElfW(Phdr) * headers;
	size_t count;
	const ElfW(Phdr) * segment; /* the segment that holds the address, or NULL */
	const uint8_t *unwind_header; /* or NULL */
	uint32_t module; /* the segment's number in the channel, or 0 until that is looked up */
};

/* Fills in @object for @address, unless its segment holds that already. False outside any file. */
bool object_find(struct object *object, uintptr_t address);
/* Returns the size of the note's contents, or 0. @owner is padded with zeros. */
size_t object_note(const struct object *object, const char owner[4], uint32_t type,
		   const void **contents);

/* The linker provides these, around this library's code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static inline bool is_in_preload(uintptr_t address)
{
	return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext;
}

#endif /* KHPROF_HEAP_OBJECTS_H */
