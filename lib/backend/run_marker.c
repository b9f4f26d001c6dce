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

uint32_t khprof_trail_id(uint64_t run_id)
{
	return (uint32_t)LOW(run_id, ID_BITS);
}

bool khprof_trail_decode(uint64_t mark, struct khprof_trail *trail)
{
	trail->wrapper = (pid_t)LOW(mark >> PID_SHIFT, PID_BITS);
	trail->fd = (int)LOW(mark >> FD_SHIFT, FD_BITS);
	trail->id = khprof_trail_id(mark);
	return mark >> TAG_SHIFT == TAG;
}

static bool find_mark(struct khprof_trail *trail, struct rlimit *limit)
{
	return !getrlimit(RLIMIT_LOCKS, limit) && khprof_trail_decode(limit->rlim_cur, trail);
}

int khprof_trail_erase(void)
{
	struct khprof_trail outer;
	struct rlimit limit;

	if (find_mark(&outer, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		if (setrlimit(RLIMIT_LOCKS, &limit))
			return -errno;
	}
	return unsetenv(VARIABLE) ? -errno : 0;
}

int khprof_trail_leave(const struct khprof_trail *trail, uint64_t run_id)
{
	const int err = khprof_trail_erase();
	struct rlimit limit;
	char text[64];

	if (err)
		return err;
	/* Under a hard limit that is too low for the mark, the variable has to do. */
	if (!(trail->fd >> FD_BITS) && !getrlimit(RLIMIT_LOCKS, &limit)) {
		limit.rlim_cur = (rlim_t)(TAG << TAG_SHIFT | (uint64_t)trail->wrapper << PID_SHIFT |
					  (uint64_t)trail->fd << FD_SHIFT | trail->id);
		setrlimit(RLIMIT_LOCKS, &limit);
	}
	snprintf(text, sizeof(text), "%d:%d:%d:%" PRIx64, trail->fd, (int)trail->wrapper, trail->fd,
		 run_id);
	return setenv(VARIABLE, text, 1) ? -errno : 0;
}

static bool find_variable(struct khprof_trail *trail)
{
	const char *text = secure_getenv(VARIABLE);
	uint64_t id;
	char *end;

	if (!text)
		return false;
	strtoul(text, &end, 10);
	trail->wrapper = *end == ':' ? (pid_t)strtol(end + 1, &end, 10) : 0;
	trail->fd = *end == ':' ? (int)strtol(end + 1, &end, 10) : 0;
	id = *end == ':' ? strtoull(end + 1, &end, 16) : 0;
	trail->id = khprof_trail_id(id);
	return id && !*end;
}

/* The mark comes first, since a launcher may hand down an environment that it saved earlier. */
bool khprof_trail_find(struct khprof_trail *trail)
{
	struct rlimit limit;

	return find_mark(trail, &limit) || find_variable(trail);
}

/* An abstract address, so that no file is left behind. Returns its size. */
static socklen_t address_of(const struct khprof_trail *trail, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 +
			   (size_t)snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
					    "khprof-%d-%x", (int)trail->wrapper, trail->id));
}

void khprof_trail_report_refusal(const struct khprof_trail *trail)
{
	struct sockaddr_un address;
	const socklen_t size = address_of(trail, &address);
	const int fd = socket(AF_UNIX, SOCKET_TYPE, 0);

	if (fd < 0)
		return;
	/* Nobody listens once the run has ended. */
	(void)connect(fd, (struct sockaddr *)&address, size);
	close(fd);
}

int khprof_trail_listen(const struct khprof_trail *trail)
{
	struct sockaddr_un address;
	const socklen_t size = address_of(trail, &address);
	const int fd = socket(AF_UNIX, SOCKET_TYPE, 0);

	if (fd < 0 ||
	    (!bind(fd, (struct sockaddr *)&address, size) && !listen(fd, KHPROF_TRAIL_BACKLOG)))
		return fd;
	close(fd);
	return -1;
}
