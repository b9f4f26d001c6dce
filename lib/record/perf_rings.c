// SPDX-License-Identifier: MIT
#include "record/perf_rings.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/sandbox.h"

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

/* The first page of a mapping describes the ring that follows. */
static size_t mapping_size(enum khprof_perf_ring ring)
{
	return page_size() + (ring == KHPROF_SWITCH_RING ? KHPROF_SWITCH_RING_SIZE : page_size());
}

static int open_event(enum khprof_perf_ring ring)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		/* Nobody waits for records, so the kernel should wake as seldom as it can. */
		.watermark = 1,
		.wakeup_watermark = KHPROF_SWITCH_RING_SIZE,
	};

	if (ring == KHPROF_SWITCH_RING) {
		attributes.config = PERF_COUNT_SW_DUMMY;
		attributes.context_switch = 1;
		attributes.sample_id_all = 1;
		attributes.sample_type = PERF_SAMPLE_TIME;
		attributes.use_clockid = 1;
		attributes.clockid = KHPROF_PERF_CLOCK;
	} else {
		attributes.config = ring == KHPROF_MINOR_RING ? PERF_COUNT_SW_PAGE_FAULTS_MIN :
								PERF_COUNT_SW_PAGE_FAULTS_MAJ;
		attributes.sample_period = 1;
	}
	return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static enum khprof_perf_refusal refusal_of(int error)
{
	if (error == EACCES || error == EPERM)
		return KHPROF_PERF_FORBIDDEN;
	return error == EMFILE || error == ENFILE ? KHPROF_PERF_NO_DESCRIPTOR : KHPROF_PERF_FAILED;
}

/* The mapping keeps the event. It is read-only, which is what lets the kernel overwrite. */
static enum khprof_perf_refusal open_ring(struct khprof_perf_rings *rings,
					  enum khprof_perf_ring ring)
{
	const int fd = open_event(ring);
	void *pages;

	if (fd < 0)
		return refusal_of(errno);
	pages = mmap(NULL, mapping_size(ring), PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
	close(fd);
	if (pages == MAP_FAILED)
		return KHPROF_PERF_NO_ROOM;
	rings->page[ring] = pages;
	return KHPROF_PERF_GRANTED;
}

enum khprof_perf_refusal khprof_perf_rings_open(struct khprof_perf_rings *rings)
{
	enum khprof_perf_ring ring;

	if (khprof_is_sandboxed())
		return KHPROF_PERF_SANDBOXED;
	for (ring = 0; ring < KHPROF_PERF_RINGS; ring++) {
		const enum khprof_perf_refusal refusal = open_ring(rings, ring);

		if (refusal) {
			khprof_perf_rings_close(rings);
			return refusal;
		}
	}
	rings->switches = (void *)((char *)rings->page[KHPROF_SWITCH_RING] + page_size());
	return KHPROF_PERF_GRANTED;
}

void khprof_perf_rings_blank(const struct khprof_perf_rings *rings)
{
	enum khprof_perf_ring ring;

	for (ring = 0; ring < KHPROF_PERF_RINGS && rings->page[ring]; ring++) {
		if (mmap(rings->page[ring], mapping_size(ring), PROT_READ,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
			madvise(rings->page[ring], mapping_size(ring), MADV_DONTFORK);
	}
}

void khprof_perf_rings_close(struct khprof_perf_rings *rings)
{
	enum khprof_perf_ring ring;

	for (ring = 0; ring < KHPROF_PERF_RINGS && rings->page[ring]; ring++)
		munmap(rings->page[ring], mapping_size(ring));
	*rings = (struct khprof_perf_rings){ 0 };
}
