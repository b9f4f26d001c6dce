/* SPDX-License-Identifier: MIT */
/* The kinds of name that a run records, and the limits on their number and on label keys. */
#ifndef KHPROF_BASE_LIMITS_H
#define KHPROF_BASE_LIMITS_H

#include <stdbool.h>

#include "khprof.h"
#include "khprof_uapi.h"

/* The width of a row number in a packed word, which bounds the tables that such words index. */
#define KHPROF_ROW_BITS 10
#define KHPROF_MAX_ROWS (KHPROF_WORD_ROW_MASK + 1)

/* The kinds of name. The first three are those of enum khprof_kind. */
enum {
	KHPROF_KIND_STAGE = KHPROF_KIND_DISTRIBUTION + 1,
	KHPROF_KIND_INDEXED,
	KHPROF_KIND_QUEUE,
	KHPROF_KIND_CACHE,
	KHPROF_KIND_EVENT,
	KHPROF_KIND_ANNOTATION,
	KHPROF_KINDS
};

/* How many names of each kind the application can add to the predefined ones. */
#define KHPROF_OWN_COUNTERS 256
#define KHPROF_OWN_GAUGES 64
#define KHPROF_OWN_DISTRIBUTIONS 32
#define KHPROF_OWN_STAGES 1000
#define KHPROF_OWN_INDEXED 8
#define KHPROF_OWN_QUEUES 32
#define KHPROF_OWN_CACHES 32
#define KHPROF_OWN_EVENTS 64
#define KHPROF_OWN_ANNOTATIONS 32

/*
 * A handle's id is the process's number for a name. Ids below this are kept for predefined handles,
 * present and future.
 */
#define KHPROF_FIRST_OWN_ID 256
#define KHPROF_IDS                                                                               \
	(KHPROF_FIRST_OWN_ID + KHPROF_OWN_COUNTERS + KHPROF_OWN_GAUGES +                         \
	 KHPROF_OWN_DISTRIBUTIONS + KHPROF_OWN_INDEXED + KHPROF_OWN_QUEUES + KHPROF_OWN_CACHES + \
	 KHPROF_OWN_EVENTS + KHPROF_OWN_ANNOTATIONS)
/* The program's own stages are numbered after all other names. The first is the overflow. */
#define KHPROF_STAGE_IDS (KHPROF_IDS + 1 + KHPROF_OWN_STAGES)

/* For how many stages a thread's own state has memory from the start. */
#define KHPROF_READY_STAGES 96
/* The stage rows of a run that must be small, and of one that the first release's module keeps. */
#define KHPROF_FEW_STAGES 164

/* How many names of a kind a process can have in all, and how many it can define. Not for stages. */
uint32_t khprof_name_room(int kind);
extern const uint32_t khprof_own_name_room[KHPROF_KINDS];

struct khprof_label_text {
	char key[KHPROF_NAME_MAX + 1];
	char value[KHPROF_NAME_MAX + 1];
};

/* Whether a list of label keys, with commas between them, is within the limits of khprof.h. */
bool khprof_label_keys_fit(const char *list);

#endif /* KHPROF_BASE_LIMITS_H */
