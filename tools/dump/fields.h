/* SPDX-License-Identifier: MIT */
/* The keys of the JSON record and where each lives in the model, for its reader and its writer. */
#ifndef DUMP_FIELDS_H
#define DUMP_FIELDS_H

#include "record.h"

enum field_type {
	FIELD_NUMBER, /* uint64_t, all of whose values are numbers */
	FIELD_FIGURE, /* uint64_t; KHPROF_UNKNOWN is null */
	FIELD_FLAG, /* bool */
	FIELD_TEXT, /* const char * */
	FIELD_TEXT_OR_NULL,
	FIELD_TIME, /* const char *, in the form of RFC 3339 */
	FIELD_CHOICE, /* an enum, spelled by @names */
	FIELD_OBJECT, /* a struct, described by @fields */
	FIELD_ARRAY, /* a LIST of such structs */
	FIELD_MAP, /* a LIST as an object; the string that each row begins with is its key */
	FIELD_COUNTERS, /* the values of the counters among the record's metrics */
};

/* A list of fields ends with one that has no key. */
struct field {
	const char *key;
	enum field_type type;
	/* A record may lack the key. Every key added to a version must be optional. */
	bool optional;
	/* For a map: a row is written as the value of its one field, not as an object. */
	bool bare;
	/* For a figure: when unknown it is left out instead of null. */
	bool sparse;
	size_t offset;
	size_t row_size;
	const char *const *names;
	const struct field *fields;
	/* Whether this row has the key, judged by the fields before it. NULL: always. */
	bool (*applies)(const void *row);
};

/* What every LIST looks like. Copy to and from it with memcpy(). */
struct any_list {
	char *row;
	size_t count;
};

/* All keys but "schema" and "version". */
extern const struct field record_fields[];

#endif /* DUMP_FIELDS_H */
