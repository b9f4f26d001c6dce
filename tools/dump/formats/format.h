/* SPDX-License-Identifier: MIT */
/* The formats that a record can be written in. */
#ifndef DUMP_FORMATS_FORMAT_H
#define DUMP_FORMATS_FORMAT_H

#include <stdio.h>

#include "formats/text/printer.h"
#include "views/selection.h"

struct format {
	const char *name;
	/* @out cannot seek, and the caller checks it for errors. */
	void (*write)(FILE *out, const struct record *record);
	/* Set instead of write() by a format that holds only one view. */
	void (*write_view)(FILE *out, const struct record *record, enum view_kind kind);
	/* Set instead of write() by a format of the report for people. */
	printer_maker *printer;
	bool binary; /* never written to a terminal */
};

/* An unknown name is a usage error. */
const struct format *format_named(const char *name);
/* A selection that @format cannot take is a usage error. */
void format_check_selection(const struct format *format, const struct selection *selection);
/* Unless @selection is empty, @record is from selection_apply(). */
void format_write(FILE *out, const struct format *format, const struct record *record,
		  const struct selection *selection);

#endif /* DUMP_FORMATS_FORMAT_H */
