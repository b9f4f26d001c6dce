/* SPDX-License-Identifier: MIT */
/* Parses the records in one of perf's rings. It does no I/O, and trusts nothing in the ring. */
#ifndef DUMP_CAPTURE_PERF_RING_H
#define DUMP_CAPTURE_PERF_RING_H

#include <linux/perf_event.h>

#include "stacks/stacks.h"

/* What events must ask for, with sample_id_all, for their records to be understood. */
#define RING_SAMPLE_HEAD \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU)
/* The same, unless the ring has raw samples. */
#define RING_SAMPLE_TYPE \
	(RING_SAMPLE_HEAD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* A record's size has 16 bits. */
#define RING_SCRATCH_BYTES 65536
#define THREAD_NAME_ROOM 16

struct perf_ring {
	struct perf_event_mmap_page *control;
	const unsigned char *data; /* aligned to 8 */
	size_t size; /* a power of two, at least 8 */
	size_t registers; /* how many each sample has */
	uint64_t head;
	uint64_t tail;
	uint64_t malformed; /* how many records, or parts of the ring, were skipped */
	bool raw_samples; /* what follows a sample's head is left to the caller */
};

/* A parsed record. Its pointers last until perf_ring_release(). */
struct perf_record {
	uint32_t type; /* 0 for a malformed one */
	uint16_t misc;
	/* Of the task that was running, except that FORK, EXIT and COMM give their subject's. */
	pid_t pid;
	pid_t tid;
	uint64_t time_ns;
	uint64_t event_id; /* of the event that was opened, also for one inherited from it */
	uint32_t cpu;
	union {
		struct {
			uint64_t ip;
			uint64_t abi;
			struct thread_image image; /* without registers if the ABI is NONE */
		} sample;
		struct {
			uint64_t ip;
			const unsigned char *bytes;
			size_t size;
		} raw;
		struct mapping mapping;
		char name[THREAD_NAME_ROOM];
		struct {
			pid_t pid;
			pid_t tid;
		} parent;
		/* LOST, THROTTLE and UNTHROTTLE. */
		struct {
			uint64_t id;
			uint64_t stream_id;
			uint64_t lost;
		} notice;
	};
};

/* Takes note of what the kernel has written so far. */
void perf_ring_refresh(struct perf_ring *ring);
/* Whether there was another record at the last refresh, and if so its time. */
bool perf_ring_peek(struct perf_ring *ring, uint64_t *time_ns);
/* Takes the record that a peek found. One that wraps around is joined in @scratch, aligned to 8. */
void perf_ring_take(struct perf_ring *ring, void *scratch, struct perf_record *record);
/* Lets the kernel write over the records taken. */
void perf_ring_release(struct perf_ring *ring);

#endif /* DUMP_CAPTURE_PERF_RING_H */
