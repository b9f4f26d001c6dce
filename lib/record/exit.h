/* SPDX-License-Identifier: MIT */
/* What a copy of the library does when it is loaded, unloaded, or sees its process exit. */
#ifndef KHPROF_RECORD_EXIT_H
#define KHPROF_RECORD_EXIT_H

#include <stdbool.h>

/* Arranges to learn the exit code, if that can be done safely. Call it without the lock. */
void khprof_watch_exit(void);

/* Whether this copy is in a plug-in that the process may have loaded before. */
bool khprof_may_be_reloaded(void);

#endif /* KHPROF_RECORD_EXIT_H */
