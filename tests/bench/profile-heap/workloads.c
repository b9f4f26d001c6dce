// SPDX-License-Identifier: GPL-2.0
/* Programs that do nothing but replace blocks at random, some calls deep and in short spans. */
#include "workloads.h"

#include <pthread.h>

#include "bench.h"

#define DEPTH 10
#define PER_SPAN 100
#define MAX_THREADS 2

static khprof_stage_t stage;

static __attribute__((noinline)) void replace(char **block, size_t size, int depth)
{
	if (depth) {
		replace(block, size, depth - 1);
	} else {
		free(*block);
		*block = malloc(size);
		must(*block, "allocate");
		**block = 1;
	}
	/* Keeps the recursion from becoming a loop. */
	__asm__ volatile("");
}

static void *churn(void *arg)
{
	const struct workload *workload = arg;
	char **blocks = calloc(workload->live_blocks, sizeof(*blocks));
	uint64_t random = 1;

	must(blocks, "allocate");
	for (size_t done = 0; done < ALLOCATIONS / workload->threads; done += PER_SPAN) {
		const struct khprof_span span = khprof_span_begin(stage);

		for (size_t i = 0; i < PER_SPAN; i++) {
			random = random * 6364136223846793005 + 1442695040888963407;
			replace(&blocks[(random >> 32) % workload->live_blocks],
				16 + (random >> 24 & 255), DEPTH);
		}
		khprof_span_end(span);
	}
	for (size_t i = 0; i < workload->live_blocks; i++)
		free(blocks[i]);
	free(blocks);
	return NULL;
}

void run_workload(const struct workload *workload, bool profiled)
{
	struct khprof_run *run = profiled ? start_run(0, KHPROF_DETAIL_BASIC) : NULL;
	struct workload copy = *workload;
	struct khprof_snapshot *snapshot;
	pthread_t others[MAX_THREADS];

	stage = khprof_stage_define("churn");
	for (size_t i = 1; i < workload->threads; i++)
		must_be_zero(-pthread_create(&others[i], NULL, churn, &copy), "start a thread");
	churn(&copy);
	for (size_t i = 1; i < workload->threads; i++)
		must_be_zero(-pthread_join(others[i], NULL), "join a thread");
	if (!run)
		return;
	snapshot = finish_run(run);
	check_total("allocations", stage_stats(snapshot, "churn").heap.allocations, ALLOCATIONS);
	khprof_snapshot_free(snapshot);
}
