// SPDX-License-Identifier: MIT
#include "base/option_values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"

uint64_t parse_positive(const char *option, const char *text, uint64_t limit)
{
	/* After an overflow strtoull() returns the largest number, which is past any limit. */
	const uint64_t number = text[strspn(text, "0123456789")] ? 0 : strtoull(text, NULL, 10);

	if (!number || number > limit)
		usage_error("%s must be a whole number from 1 to %" PRIu64 ", not '%s'", option,
			    limit, text);
	return number;
}

uint64_t parse_time(const char *option, const char *text)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "", 1 },   { "ms", 0.001 }, { "s", 1 },
		      { "m", 60 }, { "h", 3600 },   { "d", 86400 } };
	const char *unit = text + strspn(text, "0123456789.");
	char *end;
	const double number = strtod(text, &end);

	for (size_t i = 0; i < ARRAY_SIZE(units) && end == unit && end != text; i++) {
		const double seconds = number * units[i].seconds;

		if (strcmp(units[i].name, unit))
			continue;
		if (seconds < 0.01 || seconds > 3650 * 86400.0)
			usage_error("%s must be from 10ms to 3650d, not '%s'", option, text);
		return (uint64_t)llround(seconds * 1e6) * 1000;
	}
	usage_error("%s must be a time such as 500ms, 2.5s, 10m, 1h or 7d, not '%s'", option, text);
}
