/* SPDX-License-Identifier: MIT */
/* The command-line options that choose and tune profiles, for the commands that take them. */
#ifndef DUMP_CAPTURE_OPTIONS_H
#define DUMP_CAPTURE_OPTIONS_H

#include "base/errors.h"
#include "base/option_values.h"
#include "capture/profiler.h"

/* These values are above those of any command's own options. */
enum {
	OPTION_PROFILE = 1024,
	OPTION_FREQUENCY,
	OPTION_STACK_BYTES,
	OPTION_MAX_STACKS,
	OPTION_REVEAL,
	OPTION_HEAP_SAMPLE,
	OPTION_HEAP_INTERVAL,
	OPTION_HEAP_SPANS
};

/* clang-format off */
#define PROFILE_OPTIONS                                                        \
	{ "profile", required_argument, NULL, OPTION_PROFILE },                \
	{ "frequency", required_argument, NULL, OPTION_FREQUENCY },            \
	{ "stack-bytes", required_argument, NULL, OPTION_STACK_BYTES },        \
	{ "max-stacks", required_argument, NULL, OPTION_MAX_STACKS },          \
	{ "reveal", required_argument, NULL, OPTION_REVEAL }

#define HEAP_OPTIONS                                                           \
	{ "heap-sample", required_argument, NULL, OPTION_HEAP_SAMPLE },        \
	{ "heap-interval", required_argument, NULL, OPTION_HEAP_INTERVAL },    \
	{ "heap-spans", required_argument, NULL, OPTION_HEAP_SPANS }
/* clang-format on */

/* Takes @option if it is one of the above, and returns whether it was. A bad value exits. */
bool profile_options_take(struct profile_options *options, int option);
/* Call after the last option. Tuning a profile that was not chosen is a usage error. */
void profile_options_check(const struct profile_options *options);

#endif /* DUMP_CAPTURE_OPTIONS_H */
