// SPDX-License-Identifier: MIT
#include "base/kernel_files.h"

#include <string.h>

#include "khprof.h"

uint64_t khprof_take_number(const char **text)
{
	const char *digit = *text;
	uint64_t number = 0;

	for (; *digit >= '0' && *digit <= '9'; digit++) {
		if (__builtin_mul_overflow(number, 10, &number) ||
		    __builtin_add_overflow(number, *digit - '0', &number))
			return KHPROF_UNKNOWN;
	}
	if (digit == *text)
		return KHPROF_UNKNOWN;
	*text = digit;
	return number;
}

uint64_t khprof_labelled(const char *text, const char *label)
{
	const char *found;

	for (found = strstr(text, label); found; found = strstr(found + 1, label)) {
		const char *rest = found + strlen(label);
		const char *number = rest + strspn(rest, " \t:");

		if ((found == text || found[-1] == '\n') && number != rest)
			return khprof_take_number(&number);
	}
	return KHPROF_UNKNOWN;
}
