/* SPDX-License-Identifier: MIT */
/*
 * Cuts paths down to what a record may show. By default that is nothing of where users keep files.
 */
#ifndef DUMP_STACKS_PATHS_H
#define DUMP_STACKS_PATHS_H

#include <limits.h>

/* @directory is where @file was compiled, or NULL. Both functions write to @path. */
void source_path_whole(const char *directory, const char *file, char path[PATH_MAX]);
/*
 * The result is never absolute. If the way from @directory could be private, it is the base name.
 */
void source_path_shareable(const char *directory, const char *file, char path[PATH_MAX]);

/* Leaves the base name of each path within a function's name, as in "py::run:/home/a/b.py". */
void drop_directories(char *name);

#endif /* DUMP_STACKS_PATHS_H */
