/* SPDX-License-Identifier: MIT */
/* Getting a record or another document to a file or a standard stream. */
#ifndef DUMP_FORMATS_OUTPUT_H
#define DUMP_FORMATS_OUTPUT_H

#include "formats/format.h"

typedef void document_writer(FILE *out, const void *document);

/* On failure these complain, set errno and return false. The path "-" is standard output. */
bool output_check(const char *path);
bool output_to_path(const char *path, const struct format *format, const struct record *record);
/* These two write to standard error with a NULL @path. */
bool output_document(const char *path, document_writer *write_to, const void *document);
bool output_selection(const char *path, const struct format *format, const struct record *record,
		      const struct selection *selection);

/* Saves a record that cannot be had again in a private file, and says where that is. */
void output_keep(const struct record *record);
/* Writes @record to @path as JSON. If that fails, calls output_keep() and returns false. */
bool output_record(const char *path, const struct record *record);

#endif /* DUMP_FORMATS_OUTPUT_H */
