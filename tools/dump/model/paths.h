/* SPDX-License-Identifier: MIT */
/* Reads the record's call tree. A path from a file can be empty, and can lack its caller's row. */
#ifndef DUMP_MODEL_PATHS_H
#define DUMP_MODEL_PATHS_H

#include "model/record.h"

/* A caller comes before the paths under it. */
int compare_paths(const struct call_path *a, const struct call_path *b);
/* Whether @path is under @above, at any distance. */
bool is_under(const struct call_path *path, const struct call_path *above);
/* The last stage of the path. */
const char *stage_of_path(const struct call_path *path);
/* Such as "login > db", which is how samples, findings and commands name a path. */
const char *path_text(struct record *memory, const struct call_path *path);

/* How many rows of the tree end in @stage. */
size_t count_paths(const struct record *record, const char *stage);

#endif /* DUMP_MODEL_PATHS_H */
