/* SPDX-License-Identifier: MIT */
/*
 * Lists the files of records that a path on the command line stands for: itself, or a
 * directory's.
 */
#ifndef DUMP_INPUT_PATHS_H
#define DUMP_INPUT_PATHS_H

#include "model/record.h"

struct sources {
	const char *name; /* what reports call these files, as a side of a comparison */
	LIST(const char *) paths;
};

/* Complains and returns false if @path gives no file to read. */
bool sources_list(struct sources *sources, const char *path, struct record *memory);
/* The last part of a path, as valid text. */
const char *source_name(const char *path, struct record *memory);

#endif /* DUMP_INPUT_PATHS_H */
