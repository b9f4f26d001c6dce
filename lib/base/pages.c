// SPDX-License-Identifier: MIT
/* This is a file of its own so that the heap profiler can link it without the recording code. */
#include "base/pages.h"

#include <sys/mman.h>

void *khprof_map_wiped(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return NULL;
	if (madvise(pages, size, MADV_WIPEONFORK)) {
		munmap(pages, size);
		return NULL;
	}
	return pages;
}

/* The kernel refuses to discard a locked page. */
bool khprof_locks_new_pages(void)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const bool locked = page == MAP_FAILED || madvise(page, 1, MADV_DONTNEED);

	if (page != MAP_FAILED)
		munmap(page, 1);
	return locked;
}
