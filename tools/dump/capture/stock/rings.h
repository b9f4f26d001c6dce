/* SPDX-License-Identifier: MIT */
/* Opens the perf events of a source, and maps the one ring that they share on each CPU. */
#ifndef DUMP_CAPTURE_STOCK_RINGS_H
#define DUMP_CAPTURE_STOCK_RINGS_H

#include "capture/perf/ring.h"
#include "capture/stock/source.h"
#include "model/record.h"

enum counter {
	COUNTER_MINOR_FAULTS, /* with switches, births, names and exits */
	COUNTER_MAJOR_FAULTS,
	/* The rest need privilege. */
	COUNTER_TICKS,
	COUNTER_WAKINGS,
	COUNTER_PACKETS,
	COUNTERS
};

struct cpu_ring {
	struct perf_ring ring;
	int cpu;
	size_t opened;
	int fd[COUNTERS];
	uint64_t id[COUNTERS];
	/* The rest is for the reader. */
	uint64_t next_ns; /* perf's time of the next record, or NEVER */
	uint64_t full_at; /* the head when the ring was last found as good as full, or 0 */
};

struct cpu_rings {
	struct cpu_ring *row;
	size_t count;
};

/* @tracepoints is NULL for the events that need no privilege. Returns 0 or -errno. */
int cpu_rings_open(struct cpu_rings *rings, pid_t pid, clockid_t clock,
		   const struct tracepoints *tracepoints);
void cpu_rings_close(struct cpu_rings *rings);

#endif /* DUMP_CAPTURE_STOCK_RINGS_H */
