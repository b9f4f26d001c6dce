// SPDX-License-Identifier: MIT
/* Finding the channel and the run, at a process's first allocation and again after a fork. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "device.h"
#include "preload.h"
#include "resident.h"
#include "userspace.h"

/* Out of the way of programs that expect the low numbers. */
#define DEVICE_FD 200

struct connection connection;
KHPROF_THREAD_LOCAL struct thread this_thread;

size_t __sanitizer_get_heap_size(void) __attribute__((weak));

static bool given_up;

static bool map_channel(int fd, uint64_t run_id)
{
	const int seals = fcntl(fd, F_GET_SEALS);
	struct heap_channel *channel;
	struct stat status;
	uint64_t spans;

	if (seals < 0 || (seals & HEAP_SEALS) != HEAP_SEALS || fstat(fd, &status) ||
	    status.st_uid != geteuid() || (size_t)status.st_size < sizeof(*channel))
		return false;
	channel = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (channel == MAP_FAILED)
		return false;
	spans = khprof_load(&channel->max_closed_spans);
	if (channel->version != HEAP_VERSION || channel->run_id != run_id ||
	    heap_channel_size(spans) != (size_t)status.st_size || spans >> HEAP_SPAN_BITS) {
		munmap(channel, (size_t)status.st_size);
		return false;
	}
	connection.channel = channel;
	connection.max_closed_spans = spans;
	connection.sample_bytes = channel->sample_bytes;
	return true;
}

static bool find_channel(void)
{
	static const char expected[] = "/memfd:" HEAP_FILE_NAME;
	const char *text = secure_getenv(HEAP_VARIABLE);
	char path[64], target[sizeof(expected) - 1], *end;
	unsigned long inherited, tool, original;
	uint64_t run_id;
	bool found;
	int fd;

	if (!text)
		return false;
	inherited = strtoul(text, &end, 10);
	tool = *end == ':' ? strtoul(end + 1, &end, 10) : 0;
	original = *end == ':' ? strtoul(end + 1, &end, 10) : 0;
	run_id = *end == ':' ? strtoull(end + 1, &end, 16) : 0;
	if (*end || !run_id)
		return false;
	if (map_channel((int)inherited, run_id))
		return true;

	/* Something in between closed its descriptors. */
	snprintf(path, sizeof(path), "/proc/%lu/fd/%lu", tool, original);
	if (readlink(path, target, sizeof(target)) != sizeof(target) ||
	    memcmp(target, expected, sizeof(target)))
		return false;
	fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return false;
	found = map_channel(fd, run_id);
	close(fd);
	return found;
}

static bool map_region(int fd)
{
	struct khprof_region *region = &connection.region;
	void *base;

	if (region->layout.id != connection.channel->run_id)
		return false;
	base = mmap(NULL, (size_t)region->layout.region_size, PROT_READ | PROT_WRITE, MAP_SHARED,
		    fd, 0);
	if (base == MAP_FAILED)
		return false;
	region->base = base;
	return true;
}

/* A child has no mapping of the module's. The descriptor stays, for asking threads' slots. */
static bool reach_module(struct khprof_file *device)
{
	int moved;

	if (khprof_device_open(device, &connection.region, KHPROF_OPEN_JOIN, 0))
		return false;
	if (!map_region(device->fd)) {
		khprof_file_close(device);
		return false;
	}
	moved = fcntl(device->fd, F_DUPFD_CLOEXEC, DEVICE_FD);
	if (moved >= 0) {
		close(device->fd);
		device->fd = moved;
	}
	return true;
}

static bool reach_memfd(void)
{
	struct khprof_file memfd;
	bool mapped;

	if (connection.region.base)
		return true;
	if (khprof_memfd_find(&memfd, &connection.region))
		return false;
	mapped = map_region(memfd.fd);
	khprof_file_close(&memfd);
	if (mapped)
		slot_disown();
	return mapped;
}

/* In another namespace, its pid would name some other process to khprof-dump. */
static void announce(struct heap_channel *channel)
{
	struct stat status;

	if (!stat("/proc/self/ns/pid", &status) && status.st_ino == channel->pid_namespace)
		khprof_store(
			&channel->births[khprof_fetch_add(&channel->next_birth, 1) % HEAP_BIRTHS],
			(uint32_t)getpid());
}

static void connect_process(struct process *process)
{
	/* The parent's copy, which would otherwise pile up from one generation to the next. */
	static struct khprof_file inherited;
	struct heap_channel *channel = connection.channel;

	khprof_file_close(&inherited);
	khprof_fetch_add(&channel->loaded, 1);
	if (channel->module_mode ? reach_module(&process->device) : reach_memfd()) {
		inherited = process->device;
		announce(channel);
		khprof_release(&process->epoch, ++connection.last_epoch);
	} else {
		khprof_fetch_add(&channel->unconnected, 1);
		khprof_store(&process->refused, true);
	}
}

/* There is one thread so far, since starting another allocates. */
static void connect_program(void)
{
	/* The dynamic linker allocates before libc has its environment. */
	if (!environ)
		return;
	if (find_channel())
		connection.process = khprof_map_wiped(sizeof(*connection.process));
	given_up = !connection.process;
}

static void begin_thread(uint32_t epoch)
{
	struct thread *self = &this_thread;

	memset(self->spans, 0, sizeof(self->spans));
	self->epoch = epoch;
	self->tid = (uint32_t)syscall(SYS_gettid);
	self->slot = NULL;
	self->lost = false;
	self->recording_threads = 0;
	self->random = mix(khprof_clock_ns(CLOCK_MONOTONIC), self->tid);
	samples_draw();
}

static bool connect_uninterrupted(void)
{
	struct process *process;
	uint32_t epoch;

	if (!connection.process)
		connect_program();
	process = connection.process;
	if (!process)
		return false;
	pthread_mutex_lock(&process->connect_lock);
	if (!process->epoch && !process->refused)
		connect_process(process);
	epoch = process->epoch;
	pthread_mutex_unlock(&process->connect_lock);
	if (epoch)
		begin_thread(epoch);
	return epoch;
}

bool connect_thread(void)
{
	int saved_errno, cancel_state;
	bool connected;

	if (given_up || (connection.process && khprof_load(&connection.process->refused)))
		return false;
	malloc_resolve();
	/* A sanitizer intercepts all that follows, and allocates before it is ready to. */
	if (__sanitizer_get_heap_size) {
		given_up = true;
		return false;
	}
	saved_errno = errno;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	connected = connect_uninterrupted();
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
	return connected;
}

static __attribute__((constructor)) void on_load(void)
{
	if (enter())
		leave();
	new_resolve();
	given_up = !connection.process;
}

/* A process can be over between two of khprof-dump's looks. Most are spared the read. */
static __attribute__((destructor)) void on_exit_measure(void)
{
	const int saved_errno = errno;
	struct rusage usage;

	if (!enter())
		return;
	if (!getrusage(RUSAGE_SELF, &usage) &&
	    (uint64_t)usage.ru_maxrss * 1024 >
		    heap_explained_bytes(&connection.region, connection.channel))
		heap_measure_resident(connection.channel, "/proc/self/statm");
	leave();
	errno = saved_errno;
}

/* AddressSanitizer would refuse to start behind a preloaded library. */
EXPORTED const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
