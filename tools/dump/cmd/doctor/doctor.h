/* SPDX-License-Identifier: MIT */
/* The checks of khprof-dump doctor. They change nothing, and each prints its own verdicts. */
#ifndef DUMP_CMD_DOCTOR_H
#define DUMP_CMD_DOCTOR_H

#include "cmd/cli.h"

enum verdict {
	VERDICT_OK,
	VERDICT_NOTE, /* khprof works, with a limit */
	VERDICT_FAIL /* the caller cannot use the module */
};

void diagnose(enum verdict verdict, const char *check, const char *format, ...) PRINTF_LIKE(3);
/* These print the remedy for the last diagnose(). A command is not wrapped, so it can be pasted. */
void remedy(const char *format, ...) PRINTF_LIKE(1);
void remedy_command(const char *format, ...) PRINTF_LIKE(1);

/* The first line of a small file; empty if it cannot be read. */
struct setting {
	char text[256];
};

struct setting read_setting(const char *path);

bool module_is_loaded(void);

void check_module(void);
void check_access(void);
void check_io(void);
void check_rseq(void);
void check_clock(void);
void check_options(void);
void check_attach(void);

#endif /* DUMP_CMD_DOCTOR_H */
