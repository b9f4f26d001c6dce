/* SPDX-License-Identifier: MIT */
/*
 * Joins the copies of the library in one process to their leader; see base/forward.h. They find it
 * by an ELF note, which no linker option hides.
 */
#ifndef KHPROF_RECORD_COPIES_H
#define KHPROF_RECORD_COPIES_H

#include "base/forward.h"

/* Sets khprof_epoch in every copy. Needs the lock. */
void khprof_publish_epoch(uint32_t epoch);

/* These are called when this copy is loaded, and when a follower is unloaded. */
KHPROF_HIDDEN void khprof_copy_arrive(void);
KHPROF_HIDDEN void khprof_copy_depart(void);

#endif /* KHPROF_RECORD_COPIES_H */
