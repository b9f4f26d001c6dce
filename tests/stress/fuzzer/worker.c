// SPDX-License-Identifier: GPL-2.0
/* Choosing operations, counting them, and those that are about tasks. */
#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "fuzzer.h"
#include "tasks.h"

#define CHILD_OPERATIONS 60

#define DESCRIBE_OPERATION(name, weight, refusable) { #name, fuzz_##name, weight, refusable },
#define NAME_MILESTONE(name) #name,

static const struct {
	const char *name;
	int (*run)(void);
	unsigned int weight;
	bool refusable;
} operations[] = { OPERATIONS(DESCRIBE_OPERATION) };

static const char *const milestones[] = { MILESTONES(NAME_MILESTONE) };

struct campaign *campaign;
static bool nested;

int outcome(long result)
{
	return result < 0 ? -errno : 0;
}

void mutate(void *data, size_t size)
{
	static const uint32_t edges[] = { 0,	 1,	   2,	      7,	8,	   64,
					  1023,	 1024,	   1025,      4095,	4096,	   4097,
					  65536, 1U << 30, INT32_MAX, 1U << 31, UINT32_MAX };

	do {
		char *at = (char *)data + random_below(size / sizeof(uint32_t)) * sizeof(uint32_t);
		uint32_t word;

		memcpy(&word, at, sizeof(word));
		if (one_in(2))
			word = ANY_OF(edges);
		else if (one_in(2))
			word ^= 1U << random_below(32);
		else
			word += random_below(17) - 8;
		memcpy(at, &word, sizeof(word));
	} while (one_in(3));
}

static enum operation choose(void)
{
	unsigned int total = 0, draw, i;

	for (i = 0; i < OPERATION_COUNT; i++)
		total += operations[i].weight;
	draw = random_below(total);
	for (i = 0; i < OPERATION_COUNT - 1 && draw >= operations[i].weight; i++)
		draw -= operations[i].weight;
	return i;
}

static void operate(uint64_t count)
{
	while (count) {
		const enum operation chosen = choose();
		const uint64_t start_ns = now_ns();
		const int result = operations[chosen].run();

		if (result == NOT_TRIED)
			continue;
		__atomic_add_fetch(result ? &campaign->refused[chosen] :
					    &campaign->succeeded[chosen],
				   1, __ATOMIC_RELAXED);
		__atomic_add_fetch(&campaign->spent_ns[chosen], now_ns() - start_ns,
				   __ATOMIC_RELAXED);
		__atomic_add_fetch(&campaign->operations, 1, __ATOMIC_RELAXED);
		count--;
	}
}

/*
 * Ends the worker with all that it has open and mapped, and perhaps in a run. SIGKILL is the only
 * signal that a worker may die of.
 */
static void __attribute__((noreturn)) leave(void)
{
	if (one_in(3))
		raise(SIGKILL);
	if (one_in(2))
		execl("/usr/bin/true", "true", NULL);
	_exit(0);
}

int fuzz_sleep(void)
{
	const struct timespec moment = { .tv_nsec = 200000 };
	uint32_t word = 2;

	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, word, &moment);
	return 0;
}

static void *operate_in_thread(void *stream)
{
	random_begin(*(const uint64_t *)stream);
	operate(CHILD_OPERATIONS);
	return NULL;
}

int fuzz_new_thread(void)
{
	uint64_t stream = random_bits();

	if (nested)
		return NOT_TRIED;
	nested = true;
	thread_join(thread_start(operate_in_thread, &stream));
	nested = false;
	return 0;
}

int fuzz_fork(void)
{
	const uint64_t stream = random_bits();
	pid_t child;
	int status;

	if (nested)
		return NOT_TRIED;
	child = child_fork();
	if (!child) {
		nested = true;
		random_begin(stream);
		mappings_after_fork();
		operate(CHILD_OPERATIONS);
		leave();
	}
	status = child_wait(child);
	REQUIRE(!status || status == -SIGKILL);
	return 0;
}

void worker_run(uint64_t count)
{
	REQUIRE(mmap(OUTPUT, OUTPUT_SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == OUTPUT);
	descriptors_begin();
	mappings_begin();
	messages_begin();
	operate(count);
	leave();
}

bool campaign_is_thorough(void)
{
	for (int i = 0; i < OPERATION_COUNT; i++)
		if (!campaign->succeeded[i] || (operations[i].refusable && !campaign->refused[i]))
			return false;
	for (int i = 0; i < MILESTONE_COUNT; i++)
		if (!campaign->reached[i])
			return false;
	return true;
}

void campaign_print(void)
{
	note("%" PRIu64 " operations", campaign->operations);
	note("%-24s %9s %9s %9s", "", "succeeded", "refused", "ms");
	for (int i = 0; i < OPERATION_COUNT; i++)
		note("%-24s %9" PRIu64 " %9" PRIu64 " %9llu", operations[i].name,
		     campaign->succeeded[i], campaign->refused[i],
		     campaign->spent_ns[i] / MILLISECOND);
	for (int i = 0; i < MILESTONE_COUNT; i++)
		note("%-24s %9" PRIu64, milestones[i], campaign->reached[i]);
}
