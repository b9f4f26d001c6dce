// SPDX-License-Identifier: GPL-2.0
/* The library's calls, against the least that each could cost. */
#include <string.h>

#include "host.h"

static const struct row rows[] = {
	{ &call_counter, RUNNING, &floor_rseq_add, 1.1 },
	{ &call_counter, RUNNING, &floor_rseq_loaded, NO_TARGET },
	{ &call_predefined_counter, RUNNING, &floor_rseq_add, 1.1 },
	{ &call_predefined_counter, RUNNING, &floor_rseq_loaded, NO_TARGET },
	{ &call_counter, TWO_THREADS, &call_counter, 1.0 },
	/* The control: what a second busy CPU costs code that shares nothing. */
	{ &floor_rseq_add, TWO_THREADS, &floor_rseq_add, NO_TARGET },
	{ &call_span, RUNNING, &floor_tsc_pair, 1.3 },
	{ &call_named_span, RUNNING, &call_span, 1.1 },
	{ &call_next_stage, RUNNING, &call_span, 0.7 },
	{ &call_untimed_span, RUNNING, &call_counter, 3.0 },
	{ &call_timeline_span, RUNNING, &call_span, 1.4 },
	{ &call_logged_span, RUNNING, &call_span, 1.1 },
	{ &call_watched_span, RUNNING, &call_span, 1.1 },
	{ &call_job, RUNNING, &call_span, 1.0 },
};

static void measure_calls(void)
{
	measure_rows("Calls on this machine", rows, ARRAY_SIZE(rows));
}

static const struct {
	const char *name;
	void (*run)(void);
} parts[] = {
	{ "calls", measure_calls },
	{ "lifecycle", measure_lifecycle },
	{ "sites", print_call_sites },
};

/* One part can be named, to profile it alone. */
int main(int argc, char **argv)
{
	bool ran = false;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (argc == 1 || (argc == 2 && !strcmp(argv[1], parts[i].name))) {
			parts[i].run();
			ran = true;
		}
	}
	if (!ran)
		errx(2, "usage: host [calls|lifecycle|sites]");
	return EXIT_SUCCESS;
}
