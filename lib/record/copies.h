/* SPDX-License-Identifier: MIT */
/* How the copies of the library in one process find their leader; see base/forward.h. */
#ifndef KHPROF_RECORD_COPIES_H
#define KHPROF_RECORD_COPIES_H

#include "base/forward.h"

/* Sets khprof_epoch in every copy. Needs the lock. */
void khprof_publish_epoch(uint32_t epoch);

/* For when this copy is loaded and unloaded. */
KHPROF_HIDDEN void khprof_copy_arrive(void);
KHPROF_HIDDEN void khprof_copy_depart(void);

#endif /* KHPROF_RECORD_COPIES_H */
