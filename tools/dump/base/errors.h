/* SPDX-License-Identifier: MIT */
/* Telling the user what went wrong, and exiting when the tool cannot go on. */
#ifndef DUMP_BASE_ERRORS_H
#define DUMP_BASE_ERRORS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

#define EXIT_TROUBLE 2

/* Why something failed, in words. The caller reports it along with what it was doing. */
struct cause {
	char text[512];
};

void cause_set(struct cause *cause, const char *format, ...) PRINTF_LIKE(2);

/* Prints one line on stderr. Control characters in the arguments are escaped. */
void complain(const char *format, ...) PRINTF_LIKE(1);

/* Sets the command whose help a usage error points to, and the status that failures exit with. */
void errors_set_command(const char *name, int status);

/* These exit with the command's failure status, or with EXIT_TROUBLE before one is set. */
void usage_error(const char *format, ...) PRINTF_LIKE(1) __attribute__((noreturn));
void out_of_memory(void) __attribute__((noreturn));

/* Returns @memory, the result of an allocation, or exits if that failed. */
static inline void *allocated(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

/* Exits with status 0 if all that was printed has reached stdout. */
void exit_after_printing(void) __attribute__((noreturn));

#endif /* DUMP_BASE_ERRORS_H */
