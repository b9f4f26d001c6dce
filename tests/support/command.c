// SPDX-License-Identifier: GPL-2.0
#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* musl lacks this macro. */
#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                        \
	({                                              \
		long result;                            \
		do                                      \
			result = (call);                \
		while (result == -1 && errno == EINTR); \
		result;                                 \
	})
#endif

static void fail(const char *format, ...) PRINTF_LIKE(1) __attribute__((noreturn));

static void fail(const char *format, ...)
{
	va_list args;

	fputs("# ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	abort();
}

static void need(bool ok, const char *action)
{
	if (!ok)
		fail("%s: %s", action, strerror(errno));
}

static char *read_to_end(int fd, size_t *size)
{
	size_t used = 0, room = 0;
	char *data = NULL;
	ssize_t got;

	do {
		if (used + 1 >= room) {
			room = room * 2 + 4096;
			data = realloc(data, room);
			need(data, "realloc");
		}
		got = TEMP_FAILURE_RETRY(read(fd, data + used, room - used - 1));
		need(got >= 0, "read");
		used += got;
	} while (got);
	data[used] = '\0';
	if (size)
		*size = used;
	close(fd);
	return data;
}

static __attribute__((format(printf, 2, 0))) void start(struct command *command, const char *format,
							va_list args)
{
	int input[2], output[2];
	char *line;

	need(vasprintf(&line, format, args) >= 0, "vasprintf");
	need(!pipe2(input, O_CLOEXEC) && !pipe2(output, O_CLOEXEC), "pipe");
	*command = (struct command){ .input = input[1], .output = output[0] };
	command->errors = memfd_create("stderr", MFD_CLOEXEC);
	need(command->errors >= 0, "memfd_create");
	need(!fcntl(command->errors, F_SETFL, O_APPEND), "fcntl");

	command->pid = fork();
	need(command->pid >= 0, "fork");
	if (!command->pid) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		dup2(command->errors, STDERR_FILENO);
		execl("/bin/sh", "sh", "-c", line, NULL);
		fail("cannot run /bin/sh: %s", strerror(errno));
	}
	close(input[0]);
	close(output[1]);
	free(line);
}

void command_start(struct command *command, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	start(command, format, args);
	va_end(args);
}

const char *command_read_line(struct command *command)
{
	static char line[4096];

	for (size_t used = 0; used < sizeof(line); used++) {
		if (TEMP_FAILURE_RETRY(read(command->output, &line[used], 1)) != 1) {
			command_wait(command);
			fail("wanted a line, but the command ended with status %d: %s",
			     command->status, command->err);
		}
		if (line[used] == '\n') {
			line[used] = '\0';
			return line;
		}
	}
	fail("the command's line is too long");
}

int command_wait(struct command *command)
{
	int status;

	close(command->input);
	command->out = read_to_end(command->output, NULL);
	need(TEMP_FAILURE_RETRY(waitpid(command->pid, &status, 0)) > 0, "waitpid");
	need(!lseek(command->errors, 0, SEEK_SET), "lseek");
	command->err = read_to_end(command->errors, NULL);
	command->status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);

	/* A sanitizer's exit code could pass for the one that the test expects. */
	if (strstr(command->err, "Sanitizer") || strstr(command->err, "runtime error:"))
		fail("%s", command->err);
	return command->status;
}

int command_run(struct command *command, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	start(command, format, args);
	va_end(args);
	return command_wait(command);
}

void command_free(struct command *command)
{
	free(command->out);
	free(command->err);
	command->out = NULL;
	command->err = NULL;
}

void use_new_scope(void)
{
	struct timespec now;
	char scope[64];

	clock_gettime(CLOCK_REALTIME, &now);
	snprintf(scope, sizeof(scope), "test %d %lld.%ld", (int)getpid(), (long long)now.tv_sec,
		 now.tv_nsec);
	need(!setenv("KHPROF_KEEP_SCOPE", scope, 1), "setenv");
}

void enter_scratch_directory(void)
{
	const char *base = getenv("TMPDIR");
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/test-XXXXXX", base ? base : "/tmp");
	need(mkdtemp(path) && !chdir(path), path);
}

char *file_read(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	need(fd >= 0, path);
	return read_to_end(fd, size);
}

void file_write(const char *path, const void *data, size_t size)
{
	FILE *file = fopen(path, "we");

	need(file && fwrite(data, 1, size, file) == size && !fclose(file), path);
}

bool in_guest(void)
{
	const char *value = getenv("KHPROF_GUEST");

	return value && !strcmp(value, "1");
}

static void keep_for_validation(const char *text)
{
	const char *directory = getenv("KHPROF_RECORDS");
	char path[PATH_MAX];
	int fd;

	if (!directory)
		return;
	snprintf(path, sizeof(path), "%s/%s-XXXXXX.json", directory, program_invocation_short_name);
	fd = mkstemps(path, strlen(".json"));
	need(fd >= 0, path);
	close(fd);
	file_write(path, text, strlen(text));
}

static json_object *parse_with(const char *text, int flags)
{
	json_tokener *tokener = json_tokener_new();
	json_object *record;

	need(tokener, "json_tokener_new");
	json_tokener_set_flags(tokener, flags);
	record = json_tokener_parse_ex(tokener, text, -1);
	if (!record)
		fail("not a record (%s): %.200s",
		     json_tokener_error_desc(json_tokener_get_error(tokener)), text);
	json_tokener_free(tokener);
	return record;
}

/* A strict json-c 0.18 refuses all but ASCII, so the syntax is checked on a copy that has no more. */
json_object *record_parse(const char *text)
{
	char *ascii = strdup(text);
	json_object *record;

	need(ascii, "strdup");
	for (char *at = ascii; *at; at++) {
		if (*at & 0x80)
			*at = '?';
	}
	record = parse_with(ascii, JSON_TOKENER_STRICT);
	if (strcmp(ascii, text) != 0) {
		json_object_put(record);
		record = parse_with(text, JSON_TOKENER_VALIDATE_UTF8);
	}
	free(ascii);
	keep_for_validation(text);
	return record;
}

json_object *record_read(const char *path)
{
	char *text = file_read(path, NULL);
	json_object *record = record_parse(text);

	free(text);
	return record;
}

json_object *record_from(const char *format, ...)
{
	struct command command;
	json_object *record;
	va_list args;

	va_start(args, format);
	start(&command, format, args);
	va_end(args);
	if (command_wait(&command))
		fail("\"%s\" ended with status %d: %s", format, command.status, command.err);
	record = record_parse(command.out);
	command_free(&command);
	return record;
}

static bool follow(json_object *from, const char *path, json_object **found)
{
	char key[256], *end;

	while (*path) {
		int length = (int)strcspn(path, ".");

		snprintf(key, sizeof(key), "%.*s", length, path);
		path += length + (path[length] == '.');
		if (json_object_is_type(from, json_type_array)) {
			size_t index = strtoul(key, &end, 10);

			if (*end || index >= json_object_array_length(from))
				return false;
			from = json_object_array_get_idx(from, index);
		} else if (!json_object_object_get_ex(from, key, &from)) {
			return false;
		}
	}
	*found = from;
	return true;
}

bool record_has(json_object *from, const char *path)
{
	return follow(from, path, &from);
}

json_object *record_at(json_object *from, const char *path)
{
	json_object *found;

	if (!follow(from, path, &found))
		fail("no \"%s\" in %.400s", path, json_object_to_json_string(from));
	return found;
}

static json_object *typed(json_object *from, const char *path, json_type type)
{
	json_object *found = record_at(from, path);

	if (!json_object_is_type(found, type))
		fail("\"%s\" is %.200s, not of type %s", path, json_object_to_json_string(found),
		     json_type_to_name(type));
	return found;
}

bool record_is_null(json_object *from, const char *path)
{
	return !record_at(from, path);
}

uint64_t record_number(json_object *from, const char *path)
{
	json_object *number = typed(from, path, json_type_int);

	if (json_object_get_int64(number) < 0)
		fail("\"%s\" is negative", path);
	return json_object_get_uint64(number);
}

const char *record_string(json_object *from, const char *path)
{
	return json_object_get_string(typed(from, path, json_type_string));
}

bool record_flag(json_object *from, const char *path)
{
	return json_object_get_boolean(typed(from, path, json_type_boolean));
}

size_t record_length(json_object *from, const char *path)
{
	return json_object_array_length(typed(from, path, json_type_array));
}

json_object *record_row(json_object *from, const char *path, size_t index)
{
	if (index >= record_length(from, path))
		fail("\"%s\" has no row %zu", path, index);
	return json_object_array_get_idx(record_at(from, path), index);
}

json_object *record_find(json_object *from, const char *path, const char *key, const char *value)
{
	for (size_t i = 0; i < record_length(from, path); i++) {
		json_object *row = record_row(from, path, i);

		if (!record_is_null(row, key) && !strcmp(record_string(row, key), value))
			return row;
	}
	return NULL;
}

uint64_t record_sum(json_object *from, const char *path, const char *member)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < record_length(from, path); i++)
		sum += record_number(record_row(from, path, i), member);
	return sum;
}

json_object *record_stage(json_object *record, const char *name)
{
	json_object *stage = record_find(record, "stages", "name", name);

	if (!stage)
		fail("the record has no stage \"%s\"", name);
	return stage;
}
