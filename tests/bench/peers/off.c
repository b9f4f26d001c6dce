// SPDX-License-Identifier: GPL-2.0
/* Every call while no run is going, against a tracepoint that is not enabled. */
#include "host/every_call.h"
#include "peers.h"

#define TARGET 1.2

/* The copy lets the handles stay in registers, like the tracepoint's argument. */
#define SUBJECT(call, statement)                       \
	static void call##_loop(uint64_t count)        \
	{                                              \
		const struct handles copy = handles;   \
		const struct handles *const h = &copy; \
                                                       \
		(void)h;                               \
		REPEAT(count, statement);              \
	}                                              \
	static const struct subject call##_off = { .name = #call, .loop = call##_loop };

#define ROW(call, statement) { &call##_off, NO_RUN, &peer_lttng_off, TARGET },

EVERY_CALL(SUBJECT)

static void loading_loop(uint64_t count)
{
	REPEAT(count, khprof_span_end(khprof_span_begin(handles.stage)));
}

static const struct subject loading_off = { .name = "span, handle in memory",
					    .loop = loading_loop };

void measure_calls_while_off(void)
{
	static const struct row rows[] = { EVERY_CALL(ROW) ROW(loading, ) };

	measure_rows("Calls while no run is going", rows, ARRAY_SIZE(rows));
}
