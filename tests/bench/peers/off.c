// SPDX-License-Identifier: GPL-2.0
/* Every call while no run is going, against a tracepoint that is not enabled. */
#include "host/every_call.h"
#include "peers.h"

#define TARGET 1.2

#define SUBJECT(call, statement)                \
	static void call##_loop(uint64_t count) \
	{                                       \
		REPEAT(count, statement);       \
	}                                       \
	static const struct subject call##_off = { .name = #call, .loop = call##_loop };

#define ROW(call, statement) { &call##_off, NO_RUN, &peer_lttng_off, TARGET },

EVERY_CALL(SUBJECT)

void measure_calls_while_off(void)
{
	static const struct row rows[] = { EVERY_CALL(ROW) };

	measure_rows("Calls while no run is going", rows, ARRAY_SIZE(rows));
}
