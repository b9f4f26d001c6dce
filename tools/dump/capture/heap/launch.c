// SPDX-License-Identifier: MIT
/* Gets the preload library into a command, and makes the channel through which it reports. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/heap/heap.h"
#include "library_directory.h"

/* Shell scripts take the descriptors below this for themselves. */
#define FIRST_INHERITED_FD 20
/*
 * A path to the root directory that only glibc's dynamic linker can follow. It hides the library
 * from musl's linker, which skips a library that it cannot find but stops at one that it cannot
 * link.
 */
#define GLIBC_ONLY "/$LIB/../../.."

/* The library is beside khprof-dump in the build directory, or where make install puts it. */
static char *find_library(struct cause *cause)
{
	static const char *const directories[] = { ".", HEAP_LIBRARY_DIRECTORY };
	char *directory = realpath("/proc/self/exe", NULL), *found = NULL;
	char path[PATH_MAX];

	if (!directory) {
		cause_set(cause, "cannot look for %s: /proc/self/exe: %s", HEAP_LIBRARY_NAME,
			  strerror(errno));
		return NULL;
	}
	*strrchr(directory, '/') = '\0';
	for (size_t i = 0; !found && i < ARRAY_SIZE(directories); i++) {
		snprintf(path, sizeof(path), "%s/%s/%s", directory, directories[i],
			 HEAP_LIBRARY_NAME);
		found = access(path, R_OK) ? NULL : realpath(path, NULL);
	}
	if (!found)
		cause_set(cause, "%s is neither beside khprof-dump nor in %s from there",
			  HEAP_LIBRARY_NAME, HEAP_LIBRARY_DIRECTORY);
	free(directory);
	return found;
}

/* LD_PRELOAD cannot quote its separators, and the dynamic linker expands "$". */
static bool name_library(struct heap_launch *launch, struct cause *cause)
{
	char path[64];

	if (!strpbrk(launch->library, " :$"))
		return true;
	launch->library_fd = open(launch->library, O_RDONLY | O_CLOEXEC);
	if (launch->library_fd < 0) {
		cause_set(cause, "cannot open %s: %s", HEAP_LIBRARY_NAME, strerror(errno));
		return false;
	}
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int)launch->tool, launch->library_fd);
	free(launch->library);
	launch->library = allocated(strdup(path));
	return true;
}

static struct heap_channel *map_channel(struct heap_launch *launch)
{
	struct rlimit limit;
	void *base;

	/* Growing the file past the limit would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < launch->size) {
		errno = EFBIG;
		return NULL;
	}
	launch->channel_fd = memfd_create(HEAP_FILE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (launch->channel_fd < 0 || fchmod(launch->channel_fd, 0600) ||
	    ftruncate(launch->channel_fd, (off_t)launch->size) ||
	    fcntl(launch->channel_fd, F_ADD_SEALS, HEAP_SEALS))
		return NULL;
	base = mmap(NULL, launch->size, PROT_READ | PROT_WRITE, MAP_SHARED, launch->channel_fd, 0);
	return base == MAP_FAILED ? NULL : base;
}

bool heap_launch_prepare(struct heap_launch *launch, const struct profile_context *context,
			 struct cause *cause)
{
	struct heap_channel *channel;
	struct stat status;

	*launch = (struct heap_launch){ .size = heap_channel_size(context->options.heap_max_spans),
					.channel_fd = -1,
					.library_fd = -1,
					.tool = getpid(),
					.library = find_library(cause) };
	if (!launch->library || !name_library(launch, cause))
		return false;
	channel = launch->channel = map_channel(launch);
	if (!channel) {
		cause_set(cause, "cannot make memory to share with the command: %s",
			  strerror(errno));
		return false;
	}
	channel->version = HEAP_VERSION;
	channel->run_id = khprof_observer_run_id(context->observer);
	channel->module_mode = khprof_observer_uses_module(context->observer);
	channel->pid_namespace = stat("/proc/self/ns/pid", &status) ? 0 : status.st_ino;
	channel->sample_bytes = context->options.heap_sample_bytes;
	channel->max_closed_spans = context->options.heap_max_spans;
	return true;
}

void heap_launch_enter(const struct heap_launch *launch, const struct profile_context *context)
{
	const char *others = getenv("LD_PRELOAD");
	char text[80], *list;

	snprintf(text, sizeof(text), "%d:%d:%d:%" PRIx64,
		 fcntl(launch->channel_fd, F_DUPFD, FIRST_INHERITED_FD), (int)launch->tool,
		 launch->channel_fd, khprof_observer_run_id(context->observer));
	/* The library comes first, ahead of any allocator that the user preloads. */
	if (setenv(HEAP_VARIABLE, text, 1) ||
	    asprintf(&list, GLIBC_ONLY "%s%s%s", launch->library, others && *others ? ":" : "",
		     others ? others : "") < 0)
		return;
	setenv("LD_PRELOAD", list, 1);
	free(list);
}

void heap_launch_close(struct heap_launch *launch)
{
	if (launch->channel)
		munmap(launch->channel, launch->size);
	if (launch->channel_fd >= 0)
		close(launch->channel_fd);
	if (launch->library_fd >= 0)
		close(launch->library_fd);
	free(launch->library);
	*launch = (struct heap_launch){ .channel_fd = -1, .library_fd = -1 };
}
