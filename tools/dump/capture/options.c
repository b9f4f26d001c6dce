// SPDX-License-Identifier: MIT
#include "capture/options.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

/* Not 100, so that samples do not fall in step with a program's timers. */
#define DEFAULT_FREQUENCY 99
#define DEFAULT_STACK_BYTES 16384
#define DEFAULT_MAX_STACKS 16384
#define DEFAULT_HEAP_SAMPLE_BYTES 131072
#define DEFAULT_HEAP_INTERVAL_S 10
#define DEFAULT_HEAP_SPANS 1000

/* The kernel's cpu-clock has no shorter period. */
#define MAX_FREQUENCY 100000
/* A record of perf's has a 16-bit size. */
#define MAX_STACK_BYTES 65528
#define MAX_ROWS 1000000
#define MAX_HEAP_SAMPLE_BYTES (1U << 30)

/* In the order of their bits. */
static const char *const profile_names[] = { "cpu", "offcpu", "locks", "syscalls", "heap", NULL };
static const char *const reveal_names[] = { "sources", NULL };

struct profile_options profile_defaults(void)
{
	return (struct profile_options){
		.frequency = DEFAULT_FREQUENCY,
		.stack_bytes = DEFAULT_STACK_BYTES,
		.max_stacks = DEFAULT_MAX_STACKS,
		.heap_sample_bytes = DEFAULT_HEAP_SAMPLE_BYTES,
		.heap_interval_ns = DEFAULT_HEAP_INTERVAL_S * SECOND_NS,
		.heap_max_spans = DEFAULT_HEAP_SPANS,
		.best_source = KHPROF_SOURCE_TRACEPOINTS,
	};
}

/* A bit for each of @names that the comma list has. Any other word is a usage error. */
static unsigned int parse_words(const char *list, const char *const *names, const char *what,
				const char *choices)
{
	unsigned int bits = 0;

	do {
		const int length = (int)strcspn(list, ",");
		char name[16];
		int bit;

		snprintf(name, sizeof(name), "%.*s", length, list);
		bit = name_index(names, name);
		if (bit < 0)
			usage_error("%s '%.*s': use %s", what, length, list, choices);
		bits |= 1U << bit;
		list += length;
	} while (*list++);
	return bits;
}

unsigned int parse_profile_kinds(const char *list)
{
	return parse_words(list, profile_names, "unknown profile",
			   "cpu, offcpu, locks, syscalls or heap");
}

static bool is_zero(const char *text)
{
	return !strcmp(text, "0");
}

bool profile_options_take(struct profile_options *options, int option)
{
	switch (option) {
	case OPTION_PROFILE:
		options->kinds |= parse_profile_kinds(optarg);
		return true;
	case OPTION_FREQUENCY:
		options->frequency = parse_positive("--frequency", optarg, MAX_FREQUENCY);
		return true;
	case OPTION_STACK_BYTES:
		options->stack_bytes = parse_positive("--stack-bytes", optarg, MAX_STACK_BYTES);
		return true;
	case OPTION_MAX_STACKS:
		options->max_stacks = parse_positive("--max-stacks", optarg, MAX_ROWS);
		return true;
	case OPTION_REVEAL:
		options->reveal |= parse_words(optarg, reveal_names, "cannot reveal", "sources");
		return true;
	case OPTION_HEAP_SAMPLE:
		options->heap_sample_bytes = parse_positive("--heap-sample", optarg,
							    MAX_HEAP_SAMPLE_BYTES);
		return true;
	case OPTION_HEAP_INTERVAL:
		options->heap_interval_ns = is_zero(optarg) ? 0 :
							      parse_time("--heap-interval", optarg);
		return true;
	case OPTION_HEAP_SPANS:
		options->heap_max_spans = is_zero(optarg) ?
						  0 :
						  parse_positive("--heap-spans", optarg, MAX_ROWS);
		return true;
	default:
		return false;
	}
}

void profile_options_check(const struct profile_options *options)
{
	const struct profile_options usual = profile_defaults();
	const struct {
		const char *option;
		bool changed;
		unsigned int kinds;
		const char *needs;
	} tunings[] = {
		{ "--frequency", options->frequency != usual.frequency, PROFILE_CPU, "cpu" },
		{ "--stack-bytes", options->stack_bytes != usual.stack_bytes, PROFILES_WITH_PERF,
		  "cpu, offcpu or locks" },
		{ "--max-stacks", options->max_stacks != usual.max_stacks,
		  PROFILES_WITH_PERF | PROFILE_HEAP, "cpu, offcpu, locks or heap" },
		{ "--heap-sample", options->heap_sample_bytes != usual.heap_sample_bytes,
		  PROFILE_HEAP, "heap" },
		{ "--heap-interval", options->heap_interval_ns != usual.heap_interval_ns,
		  PROFILE_HEAP, "heap" },
		{ "--heap-spans", options->heap_max_spans != usual.heap_max_spans, PROFILE_HEAP,
		  "heap" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(tunings); i++) {
		if (tunings[i].changed && !(options->kinds & tunings[i].kinds))
			usage_error("%s needs --profile %s", tunings[i].option, tunings[i].needs);
	}
}
