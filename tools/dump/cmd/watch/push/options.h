/* SPDX-License-Identifier: MIT */
/* The options of watch that say where and how to push. */
#ifndef DUMP_CMD_WATCH_PUSH_OPTIONS_H
#define DUMP_CMD_WATCH_PUSH_OPTIONS_H

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>

#include "capture/options.h"
#include "cmd/watch/push/series.h"

struct push_options {
	const char *url; /* NULL if nothing is to be pushed */
	const char *tenant; /* or NULL */
	const char *credentials_path; /* or NULL */
	struct series series;
	struct profile_options profile;
	uint64_t interval_ns;
	uint64_t sample_limit;
	uint64_t buffer_bytes;
	bool given; /* whether any of these options was given */
};

enum {
	PUSH_OPTION_APPLICATION = 0x1000,
	PUSH_OPTION_BUFFER,
	PUSH_OPTION_CREDENTIALS,
	PUSH_OPTION_INTERVAL,
	PUSH_OPTION_LABEL,
	PUSH_OPTION_SAMPLES,
	PUSH_OPTION_TENANT,
	PUSH_OPTION_URL
};

/* clang-format off */
#define PUSH_OPTIONS                                                         \
	PROFILE_OPTIONS,                                                     \
	{ "application", required_argument, NULL, PUSH_OPTION_APPLICATION }, \
	{ "credentials", required_argument, NULL, PUSH_OPTION_CREDENTIALS }, \
	{ "label", required_argument, NULL, PUSH_OPTION_LABEL },             \
	{ "push-buffer", required_argument, NULL, PUSH_OPTION_BUFFER },      \
	{ "push-interval", required_argument, NULL, PUSH_OPTION_INTERVAL },  \
	{ "push-samples", required_argument, NULL, PUSH_OPTION_SAMPLES },    \
	{ "pyroscope", required_argument, NULL, PUSH_OPTION_URL },           \
	{ "tenant", required_argument, NULL, PUSH_OPTION_TENANT }
/* clang-format on */

struct push_options push_defaults(void);
/* Returns false if @option is not one of these. A bad value in optarg is a usage error. */
bool push_option_take(struct push_options *options, int option);
/* Call it after the last option. Options that do not go together are a usage error. */
void push_options_check(const struct push_options *options);

#endif /* DUMP_CMD_WATCH_PUSH_OPTIONS_H */
