// SPDX-License-Identifier: MIT
#include "capture/stock/rings.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/containers.h"
#include "capture/perf/access.h"
#include "capture/perf/cpu_lists.h"

/* A ring of the largest size holds 10 ms of a CPU that does nothing but switch. */
#define LARGEST_RING (1 << 20)
#define SMALLEST_RING (16 << 10)
#define ALL_RINGS (16 << 20)
/* As often as most kernels tick, but out of step with them. */
#define TICK_NS 4001000

static struct perf_event_attr describe(enum counter counter, clockid_t clock,
				       const struct tracepoints *tracepoints)
{
	struct perf_event_attr event = {
		.size = sizeof(event),
		.type = PERF_TYPE_SOFTWARE,
		.sample_period = 1,
		.sample_type = RING_SAMPLE_HEAD,
		.sample_id_all = 1,
		.inherit = 1,
		.disabled = 1,
		.enable_on_exec = 1,
		.exclude_kernel = !tracepoints,
		.exclude_hv = !tracepoints,
		.use_clockid = 1,
		.clockid = clock,
	};

	if (counter == COUNTER_MINOR_FAULTS) {
		event.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
		event.context_switch = event.task = event.comm = event.comm_exec = 1;
	} else if (counter == COUNTER_MAJOR_FAULTS || !tracepoints) {
		event.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ;
	} else if (counter == COUNTER_TICKS) {
		event.config = PERF_COUNT_SW_CPU_CLOCK;
		event.sample_period = TICK_NS;
		/* Only for the address at which user code entered the kernel. */
		event.sample_type |= PERF_SAMPLE_CALLCHAIN;
		event.exclude_callchain_kernel = 1;
		event.sample_max_stack = 1;
	} else {
		/* Anything on the machine can be the waker, so these follow the CPU and not a task. */
		event.inherit = event.disabled = event.enable_on_exec = 0;
		event.type = PERF_TYPE_TRACEPOINT;
		event.config = counter == COUNTER_WAKINGS ? tracepoints->waking :
							    tracepoints->loopback;
		event.sample_type |= PERF_SAMPLE_RAW;
	}
	return event;
}

static int open_counters(struct cpu_ring *cpu, pid_t pid, clockid_t clock,
			 const struct tracepoints *tracepoints)
{
	const size_t count = !tracepoints	   ? COUNTER_TICKS :
			     tracepoints->loopback ? COUNTERS :
						     COUNTER_PACKETS;

	for (; cpu->opened < count; cpu->opened++) {
		struct perf_event_attr event = describe(cpu->opened, clock, tracepoints);
		const int fd = perf_open(&event, event.inherit ? pid : -1, cpu->cpu);

		/* The CPU is off line. */
		if (fd == -ENODEV && !event.inherit)
			break;
		if (fd < 0)
			return fd;
		cpu->fd[cpu->opened] = fd;
		ioctl(fd, PERF_EVENT_IOC_ID, &cpu->id[cpu->opened]);
	}
	return 0;
}

static void unmap_rings(struct cpu_rings *rings)
{
	for_each_mutable(cpu, *rings) {
		if (cpu->ring.control)
			munmap(cpu->ring.control, (size_t)getpagesize() + cpu->ring.size);
		cpu->ring.control = NULL;
	}
}

static bool map_rings(struct cpu_rings *rings, size_t size)
{
	for_each_mutable(cpu, *rings) {
		unsigned char *start = mmap(NULL, (size_t)getpagesize() + size,
					    PROT_READ | PROT_WRITE, MAP_SHARED, cpu->fd[0], 0);

		if (start == MAP_FAILED) {
			unmap_rings(rings);
			return false;
		}
		cpu->ring = (struct perf_ring){ (void *)start, start + getpagesize(), size,
						.raw_samples = true };
	}
	return true;
}

/* Rings count against the user's limits on locked memory, so smaller ones may have to do. */
static int share_rings(struct cpu_rings *rings)
{
	size_t size = LARGEST_RING;

	while (size > SMALLEST_RING && size * rings->count > ALL_RINGS)
		size /= 2;
	while (!map_rings(rings, size)) {
		size /= 2;
		if (size < SMALLEST_RING || size < (size_t)getpagesize())
			return -ENOMEM;
	}
	for_each_row(cpu, *rings) {
		for (size_t i = 1; i < cpu->opened; i++) {
			if (ioctl(cpu->fd[i], PERF_EVENT_IOC_SET_OUTPUT, cpu->fd[0]))
				return -errno;
		}
	}
	return 0;
}

int cpu_rings_open(struct cpu_rings *rings, pid_t pid, clockid_t clock,
		   const struct tracepoints *tracepoints)
{
	char text[CPU_LIST_ROOM], *list = cpu_list_present(text);
	int err = 0;

	*rings = (struct cpu_rings){ 0 };
	for (long cpu, last; cpu_list_next(&list, &cpu, &last);) {
		for (; cpu <= last && !err; cpu++) {
			APPEND(*rings, (struct cpu_ring){ .cpu = (int)cpu });
			err = open_counters(&rings->row[rings->count - 1], pid, clock, tracepoints);
		}
	}
	err = err ?: share_rings(rings);
	if (err)
		cpu_rings_close(rings);
	return err;
}

void cpu_rings_close(struct cpu_rings *rings)
{
	unmap_rings(rings);
	for_each_row(cpu, *rings) {
		for (size_t i = 0; i < cpu->opened; i++)
			close(cpu->fd[i]);
	}
	free(rings->row);
	*rings = (struct cpu_rings){ 0 };
}
