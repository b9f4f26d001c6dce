// SPDX-License-Identifier: MIT
/* Finding the channel and the run, when the library is loaded and again after a fork. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "backend/device.h"
#include "base/pages.h"
#include "heap/preload.h"
#include "backend/userspace.h"

struct connection connection;
KHPROF_THREAD_LOCAL struct thread this_thread;

static bool given_up;
static pid_t tool_pid;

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
	tool_pid = (pid_t)tool;
	if (map_channel((int)inherited, run_id))
		return true;

	/* An ancestor has closed the inherited descriptor, so open khprof-dump's own. */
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

static bool reach_run(void)
{
	struct khprof_region *region = &connection.region;
	struct khprof_file file;
	bool mapped;

	if (connection.channel->module_mode ?
		    khprof_device_open(&file, region, KHPROF_OPEN_JOIN, 0) :
		    khprof_memfd_find(&file, region))
		return false;
	mapped = map_region(file.fd);
	khprof_file_close(&file);
	if (mapped && !region->module)
		slot_disown();
	return mapped;
}

static bool map_span_notes(void)
{
	void *notes;

	notes = mmap(NULL, connection.region.layout.slots.count * sizeof(*connection.span_notes),
		     PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	connection.span_notes = notes == MAP_FAILED ? NULL : notes;
	return connection.span_notes;
}

/*
 * A forked child inherits the region's mapping, whatever becomes of its credentials or its
 * descriptors. Only a module from before the table of running tasks makes it map the region anew.
 */
static bool inherit_run(void)
{
	const struct khprof_region *region = &connection.region;

	/* A child does not try what its parent failed at, on a stack that may be small. */
	if (!connection.span_notes)
		return false;
	return !region->module || region->layout.running.count ||
	       (may_call_kernel() && reach_run());
}

static bool is_command(void)
{
	return (uint64_t)getpid() == connection.channel->command_pid && getppid() == tool_pid;
}

static void connect_process(struct process *process)
{
	khprof_fetch_add(&connection.channel->loaded, 1);
	process->forked = connection.has_tried;
	connection.has_tried = true;
	if (process->forked ? !inherit_run() : !reach_run() || !map_span_notes()) {
		note_event(HEAP_UNCONNECTED);
		khprof_store(&process->refused, true);
		return;
	}
	/* A parent outside the child's pid namespace has no pid there. */
	if (process->forked && may_call_kernel() && !getppid())
		connection.shares_pids = false;
	accounts_open(!process->forked && is_command());
	khprof_release(&process->epoch, ++connection.last_epoch);
}

/* The path that was given to exec or, if the dynamic linker was run as a command, to the linker. */
static const char *program_path(void)
{
	return (const char *)getauxval(AT_EXECFN) ?: "";
}

/* The process has only one thread so far, since starting another allocates. */
static void connect_program(void)
{
	struct stat status;

	/* The dynamic linker allocates before libc has its environment. */
	if (!environ)
		return;
	if (find_channel())
		connection.process = khprof_map_wiped(sizeof(*connection.process));
	given_up = !connection.process;
	if (given_up)
		return;
	connection.program = programs_find(program_path());
	connection.stack_top = (uintptr_t)program_path() & -sizeof(uintptr_t);
	connection.first_thread = pthread_self();
	connection.shares_pids = !stat("/proc/self/ns/pid", &status) &&
				 status.st_ino == connection.channel->pid_namespace;
	if (is_command())
		khprof_store(&connection.channel->command_loaded, 1);
	modules_begin(program_path());
	accounts_begin();
}

static void begin_thread(uint32_t epoch)
{
	struct thread *self = &this_thread;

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
	/* A sanitizer intercepts the calls below, and allocates before it is ready for them. */
	if (!connection.process && programs_has_sanitizer()) {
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

static void before_fork(void)
{
	if (enter()) {
		accounts_before_fork();
		leave();
	}
}

/* The child of a bare clone() does not come here, and cannot hold a robust mutex. */
static void on_new_process(void)
{
	if (enter()) {
		connection.process->needs_watcher = true;
		this_thread.exiting = false;
		accounts_watch();
		leave();
	}
}

static __attribute__((constructor)) void on_load(int argc, char **argv, char **envp)
{
	if (programs_has_sanitizer())
		return;
	/* libc's own constructor, which does the same, is yet to run. */
	if (!environ)
		environ = envp;
	on_new_process();
	set_busy(true);
	exec_resolve();
	notices_resolve();
	if (connection.process) {
		programs_note_load(program_path(), argv);
		programs_note_allocators();
		pthread_atfork(before_fork, NULL, on_new_process);
	}
	new_resolve();
	set_busy(false);
	given_up = !connection.process;
}

/*
 * Measures resident memory at exit, since a process can come and go between two of khprof-dump's
 * looks. A small process is spared the read.
 */
static __attribute__((destructor)) void on_exit_measure(void)
{
	const int saved_errno = errno;
	struct process *process = connection.process;
	struct rusage usage;

	if (!enter())
		return;
	/* exit() may run on the last thread, which has already released the account's mutex. */
	this_thread.exiting = false;
	accounts_watch();
	if (may_call_kernel() && !getrusage(RUSAGE_SELF, &usage) &&
	    (uint64_t)usage.ru_maxrss * 1024 > HEAP_UNREMARKABLE_BYTES)
		heap_account_judge(connection.channel, process->account, process->held_bytes,
				   heap_read_resident("/proc/self/statm"));
	leave();
	errno = saved_errno;
}

/* AddressSanitizer would refuse to start behind a preloaded library. */
EXPORTED const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
