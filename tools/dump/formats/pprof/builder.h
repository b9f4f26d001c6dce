/* SPDX-License-Identifier: MIT */
/* Builds a pprof message: its strings, mappings, functions and locations, each stored once. */
#ifndef DUMP_FORMATS_PPROF_BUILDER_H
#define DUMP_FORMATS_PPROF_BUILDER_H

#include <pprof.pb-c.h>

#include "base/containers.h"
#include "model/record.h"

struct pprof_builder {
	Pprof__Profile message;
	const struct profiles *profiles;
	struct record *memory; /* owns the parts of the message, but not their lists */
	struct string_pool *strings;
	struct string_pool *function_keys;
	struct string_pool *location_keys;
};

/* Allocates a part of the message, such as a Line. @init is protobuf-c's initialiser for @type. */
#define pprof_part(builder, type, init)                                        \
	({                                                                     \
		type *part = record_alloc((builder)->memory, 1, sizeof(type)); \
                                                                               \
		init(part);                                                    \
		part;                                                          \
	})

/* Appends to a repeated field of @owner. pprof_builder_release() frees each such field. */
#define pprof_append(owner, field, value)                                               \
	do {                                                                            \
		(owner)->field = room_for_another((owner)->field, (owner)->n_##field,   \
						  sizeof(__typeof__(*(owner)->field))); \
		(owner)->field[(owner)->n_##field++] = (value);                         \
	} while (0)

void pprof_builder_init(struct pprof_builder *builder, const struct profiles *profiles);
/*
 * Completes the message, which must not change afterwards. @program names the main mapping if no
 * module is left to do so.
 */
void pprof_builder_finish(struct pprof_builder *builder, const char *program);
void pprof_builder_release(struct pprof_builder *builder);

/* Returns the index of @text among the message's strings. NULL counts as the empty string. */
uint64_t pprof_string(struct pprof_builder *builder, const char *text);

/*
 * These add locations to a sample, innermost first. pprof_add_name() is for a name that is not
 * code.
 */
void pprof_add_stack(struct pprof_builder *builder, Pprof__Sample *sample,
		     const struct stack *stack);
void pprof_add_name(struct pprof_builder *builder, Pprof__Sample *sample, const char *name);

/* pprof's figures are signed, and cannot be unknown. */
static inline uint64_t pprof_figure(uint64_t figure)
{
	return or_zero(figure) > INT64_MAX ? INT64_MAX : or_zero(figure);
}

#endif /* DUMP_FORMATS_PPROF_BUILDER_H */
