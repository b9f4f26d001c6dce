/* SPDX-License-Identifier: MIT */
/* The formats that a record can be written in, and getting one to its destination. */
#ifndef DUMP_FORMAT_H
#define DUMP_FORMAT_H

#include <stdio.h>

#include "record.h"

struct format {
	const char *name;
	const char *summary;
	/* @out cannot seek, and the caller checks it for errors. */
	void (*write)(FILE *out, const struct record *record);
};

void write_report(FILE *out, const struct record *record);
void write_json(FILE *out, const struct record *record);
void write_prometheus(FILE *out, const struct record *record);
void write_keyhog_v1(FILE *out, const struct record *record);
void write_keyhog_v2(FILE *out, const struct record *record);
void write_trace(FILE *out, const struct record *record);

/* An unknown name is a usage error. */
const struct format *format_named(const char *name);
/* The part of a command's help that lists them. */
void format_help(void);

/* These complain and return false on failure. The path "-" is standard output. */
bool output_check(const char *path);
bool output_to_path(const char *path, const struct format *format, const struct record *record);
bool output_to_stderr(const struct format *format, const struct record *record);

#endif /* DUMP_FORMAT_H */
