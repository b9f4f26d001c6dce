// SPDX-License-Identifier: MIT
#include "model/quantity.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/errors.h"
#include "model/record.h"

/* A unit, and how many of it make the next one. The last has 0. */
struct step {
	const char *suffix;
	double next;
};

static const struct step time_steps[] = {
	{ " ns", 1000 }, { " us", 1000 }, { " ms", 1000 },  { " s", 60 },
	{ " min", 60 },	 { " h", 24 },	  { " d", 365.25 }, { " y", 0 },
};

static const struct step byte_steps[] = {
	{ " B", 1024 },	  { " KiB", 1024 }, { " MiB", 1024 }, { " GiB", 1024 },
	{ " TiB", 1024 }, { " PiB", 1024 }, { " EiB", 0 },
};

static const struct step count_steps[] = {
	{ "", 1000 },  { "k", 1000 }, { "M", 1000 }, { "G", 1000 },
	{ "T", 1000 }, { "P", 1000 }, { "E", 0 },
};

static const struct quantity not_measured = { NOT_MEASURED };

static PRINTF_LIKE(1) struct quantity spell(const char *format, ...)
{
	struct quantity quantity;
	va_list args;

	va_start(args, format);
	vsnprintf(quantity.text, sizeof(quantity.text), format, args);
	va_end(args);
	return quantity;
}

/* Moves up a unit only when three digits are too few, so 90 s stays in seconds. */
static struct quantity scale(double value, const struct step *steps)
{
	const struct step *step = steps;
	int decimals;

	if (value == 0)
		return spell("0");
	for (; value >= 999.5 && step->next != 0; step++)
		value /= step->next;
	if (value >= 999.5)
		return spell(">999%s", step->suffix);
	if (value < 0.005)
		return spell("<0.01%s", step->suffix);

	decimals = (value < 99.95) + (value < 9.995);
	if (step == steps && value == (int)value)
		decimals = 0;
	return spell("%.*f%s", decimals, value, step->suffix);
}

static struct quantity scale_unit(double value, enum khprof_unit unit)
{
	switch (unit) {
	case KHPROF_UNIT_BYTES:
		return scale(value, byte_steps);
	case KHPROF_UNIT_NANOSECONDS:
		return scale(value, time_steps);
	case KHPROF_UNIT_MILLISECONDS:
		return scale(value * 1e6, time_steps);
	case KHPROF_UNIT_COUNT:
		break;
	}
	return scale(value, count_steps);
}

struct quantity as_id(uint64_t number)
{
	return spell("%" PRIu64, number);
}

struct quantity as_exact(uint64_t number)
{
	const struct quantity digits = as_id(number);
	struct quantity grouped = { 0 };
	char *out = grouped.text;

	for (const char *digit = digits.text; *digit; digit++) {
		if (digit > digits.text && strlen(digit) % 3 == 0)
			*out++ = ',';
		*out++ = *digit;
	}
	return grouped;
}

struct quantity as_value(uint64_t number, enum khprof_unit unit)
{
	if (unit == KHPROF_UNIT_COUNT && number < 1000000)
		return as_exact(number);
	return scale_unit((double)number, unit);
}

struct quantity as_unit(uint64_t figure, enum khprof_unit unit)
{
	return known(figure) ? as_value(figure, unit) : not_measured;
}

struct quantity as_duration(uint64_t ns)
{
	return as_unit(ns, KHPROF_UNIT_NANOSECONDS);
}

struct quantity as_bytes(uint64_t bytes)
{
	return as_unit(bytes, KHPROF_UNIT_BYTES);
}

struct quantity as_count(uint64_t count)
{
	return as_unit(count, KHPROF_UNIT_COUNT);
}

static bool divide(uint64_t part, uint64_t whole, double *quotient)
{
	if (!known(part) || !or_zero(whole))
		return false;
	*quotient = (double)part / (double)whole;
	return true;
}

struct quantity as_mean(uint64_t sum, uint64_t count, enum khprof_unit unit)
{
	double mean;

	return divide(sum, count, &mean) ? scale_unit(mean, unit) : not_measured;
}

struct quantity as_rate(uint64_t amount, enum khprof_unit unit, uint64_t ns)
{
	double per_ns;

	if (!amount)
		return spell("0");
	if (!divide(amount, ns, &per_ns))
		return not_measured;
	return spell("%s/s", scale_unit(per_ns * 1e9, unit).text);
}

struct quantity as_ratio(uint64_t part, uint64_t whole)
{
	return as_mean(part, whole, KHPROF_UNIT_COUNT);
}

struct quantity as_percent(uint64_t part, uint64_t whole)
{
	double share;

	if (!divide(part, whole, &share))
		return not_measured;
	if (share >= 9.995)
		return spell(">999%%");
	if (part && share < 0.005)
		return spell("<1%%");
	return spell("%.0f%%", share * 100);
}

struct quantity as_load(uint64_t thread_ns, uint64_t wall_ns)
{
	double threads;

	if (!divide(thread_ns, wall_ns, &threads))
		return not_measured;
	if (!thread_ns)
		return spell("0");
	if (threads >= 99999.995)
		return spell(">9999999");
	return spell("%.*f%%", threads < 9.9995, threads * 100);
}
