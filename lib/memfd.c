// SPDX-License-Identifier: MIT
/* The memfd behind a run in userspace mode, and how a wrapped program finds it. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "observer.h"
#include "userspace.h"

/* With these, no process can make another's mapping fault. */
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)
#define ID_MASK ((1ULL << 48) - 1)
/* Shell scripts take the descriptors below this for themselves. */
#define FIRST_INHERITED_FD 20

static uint64_t choose_id(void)
{
	uint64_t id;

	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id)) {
		const uint64_t seed[] = { khprof_clock_ns(CLOCK_REALTIME), (uint64_t)getpid() };

		id = khprof_hash(seed, sizeof(seed));
	}
	return id & ID_MASK ? id & ID_MASK : 1;
}

/* Growing a memfd past the limit on file sizes would raise SIGXFSZ in the program. */
static bool is_size_allowed(uint64_t size)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur >= size;
}

int khprof_memfd_create(struct khprof_file *memfd, struct khprof_region *region,
			const struct khprof_options *options, int module_error)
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
	err = khprof_region_accept(region, false);
	if (!err && !is_size_allowed(region->layout.region_size))
		err = -EFBIG;
	if (!err)
		err = khprof_file_hold(memfd,
				       memfd_create("khprof", MFD_CLOEXEC | MFD_ALLOW_SEALING));
	if (err)
		return err;
	if (fchmod(memfd->fd, 0600) || ftruncate(memfd->fd, (off_t)region->layout.region_size) ||
	    fcntl(memfd->fd, F_ADD_SEALS, SEALS)) {
		err = -errno;
		khprof_file_close(memfd);
	}
	return err;
}

/* Takes @fd if it is the memfd of run @id. The layout is copied by a mapping: a read would count. */
static int try_descriptor(struct khprof_file *memfd, struct khprof_region *region, uint64_t id,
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
		if (region->layout.id == id &&
		    region->layout.region_size <= (uint64_t)status.st_size &&
		    !khprof_region_accept(region, false))
			return 0;
	}
	khprof_file_close(memfd);
	return -ENOENT;
}

/* Whether the number is the memfd's can be told without closing, which would drop file locks. */
static int duplicate_if_sealed(unsigned long fd)
{
	const int seals = fd <= INT_MAX ? fcntl((int)fd, F_GET_SEALS) : -1;

	return seals >= 0 && (seals & SEALS) == SEALS ? fcntl((int)fd, F_DUPFD_CLOEXEC, 0) : -1;
}

int khprof_memfd_find(struct khprof_file *memfd, struct khprof_region *region)
{
	const char *text = secure_getenv(KHPROF_RUN_VARIABLE);
	unsigned long inherited, wrapper, original;
	char path[64], target[32], *end;
	ssize_t length;
	uint64_t id;

	if (!text)
		return -ENOENT;
	inherited = strtoul(text, &end, 10);
	wrapper = *end == ':' ? strtoul(end + 1, &end, 10) : 0;
	original = *end == ':' ? strtoul(end + 1, &end, 10) : 0;
	id = *end == ':' ? strtoull(end + 1, &end, 16) : 0;
	if (*end || !id)
		return -ENOENT;
	if (!try_descriptor(memfd, region, id, duplicate_if_sealed(inherited)))
		return 0;

	/* Something in between closed its descriptors, as Python's subprocess does. */
	if (snprintf(path, sizeof(path), "/proc/%lu/fd/%lu", wrapper, original) < 0)
		return -ENOENT;
	length = readlink(path, target, sizeof(target) - 1);
	target[length < 0 ? 0 : length] = '\0';
	if (strncmp(target, "/memfd:khprof", strlen("/memfd:khprof")) != 0)
		return -ENOENT;
	return try_descriptor(memfd, region, id, open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK));
}

/* For a wrapper's child, just before exec. */
int khprof_memfd_bequeath(const struct khprof_file *memfd, const struct khprof_region *region,
			  pid_t wrapper)
{
	int inherited = fcntl(memfd->fd, F_DUPFD, FIRST_INHERITED_FD);
	char text[64];

	if (inherited < 0)
		inherited = fcntl(memfd->fd, F_DUPFD, STDERR_FILENO + 1);
	if (inherited < 0 ||
	    snprintf(text, sizeof(text), "%d:%d:%d:%" PRIx64, inherited, (int)wrapper, memfd->fd,
		     (uint64_t)region->layout.id) < 0 ||
	    setenv(KHPROF_RUN_VARIABLE, text, 1))
		return -errno;
	return 0;
}
