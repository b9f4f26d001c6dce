// SPDX-License-Identifier: MIT
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "backend/run_marker.h"

#define LOW(value, bits) ((value) & ((1ULL << (bits)) - 1))

uint32_t khprof_run_marker_id(uint64_t run_id)
{
	return (uint32_t)LOW(run_id, KHPROF_MARKER_ID_BITS);
}

bool khprof_run_marker_decode(uint64_t word, struct khprof_run_marker *marker)
{
	marker->wrapper = (pid_t)LOW(word >> KHPROF_MARKER_PID_SHIFT, KHPROF_MARKER_PID_BITS);
	marker->fd = (int)LOW(word >> KHPROF_MARKER_FD_SHIFT, KHPROF_MARKER_FD_BITS);
	marker->id = khprof_run_marker_id(word);
	marker->module = word >> KHPROF_MARKER_TAG_SHIFT == KHPROF_MARKER_MODULE_TAG;
	return marker->module || word >> KHPROF_MARKER_TAG_SHIFT == KHPROF_MARKER_TAG;
}

static bool find_in_variable(struct khprof_run_marker *marker)
{
	const char *text = secure_getenv(KHPROF_MARKER_VARIABLE);
	uint64_t id;
	char *end;

	end = text ? strchr(text, ':') : NULL;
	if (!end)
		return false;
	marker->module = !strncmp(text, KHPROF_MARKER_MODULE, strlen(KHPROF_MARKER_MODULE));
	marker->wrapper = (pid_t)strtol(end + 1, &end, 10);
	marker->fd = *end == ':' ? (int)strtol(end + 1, &end, 10) : 0;
	id = *end == ':' ? strtoull(end + 1, &end, 16) : 0;
	marker->id = khprof_run_marker_id(id);
	return id && !*end;
}

/* The limit comes first, since a launcher may hand down an environment that it saved earlier. */
bool khprof_run_marker_find(struct khprof_run_marker *marker)
{
	struct rlimit limit;

	return (!getrlimit(RLIMIT_LOCKS, &limit) &&
		khprof_run_marker_decode(limit.rlim_cur, marker)) ||
	       find_in_variable(marker);
}

socklen_t khprof_run_marker_address(const struct khprof_run_marker *marker,
				    struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 +
			   (size_t)snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
					    "khprof-%d-%x", (int)marker->wrapper, marker->id));
}

void khprof_run_marker_report_refusal(const struct khprof_run_marker *marker)
{
	struct sockaddr_un address;
	const socklen_t size = khprof_run_marker_address(marker, &address);
	static pid_t reporter;
	int fd;

	/* A process tries when the library is loaded, and again at each start. */
	if (reporter == getpid())
		return;
	fd = socket(AF_UNIX, KHPROF_MARKER_SOCKET_TYPE, 0);
	if (fd < 0)
		return;
	reporter = getpid();
	/* Nobody listens once the run has ended. */
	(void)connect(fd, (struct sockaddr *)&address, size);
	close(fd);
}
