/* SPDX-License-Identifier: MIT */
/* The formats that a record can be written in, and getting one to its destination. */
#ifndef DUMP_FORMATS_FORMAT_H
#define DUMP_FORMATS_FORMAT_H

#include <stdio.h>

#include "views/selection.h"

struct format {
	const char *name;
	const char *summary;
	/* @out cannot seek, and the caller checks it for errors. */
	void (*write)(FILE *out, const struct record *record);
	/* In place of that, for a format that holds one view. */
	void (*write_view)(FILE *out, const struct record *record, enum view_kind kind);
};

void write_report(FILE *out, const struct record *record);
/* @record has had @selection applied. */
void write_report_selection(FILE *out, const struct record *record,
			    const struct selection *selection);
void write_folded(FILE *out, const struct record *record, enum view_kind kind);
void write_json(FILE *out, const struct record *record);
void write_prometheus(FILE *out, const struct record *record);
void write_keyhog_v1(FILE *out, const struct record *record);
void write_keyhog_v2(FILE *out, const struct record *record);
void write_trace(FILE *out, const struct record *record);

/* An unknown name is a usage error. */
const struct format *format_named(const char *name);
/* A selection that @format cannot take is a usage error. */
void format_check_selection(const struct format *format, const struct selection *selection);
/* The part of a command's help that lists them. */
void format_help(void);

/* On failure these complain, set errno and return false. The path "-" is standard output. */
bool output_check(const char *path);
bool output_to_path(const char *path, const struct format *format, const struct record *record);
/* With a NULL @path, to standard error. */
bool output_selection(const char *path, const struct format *format, const struct record *record,
		      const struct selection *selection);

/* Saves a record that cannot be had again in a private file, and says where that is. */
void output_keep(const struct record *record);
/* Writes such a record to @path as JSON. If that fails, keeps it and returns false. */
bool output_record(const char *path, const struct record *record);

#endif /* DUMP_FORMATS_FORMAT_H */
