/* SPDX-License-Identifier: MIT */
/* Maps memory for state that a forked child must not inherit. */
#ifndef KHPROF_BASE_PAGES_H
#define KHPROF_BASE_PAGES_H

#include <stddef.h>

/* Returns zeroed memory that a forked child finds zeroed again, or NULL. */
void *khprof_map_wiped(size_t size);

#endif /* KHPROF_BASE_PAGES_H */
