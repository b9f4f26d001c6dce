// SPDX-License-Identifier: MIT
#include "backend/run.h"

#include <errno.h>
#include <sys/mman.h>

int khprof_run_map(struct khprof_run *run, int fd)
{
	const size_t size = (size_t)run->region.layout.region_size;
	const bool reuse = run->arena && run->arena_size >= size;
	void *base = mmap(reuse ? run->arena : NULL, size, PROT_READ | PROT_WRITE,
			  MAP_SHARED | (reuse ? MAP_FIXED : 0), fd, 0);

	if (base == MAP_FAILED) {
		run->arena = NULL;
		return -errno;
	}
	if (!reuse) {
		run->arena = base;
		run->arena_size = size;
	}
	run->region.base = base;
	run->mapped = true;
	return 0;
}
