// SPDX-License-Identifier: MIT
/* Plans a region in userspace mode, makes a memfd to hold it, and finds a wrapper's memfd. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/run_marker.h"
#include "backend/userspace.h"

/* With these seals, no process can make another's mapping fault by resizing the file. */
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

static uint64_t choose_id(void)
{
	uint64_t id;

	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id)) {
		const uint64_t seed[] = { khprof_clock_ns(CLOCK_REALTIME), (uint64_t)getpid() };

		id = khprof_hash(seed, sizeof(seed));
	}
	return id & KHPROF_ID_MASK ? id & KHPROF_ID_MASK : 1;
}

/* Growing a memfd past the limit on file sizes would raise SIGXFSZ in the program. */
static bool is_size_allowed(uint64_t size)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur >= size;
}

int khprof_userspace_plan(struct khprof_region *region, const struct khprof_options *options,
			  int module_error)
{
	struct khprof_create request;
	int err;

	khprof_region_plan(&request, options, module_error);
	err = khprof_region_lay_out(&region->layout, &request);
	if (err)
		return err;
	region->layout.id = choose_id();
	if (!(options->flags & KHPROF_OBSERVE_MONOTONIC))
		khprof_clock_choose(&region->layout);
	return khprof_region_accept(region, false);
}

int khprof_memfd_create(struct khprof_file *memfd, const struct khprof_region *region)
{
	int err;

	if (!is_size_allowed(region->layout.region_size))
		return -EFBIG;
	err = khprof_file_hold(memfd, memfd_create("khprof", MFD_CLOEXEC | MFD_ALLOW_SEALING));
	if (err)
		return err;
	if (fchmod(memfd->fd, 0600) || ftruncate(memfd->fd, (off_t)region->layout.region_size) ||
	    fcntl(memfd->fd, F_ADD_SEALS, SEALS)) {
		err = -errno;
		khprof_file_close(memfd);
	}
	return err;
}

/*
 * Keeps @fd if it is the memfd of run @id, and otherwise closes it. The layout is copied through a
 * mapping, because a read() would count as the program's I/O.
 */
static int try_descriptor(struct khprof_file *memfd, struct khprof_region *region, uint32_t id,
			  int fd)
{
	const struct khprof_layout *shared = MAP_FAILED;
	struct stat status;
	int seals;

	if (khprof_file_hold(memfd, fd))
		return -ENOENT;
	seals = fcntl(memfd->fd, F_GET_SEALS);
	if (seals >= 0 && (seals & SEALS) == SEALS && !fstat(memfd->fd, &status) &&
	    status.st_uid == geteuid() && status.st_size >= (off_t)sizeof(*shared))
		shared = mmap(NULL, sizeof(*shared), PROT_READ, MAP_SHARED, memfd->fd, 0);
	if (shared != MAP_FAILED) {
		region->layout = *shared;
		munmap((void *)(uintptr_t)shared, sizeof(*shared));
		if (khprof_run_marker_id(region->layout.id) == id &&
		    region->layout.region_size <= (uint64_t)status.st_size &&
		    !khprof_region_accept(region, false))
			return 0;
	}
	khprof_file_close(memfd);
	return -ENOENT;
}

/*
 * The program may have reused the number for a file of its own. Closing a duplicate of that would
 * drop the program's file locks, so the seals are checked first.
 */
static int duplicate_if_sealed(int fd)
{
	const int seals = fcntl(fd, F_GET_SEALS);

	return seals >= 0 && (seals & SEALS) == SEALS ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
}

/*
 * Opens the wrapper's own descriptor. A launcher may have closed the inherited one, as Python's
 * subprocess does.
 */
static int open_wrappers(const struct khprof_run_marker *marker)
{
	static const char expected[] = "/memfd:khprof";
	char path[64], target[sizeof(expected) - 1];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int)marker->wrapper, marker->fd);
	if (readlink(path, target, sizeof(target)) != sizeof(target) ||
	    memcmp(target, expected, sizeof(target)))
		return -1;
	return open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
}

int khprof_memfd_open_wrappers(struct khprof_file *memfd, struct khprof_region *region,
			       const struct khprof_run_marker *marker)
{
	return try_descriptor(memfd, region, marker->id, open_wrappers(marker));
}

int khprof_memfd_find(struct khprof_file *memfd, struct khprof_region *region)
{
	struct khprof_run_marker marker;

	if (!khprof_run_marker_find(&marker) || marker.module)
		return -ENOENT;
	if (!try_descriptor(memfd, region, marker.id, duplicate_if_sealed(marker.fd)) ||
	    !khprof_memfd_open_wrappers(memfd, region, &marker))
		return 0;
	khprof_run_marker_report_refusal(&marker);
	return -ENOENT;
}
