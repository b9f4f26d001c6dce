// SPDX-License-Identifier: MIT
#include "observe/run_marker_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* An outer wrapper's marker must not stay, even if there is no room for the new one. */
static int mark_limit(const struct khprof_run_marker *marker)
{
	const uint64_t tag = marker->module ? KHPROF_MARKER_MODULE_TAG : KHPROF_MARKER_TAG;
	const uint64_t word = tag << KHPROF_MARKER_TAG_SHIFT |
			      (uint64_t)marker->wrapper << KHPROF_MARKER_PID_SHIFT |
			      (uint64_t)marker->fd << KHPROF_MARKER_FD_SHIFT | marker->id;
	struct khprof_run_marker outer;
	struct rlimit limit;

	if (getrlimit(RLIMIT_LOCKS, &limit))
		return 0;
	/* Under a hard limit that is too low for the marker, the variable has to do. */
	if (!(marker->fd >> KHPROF_MARKER_FD_BITS) &&
	    !setrlimit(RLIMIT_LOCKS, &(struct rlimit){ (rlim_t)word, limit.rlim_max }))
		return 0;
	if (!khprof_run_marker_decode(limit.rlim_cur, &outer))
		return 0;
	limit.rlim_cur = limit.rlim_max;
	return setrlimit(RLIMIT_LOCKS, &limit) ? -errno : 0;
}

int khprof_run_marker_leave(const struct khprof_run_marker *marker, uint64_t run_id)
{
	const int err = mark_limit(marker);
	char inherited[16] = KHPROF_MARKER_MODULE, text[64];

	if (err)
		return err;
	if (!marker->module)
		snprintf(inherited, sizeof(inherited), "%d", marker->fd);
	snprintf(text, sizeof(text), "%s:%d:%d:%" PRIx64, inherited, (int)marker->wrapper,
		 marker->fd, run_id);
	return setenv(KHPROF_MARKER_VARIABLE, text, 1) ? -errno : 0;
}

int khprof_run_marker_listen(const struct khprof_run_marker *marker)
{
	struct sockaddr_un address;
	const socklen_t size = khprof_run_marker_address(marker, &address);
	const int fd = socket(AF_UNIX, KHPROF_MARKER_SOCKET_TYPE, 0);

	if (fd < 0 || (!bind(fd, (struct sockaddr *)&address, size) &&
		       !listen(fd, KHPROF_RUN_MARKER_BACKLOG)))
		return fd;
	close(fd);
	return -1;
}
