// SPDX-License-Identifier: MIT
#include "cmd/run_options.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/limits.h"

bool run_options_take(struct khprof_options *options, int option)
{
	switch (option) {
	case OPTION_DETAIL:
		options->detail = parse_detail_level(optarg);
		return true;
	case OPTION_TIMELINE:
		options->flags |= KHPROF_TIMELINE;
		if (optarg)
			options->max_spans = parse_positive("--timeline", optarg, KHPROF_MAX_SPANS);
		return true;
	case OPTION_MAX_EVENTS:
		options->max_events = parse_positive("--max-events", optarg, KHPROF_MAX_EVENTS);
		return true;
	case OPTION_HARDWARE_COUNTERS:
		options->flags |= KHPROF_HARDWARE_COUNTERS;
		return true;
	case OPTION_LABELS:
		if (!khprof_label_keys_fit(optarg))
			usage_error("--labels takes at most %d keys, of at most %d bytes each",
				    KHPROF_MAX_LABEL_KEYS, KHPROF_NAME_MAX);
		options->label_keys = optarg;
		return true;
	default:
		return false;
	}
}
