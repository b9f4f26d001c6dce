// SPDX-License-Identifier: GPL-2.0
#include "work.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "require.h"
#include "tasks.h"

/* musl defines this name, and glibc 2.36 does not. */
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

#define SECOND (1000 * MILLISECOND)
#define LEAST_SIGNAL_DELAY_NS 150000
#define MOST_SIGNAL_DELAY_NS 20000000

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	REQUIRE_EQ(0, clock_gettime(clock, &now));
	return now.tv_sec * SECOND + now.tv_nsec;
}

uint64_t now_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t thread_cpu_ns(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void warm_up(void)
{
	struct rlimit usual;

	/* A huge page is one fault for many, and khugepaged competes for the mapping lock. */
	REQUIRE_EQ(0, prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	/* Read the clock, since mlockall() does not fault in the vDSO's data pages. */
	IN_STAGE("warm-up", now_ns());
	/* The region's whole size counts against the limit. */
	REQUIRE_EQ(0, getrlimit(RLIMIT_MEMLOCK, &usual));
	REQUIRE_EQ(0,
		   setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ usual.rlim_max, usual.rlim_max }));
	/* The kernel maps 128 KiB of the first stack in advance, which is enough. */
	REQUIRE_EQ(0, mlockall(MCL_CURRENT));
	REQUIRE_EQ(0, munlockall());
	REQUIRE_EQ(0, setrlimit(RLIMIT_MEMLOCK, &usual));
}

static char *map_pages(size_t count, int flags)
{
	char *pages = mmap(NULL, count * PAGE_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

	REQUIRE(pages != MAP_FAILED);
	return pages;
}

void take_faults(size_t count)
{
	char *pages = map_pages(count, 0);

	/* A kernel without huge pages refuses the advice, and needs none. */
	REQUIRE(!madvise(pages, count * PAGE_BYTES, MADV_NOHUGEPAGE) || errno == EINVAL);
	for (size_t i = 0; i < count; i++)
		__atomic_store_n(&pages[i * PAGE_BYTES], 1, __ATOMIC_RELAXED);
	REQUIRE_EQ(0, munmap(pages, count * PAGE_BYTES));
}

void *hold_memory(size_t size)
{
	volatile char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				    -1, 0);

	REQUIRE(pages != MAP_FAILED);
	madvise((void *)pages, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += PAGE_BYTES)
		pages[at] = 1;
	return (void *)pages;
}

void populate_pages(size_t count)
{
	REQUIRE_EQ(0, munmap(map_pages(count, MAP_POPULATE), count * PAGE_BYTES));
}

static bool is_cached(int fd, size_t count)
{
	void *pages = mmap(NULL, count * PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);
	unsigned char cached[PAGE_BYTES];
	bool any = false;

	REQUIRE(count <= sizeof(cached));
	REQUIRE_EQ(0, mincore(pages, count * PAGE_BYTES, cached));
	munmap(pages, count * PAGE_BYTES);
	for (size_t i = 0; i < count; i++)
		any |= cached[i] & 1;
	return any;
}

void evict_pages(int fd, size_t count)
{
	/* POSIX_FADV_DONTNEED skips a page that a finishing write or read still holds. */
	while (is_cached(fd, count))
		REQUIRE_EQ(0, posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
}

static void transfer(const char *device, int access, size_t count, size_t size)
{
	const int fd = open(device, access | O_CLOEXEC);
	char buffer[PAGE_BYTES] = { 0 };

	REQUIRE(fd >= 0 && size <= sizeof(buffer));
	while (count--)
		REQUIRE_EQ(size,
			   access == O_RDONLY ? read(fd, buffer, size) : write(fd, buffer, size));
	close(fd);
}

void read_zeros(size_t count, size_t size)
{
	transfer("/dev/zero", O_RDONLY, count, size);
}

void write_nowhere(size_t count, size_t size)
{
	transfer("/dev/null", O_WRONLY, count, size);
}

static size_t sleeps_so_far(void)
{
	struct rusage usage;

	REQUIRE_EQ(0, getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

void take_sleeps(size_t count)
{
	const size_t target = sleeps_so_far() + count;

	/* On a stalled CPU the timer can fire first, and then the call does not sleep. */
	while (sleeps_so_far() < target)
		usleep(1000);
}

void spin_for(uint64_t ns)
{
	const uint64_t end = now_ns() + ns;

	while (now_ns() < end)
		;
}

void compute_for(uint64_t ns)
{
	const uint64_t end = thread_cpu_ns() + ns;

	while (thread_cpu_ns() < end)
		spin_for(MILLISECOND / 10);
}

void sleep_for(uint64_t ns)
{
	struct timespec left = { (time_t)(ns / SECOND), (long)(ns % SECOND) };

	while (nanosleep(&left, &left))
		REQUIRE_EQ(EINTR, errno);
}

void mixed_work(void)
{
	KHPROF_SCOPE(KHPROF_STAGE_PREPROCESS);

	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
	khprof_set(KHPROF_GAUGE_RESIDENT_MEMORY, PAGE_BYTES);
	khprof_observe(KHPROF_DISTRIBUTION_ML_BATCH_SIZE, 64);
	take_faults(4);
	{
		KHPROF_SCOPE(KHPROF_STAGE_SOURCE_READ);

		read_zeros(2, 100);
		write_nowhere(1, 50);
		populate_pages(2);
	}
	{
		KHPROF_SCOPE(KHPROF_STAGE_SOURCE_QUEUE_WAIT);

		sleep_for(MILLISECOND / 5);
	}
}

void on_signal(int signal, void (*handler)(int))
{
	const struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };

	REQUIRE_EQ(0, sigaction(signal, &action, NULL));
}

static __thread void (*volatile armed_handler)(void);

static void call_armed_handler(int signal)
{
	armed_handler();
	armed_handler = NULL;
}

uint64_t under_signals(int count, void (*handler)(void), void (*body)(void))
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR2 };
	long delay_ns = LEAST_SIGNAL_DELAY_NS;
	uint64_t rounds = 0;
	timer_t timer;

	event.sigev_notify_thread_id = gettid();
	on_signal(SIGUSR2, call_armed_handler);
	REQUIRE_EQ(0, timer_create(CLOCK_MONOTONIC, &event, &timer));
	/* One at a time: on a slow machine a periodic timer would starve the body. */
	for (long i = 0; i < count; i++) {
		const struct itimerspec once = { .it_value.tv_nsec = delay_ns + i % 100 * 1000 };

		armed_handler = handler;
		REQUIRE_EQ(0, timer_settime(timer, 0, &once, NULL));
		/*
		 * If timer_settime() outlasts the delay, no signal reaches the body: adapt the
		 * delay.
		 */
		delay_ns += armed_handler ? -delay_ns / 16 : delay_ns / 4;
		delay_ns = MIN(MAX(delay_ns, LEAST_SIGNAL_DELAY_NS), MOST_SIGNAL_DELAY_NS);
		do {
			body();
			rounds++;
		} while (armed_handler);
	}
	timer_delete(timer);
	return rounds;
}

struct member {
	const struct crowd *crowd;
	pthread_t thread;
	uint64_t rounds;
};

struct crowd {
	void (*body)(void);
	int stopping;
	int count;
	struct member members[];
};

static void *repeat_body(void *arg)
{
	struct member *member = arg;

	do {
		member->crowd->body();
		__atomic_add_fetch(&member->rounds, 1, __ATOMIC_RELEASE);
	} while (!__atomic_load_n(&member->crowd->stopping, __ATOMIC_RELAXED));
	return NULL;
}

struct crowd *crowd_start(int threads, void (*body)(void))
{
	struct crowd *crowd = calloc(1, sizeof(*crowd) + threads * sizeof(struct member));

	REQUIRE(crowd);
	crowd->body = body;
	crowd->count = threads;
	for (int i = 0; i < threads; i++) {
		crowd->members[i].crowd = crowd;
		crowd->members[i].thread = thread_start(repeat_body, &crowd->members[i]);
	}
	return crowd;
}

void crowd_await_rounds(const struct crowd *crowd, uint64_t more)
{
	for (int i = 0; i < crowd->count; i++) {
		const uint64_t *rounds = &crowd->members[i].rounds;
		const uint64_t goal = __atomic_load_n(rounds, __ATOMIC_ACQUIRE) + more;

		while (__atomic_load_n(rounds, __ATOMIC_ACQUIRE) < goal)
			sched_yield();
	}
}

uint64_t crowd_stop(struct crowd *crowd)
{
	uint64_t rounds = 0;

	__atomic_store_n(&crowd->stopping, 1, __ATOMIC_RELAXED);
	for (int i = 0; i < crowd->count; i++) {
		thread_join(crowd->members[i].thread);
		rounds += crowd->members[i].rounds;
	}
	free(crowd);
	return rounds;
}

uint64_t next_random(uint64_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	*state ^= *state << 17;
	return *state;
}
