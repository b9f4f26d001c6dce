// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "backend/run_marker.h"

/* "the command's descriptor:the wrapper's pid:the wrapper's descriptor:the run's id" */
#define VARIABLE "KHPROF_RUN"

/* A mark is a tag, the wrapper's pid, the descriptor and the id. It is positive as a long. */
#define ID_BITS 22
#define FD_BITS 12
#define PID_BITS 22
#define TAG 0x6bULL
#define FD_SHIFT ID_BITS
#define PID_SHIFT (FD_SHIFT + FD_BITS)
#define TAG_SHIFT (PID_SHIFT + PID_BITS)
#define LOW(value, bits) ((value) & ((1ULL << (bits)) - 1))

#define SOCKET_TYPE (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)

uint32_t khprof_run_marker_id(uint64_t run_id)
{
	return (uint32_t)LOW(run_id, ID_BITS);
}

bool khprof_run_marker_decode(uint64_t word, struct khprof_run_marker *marker)
{
	marker->wrapper = (pid_t)LOW(word >> PID_SHIFT, PID_BITS);
	marker->fd = (int)LOW(word >> FD_SHIFT, FD_BITS);
	marker->id = khprof_run_marker_id(word);
	return word >> TAG_SHIFT == TAG;
}

static bool find_in_limit(struct khprof_run_marker *marker, struct rlimit *limit)
{
	return !getrlimit(RLIMIT_LOCKS, limit) && khprof_run_marker_decode(limit->rlim_cur, marker);
}

int khprof_run_marker_erase(void)
{
	struct khprof_run_marker outer;
	struct rlimit limit;

	if (find_in_limit(&outer, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		if (setrlimit(RLIMIT_LOCKS, &limit))
			return -errno;
	}
	return unsetenv(VARIABLE) ? -errno : 0;
}

int khprof_run_marker_leave(const struct khprof_run_marker *marker, uint64_t run_id)
{
	const int err = khprof_run_marker_erase();
	struct rlimit limit;
	char text[64];

	if (err)
		return err;
	/* Under a hard limit that is too low for the mark, the variable has to do. */
	if (!(marker->fd >> FD_BITS) && !getrlimit(RLIMIT_LOCKS, &limit)) {
		limit.rlim_cur = (rlim_t)(TAG << TAG_SHIFT |
					  (uint64_t)marker->wrapper << PID_SHIFT |
					  (uint64_t)marker->fd << FD_SHIFT | marker->id);
		setrlimit(RLIMIT_LOCKS, &limit);
	}
	snprintf(text, sizeof(text), "%d:%d:%d:%" PRIx64, marker->fd, (int)marker->wrapper,
		 marker->fd, run_id);
	return setenv(VARIABLE, text, 1) ? -errno : 0;
}

static bool find_in_variable(struct khprof_run_marker *marker)
{
	const char *text = secure_getenv(VARIABLE);
	uint64_t id;
	char *end;

	if (!text)
		return false;
	strtoul(text, &end, 10);
	marker->wrapper = *end == ':' ? (pid_t)strtol(end + 1, &end, 10) : 0;
	marker->fd = *end == ':' ? (int)strtol(end + 1, &end, 10) : 0;
	id = *end == ':' ? strtoull(end + 1, &end, 16) : 0;
	marker->id = khprof_run_marker_id(id);
	return id && !*end;
}

/* The mark comes first, since a launcher may hand down an environment that it saved earlier. */
bool khprof_run_marker_find(struct khprof_run_marker *marker)
{
	struct rlimit limit;

	return find_in_limit(marker, &limit) || find_in_variable(marker);
}

/* An abstract address, so that no file is left behind. Returns its size. */
static socklen_t address_of(const struct khprof_run_marker *marker, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 +
			   (size_t)snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
					    "khprof-%d-%x", (int)marker->wrapper, marker->id));
}

void khprof_run_marker_report_refusal(const struct khprof_run_marker *marker)
{
	struct sockaddr_un address;
	const socklen_t size = address_of(marker, &address);
	const int fd = socket(AF_UNIX, SOCKET_TYPE, 0);

	if (fd < 0)
		return;
	/* Nobody listens once the run has ended. */
	(void)connect(fd, (struct sockaddr *)&address, size);
	close(fd);
}

int khprof_run_marker_listen(const struct khprof_run_marker *marker)
{
	struct sockaddr_un address;
	const socklen_t size = address_of(marker, &address);
	const int fd = socket(AF_UNIX, SOCKET_TYPE, 0);

	if (fd < 0 || (!bind(fd, (struct sockaddr *)&address, size) &&
		       !listen(fd, KHPROF_RUN_MARKER_BACKLOG)))
		return fd;
	close(fd);
	return -1;
}
