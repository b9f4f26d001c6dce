// SPDX-License-Identifier: GPL-2.0
/* The bytes that each call adds to a function. The linker marks the ends of each one's section. */
#include <stdio.h>

#include "every_call.h"
#include "host.h"

/* The calls around @statement give the function a frame and a value to keep, as real ones have. */
#define SITE(name, statement)                                                             \
	extern const char name##_start[] __asm__("__start_site_" #name);                  \
	extern const char name##_stop[] __asm__("__stop_site_" #name);                    \
	__attribute__((used, aligned(1), section("site_" #name))) static int name##_site( \
		uint64_t i)                                                               \
	{                                                                                 \
		putchar('a');                                                             \
		statement;                                                                \
		return putchar((int)i) + 1;                                               \
	}

#define ENTRY(name, statement) { #name, name##_start, name##_stop },
#define PER_LINE 3

static const struct handles *const h = &handles;

SITE(empty, (void)0)
EVERY_CALL(SITE)

void print_call_sites(void)
{
	static const struct {
		const char *name, *start, *stop;
	} sites[] = { EVERY_CALL(ENTRY) };
	const uintptr_t empty = (uintptr_t)empty_stop - (uintptr_t)empty_start;

	printf("Bytes of code at a call site\n");
	for (size_t i = 0; i < ARRAY_SIZE(sites); i++)
		printf("%s%-19s %3zu", i % PER_LINE ? "     " : "\n", sites[i].name,
		       (uintptr_t)sites[i].stop - (uintptr_t)sites[i].start - empty);
	printf("\n\n");
}
