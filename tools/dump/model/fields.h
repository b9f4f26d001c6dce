/* SPDX-License-Identifier: MIT */
/*
 * The description of the record: each key, its meaning, and where the model keeps its value.
 *
 * The tables in fields*.c drive the JSON reader and writer, the copying of a snapshot's rows, the
 * adding up of intervals and the Prometheus series. "make reference" writes the JSON Schema and
 * the tables of docs/record.md from them, so run it after any change.
 */
#ifndef DUMP_MODEL_FIELDS_H
#define DUMP_MODEL_FIELDS_H

#include "model/record.h"

/* The keys that stand beside the rows of a FIELD_TABLE. */
#define TABLE_COLUMNS "columns"
#define TABLE_STRINGS "strings"

enum field_type {
	FIELD_NUMBER, /* uint64_t, all of whose values are numbers */
	FIELD_FIGURE, /* uint64_t; KHPROF_UNKNOWN is null */
	FIELD_DIGITS, /* an identifier repeated as a string; a table has these columns last */
	FIELD_FLAG, /* a bool, or a uint64_t that is 0 or 1 */
	FIELD_TEXT, /* const char * */
	FIELD_TEXT_OR_NULL,
	FIELD_TIME, /* const char *, in the form of RFC 3339 */
	FIELD_CHOICE, /* an enum or a uint64_t, spelled by @names */
	FIELD_OBJECT, /* a struct, described by @fields */
	FIELD_ARRAY, /* a LIST of structs that @fields describes */
	FIELD_MAP, /* a LIST as an object; the string that each row begins with is its key */
	FIELD_TABLE, /* a LIST as arrays of cells, which the key TABLE_COLUMNS beside it names */
	FIELD_OPAQUE, /* json_object *, carried as it is */
	FIELD_COUNTERS, /* the values of the counters among the record's metrics */
};

/* An array of fields ends with one that has no key. */
struct field {
	const char *key;
	/* One sentence in Markdown, without its full stop. The value of a bare row has none. */
	const char *meaning;
	enum field_type type;
	/*
	 * If not 0, a row has the key only if the bit for its first field, a choice, is set
	 * here.
	 */
	unsigned int only_for;

	/* Where the value is in its struct, and what it is made of. */
	size_t offset;
	size_t size;
	size_t row_size; /* 0 unless it is a list */
	const char *const *names;
	const struct field *fields;
	const char *shape; /* the C name of @names or @fields, which the schema and the docs use */

	/* JSON */

	/* A record may lack the key or column. Every key added within a version is optional. */
	bool optional;
	/* The reader forgives the lack of this optional key, but the schema requires it. */
	bool promised;
	/* For a list: a row is written as the value of its one field, not as an object. */
	bool bare;
	/* The key is left out where its value is null. */
	bool sparse;
	/*
	 * For an object: it is null if all of it is blank. For FIELD_DIGITS: the number is a
	 * figure, so KHPROF_UNKNOWN is null.
	 */
	bool nullable;
	/* For an object: the schema allows it no further keys but figures. */
	bool only_figures;
	/* For a table and its columns of text: such a cell is an index into TABLE_STRINGS. */
	bool pooled;
	/* For a number: a later field has its FIELD_DIGITS, which a double does not round. */
	bool identifier;

	/* Snapshots and intervals */

	/* For a list of the snapshot's own row type: its table in struct khprof_snapshot, or 0. */
	size_t snapshot_offset;
	/* For text from a snapshot: it is repaired by record_text(), not by record_name(). */
	bool prose;
	/* For text from a snapshot: it is a system call's number, which gives way to its name. */
	bool call;
	/* Rows of two intervals are about the same thing if they agree in all such fields. */
	bool matches;
	/* The figure of a sum of intervals is the sum of theirs. Otherwise it is the last one's. */
	bool adds;

	/* Prometheus */

	/* The figure's family, without "khprof_". It is a counter if it ends in "_total". */
	const char *series;
	const char *help; /* the family's HELP, if that is not @meaning */
	/*
	 * For a list in the record: its rows' series have this label, whose value begins the
	 * row.
	 */
	const char *label;
};

/* These macros describe members of the type ROW, which is defined before each array of fields. */
#define MEMBER(member) (((ROW *)0)->member)
#define AS(name, kind, member, text)                                                             \
	.key = (name), .meaning = (text), .type = FIELD_##kind, .offset = offsetof(ROW, member), \
	.size = sizeof(__typeof__(MEMBER(member)))
#define IS(kind, member, text) AS(#member, kind, member, text)
#define TOTAL(member, text) IS(FIGURE, member, text), .adds = true
#define CHOICE(member, spellings, text) \
	IS(CHOICE, member, text), .names = (spellings), .shape = #spellings
#define MADE_OF(table) .fields = (table), .shape = #table
#define OBJECT(member, table, text) IS(OBJECT, member, text), MADE_OF(table)
/* An object that may be null or absent. */
#define GROUP(member, table, text) OBJECT(member, table, text), .optional = true, .nullable = true
#define ROWS(kind, member, table, text) \
	IS(kind, member, text), MADE_OF(table), .row_size = sizeof(*MEMBER(member).row)
/* A list that is a copy of the snapshot's table @source. The two must have one row type. */
#define SNAPSHOT_ROWS(kind, member, source, table, text)                               \
	ROWS(kind, member, table, text),                                               \
		.snapshot_offset = _Generic(((struct khprof_snapshot *)0)->source.row, \
					    __typeof__(MEMBER(member).row)             \
					    : offsetof(struct khprof_snapshot, source))
#define DIGITS_OF(member)                                                                        \
	AS(#member "_text", DIGITS, member, "The value of `" #member "` as a string of digits"), \
		.optional = true
#define PROMISED .optional = true, .promised = true

/* Up to here, a double holds every whole number, and none is the rounding of another. */
#define LARGEST_SAFE_NUMBER ((UINT64_C(1) << 53) - 1)

/* What every LIST, and every table of a snapshot, begins with. Copy it with memcpy(). */
struct any_list {
	char *row;
	size_t count;
};

/* All of the record's keys but "schema" and "version". */
extern const struct field record_fields[];
extern const struct field kernel_fields[];
extern const struct field exit_fields[];
/* The parts of the record that other files than fields.c describe. */
extern const struct field timeline_fields[];
extern const struct field wait_fields[];
extern const struct field critical_path_fields[];
extern const struct field cpu_ticks_fields[];
extern const struct field process_fields[];
extern const struct field program_fields[];
extern const struct field chain_link_fields[];
extern const struct field wait_target_fields[];
extern const struct field revealed_fields[];
extern const struct field labelled_stage_fields[];
extern const struct field profiles_fields[];

/* @fields must have the key. */
const struct field *field_named(const struct field *fields, const char *key);
/* The description of @list, which is a member of @record or of an object in it. */
const struct field *field_of_list(const struct record *record, const void *list);

/* Whether @row, which @fields describes, has @field, which is one of them. */
bool field_applies(const struct field *fields, const struct field *field, const char *row);

/* These read and write a number, figure, flag or choice in @row, whatever its size. */
uint64_t field_number(const struct field *field, const char *row);
void field_set_number(const struct field *field, char *row, uint64_t number);
const char *field_text(const struct field *field, const char *row);
struct any_list field_list(const struct field *field, const char *row);

/* Makes the figures among @fields of a zeroed @row unknown. */
void fields_blank(const struct field *fields, char *row);
/* Whether @row has no known figure and no rows, nor has any object in it. */
bool fields_are_blank(const struct field *fields, const char *row);

#endif /* DUMP_MODEL_FIELDS_H */
