/* SPDX-License-Identifier: MIT */
/* The keys of the JSON record and where each lives in the model, for its reader and its writer. */
#ifndef DUMP_MODEL_FIELDS_H
#define DUMP_MODEL_FIELDS_H

#include "model/record.h"

#define TABLE_COLUMNS "columns"
#define TABLE_STRINGS "strings"

enum field_type {
	FIELD_NUMBER, /* uint64_t, all of whose values are numbers */
	FIELD_FIGURE, /* uint64_t; KHPROF_UNKNOWN is null */
	FIELD_DIGITS, /* an identifier once more, as a string; a table has these last */
	FIELD_FLAG, /* bool */
	FIELD_TEXT, /* const char * */
	FIELD_TEXT_OR_NULL,
	FIELD_TIME, /* const char *, in the form of RFC 3339 */
	FIELD_CHOICE, /* an enum, spelled by @names */
	FIELD_OBJECT, /* a struct, described by @fields */
	FIELD_ARRAY, /* a LIST of such structs */
	FIELD_MAP, /* a LIST as an object; the string that each row begins with is its key */
	FIELD_TABLE, /* a LIST as arrays of cells, which the key TABLE_COLUMNS beside it names */
	FIELD_OPAQUE, /* json_object *, carried as it is */
	FIELD_COUNTERS, /* the values of the counters among the record's metrics */
};

/* A list of fields ends with one that has no key. */
struct field {
	const char *key;
	enum field_type type;
	/* A record may lack the key or column. Every one added to a version must be optional. */
	bool optional;
	/* For a list: a row is written as the value of its one field, not as an object. */
	bool bare;
	/* When null, it is left out. */
	bool sparse;
	/* For an object: it is null if all of it is blank. For digits: they are a figure's. */
	bool nullable;
	/* For a table and its columns of text: such a cell is an index into TABLE_STRINGS. */
	bool pooled;
	/* For a number: a later field has its FIELD_DIGITS, which a double does not round. */
	bool identifier;
	size_t offset;
	size_t row_size;
	const char *const *names;
	const struct field *fields;
	/* Whether this row has the key, judged by the fields before it. NULL: always. */
	bool (*applies)(const void *row);
};

/* These describe members of ROW, which each table defines. */
#define AS(name, kind, member) .key = (name), .type = FIELD_##kind, .offset = offsetof(ROW, member)
#define IS(kind, member) AS(#member, kind, member)
#define CHOICE(member, spellings) IS(CHOICE, member), .names = (spellings)
#define OBJECT(member, table) IS(OBJECT, member), .fields = (table)
#define ROWS(kind, member, table) \
	IS(kind, member), .fields = (table), .row_size = sizeof(*((ROW *)0)->member.row)
#define GROUP(member, table) OBJECT(member, table), .optional = true, .nullable = true
#define DIGITS_OF(member) AS(#member "_text", DIGITS, member), .optional = true
#define SPREAD_NS(member, figure) AS(#figure "_ns", FIGURE, member.figure), .optional = true

/* Up to here, a double holds every whole number, and none is the rounding of another. */
#define LARGEST_SAFE_NUMBER ((UINT64_C(1) << 53) - 1)

/* What every LIST looks like. Copy to and from it with memcpy(). */
struct any_list {
	char *row;
	size_t count;
};

/* All keys but "schema" and "version". */
extern const struct field record_fields[];
extern const struct field timeline_fields[];
extern const struct field wait_fields[];
extern const struct field critical_path_fields[];
extern const struct field cpu_ticks_fields[];
extern const struct field labelled_stage_fields[];
extern const struct field profiles_fields[];

/* Makes the figures among @fields of a zeroed @row unknown. */
void fields_blank(const struct field *fields, char *row);
/* Whether @row has no known figure and no rows, nor has any object in it. */
bool fields_are_blank(const struct field *fields, const char *row);

#endif /* DUMP_MODEL_FIELDS_H */
