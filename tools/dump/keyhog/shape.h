/* SPDX-License-Identifier: MIT */
/*
 * A shape is the type of a value in KeyHog's records. One table of shapes serves to check, read and
 * build those records.
 *
 * KeyHog wraps a value that may be missing in an object that it calls evidence. Evidence holds
 * either the value, or else a gap: the reason why there is none.
 */
#ifndef DUMP_KEYHOG_SHAPE_H
#define DUMP_KEYHOG_SHAPE_H

#include <json-c/json.h>

#include "base/errors.h"

#define KEYHOG_V1_SCHEMA "keyhog-profile-v1"
#define KEYHOG_V1_VERSION 3
#define KEYHOG_V2_SCHEMA "keyhog-profile"
#define KEYHOG_V2_MAJOR 2

/* How a key holds its value. */
enum form {
	PLAIN = 0,
	ARRAY = 1 << 0,
	NULLABLE = 1 << 1, /* may be null, or left out */
	EVIDENCE = 1 << 2, /* {"status", "value"} or {"status", "reason"} */
	SOURCED = 1 << 3, /* {"value": evidence, "source"} */
	DEFAULTED = 1 << 4, /* may be left out */
	SPARSE = 1 << 5, /* is left out until it is set */
};

/* The keys of an object that have the same shape and form. */
struct members {
	const struct shape *shape;
	unsigned int form;
	const char *const *keys;
};

struct shape {
	json_type type;
	int64_t least; /* the range of a whole number */
	uint64_t most;
	const char *const *names; /* the spellings of an enum; a new value gets the first */
	bool closed; /* a record with an unknown spelling here cannot be read */
	unsigned int version; /* the "version" that a new object gets */
	bool needs_version;
	const struct members *members; /* ends with one that has no shape */
};

#define for_each_member(group, key, of)                                              \
	for (const struct members *group = (of)->members; (group)->shape; (group)++) \
		for (const char *const *key = (group)->keys; *(key); (key)++)

extern const struct shape shape_u16, shape_gap, shape_source, shape_evidence_status;
extern const struct shape shape_v1, shape_v2;

enum spelling {
	ANY_SPELLING, /* a later KeyHog may have added names */
	KNOWN_SPELLING
};

/* On failure @cause names the key by its path. */
bool shape_check(const struct shape *shape, json_object *value, enum spelling spelling,
		 struct cause *cause);

#endif /* DUMP_KEYHOG_SHAPE_H */
