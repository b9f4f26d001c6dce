// SPDX-License-Identifier: GPL-2.0
/* The library's calls, against the least that each could cost. */
#include "host.h"

static const struct row rows[] = {
	{ &call_counter, RUNNING, &floor_rseq_add, 1.1 },
	{ &call_counter, RUNNING, &floor_rseq_loaded, NO_TARGET },
	{ &call_predefined_counter, RUNNING, &floor_rseq_add, 1.1 },
	{ &call_predefined_counter, RUNNING, &floor_rseq_loaded, NO_TARGET },
	{ &call_counter, TWO_THREADS, &call_counter, 1.0 },
	/* The control: what a second busy CPU costs code that shares nothing. */
	{ &floor_rseq_add, TWO_THREADS, &floor_rseq_add, NO_TARGET },
	{ &call_span, RUNNING, &floor_tsc_pair, 1.4 },
	{ &call_next_stage, RUNNING, &call_span, 0.7 },
	{ &call_untimed_span, RUNNING, &call_counter, 3.0 },
	{ &call_timeline_span, RUNNING, &call_span, 1.4 },
	{ &call_job, RUNNING, &call_span, 1.0 },
};

int main(void)
{
	measure_lifecycle();
	measure_rows("Calls on this machine", rows, ARRAY_SIZE(rows));
	print_call_sites();
	return EXIT_SUCCESS;
}
