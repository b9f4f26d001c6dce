/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Running commands, and reading the records that they write.
 *
 * Whatever keeps one of these functions from doing its job (no such key, a null
 * where a number is wanted, a failed fork) prints the cause and aborts, which
 * fails the test. So their results need no checking.
 */
#ifndef KHPROF_TESTS_COMMAND_H
#define KHPROF_TESTS_COMMAND_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))

struct command {
	pid_t pid;
	int input; /* a pipe to its stdin, until command_wait() */
	int output; /* a pipe from its stdout */
	int errors; /* a file that holds its stderr */
	/* command_wait() sets the members from here on. */
	int status; /* the exit code, or minus the signal that killed it */
	char *out; /* what command_read_line() did not take */
	char *err;
};

/* Runs a line of sh to its end, with an empty stdin. Returns its status. */
int command_run(struct command *command, const char *format, ...) PRINTF_LIKE(2);

/*
 * Starts a line of sh, and leaves it running until command_wait(). Begin the line with "exec" if
 * the pid has to be the program's.
 */
void command_start(struct command *command, const char *format, ...) PRINTF_LIKE(2);
/* Waits for one line of stdout. The result has no newline, and lasts until the next call. */
const char *command_read_line(struct command *command);
/* Closes stdin, collects the output and reaps. Returns the status. */
int command_wait(struct command *command);
void command_free(struct command *command);

/* Makes an empty directory in $TMPDIR the working directory. */
void enter_scratch_directory(void);
/* Hides the runs that userspace mode has kept so far from this test and its commands. */
void use_new_scope(void);
/* Returns the file's contents and a NUL, which the caller frees. @size may be NULL. */
char *file_read(const char *path, size_t *size);
void file_write(const char *path, const void *data, size_t size);

/* Whether the tests run in the guest, as root and with the module loaded. */
bool in_guest(void);

/*
 * record_parse() and record_read() leave a copy of the record in $KHPROF_RECORDS, to be checked
 * against the schema. The caller releases the result with json_object_put().
 */
json_object *record_parse(const char *text);
json_object *record_read(const char *path);
/* Runs a line of sh that must succeed and print a record, and nothing else. */
json_object *record_from(const char *format, ...) PRINTF_LIKE(1);

/*
 * A path is keys and array indices joined by dots: "tasks.0.kernel.cpu_ns".
 * The empty path is @from itself. Results belong to the record.
 */
bool record_has(json_object *from, const char *path);
bool record_is_null(json_object *from, const char *path);
json_object *record_at(json_object *from, const char *path);
uint64_t record_number(json_object *from, const char *path);
const char *record_string(json_object *from, const char *path);
bool record_flag(json_object *from, const char *path);
size_t record_length(json_object *from, const char *path);
json_object *record_row(json_object *from, const char *path, size_t index);

/* The first row of the array at @path whose @key is the string @value, or NULL. */
json_object *record_find(json_object *from, const char *path, const char *key, const char *value);
/* The sum of the number at @member over the rows of the array at @path. */
uint64_t record_sum(json_object *from, const char *path, const char *member);
/* The row of a stage that must be there. */
json_object *record_stage(json_object *record, const char *name);

#endif /* KHPROF_TESTS_COMMAND_H */
