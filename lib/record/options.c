// SPDX-License-Identifier: MIT
/* Checks a run's options, adds what the environment asks for, and keeps the verbosity. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "record/copies.h"
#include "record/labels.h"
#include "record/lock.h"
#include "record/options.h"
#include "record/run.h"

#define KNOWN_FLAGS                                                                             \
	(KHPROF_REQUIRE_MODULE | KHPROF_NO_MODULE | KHPROF_THREAD_CPU_CLOCK | KHPROF_TIMELINE | \
	 KHPROF_HARDWARE_COUNTERS | KHPROF_STAGE_LOG | KHPROF_ALLOW_EXPERIMENTS |               \
	 KHPROF_PERF_EVENTS)
#define MAX_OPTIONS_SIZE 4096
#define BLANKS " \t\r\n"

int khprof_options_read(struct khprof_options *to, const struct khprof_options *from,
			uint32_t more_flags)
{
	const uint32_t both = KHPROF_REQUIRE_MODULE | KHPROF_NO_MODULE;
	size_t i;

	memset(to, 0, sizeof(*to));
	if (!from)
		return 0;
	if (from->size < sizeof(from->size) || from->size % sizeof(uint32_t))
		return -EINVAL;
	/* The size must not cut a pointer in half. */
	if (from->size == offsetof(struct khprof_options, label_keys) + sizeof(uint32_t) ||
	    from->size == offsetof(struct khprof_options, output) + sizeof(uint32_t))
		return -EINVAL;
	if (from->size > MAX_OPTIONS_SIZE)
		return -E2BIG;
	for (i = sizeof(*to); i < from->size; i++) {
		if (((const unsigned char *)from)[i])
			return -E2BIG;
	}
	memcpy(to, from, from->size < sizeof(*to) ? from->size : sizeof(*to));
	if (to->reserved)
		return -E2BIG;
	if (to->output && (!*to->output || strlen(to->output) >= PATH_MAX))
		return -EINVAL;
	if (to->flags & ~(KNOWN_FLAGS | more_flags) || (to->flags & both) == both ||
	    to->detail > KHPROF_DETAIL_IO || to->max_events > KHPROF_MAX_EVENTS ||
	    to->max_spans > KHPROF_MAX_SPANS || to->measure & ~KHPROF_MEASURE_ALL ||
	    !khprof_label_keys_fit(to->label_keys))
		return -EINVAL;
	return 0;
}

/* The lock covers verbosity_was_set. */
static unsigned int verbosity;
static bool verbosity_was_set;

/*
 * Gives a variable's value without the blanks that an environment file can leave around it, and
 * returns its length.
 */
static size_t value_of(const char *variable, const char **value)
{
	const char *text = secure_getenv(variable);
	size_t length;

	*value = text ? text + strspn(text, BLANKS) : "";
	length = strlen(*value);
	while (length && strchr(BLANKS, (*value)[length - 1]))
		length--;
	return length;
}

/* Returns false unless the variable holds a number, or nothing, which is 0. */
static bool read_number(const char *variable, uint32_t *number)
{
	const char *value;
	const size_t length = value_of(variable, &value);
	const bool valid = strspn(value, "0123456789") == length;
	const unsigned long read = valid ? strtoul(value, NULL, 10) : 0;

	*number = read < UINT32_MAX ? (uint32_t)read : UINT32_MAX;
	return valid;
}

static bool holds_one_of(const char *variable, const char *words)
{
	const char *value, *word;
	const size_t length = value_of(variable, &value);
	size_t word_length;

	while ((word = khprof_next_item(&words, &word_length))) {
		if (word_length == length && !strncasecmp(word, value, length))
			return true;
	}
	return false;
}

/* Returns @flag if the variable says yes, 0 if it says no, and otherwise @bad. */
static uint32_t flag_from(const char *variable, uint32_t flag, uint32_t bad)
{
	uint32_t number;

	if (read_number(variable, &number))
		return number ? flag : 0;
	if (holds_one_of(variable, "true,t,yes,y,on,enable,enabled"))
		return flag;
	return holds_one_of(variable, "false,f,no,n,off,disable,disabled") ? 0 : bad;
}

/* Returns the KHPROF_MEASURE_* bits for a word, or 0 if the word is not known. */
static uint32_t measure_named(const char *word, size_t length)
{
	static const struct {
		char name[12];
		uint32_t measure;
	} known[] = {
		{ "calls", KHPROF_MEASURE_CALLS },
		{ "wall-time", KHPROF_MEASURE_WALL_TIME },
		{ "cpu-time", KHPROF_MEASURE_CPU_TIME },
		{ "allocations", KHPROF_MEASURE_ALLOCATIONS },
		{ "heap", KHPROF_MEASURE_HEAP },
		{ "all", KHPROF_MEASURE_ALL },
	};
	size_t i;

	for (i = 0; i < KHPROF_COUNT_OF(known); i++) {
		if (strlen(known[i].name) == length && !memcmp(known[i].name, word, length))
			return known[i].measure;
	}
	return 0;
}

/* A slip in the variable must not cost the run, so it is ignored, and the record says so. */
static void measure_from_environment(struct khprof_options *options)
{
	const char *list = secure_getenv("KHPROF_MEASURE"), *word;
	uint32_t measure = 0;
	size_t length;

	while ((word = khprof_next_item(&list, &length))) {
		const uint32_t named = measure_named(word, length);

		if (!named) {
			options->flags |= KHPROF_OPTION_BAD_MEASURE;
			return;
		}
		measure |= named;
	}
	if (measure)
		options->measure = measure;
}

static void add_implied(struct khprof_options *options)
{
	if (khprof_label_keys_named(options))
		options->flags |= KHPROF_OPTION_LABEL_ROOM;
	if (!options->measure)
		return;
	if (options->measure & KHPROF_MEASURE_HEAP)
		options->measure |= KHPROF_MEASURE_ALLOCATIONS;
	if (options->flags & (KHPROF_TIMELINE | KHPROF_STAGE_LOG | KHPROF_ALLOW_EXPERIMENTS))
		options->measure |= KHPROF_MEASURE_WALL_TIME;
	options->flags &= ~KHPROF_THREAD_CPU_CLOCK;
	if (options->measure & KHPROF_MEASURE_CPU_TIME)
		options->flags |= KHPROF_THREAD_CPU_CLOCK;
}

void khprof_options_from_environment(struct khprof_options *options)
{
	const char *keep;
	uint32_t level;

	options->flags |= flag_from("KHPROF_TIMELINE", KHPROF_TIMELINE, KHPROF_BAD_TIMELINE) |
			  flag_from("KHPROF_HARDWARE_COUNTERS", KHPROF_HARDWARE_COUNTERS,
				    KHPROF_BAD_HARDWARE_COUNTERS) |
			  flag_from("KHPROF_PERF_EVENTS", KHPROF_PERF_EVENTS,
				    KHPROF_BAD_PERF_EVENTS) |
			  flag_from("KHPROF_STAGE_LOG", KHPROF_STAGE_LOG, KHPROF_BAD_STAGE_LOG) |
			  flag_from("KHPROF_ALLOW_EXPERIMENTS", KHPROF_ALLOW_EXPERIMENTS,
				    KHPROF_BAD_ALLOW_EXPERIMENTS);
	if (value_of("KHPROF_KEEP", &keep) && !flag_from("KHPROF_KEEP", 1, 1))
		options->flags |= KHPROF_OPTION_UNKEPT;
	if (!read_number("KHPROF_VERBOSITY", &level))
		options->flags |= KHPROF_BAD_VERBOSITY;
	measure_from_environment(options);
	add_implied(options);
	if (!verbosity_was_set)
		khprof_store(&verbosity, level);
}

/* A run's verbosity is the highest that any process joined it with, until a process sets it. */
void khprof_verbosity_publish(const struct khprof_region *region)
{
	khprof_raise(&khprof_control(region)->verbosity, verbosity);
}

unsigned int khprof_verbosity(void)
{
	KHPROF_FORWARD(verbosity);
	return khprof_load(&verbosity);
}

void khprof_set_verbosity(unsigned int level)
{
	const struct khprof_run *run;
	struct khprof_lock lock;

	KHPROF_FORWARD(set_verbosity, level);
	khprof_lock(&lock);
	run = khprof_current_run();
	khprof_store(&verbosity, level);
	verbosity_was_set = true;
	if (run)
		khprof_store(&khprof_control(&run->region)->verbosity, level);
	khprof_unlock(&lock);
}
