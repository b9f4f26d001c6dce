/* SPDX-License-Identifier: MIT */
/* What the commands share: their interface, messages and option parsing. */
#ifndef DUMP_CLI_H
#define DUMP_CLI_H

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))

#define EXIT_TROUBLE 2

#define SECOND_NS UINT64_C(1000000000)
#define NEVER UINT64_MAX

struct command {
	const char *name;
	const char *summary;
	/* The exit status for an error of khprof-dump's own. */
	int failure_status;
	void (*help)(void);
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

extern const struct command show_command;
extern const struct command record_command;
extern const struct command compare_command;
extern const struct command attach_command;
extern const struct command list_command;
extern const struct command discard_command;
extern const struct command top_command;
extern const struct command watch_command;
extern const struct command doctor_command;

/* NULL until the command line has named one. */
extern const struct command *current_command;

/* Why something failed, for the caller to report along with what it was doing. */
struct cause {
	char text[512];
};

void cause_set(struct cause *cause, const char *format, ...) PRINTF_LIKE(2);

/* One line on stderr. Control characters in the arguments are escaped. */
void complain(const char *format, ...) PRINTF_LIKE(1);

/* These exit with the current command's failure status. */
void usage_error(const char *format, ...) PRINTF_LIKE(1) __attribute__((noreturn));
void out_of_memory(void) __attribute__((noreturn));

static inline void *allocated(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

/* Exits with status 0 if all that was printed has reached stdout. */
void exit_after_printing(void) __attribute__((noreturn));

/*
 * getopt_long() that deals with errors and with 'h' itself. @letters begins
 * with ":" or "+:".
 */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* Values of options. A bad one is a usage error that names @option. */
uint64_t parse_positive(const char *option, const char *text, uint64_t limit);
/* Seconds, or a number with ms, s, m, h or d. The result is in nanoseconds. */
uint64_t parse_time(const char *option, const char *text);
uint32_t parse_detail_level(const char *name);

#endif /* DUMP_CLI_H */
