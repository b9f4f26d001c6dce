/* SPDX-License-Identifier: MIT */
/*
 * Tells a lock from a futex on which idle threads wait for work. The kernel is not told what a
 * futex is for, so this goes by how threads use it.
 */
#ifndef DUMP_CAPTURE_LOCKS_KINDS_H
#define DUMP_CAPTURE_LOCKS_KINDS_H

#include "khprof_uapi.h"
#include "capture/locks/set.h"
#include "model/record.h"

/*
 * How each futex has been used. Futexes are known by address alone, since processes with the same
 * address have the same thing there, or share it.
 */
struct lock_evidence {
	struct lock_set futexes;
	struct lock_set participants;
};

/* Takes the waits in the order of the module's log. */
void lock_evidence_add(struct lock_evidence *evidence, const struct khprof_futex_report *wait);
/* Whether the futex at @address is a lock. Returns @otherwise if there was no room to follow it. */
bool lock_evidence_says_lock(const struct lock_evidence *evidence, uint64_t address,
			     bool otherwise);
void lock_evidence_clear(struct lock_evidence *evidence);

/* Whether a stack of the record ends in the slow path of a well-known lock. */
bool stack_is_locking(const struct profiles *profiles, uint64_t stack);

#endif /* DUMP_CAPTURE_LOCKS_KINDS_H */
