// SPDX-License-Identifier: MIT
#include "base/timestamp.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

int64_t parse_time_us(const char *text)
{
	struct tm time = { 0 };
	char *rest = strptime(text, "%F", &time);
	int64_t fraction_us = 0, offset;

	if (!rest || !*rest || !(rest = strptime(rest + 1, "%T", &time)))
		return -1;
	if (*rest == '.')
		fraction_us = llround(strtod(rest, &rest) * 1e6);
	offset = strptime(rest, "%z", &time) ? time.tm_gmtoff : 0;
	return (timegm(&time) - offset) * 1000000 + fraction_us;
}
