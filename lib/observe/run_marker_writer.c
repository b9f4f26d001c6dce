// SPDX-License-Identifier: MIT
#include "observe/run_marker_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

int khprof_run_marker_erase(void)
{
	struct khprof_run_marker outer;
	struct rlimit limit;

	if (!getrlimit(RLIMIT_LOCKS, &limit) && khprof_run_marker_decode(limit.rlim_cur, &outer)) {
		limit.rlim_cur = limit.rlim_max;
		if (setrlimit(RLIMIT_LOCKS, &limit))
			return -errno;
	}
	return unsetenv(KHPROF_MARKER_VARIABLE) ? -errno : 0;
}

int khprof_run_marker_leave(const struct khprof_run_marker *marker, uint64_t run_id)
{
	const int err = khprof_run_marker_erase();
	struct rlimit limit;
	char text[64];

	if (err)
		return err;
	/* Under a hard limit that is too low for the marker, the variable has to do. */
	if (!(marker->fd >> KHPROF_MARKER_FD_BITS) && !getrlimit(RLIMIT_LOCKS, &limit)) {
		limit.rlim_cur = (rlim_t)(KHPROF_MARKER_TAG << KHPROF_MARKER_TAG_SHIFT |
					  (uint64_t)marker->wrapper << KHPROF_MARKER_PID_SHIFT |
					  (uint64_t)marker->fd << KHPROF_MARKER_FD_SHIFT |
					  marker->id);
		setrlimit(RLIMIT_LOCKS, &limit);
	}
	snprintf(text, sizeof(text), "%d:%d:%d:%" PRIx64, marker->fd, (int)marker->wrapper,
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
