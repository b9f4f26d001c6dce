/* SPDX-License-Identifier: GPL-2.0 */
/* The LTTng events of lttng.c. LTTng's headers read this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "peers/events.h"

#if !defined(KHPROF_BENCH_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define KHPROF_BENCH_EVENTS_H

#include <lttng/tracepoint.h>

#define NUMBERED_EVENT(name)                                      \
	LTTNG_UST_TRACEPOINT_EVENT(                               \
		bench, name, LTTNG_UST_TP_ARGS(uint64_t, number), \
		LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint64_t, number, number)))

/* clang-format off */
NUMBERED_EVENT(begin)
NUMBERED_EVENT(end)
NUMBERED_EVENT(never)
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
