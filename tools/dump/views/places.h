/* SPDX-License-Identifier: MIT */
/* A run without spans has no stages, so its programs or its threads stand in for them. */
#ifndef DUMP_VIEWS_PLACES_H
#define DUMP_VIEWS_PLACES_H

#include "model/record.h"

enum place_kind {
	PLACE_PROGRAM,
	PLACE_THREAD,
	PLACE_KINDS
};

/* All processes of one program, or all threads of one name. */
struct place {
	const char *name;
	uint64_t count;
	uint64_t peak_resident_bytes; /* unknown for threads */
	struct khprof_kernel kernel;
};

struct places {
	struct place *row;
	size_t count;
};

/* The rows have distinct names, and point into @record. The caller frees them. */
struct places find_places(const struct record *record, enum place_kind kind);
/* Threads if one program did nearly all the work and they have several names, or else programs. */
enum place_kind stand_in_for_stages(const struct record *record);

#endif /* DUMP_VIEWS_PLACES_H */
