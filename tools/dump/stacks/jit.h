/* SPDX-License-Identifier: MIT */
/*
 * Follows the code of one process that has no file behind it. That is the output of a just-in-time
 * compiler, or a copy of a file's code.
 */
#ifndef DUMP_STACKS_JIT_H
#define DUMP_STACKS_JIT_H

#include "stacks/address_space.h"
#include "stacks/perf_map.h"

/*
 * @parent is the JIT module of the process that @pid was forked from. It and @mapping may be NULL.
 */
struct jit *jit_new(pid_t pid, const struct mapping *mapping, struct module *parent);
/* Accepts NULL. */
void jit_free(struct jit *jit);

/* Call before @mapping goes into @space, since it may be a copy of the code that it covers. */
void jit_note_covered(struct jit *jit, const struct address_space *space,
		      const struct mapping *mapping);
/* If the code at @point is a copy of a file's, as on huge pages, moves the point to that file. */
void jit_find_original(struct jit *jit, struct code_point *point);

/* Whether the process's perf map shows the code to be the trampolines of "python -X perf". */
bool jit_is_python(struct jit *jit);
/* Adds the names in the process's perf map, and those of the code that it inherited. */
void jit_read_names(const struct jit *jit, struct perf_map *map);

#endif /* DUMP_STACKS_JIT_H */
