// SPDX-License-Identifier: MIT
/* Reads the small text files of procfs and sysfs for a sampler, without allocating. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "collect/collect.h"

#define PATH_SIZE 1024
#define LIST_SIZE 4096
/* Far more CPUs or nodes than any kernel is built for. */
#define MAX_MEMBER 65535

int khprof_sampler_read(struct khprof_sampler *sampler, char *text, size_t size, const char *format,
			...)
{
	char path[PATH_SIZE];
	size_t length = (size_t)snprintf(path, sizeof(path), "%s", sampler->root ?: "");
	va_list arguments;
	ssize_t result;

	va_start(arguments, format);
	if (length < sizeof(path))
		length += (size_t)vsnprintf(path + length, sizeof(path) - length, format,
					    arguments);
	va_end(arguments);
	if (length >= sizeof(path))
		return -ENAMETOOLONG;
	result = khprof_read_counted(path, text, size, &sampler->reads);
	return result < 0 ? (int)result : 0;
}

int khprof_sampler_number(struct khprof_sampler *sampler, const char *directory, const char *file,
			  uint64_t *number)
{
	char text[32];
	const char *rest = text;
	const int err = khprof_sampler_read(sampler, text, sizeof(text), "%s/%s", directory, file);

	if (err)
		return err;
	if (*text == '-')
		return -ERANGE;
	*number = khprof_take_number(&rest);
	return *number == KHPROF_UNKNOWN || *rest != '\n' ? -EBADMSG : 0;
}

int khprof_sampler_cpu(struct khprof_sampler *sampler, uint64_t cpu, const char *file,
		       uint64_t *number)
{
	char text[32];
	const char *rest = text;
	const int err = khprof_sampler_read(sampler, text, sizeof(text),
					    "/sys/devices/system/cpu/cpu%u/%s", (unsigned int)cpu,
					    file);

	if (err)
		return err;
	*number = khprof_take_number(&rest);
	return *number == KHPROF_UNKNOWN ? -EBADMSG : 0;
}

int khprof_sampler_list(struct khprof_sampler *sampler, const char *path, uint64_t *count,
			void (*visit)(struct khprof_sampler *sampler, uint64_t member, void *arg),
			void *arg)
{
	char text[LIST_SIZE];
	const char *rest = text;
	const int err = khprof_sampler_read(sampler, text, sizeof(text), "%s", path);
	uint64_t next = 0, members = 0;

	*count = KHPROF_UNKNOWN;
	if (err)
		return err;
	do {
		const uint64_t first = khprof_take_number(&rest);
		uint64_t last = first;

		if (*rest == '-') {
			rest++;
			last = khprof_take_number(&rest);
		}
		if (first < next || first > last || last > MAX_MEMBER ||
		    (*rest != ',' && *rest != '\n'))
			return -EBADMSG;
		for (next = first; next <= last; next++, members++) {
			if (visit)
				visit(sampler, next, arg);
		}
	} while (*rest++ == ',');
	*count = members;
	return 0;
}
