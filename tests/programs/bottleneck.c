// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: bottleneck [KIND SHAPE MILLISECONDS]
 *
 * Runs for about that long with one bottleneck of that kind, in the stage
 * "planted", beside a parked pool, a chatty stage and a heartbeat. The kind
 * "uninstrumented" is CPU work outside any span. The caller supplies the quota
 * for "quota-throttled", and a working directory on a disk for "storage-bound".
 * Without arguments it lists its kinds and shapes.
 */
#include "bottleneck.h"

#define ROUNDS 3
#define QUEUE_DEPTH 4

static void compute_under_lock(long ns)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	compute(ns / WORKERS);
	pthread_mutex_unlock(&lock);
}

/* All workers crowd on to the first CPU that the process may use. */
static void compute_crowded(long ns)
{
	cpu_set_t cpus;
	int cpu = 0;

	check(!sched_getaffinity(getpid(), sizeof(cpus), &cpus), "sched_getaffinity");
	while (!CPU_ISSET(cpu, &cpus))
		cpu++;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	check(!sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
	compute(ns / WORKERS);
}

static void compute_briefly(long ns)
{
	compute(ns / 4);
}

/* Who does the planted work. */
enum planting {
	BY_ANY, /* the workers, or in a pipeline its reader */
	BY_WORKERS,
	WITHOUT_SPANS,
	BY_MAIN, /* before the workers have their work */
	BY_ONE_WORKER, /* while the others have little */
};

static const struct kind {
	const char *name;
	void (*work)(long ns);
	enum planting planting;
} kinds[] = {
	{ "cpu-bound", compute, BY_ANY },
	{ "cpu-starved", compute_crowded, BY_WORKERS },
	{ "quota-throttled", compute_briefly, BY_WORKERS },
	{ "storage-bound", write_through, BY_ANY },
	{ "fault-bound", take_faults, BY_ANY },
	{ "syscall-bound", make_calls, BY_ANY },
	{ "lock-bound", compute_under_lock, BY_WORKERS },
	{ "sleep-bound", doze, BY_ANY },
	{ "serial-phase", compute, BY_MAIN },
	{ "imbalance", compute, BY_ONE_WORKER },
	{ "uninstrumented", compute, WITHOUT_SPANS },
};

static const struct kind *kind;
static long run_ns, items;

/* One of @pieces that the workers share. The first is the large one of an imbalance. */
static void do_piece(long piece, long pieces, long all_ns)
{
	const long ns = all_ns * WORKERS / pieces;

	if (kind->planting == WITHOUT_SPANS)
		kind->work(ns);
	else if (kind->planting == BY_MAIN)
		IN_STAGE("parallel", compute(ns / 5));
	else if (kind->planting == BY_ONE_WORKER)
		IN_STAGE("planted", kind->work(piece ? ns / 8 : all_ns));
	else
		IN_STAGE("planted", kind->work(ns));
}

static void prepare(long all_ns)
{
	if (kind->planting == BY_MAIN)
		IN_STAGE("planted", kind->work(all_ns * 3 / 4));
}

static void *take_items(void *unused)
{
	static atomic_long next;

	for (long item; (item = next++) < items;)
		do_piece(item, items, run_ns);
	return NULL;
}

static void pool(void)
{
	prepare(run_ns);
	run_workers(take_items);
}

static void *take_share(void *number)
{
	do_piece(*(long *)number, WORKERS, run_ns / ROUNDS);
	return NULL;
}

static void fork_join(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		prepare(run_ns / ROUNDS);
		run_workers(take_share);
		IN_STAGE("merge", add_numbers());
	}
}

static struct {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	long pushed, popped;
} queue = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };

static void push(void)
{
	pthread_mutex_lock(&queue.lock);
	while (queue.pushed - queue.popped == QUEUE_DEPTH)
		pthread_cond_wait(&queue.changed, &queue.lock);
	queue.pushed++;
	pthread_mutex_unlock(&queue.lock);
	pthread_cond_broadcast(&queue.changed);
}

static long pop(void)
{
	long item;

	pthread_mutex_lock(&queue.lock);
	while (queue.popped == queue.pushed && queue.popped < items)
		pthread_cond_wait(&queue.changed, &queue.lock);
	item = queue.popped < items ? queue.popped++ : items;
	pthread_mutex_unlock(&queue.lock);
	pthread_cond_broadcast(&queue.changed);
	return item;
}

static void *produce(void *unused)
{
	for (int item = 0; item < items; item++) {
		if (kind->planting == BY_ANY)
			IN_STAGE("planted", kind->work(run_ns / items));
		else
			IN_STAGE("read", add_numbers());
		IN_STAGE("push", push());
	}
	return NULL;
}

static void *consume(void *unused)
{
	for (long item;;) {
		IN_STAGE("pop", item = pop());
		if (item == items)
			return NULL;
		if (kind->planting == BY_ANY)
			IN_STAGE("consume", compute(run_ns / items / 3));
		else
			do_piece(item, items, run_ns);
	}
}

static void pipeline(void)
{
	pthread_t reader;

	prepare(run_ns);
	start_threads(&reader, 1, produce);
	run_workers(consume);
	join_threads(&reader, 1);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = { { "pipeline", pipeline }, { "pool", pool }, { "fork-join", fork_join } };
	void (*shape)(void) = NULL;

	for (size_t i = 0; argc == 4 && i < COUNT_OF(kinds); i++)
		kind = strcmp(argv[1], kinds[i].name) ? kind : &kinds[i];
	for (size_t i = 0; argc == 4 && i < COUNT_OF(shapes); i++)
		shape = strcmp(argv[2], shapes[i].name) ? shape : shapes[i].run;
	for (size_t i = 0; argc == 1 && i < COUNT_OF(kinds) * COUNT_OF(shapes); i++)
		printf("%s %s\n", kinds[i / COUNT_OF(shapes)].name,
		       shapes[i % COUNT_OF(shapes)].name);
	if (argc == 1)
		return 0;
	if (!kind || !shape) {
		fputs("usage: bottleneck [KIND SHAPE MILLISECONDS]\n", stderr);
		return 2;
	}
	run_ns = strtol(argv[3], NULL, 10) * MILLISECOND;
	/* Under emulation even the smallest piece takes a turn of some milliseconds. */
	items = kind->planting >= BY_MAIN ? 2 * WORKERS : 6 * WORKERS;
	run_beside_decoys(shape);
	return 0;
}
