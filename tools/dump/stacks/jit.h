/* SPDX-License-Identifier: MIT */
/* The code of one process that no file is behind. */
#ifndef DUMP_STACKS_JIT_H
#define DUMP_STACKS_JIT_H

#include "stacks/address_space.h"
#include "stacks/perf_map.h"

/* @parent is the module of the process that it was forked from, or NULL; so can @mapping be. */
struct jit *jit_new(pid_t pid, const struct mapping *mapping, struct module *parent);
/* Accepts NULL. */
void jit_free(struct jit *jit);

/* Before @mapping goes into @space: it may be a copy of the code that it replaces. */
void jit_note_covered(struct jit *jit, const struct address_space *space,
		      const struct mapping *mapping);
/* If the code at @point is such a copy, as on huge pages, moves the point to its file. */
void jit_find_original(struct jit *jit, struct code_point *point);

/* Whether its map shows it to be the trampolines of "python -X perf". */
bool jit_is_python(struct jit *jit);
/* Adds the names of its own map, and of the code that it inherited. */
void jit_read_names(const struct jit *jit, struct perf_map *map);

#endif /* DUMP_STACKS_JIT_H */
