/* SPDX-License-Identifier: MIT */
/* Maps memory for state that a forked child must not inherit. */
#ifndef KHPROF_BASE_PAGES_H
#define KHPROF_BASE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

/* Returns zeroed memory that a forked child finds zeroed again, or NULL. */
void *khprof_map_wiped(size_t size);
/* Whether the process has called mlockall() for its future mappings. */
bool khprof_locks_new_pages(void);

#endif /* KHPROF_BASE_PAGES_H */
